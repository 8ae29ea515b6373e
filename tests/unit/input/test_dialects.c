#include "core/base/merge_patch.h"
#include "core/base/pack.h"
#include "core/input/actions.h"
#include "tests/unit/input/ingest.h"

/* A file of this text, with ' for ". */
static const char *json_file(const char *text) {
    char *copy = (char *)arena_copy(test_arena(), slice_of(text)).data;
    for (char *quote = copy; (quote = strchr(quote, '\''));) {
        *quote = '"';
    }
    return file_of_bytes("a.json", slice_of(copy));
}

#define A "{'id':'a','n':1}"
#define B "{'id':'b','n':2}"

static void wrappers_give_their_rows(void **state) {
    (void)state;
    static const char *const files[] = {
        "{'data':[" A "," B "]}",
        "{'meta':{'x':[{}]},'books':[" A "," B "],'total':2}",
        "{'data':{'books':[" A "]},'next_cursor':'x'} {'data':{'books':[" B "]}}",
        "{'took':1,'hits':{'hits':[{'_id':'a','_source':" A "},{'_id':'b','_source':{'n':2}}]}}",
        "{'index':{'_id':'a'}}" A "{'create':{'_id':'b'}}{'n':2}",
        "{'id':{'$oid':'a'},'n':{'$numberLong':'1'}}" B,
        "{'a':" A ",'b':{'n':2}}",
        "{'id':{'0':'a','1':'b'},'n':{'0':1,'1':2}}",
        "{'index':['a','b'],'data':[[1],[2]],'columns':['n']}",
        "{'data':[{'id':'a','attributes':{'n':1}},{'id':'b','attributes':{'n':2}}]}",
        "{'type':'Feature','id':'a','properties':{'n':1}}{'type':'Feature','properties':" B "}",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_string_equal(ingest(.files = {json_file(files[i])}).documents, A " " B);
    }
}

static void documents_with_arrays_of_objects_stay_whole(void **state) {
    (void)state;
    static const char *const files[] = {
        "{'id':1,'data':[" A "]} {'id':2,'data':[" B "]}",
        "{'id':1,'hits':[" A "," B "],'total':2}",
        "{'id':1,'index':{'_id':'a'}}",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_string_equal(ingest(.files = {json_file(files[i])}).documents, files[i]);
    }
    assert_int_equal(ingest(.files = {json_file("{'x':1,'data':[" A "," B "]} {'x':2}")}).rows, 2);
}

static void the_option_decides_what_is_unclear(void **state) {
    (void)state;
    const char *path = json_file("{'shop':'x','a':[" A "," B "],'b':{'c':[" B "]}}");
    assert_refused(STATUS_INVALID, "give --rows a or --rows b.c for", .files = {path});
    assert_string_equal(ingest(.files = {path}, .rows = ".a[]").documents, A " " B);
    assert_string_equal(ingest(.files = {path}, .rows = "b.c").documents, B);
    assert_int_equal(ingest(.files = {path}, .rows = ".").rows, 1);
    assert_refused(STATUS_INVALID, "has no rows at \"b.d\"", .files = {path}, .rows = "b.d");
}

/* Both pass the spool's memory, and the second also what is read ahead of a column. */
static void large_wrappers_are_read_twice(void **state) {
    (void)state;
    enum { ROWS = 1200, WIDTH = 1000 };
    buffer_t rows = {0};
    buffer_t ids = {0};
    buffer_t texts = {0};
    for (int i = 0; i < ROWS; i++) {
        const char *comma = i ? "," : "";
        buffer_printf(&rows, "%s{'id':%d,'t':'%*d\\\\'}", comma, i, WIDTH, i);
        buffer_printf(&ids, "%s'%d':%d", comma, i, i);
        buffer_printf(&texts, "%s'%d':'%*d\\\\'", comma, i, WIDTH, i);
    }
    arena_t *arena = test_arena();
    const char *expected =
        ingest(.files = {json_file(arena_printf(arena, "[%s]", rows.data).data)}).documents;
    slice_t files[] = {arena_printf(arena, "{'data':[%s],'total':1}", rows.data),
                       arena_printf(arena, "{'id':{%s},'t':{%s}}", ids.data, texts.data)};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_true(strcmp(ingest(.files = {json_file(files[i].data)}).documents, expected) == 0);
    }
    buffer_free(&rows);
    buffer_free(&ids);
    buffer_free(&texts);
}

static void bulk_actions_apply_in_order(void **state) {
    (void)state;
    ingested_t got =
        ingest(.files = {json_file("{'index':{'_id':1}}{'a':{'b':1}}{'delete':{'_id':2}}"
                                   "{'update':{'_id':'1'}}{'doc':{'a':{'c':2}}}")});
    assert_string_equal(got.documents, "{'_id':1,'a':{'b':1,'c':2}}");
    assert_string_equal(got.deleted, "2");
}

enum { IDS = 40 };

static void add_random_action(rows_t *rows, value_t documents[IDS], random_t *random) {
    static const row_source_t source = {.name = "test", .unit = "row"};
    static const row_action_t actions[] = {ROW_PUT, ROW_CREATE_IF_MISSING, ROW_UPDATE_IF_PRESENT,
                                           ROW_DELETE};
    row_action_t action = actions[random_below(random, COUNT_OF(actions))];
    char id = (char)random_below(random, IDS);
    value_t body = test_json("{'k%u':%u}", random_below(random, 4), random_below(random, 1000));
    buffer_t packed = {0};
    pack_append(&packed, &body);
    rows_append(rows, (row_place_t){&source, rows->count}, action, (slice_t){&id, 1},
                buffer_slice(&packed));
    buffer_free(&packed);
    value_t *document = &documents[(size_t)id];
    if (action == ROW_PUT || (action == ROW_CREATE_IF_MISSING && !document->kind)) {
        *document = body;
    } else if (action == ROW_UPDATE_IF_PRESENT && document->kind) {
        *document = merge_patch(document, &body, test_arena());
    } else if (action == ROW_DELETE) {
        *document = (value_t){0};
    }
}

static void actions_played_in_many_passes_end_as_if_applied_one_by_one(void **state) {
    (void)state;
    random_t random = test_random(0);
    const char *folder = test_folder();
    for (size_t memory_bytes = 100; memory_bytes < 100000; memory_bytes *= 3) {
        value_t documents[IDS] = {0};
        rows_t rows = rows_in(folder);
        for (int i = 0; i < 300; i++) {
            add_random_action(&rows, documents, &random);
        }
        schema_t schema = schema_default();
        inference_t *inference = inference_new(&schema, ORDER_UNKNOWN, MARK_NONE);
        actions_options_t options = {false, &schema, inference, NULL, folder, memory_bytes};
        actions_outcome_t outcome;
        assert_ok(actions_play(&rows, &options, &outcome, test_arena(), &err));
        inference_destroy(&inference);
        for (size_t i = 0; i < outcome.deleted_count; i++) {
            assert_int_equal(documents[(size_t)outcome.deleted[i].data[0]].kind, VALUE_NULL);
        }
        while (rows.visited < rows.count) {
            slice_t body;
            value_t found;
            assert_ok(rows_advance(&rows, &err));
            assert_ok(rows_body(&rows, &body, &err));
            assert_ok(pack_parse(&found, body, test_arena(), &err));
            value_t *expected = &documents[(size_t)rows.current_id.data[0]];
            assert_string_equal(test_print(&found), test_print(expected));
            *expected = (value_t){0};
        }
        for (size_t i = 0; i < IDS; i++) {
            assert_int_equal(documents[i].kind, VALUE_NULL);
        }
        rows_free(&rows);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrappers_give_their_rows),
        cmocka_unit_test(documents_with_arrays_of_objects_stay_whole),
        cmocka_unit_test(the_option_decides_what_is_unclear),
        cmocka_unit_test(large_wrappers_are_read_twice),
        cmocka_unit_test(bulk_actions_apply_in_order),
        cmocka_unit_test(actions_played_in_many_passes_end_as_if_applied_one_by_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
