/* CSV and TSV, from the delimiter to typed documents. Each input is also the cells of a table,
 * which is written with quotes and must be read back cell for cell. */
#include "core/input/stream.h"
#include "tests/fuzz/rows.h"

static const char *const SEEDS[] = {
    ("id,title,year,fee,open,day\na,\"white, \"\"big\"\"\nwhale\",1851,1.5,TRUE,1851-10-18\n"
     "b,5\" nail,007,,false,2024-02-29T12:00:00+02:00\n"),
    "\xef\xbb\xbfsep=;\r\n_id;fee;lat;lon\r\n1;1,5;48,85;+002,35\r\n2;1.234;;\r\n",
    "name\tsaid\tv\nx\t\"Hello\" he said\t[1,2,3,4,5,6,7,8.5]\ny\t\t[0,0,0,0,0,0,0,1]\n",
    "Report of May\n\nid, name, fee\r1, a, 50,000\rid, name, fee\rTotal, , 3\r",
    "a|a.b||c\n#N/A|{\"x\":1}|[\"p\",\"q\"]|9223372036854775808\n1|2|3|4e400\n",
};

void fuzz_prepare(void) {
    for (size_t i = 0; i < COUNT_OF(SEEDS); i++) {
        fuzz_seed(slice_of(SEEDS[i]));
    }
    fuzz_words(", ; | \t \" \"\" \r\n sep= id _id ID lat lon location Total true FALSE NaN 1,234 "
               "1.234 -0 1e308 9007199254740993 2024-02-29 [ ] { } \xef\xbb\xbf \xc3\xa9");
}

static void append_quoted(buffer_t *table, slice_t cell) {
    buffer_append_byte(table, '"');
    for (size_t i = 0; i < cell.size; i++) {
        buffer_append(table, cell.data[i] == '"' ? "\"\"" : cell.data + i,
                      1 + (cell.data[i] == '"'));
    }
    buffer_append_byte(table, '"');
}

static void check_cells_survive(slice_t input, arena_t *arena) {
    enum { ROWS = 3 };
    failure_t err;
    value_t schema;
    slice_t cells[ROWS];
    char delimiter = ",\t;|"[input.size % 4];
    buffer_t table = {0};
    buffer_printf(&table, "id%ccell\n", delimiter);
    bool is_text = true;
    for (size_t row = 0; row < ROWS; row++) {
        size_t start = input.size * row / ROWS;
        cells[row] = (slice_t){input.data + start, input.size * (row + 1) / ROWS - start};
        /* In TSV, a quoted cell whose lines all look like rows is taken for rows. */
        if (delimiter == '\t' && memchr(cells[row].data, '\t', cells[row].size) &&
            !memchr(cells[row].data, '"', cells[row].size) &&
            (memchr(cells[row].data, '\n', cells[row].size) ||
             memchr(cells[row].data, '\r', cells[row].size))) {
            buffer_free(&table);
            return;
        }
        is_text &= !utf8_require(cells[row], &err);
        buffer_printf(&table, "%zu%c", row, delimiter);
        append_quoted(&table, cells[row]);
        buffer_append_slice(&table, row % 2 ? SLICE("\r\n") : SLICE("\n"));
    }
    expect_ok(
        json_parse(&schema, SLICE("{\"fields\": {\"cell\": {\"type\": \"text\"}}}"), arena, &err));
    reading_t read = rows_check("table.csv", buffer_slice(&table), &schema, arena);
    buffer_free(&table);
    expect(is_text == !read.failure.code, "the table gave \"%s\"", read.failure.message);
    expect(!is_text || read.documents.count == ROWS, "it has %zu rows", read.documents.count);
    for (size_t row = 0; is_text && row < ROWS; row++) {
        slice_t found = value_get_text(&read.documents.items[row], "cell");
        expect(slice_trim(cells[row]).size ? slice_equal(found, cells[row]) : found.size == 0,
               "\"%.*s\" was read as \"%.*s\"", SLICE_ARGS(cells[row]), SLICE_ARGS(found));
    }
}

void fuzz_run(slice_t input, arena_t *arena) {
    rows_check(input.size % 2 ? "rows.csv" : "rows.tsv", input, NULL, arena);
    check_cells_survive(input, arena);
}
