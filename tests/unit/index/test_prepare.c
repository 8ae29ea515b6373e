/* A prepared change against its twin that the committer applies itself, and what outdates it. */
#include "core/base/hash.h"
#include "core/index/commit/idempotency.h"
#include "core/index/commit/inbox.h"
#include "core/index/ingest/prepare.h"
#include "proto/api/write.h"
#include "tests/unit/index/meddling.h"

enum { IDS = 12, WRITES = 40, ROUNDS = 3, NOW_S = 1700000000 };

static change_t parse(value_t body) {
    change_t change;
    assert_ok(change_parse(&change, SLICE("default"), &body, test_arena(), &err));
    change.time_s = NOW_S;
    return change;
}

static status_t try_prepare(test_database_t *database, const change_t *change, change_t *out,
                            outcome_t *known, failure_t *err) {
    TRY(change_prepare(out, known, database->store, &(uint64_t){0}, change, test_arena(), err));
    out->may_defer = true;
    return STATUS_OK;
}

static change_t prepare(test_database_t *database, const char *json) {
    change_t change = parse(test_json("%s", json));
    change_t prepared;
    assert_ok(try_prepare(database, &change, &prepared, &(outcome_t){0}, &err));
    return prepared;
}

static status_t try_commit(test_database_t *database, change_t change, outcome_t *outcome,
                           failure_t *err) {
    return change_commit(database->store, &database->snapshot, &change, outcome, err);
}

static outcome_t commit(test_database_t *database, change_t change) {
    outcome_t outcome;
    assert_ok(try_commit(database, change, &outcome, &err));
    return outcome;
}

static outcome_t write_now(test_database_t *database, const char *json) {
    return commit(database, parse(test_json("%s", json)));
}

static const char *document_of(const test_database_t *database, const char *id) {
    value_t document = test_database_get(database, slice_of(id));
    return test_print(&document);
}

/* Its fields are new now and then, and its ids may repeat, or be missing for a patch. */
static value_t draw_write(random_t *random, uint32_t number) {
    arena_t *arena = test_arena();
    value_t upserts = value_array();
    value_t patches = value_array();
    value_t ids = value_array();
    for (uint32_t i = 0, count = number ? random_below(random, 4) : 3; i < count; i++) {
        uint32_t id = number ? random_below(random, IDS) : i;
        value_append(&upserts, test_json("{'id':'d%u','f%u':%u}", id, number / 8, number), arena);
    }
    for (uint32_t i = 0, count = number ? random_below(random, 3) + !upserts.count : 0; i < count;
         i++) {
        value_append(&patches,
                     test_json("{'id':'d%u','p%u':{'q%u':%u}}", random_below(random, IDS),
                               number / 20, i, number),
                     arena);
    }
    while (random_below(random, 2) == 0) {
        value_append(&ids, test_json("'d%u'", random_below(random, IDS)), arena);
    }
    value_t body = value_with("upsert", upserts, arena);
    value_add(&body, "patch", patches, arena);
    value_add(&body, "delete", ids, arena);
    if (number % 8 == 0 || random_below(random, 6) == 0) {
        value_add(&body, "delete_where", test_json("'f%u = %u'", number / 8, number - 1), arena);
    }
    return body;
}

static void a_prepared_change_does_what_its_twin_does(void **state) {
    (void)state;
    size_t successes = 0;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        random_t random = test_random(round);
        test_database_t plain = test_database_open(NULL);
        test_database_t ahead = test_database_open(NULL);
        for (uint32_t number = 0; number < WRITES; number++) {
            value_t body = draw_write(&random, number);
            change_t change = parse(body);
            change.default_shards = 1 + round;
            change_t prepared;
            outcome_t expected;
            outcome_t outcome;
            failure_t failure;
            status_t wanted = try_commit(&plain, change, &expected, &failure);
            status_t status = try_prepare(&ahead, &change, &prepared, &(outcome_t){0}, &failure);
            status = status ? status : try_commit(&ahead, prepared, &outcome, &failure);
            require(status == wanted, "%s: %s", test_print(&body), failure.message);
            if (!status) {
                successes++;
                assert_outcome(outcome, expected.added, expected.replaced, expected.deleted);
            }
        }
        for (uint32_t i = 0; i < IDS; i++) {
            const char *id = arena_printf(test_arena(), "d%u", i).data;
            assert_string_equal(document_of(&ahead, id), document_of(&plain, id));
        }
        assert_int_equal(schema_fingerprint(&test_database_collection(&ahead)->schema),
                         schema_fingerprint(&test_database_collection(&plain)->schema));
        assert_no_strays(&ahead);
        test_database_close(&plain);
        test_database_close(&ahead);
    }
    assert_true(successes >= ROUNDS * WRITES / 4);
}

static void a_patch_holds_while_its_documents_are_the_same(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    write_now(&database, "{'upsert':[{'id':'a','n':1},{'id':'b','n':1}]}");
    change_t patch = prepare(&database, "{'patch':[{'id':'a','m':2}]}");
    write_now(&database, "{'upsert':[{'id':'b','n':3}]}");
    test_database_compact(&database);
    assert_outcome(commit(&database, patch), 0, 1, 0);
    assert_string_equal(document_of(&database, "a"), "{'id':'a','n':1,'m':2}");
    test_database_close(&database);
}

static void an_outdated_preparation_is_deferred_and_leaves_no_file(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"{'patch':[{'id':'a','m':2}]}", "{'patch':[{'id':'a','n':5}]}", "has changed"},
        {"{'patch':[{'id':'a','m':2}]}", "{'delete':['a']}", "has changed"},
        {"{'upsert':[{'id':'b','x':true}]}", "{'upsert':[{'id':'c','x':{'lat':1,'lon':2}}]}",
         "\"x\""},
        {"{'upsert':[{'id':'b'}]}", NULL, "dropped"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        test_database_t database = test_database_open(NULL);
        write_now(&database, "{'upsert':[{'id':'a','n':1}]}");
        change_t prepared = prepare(&database, cases[i][0]);
        commit(&database, cases[i][1] ? parse(test_json("%s", cases[i][1]))
                                      : (change_t){.collection = SLICE("default"), .drop = true});
        assert_fails(try_commit(&database, prepared, &(outcome_t){0}, &err), STATUS_OVERLOADED,
                     cases[i][2]);
        assert_no_strays(&database);
        test_database_close(&database);
    }
}

static void declare(test_database_t *database, const char *json, bool replaces) {
    commit(database, (change_t){.collection = SLICE("default"),
                                .schema = test_json("%s", json),
                                .replace = replaces});
}

/* Committed as it is, it would lack a vector, or bring back a field that has gone. */
static void a_preparation_is_deferred_once_a_user_has_changed_the_schema(void **state) {
    (void)state;
    static const struct {
        bool drops;
        bool replaces;
        const char *schema;
    } cases[] = {
        {.schema = "{'fields':{'v':{'type':'vector','dimensions':2,'model':'m',"
                   "'embed':{'source':['t']}}}}"},
        {.schema = "{'fields':{'w':{'type':'vector','dimensions':2,'model':'m',"
                   "'embed':{'source':['t']}}}}"},
        {.replaces = true, .schema = "{'fields':{}}"},
        {.drops = true, .schema = "{'fields':{}}"},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        test_database_t database = test_database_open(NULL);
        declare(&database, "{'fields':{'v':{'type':'vector','dimensions':2}}}", false);
        write_now(&database, "{'upsert':[{'id':'a','old':1}]}");
        change_t prepared = prepare(&database, i % 2 ? "{'upsert':[{'id':'b','t':'words'}]}"
                                                     : "{'patch':[{'id':'a','t':'words'}]}");
        if (cases[i / 2].drops) {
            commit(&database, (change_t){.collection = SLICE("default"), .drop = true});
        }
        declare(&database, cases[i / 2].schema, cases[i / 2].replaces);
        assert_fails(try_commit(&database, prepared, &(outcome_t){0}, &err), STATUS_OVERLOADED,
                     "schema has changed");
        assert_no_strays(&database);
        test_database_close(&database);
    }
}

static void a_preparation_holds_while_other_writes_add_and_widen_fields(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    change_t first = prepare(&database, "{'upsert':[{'id':'a','t':'words'}]}");
    write_now(&database, "{'upsert':[{'id':'b','n':1}]}");
    change_t second = prepare(&database, "{'upsert':[{'id':'c','n':2}]}");
    write_now(&database, "{'upsert':[{'id':'d','n':0.5,'m':true}]}");
    assert_outcome(commit(&database, first), 1, 0, 0);
    assert_outcome(commit(&database, second), 1, 0, 0);
    test_database_close(&database);
}

static void keys_and_conditions_hold_whichever_way_a_write_goes(void **state) {
    (void)state;
    const char *first = "{'upsert':[{'id':'a'}],'idempotency_key':'k'}";
    const char *second = "{'upsert':[{'id':'b'}],'idempotency_key':'l'}";
    test_database_t database = test_database_open(NULL);
    outcome_t outcome = commit(&database, prepare(&database, first));
    assert_int_equal(write_now(&database, first).version, outcome.version);

    outcome = write_now(&database, second);
    change_t change = parse(test_json("%s", second));
    change_t prepared;
    outcome_t known;
    assert_ok(try_prepare(&database, &change, &prepared, &known, &err));
    assert_int_equal(known.version, outcome.version);
    change = parse(test_json("{'upsert':[{'id':'c'}],'idempotency_key':'k'}"));
    assert_fails(try_prepare(&database, &change, &prepared, &known, &err), STATUS_CONFLICT,
                 "another write");

    prepared = prepare(&database, "{'upsert':[{'id':'c'}],'if_version':2}");
    write_now(&database, "{'delete':['a']}");
    assert_fails(try_commit(&database, prepared, &outcome, &err), STATUS_CONFLICT, "version 2");
    assert_no_strays(&database);
    test_database_close(&database);
}

static void only_a_change_that_may_defer_is_deferred_for_large_documents(void **state) {
    (void)state;
    enum { TEXT_BYTES = 1 << 20, DOCUMENTS = 10 };
    test_database_t database = test_database_open(NULL);
    char *blanks = memset(arena_alloc(test_arena(), TEXT_BYTES + 1, 1), ' ', TEXT_BYTES);
    value_t patches = value_array();
    value_t documents = value_array();
    for (int i = 0; i < DOCUMENTS; i++) {
        value_append(&documents, test_json("{'id':'d%d','t':'x%s'}", i, blanks), test_arena());
        value_append(&patches, test_json("{'id':'d%d','n':1}", i), test_arena());
    }
    test_database_ingest(&database, documents, (test_ingest_t){0});
    change_t change = parse(value_with("patch", patches, test_arena()));
    change_t prepared;
    outcome_t outcome;
    change.may_defer = true;
    assert_fails(try_commit(&database, change, &outcome, &err), STATUS_OVERLOADED, "large");
    assert_fails(try_prepare(&database, &change, &prepared, &outcome, &err), STATUS_OVERLOADED,
                 "large");
    change.may_defer = false;
    assert_ok(try_prepare(&database, &change, &prepared, &outcome, &err));
    assert_outcome(commit(&database, prepared), 0, DOCUMENTS, 0);
    test_database_close(&database);
}

static void a_document_survives_many_patches_in_one_write(void **state) {
    (void)state;
    enum { PATCHES = 20000 };
    test_database_t database = test_database_open(NULL);
    write_now(&database, "{'upsert':[{'id':'a','t':'kept'}]}");
    value_t patches = value_array();
    for (int i = 1; i <= PATCHES; i++) {
        value_append(&patches, test_json("{'id':'a','n':%d}", i), test_arena());
    }
    assert_outcome(commit(&database, parse(value_with("patch", patches, test_arena()))), 0, 1, 0);
    assert_string_equal(document_of(&database, "a"), "{'id':'a','t':'kept','n':20000}");
    test_database_close(&database);
}

/* A change as release 0.1.0 packed it: 22 fields in msgpack. The digest of an idempotency key is
 * the hash of the same bytes. */
static void append_format_1_change(buffer_t *out) {
    // clang-format off
    buffer_append_slice(out, SLICE(
        "\xdc\0\x16\xa0\0\xa7" "default\xc2\xc2\xc2\xc2\0\0\0\xa1k\0\x95\0\0\x90\x90\x90\xc0"
        "\xa5n = 0\x91\xa4gone\x91\x82\xa2id\xa1" "a\xa1n\x01\x90"
        "\x96\xa0\x83\xa4" "file\x82\xa6" "fields\x80\xa4" "bm25\x82\xa2k1\xcb\0\0\0\0\0\0\0\0"
        "\xa1" "b\xcb\0\0\0\0\0\0\0\0\xa8k1_given\xc2\xa7" "b_given\xc2\x90\x90\0\x90"
        "\xb0" "0000000000000000\x90\x97\xa0\0\xb0" "0000000000000000\0\0\0\x90"));
    // clang-format on
}

static void batches_and_keys_of_format_1_still_hold(void **state) {
    (void)state;
    buffer_t packed = {0};
    append_format_1_change(&packed);
    change_t change =
        parse(test_json("{'delete_where':'n = "
                        "0','delete':['gone'],'upsert':[{'id':'a','n':1}],'idempotency_key':'k'}"));
    assert_ok(change_open(&change, test_arena(), &err));
    assert_int_equal(idempotency_digest(&change), hash_bytes(buffer_slice(&packed)) >> 1);

    buffer_t rest = {0};
    buffer_printf(&rest, "tutti batch 1\n\x91\x91");
    buffer_append_slice(&rest, buffer_slice(&packed));
    buffer_t file = {0};
    buffer_printf(&file, "%016llx\n", (unsigned long long)hash_bytes(buffer_slice(&rest)));
    buffer_append_slice(&file, buffer_slice(&rest));
    test_database_t database = test_database_open(NULL);
    batch_t batch;
    assert_ok(store_put(database.store, INBOX_FOLDER "/old.batch", buffer_slice(&file), &err));
    assert_ok(inbox_read(database.store, SLICE("old"), &batch, test_arena(), &err));
    batch.changes->time_s = NOW_S;
    assert_outcome(commit(&database, *batch.changes), 1, 0, 0);
    assert_int_equal(commit(&database, change).version, 1);
    buffer_free(&packed);
    buffer_free(&rest);
    buffer_free(&file);
    test_database_close(&database);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prepared_change_does_what_its_twin_does),
        cmocka_unit_test(a_patch_holds_while_its_documents_are_the_same),
        cmocka_unit_test(an_outdated_preparation_is_deferred_and_leaves_no_file),
        cmocka_unit_test(a_preparation_is_deferred_once_a_user_has_changed_the_schema),
        cmocka_unit_test(a_preparation_holds_while_other_writes_add_and_widen_fields),
        cmocka_unit_test(keys_and_conditions_hold_whichever_way_a_write_goes),
        cmocka_unit_test(only_a_change_that_may_defer_is_deferred_for_large_documents),
        cmocka_unit_test(a_document_survives_many_patches_in_one_write),
        cmocka_unit_test(batches_and_keys_of_format_1_still_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
