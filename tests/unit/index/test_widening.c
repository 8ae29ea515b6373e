/* Writes that widen an inferred field, alone and among other changes, against a fresh ingest. */
#include "core/index/commit/commit.h"
#include "core/index/ingest/prepare.h"
#include "core/index/ingest/widen.h"
#include "core/index/manifest/rebuild_state.h"
#include "proto/api/write.h"
#include "tests/fixture/alter.h"
#include "tests/unit/index/meddling.h"

/* The committer takes on 4,096 rows by itself. */
enum { LARGE = 4200 };

#define WIDENING "{'upsert':[{'id':'iv','page':'iv'}]}"

static value_t pages(int first, int end) {
    value_t documents = value_array();
    for (int i = first; i < end; i++) {
        value_append(&documents, test_json("{'id':'%d','page':%d}", i, i), test_arena());
    }
    return documents;
}

static value_t with(value_t documents, const char *json) {
    value_append(&documents, test_json("%s", json), test_arena());
    return documents;
}

static test_database_t database_of(value_t documents) {
    test_database_t database = test_database_open(NULL);
    test_database_ingest(&database, documents, (test_ingest_t){.shards = 2});
    return database;
}

static change_t change_of(const char *body) {
    value_t value = test_json("%s", body);
    change_t change;
    assert_ok(change_parse(&change, SLICE("default"), &value, test_arena(), &err));
    change.time_s = 1;
    return change;
}

static status_t try_commit(test_database_t *database, change_t change, failure_t *err) {
    return change_commit(database->store, &database->snapshot, &change, &(outcome_t){0}, err);
}

static outcome_t commit(test_database_t *database, change_t change) {
    outcome_t outcome;
    assert_ok(change_commit(database->store, &database->snapshot, &change, &outcome, &err));
    return outcome;
}

static field_type_t page_type(const test_database_t *database) {
    return schema_field(&test_database_collection(database)->schema, SLICE("page"))->type;
}

static void finish(test_database_t *database, value_t documents) {
    assert_int_equal(page_type(database), FIELD_TEXT);
    assert_same_as_fresh(database, documents, "after a widening");
    assert_no_strays(database);
    test_database_close(database);
}

static void a_write_widens_in_its_own_version_and_says_why(void **state) {
    (void)state;
    test_database_t database = database_of(pages(0, 12));
    /* As text, "10" and "11" would pass the filter too. */
    const char *body =
        "{'delete_where':'page < 2','delete':['2'],'upsert':[{'id':'3','page':'iv'}],"
        "'if_version':1,'idempotency_key':'k'}";
    for (int repeat = 0; repeat < 2; repeat++) {
        outcome_t outcome = commit(&database, change_of(body));
        assert_outcome(outcome, 0, 1, 3);
        assert_int_equal(version_of(&database), 2);
        assert_int_equal(outcome.widened_count, 1);
        assert_slice(outcome.widened->field, "page");
        assert_slice(outcome.widened->from, "int");
        assert_slice(outcome.widened->to, "text");
        assert_non_null(strstr(arena_copy(test_arena(), outcome.widened->cause).data, "\"iv\""));
    }
    finish(&database, with(pages(4, 12), "{'id':'3','page':'iv'}"));
}

static void a_write_that_fails_widens_nothing(void **state) {
    (void)state;
    test_database_t database = database_of(pages(0, 3));
    assert_fails(try_commit(&database,
                            change_of("{'upsert':[{'id':'a','page':'iv'}],'patch':[{'id':'b'}]}"),
                            &err),
                 STATUS_NOT_FOUND, "\"b\"");
    assert_fails(try_commit(&database,
                            change_of("{'upsert':[{'id':'a','page':'iv'}],'if_version':0}"), &err),
                 STATUS_CONFLICT, "version 0");
    assert_int_equal(version_of(&database), 1);
    assert_int_equal(page_type(&database), FIELD_INT);
    commit(&database, change_of("{'patch':[{'id':'0','page':'iv'}]}"));
    finish(&database, with(pages(1, 3), "{'id':'0','page':'iv'}"));
}

static void the_writes_of_one_version_widen_each_other(void **state) {
    (void)state;
    test_database_t database = database_of(pages(0, 4));
    change_t changes[] = {
        change_of("{'delete':['0'],'upsert':[{'id':'4','page':4},{'id':'9','page':9}]}"),
        change_of("{'upsert':[{'id':'a','page':'x'}],'patch':[{'id':'missing'}]}"),
        change_of(WIDENING),
        change_of("{'delete':['1','9'],'upsert':[{'id':'5','page':5}]}"),
        change_of(
            "{'upsert':[{'id':'a','new':true},{'id':'b'}],'patch':[{'id':'b','new':'no way'}]}"),
    };
    change_result_t results[COUNT_OF(changes)];
    size_t decided;
    assert_ok(changes_commit(database.store, &database.snapshot, 0, changes, COUNT_OF(changes),
                             false, &decided, results, test_arena(), &err));
    assert_int_equal(decided, COUNT_OF(changes));
    for (size_t i = 0; i < decided; i++) {
        assert_int_equal(results[i].failure.code, i == 1 ? STATUS_NOT_FOUND : STATUS_OK);
        assert_int_equal(results[i].outcome.widened_count, i == 2);
    }
    value_t documents = with(pages(2, 6), "{'id':'iv','page':'iv'}");
    finish(&database, with(with(documents, "{'id':'a','new':true}"), "{'id':'b','new':'no way'}"));
}

static void work_that_was_prepared_before_a_widening_still_ends_well(void **state) {
    (void)state;
    test_database_t database = database_of(pages(0, 6));
    test_database_ingest(&database, pages(6, 9), (test_ingest_t){0});
    const alteration_t *alteration = test_alteration(&database, "{'fields':{'at':{'type':'geo'}}}");
    change_t step;
    change_t merge;
    change_t ingest;
    assert_ok(test_database_step(&database, alteration, 1, &step, &err));
    commit(&database, step);
    assert_ok(test_database_step(&database, alteration, 1, &step, &err));
    assert_ok(compact_prepare(&merge, database.store, database.snapshot,
                              test_database_collection(&database), (compaction_t){0}, test_arena(),
                              &err));
    assert_ok(test_database_load(&database, pages(8, 11), (test_ingest_t){0}, &ingest, &err));

    commit(&database, change_of(WIDENING));
    assert_fails(try_commit(&database, step, &err), STATUS_CONFLICT, "during a rebuild");
    commit(&database, merge);
    assert_outcome(commit(&database, ingest), 2, 1, 0);
    assert_non_null(collection_running_rebuild(test_database_collection(&database)));
    test_database_alter(&database, NULL, REBUILD_STEP_BYTES);
    assert_non_null(schema_field(&test_database_collection(&database)->schema, SLICE("at")));
    finish(&database, with(pages(0, 11), "{'id':'iv','page':'iv'}"));
}

static void patches_may_widen_what_the_upserts_of_a_prepared_write_bring(void **state) {
    (void)state;
    test_database_t database = database_of(pages(0, 3));
    change_t change =
        change_of("{'upsert':[{'id':'3','page':3}],'patch':[{'id':'0','page':'iv'}]}");
    change_t prepared;
    assert_ok(change_prepare(&prepared, &(outcome_t){0}, database.store, &(uint64_t){0}, &change,
                             test_arena(), &err));
    commit(&database, change_of("{'upsert':[{'id':'4','page':4}]}"));
    assert_int_equal(commit(&database, prepared).widened_count, 1);
    finish(&database, with(pages(1, 5), "{'id':'0','page':'iv'}"));
}

/* Between the steps of a widening, it deletes the first document and adds a last one. */
typedef struct {
    progress_t progress;
    test_database_t *database;
    int writes;
} rival_t;

static void write_meanwhile(progress_t *progress, const char *stage, uint64_t done,
                            uint64_t total) {
    rival_t *rival = (rival_t *)progress;
    require(!strcmp(stage, "widening") && done <= total, "the progress makes no sense");
    int n = LARGE + rival->writes;
    commit(
        rival->database,
        change_of(arena_printf(test_arena(), "{'delete':['%d'],'upsert':[{'id':'%d','page':%d}]}",
                               rival->writes++, n, n)
                      .data));
    assert_int_equal(page_type(rival->database), FIELD_INT);
}

static void a_large_collection_is_rebuilt_ahead_of_the_commit(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    test_database_ingest(&database, pages(0, LARGE), (test_ingest_t){0});
    change_t change = change_of(WIDENING);
    change.may_defer = true;
    assert_fails(try_commit(&database, change, &err), STATUS_OVERLOADED, "widens a field");
    assert_fails(change_prepare(&(change_t){0}, &(outcome_t){0}, database.store, &(uint64_t){0},
                                &change, test_arena(), &err),
                 STATUS_OVERLOADED, "widens a field");

    assert_ok(test_database_load(&database, with(value_array(), "{'id':'iv','page':'iv'}"),
                                 (test_ingest_t){0}, &change, &err));
    rival_t rival = {{write_meanwhile}, &database, 0};
    widen_options_t options = {.step_bytes = 64 << 10, .progress = &rival.progress};
    assert_ok(change_widen(&change, database.store, 1, options, test_arena(), &err));
    require(rival.writes > 2, "it took only %d steps", rival.writes);
    change.may_defer = true; /* so that it fails unless the work was done */
    assert_int_equal(commit(&database, change).widened_count, 1);
    finish(&database, with(pages(rival.writes, LARGE + rival.writes), "{'id':'iv','page':'iv'}"));
}

static void a_failure_at_any_call_of_the_preparation_leaves_no_file(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    test_database_ingest(&database, pages(0, LARGE), (test_ingest_t){0});
    meddler_t *meddler = meddle(&database);
    change_t change = change_of(WIDENING);
    change_t prepared;
    for (size_t call = 1;; call++) {
        meddler->calls = 0;
        meddler->failing_call = call;
        failure_t failure;
        status_t status = change_prepare(&prepared, &(outcome_t){0}, database.store, &(uint64_t){0},
                                         &change, test_arena(), &failure);
        bool struck = meddler->calls >= call;
        meddler->failing_call = 0;
        if (!struck) {
            require(!status && prepared.rebuilt_count, "nothing was rebuilt ahead of the commit");
            break;
        }
        if (!status) {
            load_discard(database.store, prepared.files, prepared.files_count);
        }
        assert_no_strays(&database);
    }
    commit(&database, prepared);
    finish(&database, with(pages(0, LARGE), "{'id':'iv','page':'iv'}"));
}

static void a_field_with_a_usual_name_becomes_the_title_as_it_widens(void **state) {
    (void)state;
    value_t documents = test_json("[{'id':'a','title':1984}]");
    test_database_t database = database_of(documents);
    assert_int_equal(test_database_collection(&database)->schema.title.size, 0);
    commit(&database, change_of("{'upsert':[{'id':'b','title':'Emma'}]}"));
    assert_slice(test_database_collection(&database)->schema.title, "title");
    assert_same_as_fresh(&database, with(documents, "{'id':'b','title':'Emma'}"), "a title");
    test_database_close(&database);
}

static void lists_of_integers_become_vectors(void **state) {
    (void)state;
    value_t documents = test_json("[{'id':'a','v':[1,0,0,0,0,0,0,0]},{'id':'b'}]");
    test_database_t database = database_of(documents);
    change_t late;
    const char *whole = "{'id':'c','v':[0,1,0,0,0,0,0,0]}";
    assert_ok(
        test_database_load(&database, with(value_array(), whole), (test_ingest_t){0}, &late, &err));
    outcome_t outcome =
        commit(&database, change_of("{'upsert':[{'id':'d','v':[0.5,1,0,0,0,0,0,0]}]}"));
    assert_slice(outcome.widened->to, "vector");
    commit(&database, late);
    documents = with(with(documents, whole), "{'id':'d','v':[0.5,1,0,0,0,0,0,0]}");
    assert_same_as_fresh(&database, documents, "vectors");
    test_database_close(&database);
}

/* Keys are documents too, and the first one here has a field's name that reads as a number. */
static void the_collection_of_keys_widens_as_any_other(void **state) {
    (void)state;
    test_database_t database = database_of(test_json("[{'id':'a','2024':1,'page':1}]"));
    const char *first = "{'upsert':[{'id':'b','2024':'x'}],'idempotency_key':'1'}";
    commit(&database, change_of(first));
    commit(&database, change_of("{'upsert':[{'id':'c','page':'x'}],'idempotency_key':'2'}"));
    assert_slice(commit(&database, change_of(first)).widened->field, "2024");
    finish(&database,
           test_json("[{'id':'a','2024':1,'page':1},{'id':'b','2024':'x'},{'id':'c','page':'x'}]"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_write_widens_in_its_own_version_and_says_why),
        cmocka_unit_test(a_write_that_fails_widens_nothing),
        cmocka_unit_test(the_writes_of_one_version_widen_each_other),
        cmocka_unit_test(work_that_was_prepared_before_a_widening_still_ends_well),
        cmocka_unit_test(patches_may_widen_what_the_upserts_of_a_prepared_write_bring),
        cmocka_unit_test(a_large_collection_is_rebuilt_ahead_of_the_commit),
        cmocka_unit_test(a_failure_at_any_call_of_the_preparation_leaves_no_file),
        cmocka_unit_test(a_field_with_a_usual_name_becomes_the_title_as_it_widens),
        cmocka_unit_test(lists_of_integers_become_vectors),
        cmocka_unit_test(the_collection_of_keys_widens_as_any_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
