/* JSON documents, from the scan for their ends to their types. Where the whole input is one value,
 * the rows must be what the JSON parser makes of it, unless the input names a dialect. */
#include "core/input/json_rows.h"
#include "tests/fuzz/rows.h"

static const char *const SEEDS[] = {
    "{\"id\": \"a\", \"title\": \"wh\\u00e9le \\\"}\\\\\", \"n\": 1, \"day\": \"1851-10-18\"}\n"
    "{\"id\": 2, \"n\": 1.5, \"tags\": [\"x\", null], \"at\": {\"lat\": 48.8, \"lon\": 2.3}}\n",
    "[{\"_id\": 1, \"v\": [1, 2, 3, 4, 5, 6, 7, 8.5]},\r\n {\"_id\": 2, \"v\": "
    "[[1, 0, 0, 0, 0, 0, 0, 0], [0, 1, 0, 0, 0, 0, 0, 0]]}]",
    "\xef\xbb\xbf{\n \"maker\": {\"name\": \"Quill\", \"parts\": [{\"n\": "
    "-0.0}]}\n}{\"maker.name\": 7}",
    "{\"open\": true, \"n\": 9007199254740993}\r{\"open\": [false], \"n\": [], \"e\": {}}",
    "{\"data\": {\"items\": [{\"id\": 1, \"x\": NaN}]}, \"has_more\": true}\n{\"data\": "
    "{\"items\": []}}",
    "{\"index\": {\"_id\": \"7\"}}\n{\"a\": {\"b\": 1}}\n{\"update\": {\"_id\": 7}}\n{\"doc\": "
    "{\"a\": {\"c\": 2}}}",
    "{\"update\": {\"_id\": 8}}\n{\"doc\": {\"a\": 1}, \"upsert\": {}}\n{\"delete\": {\"_id\": "
    "\"8\"}}",
    "{\"took\": 1, \"hits\": {\"hits\": [{\"_index\": \"i\", \"_id\": \"a\", \"_source\": {\"n\": "
    "1}}]}}",
    "{\"_id\": {\"$oid\": \"64aa\"}, \"at\": {\"$date\": {\"$numberLong\": \"-1\"}}, \"n\": "
    "[{\"$numberInt\": \"1\"}]}",
    "{\"hits\": [{\"objectID\": \"a\", \"_vectors\": {\"v\": {\"embeddings\": [[1.5]]}}}], "
    "\"nbHits\": 1}",
    "{\"id\": {\"0\": \"a\", \"1\": \"b\"}, \"n\": {\"0\": 1, \"1\": null}}",
    "{\"columns\": [\"a\", 1], \"index\": [5, 6], \"data\": [[\"x\", 1], [\"y\", -Infinity]]}",
    "{\"schema\": {\"fields\": [], \"primaryKey\": [\"index\"]}, \"data\": [{\"index\": 0, \"a\": "
    "1}]}",
    "[[\"a\", \"b\"], [1, 2]]",
    "{\"u1\": {\"a\": 1, \"b\": \"x\"}, \"u2\": {\"a\": 2}}",
    "{\"data\": [{\"id\": \"1\", \"attributes\": {\"a\": 1}, \"relationships\": {\"b\": {\"data\": "
    "[{\"id\": 2}]}}}]}",
    "{\"type\": \"Feature\", \"id\": 1, \"geometry\": {\"type\": \"MultiPoint\", \"coordinates\": "
    "[[1, 2, 3]]}}",
};

void fuzz_prepare(void) {
    for (size_t i = 0; i < COUNT_OF(SEEDS); i++) {
        fuzz_seed(slice_of(SEEDS[i]));
    }
    fuzz_words("{ } [ ] , : \" \\\" \\\\ \\u0000 \\ud83d\\ude80 \r\n \"id\": \"_id\": \"lat\": "
               "\"lon\": true false null 1e308 1e39 -0.0 9223372036854775807 \"2024-02-29\" "
               "[1,2,3,4,5,6,7,8] \"AACAPw==\" NaN \"data\": \"create\": \"features\": "
               "\"FeatureCollection\" \"Point\" \"properties\": \"node\": \"$binary\": \"*\":");
}

static status_t give_all(void *context, char *out, size_t capacity, size_t *size, failure_t *err) {
    (void)err;
    slice_t *rest = context;
    *size = MINIMUM(rest->size, capacity);
    memcpy(out, rest->data, *size);
    *rest = slice_from(*rest, *size);
    return STATUS_OK;
}

/* Null unless the input is an object, or an array of them. */
static value_t parse_whole(slice_t input, arena_t *arena) {
    failure_t err;
    value_t whole;
    if (json_parse(&whole, input, arena, &err)) {
        return (value_t){0};
    }
    value_t rows = whole.kind == VALUE_ARRAY ? whole : value_array();
    if (whole.kind != VALUE_ARRAY) {
        value_append(&rows, whole, arena);
    }
    for (size_t i = 0; i < rows.count; i++) {
        if (rows.items[i].kind != VALUE_OBJECT) {
            return (value_t){0};
        }
    }
    return rows;
}

void fuzz_run(slice_t input, arena_t *arena) {
    reading_t read = rows_check("rows.json", input, NULL, arena);
    value_t expected = parse_whole(input, arena);
    if (expected.kind == VALUE_NULL) {
        return;
    }
    bool is_plain = !read.failure.code && !strcmp(strstr(read.how, " of "), " of JSON objects");
    expect(!is_plain || read.documents.count == expected.count, "%zu rows became %zu",
           expected.count, read.documents.count);
    failure_t err;
    stream_t *stream;
    expect_ok(
        stream_open_text(&stream, (stream_origin_t){"rows.json", give_all, &input}, NULL, &err));
    json_rows_t rows = json_rows_of(stream);
    for (size_t i = 0; i <= expected.count; i++) {
        value_t row;
        bool found;
        expect_ok(json_rows_next(&rows, &row, &found, arena, &err));
        expect(found == (i < expected.count) && (!found || rows_same(&row, &expected.items[i])),
               "row %zu is not the parser's", i);
    }
    stream_destroy(&stream);
}
