#include "core/base/limits.h"
#include "core/schema/schema.h"
#include "tests/support/support.h"

static const char everything[] =
    "{'id':'key','fields':{"
    "'body':{'type':'text','analyzer':'standard','positions':false},"
    "'court':{'type':'keyword'},"
    "'embedding':{'type':'vector','dimensions':384,'metric':'l2','model':'mini'},"
    "'fee':{'type':'float'},'filed':{'type':'date'},'open':{'type':'bool'},'place':{'type':'geo'},"
    "'title':{'type':'text','analyzer':'english','positions':true,'keyword':true,'inferred':true},"
    "'year':{'type':'int','wide':true}},'bm25':{'k1':0.9,'b':0.4}}";

static status_t parse(schema_t *schema, const char *json, failure_t *err) {
    value_t value = test_json("%s", json);
    return schema_parse(schema, &value, test_arena(), err);
}

static schema_t parsed(const char *json) {
    schema_t schema;
    assert_ok(parse(&schema, json, &err));
    return schema;
}

static const char *with_field(const char *definition) {
    return arena_printf(test_arena(), "{'fields':{'x':{'type':%s}}}", definition).data;
}

static void assert_schema(const schema_t *schema, const char *json) {
    value_t found = schema_to_value(schema, test_arena());
    value_t expected = test_json("%s", json);
    assert_string_equal(test_print(&found), test_print(&expected));
}

static void a_schema_prints_as_it_parses(void **state) {
    (void)state;
    schema_t schema = parsed(everything);
    assert_schema(&schema, everything);
    schema = parsed("{'fields':{'v':{'type':'vector','dimensions':2},'t':{'type':'text'}}}");
    assert_schema(&schema, "{'fields':{'t':{'type':'text','analyzer':'english','positions':true},"
                           "'v':{'type':'vector','dimensions':2,'metric':'cosine'}},"
                           "'bm25':{'k1':1.2,'b':0.75}}");
}

static void the_record_keeps_everything(void **state) {
    (void)state;
    schema_t schema = parsed(everything);
    schema.b_given = false;
    schema_t copy;
    record_clone(schema_record(), &copy, &schema, test_arena());
    assert_schema(&copy, everything);
    assert_true(copy.k1_given && !copy.b_given);
    record_clone(schema_record(), &copy, &(schema_t){0}, test_arena());
    assert_schema(&copy, "{'fields':{},'bm25':{'k1':0.0,'b':0.0}}");
    value_t broken = test_json("{'file':%s}", with_field("'blob'"));
    assert_fails(record_decode(schema_record(), &copy, &broken, test_arena(), &err), STATUS_CORRUPT,
                 "blob");
}

static void mistakes_are_named(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"[]", "must be an object"},
        {"{'feilds':{}}", "did you mean \"fields\""},
        {"{'fields':{'x':'text'}}", "field \"x\" needs a \"type\""},
        {"{'bm25':{'k1':1e300}}", "from 0 to 1000"},
        {"{'bm25':{'b':-1}}", "from 0 to 1"},
        {with_field("'string'"), "text, keyword, int"},
        {with_field("'int','analyzer':'english'"), "field \"x\" has an unknown key \"analyzer\""},
        {with_field("'text','analyzer':'elvish'"), "field \"x\": there is no analyzer \"elvish\""},
        {with_field("'vector'"), "needs \"dimensions\""},
        {with_field("'vector','dimensions':0"), "1 or more"},
        {with_field("'vector','dimensions':2,'metric':'l1'"), "cosine, dot or l2"},
    };
    schema_t schema;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(parse(&schema, cases[i][0], &err), STATUS_INVALID, cases[i][1]);
    }
    assert_fails(parse(&schema, with_field("'vector','dimensions':4097"), &err), STATUS_LIMIT,
                 "4096");
    schema.field_count = LIMIT_FIELDS + 1;
    schema.fields = arena_array(test_arena(), field_t, schema.field_count);
    assert_fails(schema_sort_fields(&schema, &err), STATUS_LIMIT, "2001 fields");
}

static void fields_are_found_by_name(void **state) {
    (void)state;
    schema_t schema = parsed(everything);
    const field_t *field = NULL;
    assert_ok(schema_require(&schema, SLICE("embedding"), &field, &err));
    assert_slice(field_describe(field, test_arena()), "vector (384, l2, mini)");
    assert_fails(schema_require(&schema, SLICE("titel"), &field, &err), STATUS_INVALID,
                 "did you mean \"title\"");
    assert_fails(schema_require(&schema, SLICE("key"), &field, &err), STATUS_INVALID, "the ids");
}

static status_t merge(schema_t *out, const char *stored_json, const char *incoming_json,
                      failure_t *err) {
    schema_t stored = parsed(stored_json);
    schema_t incoming = parsed(incoming_json);
    return schema_merge(out, &stored, &incoming, test_arena(), err);
}

static void compatible_fields_merge(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"'int','inferred':true", "'float','inferred':true", "'float','inferred':true"},
        {"'int'", "'float'", "'float'"},
        {"'date','inferred':true", "'int','inferred':true",
         "'text','keyword':true,'inferred':true"},
        {"'date','date_order':'dmy','inferred':true", "'date'", "'date','date_order':'dmy'"},
        {"'float'", "'int','inferred':true", "'float'"},
        {"'int','inferred':true", "'int','wide':true", "'int','wide':true"},
        {"'vector','dimensions':2", "'vector','dimensions':2,'model':'m'",
         "'vector','dimensions':2,'model':'m'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        schema_t merged;
        assert_ok(merge(&merged, with_field(cases[i][0]), with_field(cases[i][1]), &err));
        schema_t expected = parsed(with_field(cases[i][2]));
        value_t printed = schema_to_value(&expected, test_arena());
        assert_schema(&merged, test_print(&printed));
    }
}

static void contradictions_name_the_field_and_a_remedy(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"'int'", "'float','inferred':true", "is int in the collection, and cannot become float"},
        {"'float'", "'int'", "with `alter`"},
        {"'int','wide':true", "'float'", "separate fields"},
        {"'float'", "'int','wide':true,'inferred':true", "separate fields"},
        {"'geo','inferred':true", "'text','inferred':true", "field \"x\""},
        {"'vector','dimensions':8,'inferred':true", "'float','inferred':true", "cannot also hold"},
        {"'date','date_order':'dmy'", "'date','date_order':'mdy'", "date (mdy)"},
        {"'text'", "'text','analyzer':'french'", "text (french)"},
        {"'text'", "'text','positions':false", "no positions"},
        {"'text'", "'text','keyword':true", "keyword"},
        {"'vector','dimensions':2", "'vector','dimensions':3", "(3, cosine)"},
        {"'vector','dimensions':2", "'vector','dimensions':2,'metric':'dot'", "(2, dot)"},
        {"'vector','dimensions':2,'model':'a'", "'vector','dimensions':2,'model':'b'", "cosine, b"},
    };
    schema_t merged;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(merge(&merged, with_field(cases[i][0]), with_field(cases[i][1]), &err),
                     STATUS_INVALID, cases[i][2]);
    }
    assert_fails(merge(&merged, "{'id':'a'}", "{'id':'b'}", &err), STATUS_INVALID, "ids in \"a\"");
}

static void only_given_parameters_replace_stored_ones(void **state) {
    (void)state;
    schema_t merged;
    assert_ok(merge(&merged, "{'fields':{'z':{'type':'int'}},'bm25':{'k1':0.9,'b':0.4}}",
                    "{'id':'key','fields':{'a':{'type':'geo'}},'bm25':{'b':0.75}}", &err));
    assert_schema(&merged, "{'id':'key','fields':{'a':{'type':'geo'},'z':{'type':'int'}},"
                           "'bm25':{'k1':0.9,'b':0.75}}");
}

static uint64_t fingerprint(const char *json) {
    schema_t schema = parsed(json);
    return schema_fingerprint(&schema);
}

static void the_fingerprint_follows_what_affects_scores(void **state) {
    (void)state;
    const char *const different[] = {
        "{}",
        "{'bm25':{'k1':1}}",
        "{'bm25':{'b':1}}",
        with_field("'int'"),
        with_field("'text'"),
        with_field("'text','analyzer':'french'"),
        with_field("'vector','dimensions':2"),
        with_field("'vector','dimensions':3"),
        with_field("'vector','dimensions':2,'metric':'l2'"),
        with_field("'vector','dimensions':2,'model':'m'"),
    };
    for (size_t i = 0; i < COUNT_OF(different); i++) {
        for (size_t j = 0; j < i; j++) {
            assert_int_not_equal(fingerprint(different[i]), fingerprint(different[j]));
        }
    }
    assert_int_equal(fingerprint("{}"), fingerprint("{'bm25':{'k1':1.2}}"));
    assert_int_equal(fingerprint(with_field("'int'")),
                     fingerprint(with_field("'int','inferred':true,'wide':true")));
}

static void the_title_and_the_synonyms_print_and_are_fingerprinted(void **state) {
    (void)state;
    static const char *const different[] = {
        "{'title':'a','fields':{},'bm25':{'k1':1.2,'b':0.75}}",
        "{'title':'','fields':{},'bm25':{'k1':1.2,'b':0.75}}",
        "{'fields':{},'bm25':{'k1':1.2,'b':0.75},'synonyms':[['a','b'],['c','d']]}",
        "{'fields':{},'bm25':{'k1':1.2,'b':0.75},'synonyms':[['a','b','c','d']]}",
    };
    for (size_t i = 0; i < COUNT_OF(different); i++) {
        schema_t schema = parsed(different[i]);
        schema_t copy;
        record_clone(schema_record(), &copy, &schema, test_arena());
        assert_schema(&copy, different[i]);
        for (size_t j = 0; j < i; j++) {
            assert_int_not_equal(fingerprint(different[i]), fingerprint(different[j]));
        }
    }
}

static void synonyms_are_checked_and_folded(void **state) {
    (void)state;
    schema_t schema = parsed("{'synonyms':[['TV','telly'],['Wi-Fi',' Réseau  sans fil!']]}");
    assert_int_equal(schema.synonyms.count, 4);
    assert_true(slice_is(schema.synonyms.entries[2].folded, "wi fi"));
    assert_true(slice_is(schema.synonyms.entries[3].folded, "reseau sans fil"));
    assert_int_equal(schema.synonyms.entries[3].group, 1);
    assert_fails(parse(&schema, "{'synonyms':['a','b']}", &err), STATUS_INVALID, "two or more");
    assert_fails(parse(&schema, "{'synonyms':[['a','b'],['c']]}", &err), STATUS_INVALID, "group 2");
    assert_fails(parse(&schema, "{'synonyms':[['a',1]]}", &err), STATUS_INVALID, "a string");
    assert_fails(parse(&schema, "{'synonyms':[['a','?']]}", &err), STATUS_INVALID, "no word");
    slice_t json =
        arena_printf(test_arena(), "{'synonyms':[['a','%0*d']]}", LIMIT_SYNONYM_BYTES + 1, 0);
    assert_fails(parse(&schema, json.data, &err), STATUS_LIMIT, "257 bytes");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_schema_prints_as_it_parses),
        cmocka_unit_test(the_record_keeps_everything),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(fields_are_found_by_name),
        cmocka_unit_test(compatible_fields_merge),
        cmocka_unit_test(contradictions_name_the_field_and_a_remedy),
        cmocka_unit_test(only_given_parameters_replace_stored_ones),
        cmocka_unit_test(the_fingerprint_follows_what_affects_scores),
        cmocka_unit_test(the_title_and_the_synonyms_print_and_are_fingerprinted),
        cmocka_unit_test(synonyms_are_checked_and_folded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
