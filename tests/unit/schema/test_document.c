#include <math.h>

#include "core/base/base64.h"
#include "core/base/limits.h"
#include "core/base/pack.h"
#include "core/schema/document.h"
#include "core/schema/stored_document.h"
#include "tests/support/support.h"

static schema_t schema;

static int make_schema(void **state) {
    (void)state;
    value_t value = test_json(
        "{'id':'id','fields':{'t':{'type':'text'},'a.k':{'type':'keyword'},'n':{'type':'int'},"
        "'f':{'type':'float'},'b':{'type':'bool'},'d':{'type':'date'},'g':{'type':'geo'},"
        "'p.lat':{'type':'keyword'},'p.lon':{'type':'float'},"
        "'v':{'type':'vector','dimensions':2},'a.v':{'type':'vector','dimensions':1}}}");
    assert_ok(schema_parse(&schema, &value, test_arena(), &err));
    return 0;
}

/* The source is freed, since the document must not borrow from it. */
static status_t parse(document_t *document, const char *json, failure_t *err) {
    arena_t source = {0};
    value_t kept = test_json("%s", json);
    value_t object = value_clone(&kept, &source);
    status_t status = document_parse(document, arena_copy(&source, SLICE("one")), &object, &schema,
                                     test_arena(), err);
    arena_free(&source);
    return status;
}

static document_t parsed(const char *json) {
    document_t document;
    assert_ok(parse(&document, json, &err));
    return document;
}

static const field_values_t *values_of(const document_t *document, const char *name, size_t count) {
    size_t i = 0;
    while (i < document->field_count && !slice_is(document->fields[i].field->name, name)) {
        i++;
    }
    require(i < document->field_count && document->fields[i].count == count, "field %s", name);
    return &document->fields[i];
}

static value_t unpacked(const document_t *document) {
    value_t stored;
    assert_ok(pack_parse(&stored, document->stored, test_arena(), &err));
    return stored;
}

static void assert_json(value_t found, const char *json) {
    value_t expected = test_json("%s", json);
    assert_string_equal(test_print(&found), test_print(&expected));
}

static void every_type_is_read(void **state) {
    (void)state;
    document_t document =
        parsed("{'id':'one','t':'hi','n':[9007199254740993,3.0],'f':[1,0.5],'b':[true,false],"
               "'d':'1970-01-01T00:00:01Z','g':{'lon':-180,'lat':48.5},'v':[3,4]}");
    assert_slice(document.id, "one");
    assert_int_equal(document.field_count, 7);
    for (size_t i = 1; i < document.field_count; i++) {
        assert_true(document.fields[i - 1].field < document.fields[i].field);
    }
    assert_slice(values_of(&document, "t", 1)->texts[0], "hi");
    assert_memory_equal(values_of(&document, "n", 2)->integers, ((int64_t[]){9007199254740993, 3}),
                        16);
    assert_memory_equal(values_of(&document, "f", 2)->reals, ((double[]){1, 0.5}), 16);
    assert_memory_equal(values_of(&document, "b", 2)->integers, ((int64_t[]){1, 0}), 16);
    assert_int_equal(values_of(&document, "d", 1)->integers[0], 1000000);
    assert_memory_equal(values_of(&document, "g", 1)->points, ((double[]){48.5, -180}), 16);
    assert_memory_equal(values_of(&document, "v", 1)->vectors, ((float[]){3, 4}), 8);
}

static void nothing_is_no_value(void **state) {
    (void)state;
    const char *json = "{'id':{'x':1},'t':null,'n':[],'v':[[],null],'g':{'lat':null},'other':{}}";
    document_t document = parsed(json);
    assert_int_equal(document.field_count, 0);
    assert_json(unpacked(&document), json);
}

static void a_field_gathers_all_that_has_its_name(void **state) {
    (void)state;
    document_t document = parsed("{'a':[{'k':'x'},{'k':[7,[true,null],1.5]}],'t':'y','a.k':'z',"
                                 "'p':{'lat':1,'lon':2}}");
    static const char *const expected[] = {"x", "7", "true", "1.5", "z"};
    value_t stored = unpacked(&document);
    const slice_t *texts;
    assert_int_equal(document_texts(&stored, SLICE("a.k"), &texts, test_arena()), 5);
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_slice(values_of(&document, "a.k", 5)->texts[i], expected[i]);
        assert_slice(texts[i], expected[i]);
    }
    assert_slice(values_of(&document, "p.lat", 1)->texts[0], "1");
    assert_int_equal(document_texts(&stored, SLICE("p.lat"), &texts, test_arena()), 1);
}

static void values_keep_their_order_however_many(void **state) {
    (void)state;
    random_t random = test_random(0);
    for (int size = 1; size < 60; size++) {
        value_t object = value_object();
        int64_t expected[60];
        size_t count = 0;
        for (int i = 0; i < size; i++) {
            const char *name = i ? (const char *[]){"n", "t", "f"}[random_below(&random, 3)] : "n";
            value_add(&object, name, value_int(i), test_arena());
            expected[count] = i;
            count += *name == 'n';
        }
        document_t document;
        assert_ok(document_parse(&document, SLICE("one"), &object, &schema, test_arena(), &err));
        assert_memory_equal(values_of(&document, "n", count)->integers, expected,
                            count * sizeof *expected);
    }
}

static void misfits_name_the_field_and_the_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"[]", "must be an object"},
        {"{'a':{'z':1}}", "field \"a.z\" is not in the schema"},
        {"{'n':1.5}", "field \"n\" is of type int and takes whole numbers, not 1.5"},
        {"{'n':'one'}", "not \"one\""},
        {"{'n':9007199254740993.0}", "whole numbers"},
        {"{'f':9007199254740993}", "exactly"},
        {"{'f':9223372036854775807}", "exactly"},
        {"{'b':1}", "true or false"},
        {"{'d':'2023-02-29'}", "real dates"},
        {"{'d':45000}", "\"epoch\""},
        {"{'g':{'lat':91,'lon':0}}", "-90 to 90"},
        {"{'g':{'lat':1}}", "field \"g\""},
        {"{'g':[1,91]}", "field \"g\""},
        {"{'v':[1,0,0]}", "field \"v\": expected a vector of 2 dimensions, found 3"},
        {"{'v':[[1,0],[1]]}", "2 dimensions, found 1"},
        {"{'v':[1,null]}", "item 2 of the vector is null"},
        {"{'v':[1,1e39]}", "not finite"},
        {"{'v':[0,0]}", "zero"},
        {"{'v':'AACAPw=='}", "2 dimensions, found 1"},
        {"{'v':'AACA'}", "3 bytes"},
        {"{'v':'1, 2'}", "base64"},
        {"{'v':7}", "found a whole number"},
    };
    document_t document;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(parse(&document, cases[i][0], &err), STATUS_INVALID, cases[i][1]);
    }
    slice_t deep = arena_printf(test_arena(), "{'%0*d':{'k':1}}", LIMIT_FIELD_NAME_BYTES, 0);
    assert_fails(parse(&document, deep.data, &err), STATUS_LIMIT, "1026 bytes");
}

static void a_vector_may_be_bytes(void **state) {
    (void)state;
    float given[] = {1, -2};
    float read[2];
    value_t bytes = value_bytes((slice_t){(const char *)given, sizeof given});
    const field_t *field = schema_field(&schema, SLICE("v"));
    assert_ok(document_vector(&bytes, field, read, &err));
    assert_memory_equal(read, given, sizeof given);
    given[1] = NAN;
    assert_fails(document_vector(&bytes, field, read, &err), STATUS_INVALID, "field \"v\"");
}

static size_t lend_vectors(void *context, slice_t field, const float **vectors,
                           uint32_t *dimensions) {
    const document_t *document = context;
    for (size_t i = 0; i < document->field_count; i++) {
        if (slice_equal(document->fields[i].field->name, field)) {
            *vectors = document->fields[i].vectors;
            *dimensions = document->fields[i].field->dimensions;
            return document->fields[i].count;
        }
    }
    return 0;
}

static void vectors_come_back_as_they_were_written(void **state) {
    (void)state;
    const char *json = "{'v':[[0.1,2.5],'AACAPwAAAMA='],'n':[],'a':[{'v':[1.5],'k':'x'},"
                       "{'v':'AACAPw=='}],'a.v':[0.25],'f':[1.0,2.0]}";
    document_t document = parsed(json);
    assert_memory_equal(values_of(&document, "v", 2)->vectors, ((float[]){0.1F, 2.5F, 1, -2}), 16);
    value_t stored = unpacked(&document);
    assert_ok(document_restore(&stored, lend_vectors, &document, test_arena(), &err));
    assert_json(stored, json);

    stored = unpacked(&document);
    assert_ok(document_restore(&stored, NULL, NULL, test_arena(), &err));
    assert_json(stored, "{'n':[],'a':[{'k':'x'},{}],'f':[1.0,2.0]}");

    stored = unpacked(&document);
    document_t other = parsed("{'v':[1,2]}");
    assert_fails(document_restore(&stored, lend_vectors, &other, test_arena(), &err),
                 STATUS_CORRUPT, "field \"v\"");
}

static void base64_goes_both_ways(void **state) {
    (void)state;
    assert_slice(base64_encode(SLICE("\xfb\xff\xbe\x01"), test_arena()), "+/++AQ==");
    random_t random = test_random(0);
    char bytes[200];
    for (size_t size = 0; size < sizeof bytes; size++) {
        slice_t text = base64_encode((slice_t){bytes, size}, test_arena());
        size_t measured = 0;
        assert_true(base64_decoded_size(text, &measured) && measured == size);
        char *decoded = arena_alloc(test_arena(), size, 1);
        base64_decode(text, decoded);
        assert_memory_equal(decoded, bytes, size);
        bytes[size] = (char)random_next(&random);
    }
    assert_false(base64_decoded_size(SLICE("AAAAA"), &(size_t){0}));
    assert_false(base64_decoded_size(SLICE("AA=A"), &(size_t){0}));
}

static void selection_keeps_the_nesting(void **state) {
    (void)state;
    value_t document = test_json("{'a':[{'k':1,'j':2},{'j':3},4],'a.k':5,'ab':6,'c':null}");
    assert_json(document_select(&document, (slice_t[]){SLICE("c"), SLICE("a.k")}, 2, test_arena()),
                "{'a':[{'k':1}],'a.k':5,'c':null}");
    assert_json(document_select(&document, &SLICE("a"), 1, test_arena()),
                "{'a':[{'k':1,'j':2},{'j':3},4],'a.k':5}");
    assert_json(document_select(&document, &SLICE("ab.x"), 1, test_arena()), "{}");
}

static status_t note_leaf(void *context, const leaf_t *leaf, failure_t *err) {
    (void)err;
    value_add_member(context, arena_copy(test_arena(), leaf->name), *leaf->value, test_arena());
    return STATUS_OK;
}

static void leaves_without_a_schema_keep_points_and_number_arrays_whole(void **state) {
    (void)state;
    value_t document = test_json("{'a':{'b':[1,2.5],'c':[null,'x']},'g':{'lat':1,'lon':2},"
                                 "'h':{'lat':100,'lon':2},'':{'':true}}");
    value_t leaves = value_object();
    assert_ok(leaves_visit(&document, NULL, note_leaf, &leaves, &err));
    assert_json(leaves,
                "{'a.b':[1,2.5],'a.c':'x','g':{'lat':1,'lon':2},'h.lat':100,'h.lon':2,'.':true}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_is_read),
        cmocka_unit_test(nothing_is_no_value),
        cmocka_unit_test(a_field_gathers_all_that_has_its_name),
        cmocka_unit_test(values_keep_their_order_however_many),
        cmocka_unit_test(misfits_name_the_field_and_the_cause),
        cmocka_unit_test(a_vector_may_be_bytes),
        cmocka_unit_test(vectors_come_back_as_they_were_written),
        cmocka_unit_test(base64_goes_both_ways),
        cmocka_unit_test(selection_keeps_the_nesting),
        cmocka_unit_test(leaves_without_a_schema_keep_points_and_number_arrays_whole),
    };
    return cmocka_run_group_tests(tests, make_schema, NULL);
}
