#include "tests/fixture/database.h"

static bool has(const test_database_t *database, const char *id) {
    return test_database_get(database, slice_of(id)).kind != VALUE_NULL;
}

static status_t commit(test_database_t *database, change_t change, const char *where,
                       outcome_t *outcome, failure_t *err) {
    change.collection = SLICE("default");
    change.delete_where = test_json("%s", where);
    return change_commit(database->store, &database->snapshot, &change, outcome, err);
}

static void delete_and_write_at_once(uint32_t shards, bool compacted) {
    test_database_t database = test_database_open(NULL);
    test_ingest_t how = {.shards = shards, .budget_bytes = 1};
    test_database_ingest(&database,
                         test_json("[{'id': 'f1', 'source': 'f'}, {'id': 'f2', 'source': 'f'},"
                                   " {'id': 'g1', 'source': 'g'}, {'id': 'g2', 'source': 'g'}]"),
                         how);
    change_t change;
    assert_ok(test_database_load(&database, test_json("[{'id': 'f4', 'source': 'f'}]"), how,
                                 &change, &err));
    /* Written after the change was made, by another writer, and deleted by it all the same. */
    test_database_t other = test_database_open(database.path);
    uint64_t version =
        test_database_ingest(&other, test_json("[{'id': 'f3', 'source': 'f'}]"), how).version;
    if (compacted) {
        version = test_database_compact(&other).version;
    }
    test_database_close(&other);

    change.delete_ids = (slice_t[]){SLICE("f1"), SLICE("g2")};
    change.delete_ids_count = 2;
    outcome_t outcome;
    assert_ok(commit(&database, change, "'source = f'", &outcome, &err));
    assert_int_equal(outcome.version, version + 1);
    assert_int_equal(outcome.deleted, 4);
    assert_int_equal(outcome.added, 1);
    assert_true(has(&database, "f4") && has(&database, "g1"));
    assert_int_equal(collection_documents(test_database_collection(&database)), 2);
    test_database_close(&database);
}

static void the_filter_goes_first_and_sees_every_earlier_write(void **state) {
    (void)state;
    for (int layout = 0; layout < 4; layout++) {
        delete_and_write_at_once(layout % 2 ? 3 : 1, layout / 2);
    }
}

static void only_what_passes_is_deleted(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    test_database_ingest(&database,
                         test_json("[{'id': 9007199254740992, 'n': 9007199254740992},"
                                   " {'id': 9007199254740993, 'n': 9007199254740993}]"),
                         (test_ingest_t){0});
    change_t none = {0};
    outcome_t outcome;
    assert_fails(commit(&database, none, "''", &outcome, &err), STATUS_INVALID, "is empty");
    assert_fails(commit(&database, none, "' '", &outcome, &err), STATUS_INVALID, "id EXISTS");
    assert_fails(commit(&database, none, "{}", &outcome, &err), STATUS_INVALID, "needs");
    assert_fails(commit(&database, none, "'m != 1'", &outcome, &err), STATUS_INVALID, "no field");
    assert_ok(commit(&database, none, "'n = 9007199254740993'", &outcome, &err));
    assert_int_equal(outcome.deleted, 1);
    assert_true(has(&database, "9007199254740992") && !has(&database, "9007199254740993"));

    uint64_t version = outcome.version;
    assert_ok(commit(&database, none, "'id = 9007199254740993'", &outcome, &err));
    assert_int_equal(outcome.deleted, 0);
    assert_int_equal(outcome.version, version);
    assert_ok(commit(&database, none, "{'field': 'id', 'op': 'exists'}", &outcome, &err));
    assert_int_equal(outcome.deleted, 1);
    test_database_close(&database);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_filter_goes_first_and_sees_every_earlier_write),
        cmocka_unit_test(only_what_passes_is_deleted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
