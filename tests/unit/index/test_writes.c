/* Ingests, deletes and compactions: their outcomes, their refusals, and their races. */
#include <sys/wait.h>
#include <unistd.h>

#include "core/segment/vectors/vectors.h"
#include "tests/unit/index/meddling.h"

static const test_ingest_t PLAIN = {0};

static void a_repeated_id_names_both_places(void **state) {
    (void)state;
    value_t documents =
        test_json("[{'id':'a','n':1},{'id':'b','n':2},{'id':'c'},{'id':'b','n':4}]");
    for (size_t budget = 0; budget < 2; budget++) {
        test_database_t database = test_database_open(NULL);
        test_ingest_t how = {.shards = 2, .budget_bytes = budget};
        change_t change;
        assert_fails(test_database_load(&database, documents, how, &change, &err), STATUS_INVALID,
                     "\"b\" comes twice, at test document 2 and at test document 4");
        assert_no_strays(&database);
        how.keep_last = true;
        assert_outcome(test_database_ingest(&database, documents, how), 3, 0, 0);
        assert_int_equal(number_of(&database, "b"), 4);
        assert_no_strays(&database);
        test_database_close(&database);
    }
}

static void a_failed_first_ingest_leaves_no_folder(void **state) {
    (void)state;
    const char *path = arena_printf(test_arena(), "%s/db", test_folder()).data;
    test_database_t database = test_database_open(path);
    change_t change;
    assert_fails(test_database_load(&database, test_json("[{'id':'a'},{'id':'a'}]"),
                                    (test_ingest_t){.budget_bytes = 1}, &change, &err),
                 STATUS_INVALID, "twice");
    test_database_close(&database);
    assert_int_equal(access(path, F_OK), -1);
}

static void collections_are_made_by_ingests_alone(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    outcome_t outcome =
        test_database_ingest(&database, value_array(), (test_ingest_t){.shards = 3});
    assert_int_equal(outcome.version, 1);
    assert_int_equal(test_database_collection(&database)->shards_count, 3);

    change_t change = {.collection = SLICE("other")};
    assert_fails(change_commit(database.store, &database.snapshot, &change, &outcome, &err),
                 STATUS_NOT_FOUND, "no collection \"other\"; the database has default");
    assert_fails(
        test_database_load(&database, value_array(), (test_ingest_t){.shards = 2}, &change, &err),
        STATUS_INVALID, "has 3 shards, not 2");
    assert_fails(test_database_load(&database, value_array(), (test_ingest_t){.collection = "a/b"},
                                    &change, &err),
                 STATUS_INVALID, "cannot name a collection");

    test_database_ingest(&database, test_json("[{'id':'a','n':1}]"), PLAIN);
    assert_outcome(test_database_ingest(&database, test_json("[{'id':'a','n':2}]"),
                                        (test_ingest_t){.collection = "other"}),
                   1, 0, 0);
    assert_int_equal(number_of(&database, "a"), 1);
    test_database_close(&database);
}

static void what_alters_nothing_makes_no_version(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    value_t schema = test_json("{'bm25':{'k1':0.9}}");
    test_ingest_t tuned = {.schema = &schema};
    test_database_ingest(&database, test_json("[{'id':'a','t':'x'},{'id':'b'}]"), tuned);
    assert_int_equal(test_database_ingest(&database, value_array(), tuned).version, 1);
    assert_int_equal(test_database_ingest(&database, value_array(), PLAIN).version, 1);
    assert_int_equal(test_database_delete(&database, test_json("[]")).version, 1);
    assert_int_equal(test_database_delete(&database, test_json("['','c']")).version, 1);
    assert_int_equal(test_database_compact(&database).version, 1);
    assert_int_equal(test_database_delete(&database, test_json("['a']")).version, 2);
    assert_int_equal(test_database_delete(&database, test_json("['a']")).version, 2);
    test_database_close(&database);
}

static void a_change_deletes_before_it_adds(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    test_database_ingest(&database, test_json("[{'id':'a','n':1},{'id':'b'},{'id':'c'}]"), PLAIN);
    change_t change;
    assert_ok(test_database_load(&database, test_json("[{'id':'a','n':2},{'id':'b'}]"), PLAIN,
                                 &change, &err));
    change.delete_ids = (slice_t[]){SLICE("a")};
    change.delete_ids_count = 1;
    outcome_t outcome;
    assert_ok(change_commit(database.store, &database.snapshot, &change, &outcome, &err));
    assert_outcome(outcome, 1, 1, 1);
    assert_int_equal(number_of(&database, "a"), 2);
    test_database_close(&database);
}

static void a_plain_delete_travels_as_a_record(void **state) {
    (void)state;
    change_t sent = {
        .collection = SLICE("c"), .delete_ids = (slice_t[]){SLICE("a")}, .delete_ids_count = 1};
    change_t received;
    record_clone(change_record(), &received, &sent, test_arena());
    assert_slice(received.delete_ids[0], "a");
    assert_int_equal(received.addition.shards_count, 0);
}

static void a_change_that_no_longer_fits_is_refused(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    change_t sharded;
    change_t retyped;
    change_t fitting;
    assert_ok(test_database_load(&database, test_json("[{'id':'b'}]"), (test_ingest_t){.shards = 2},
                                 &sharded, &err));
    assert_ok(test_database_load(&database, test_json("[{'id':'b','n':{'lat':1,'lon':2}}]"), PLAIN,
                                 &retyped, &err));
    assert_ok(
        test_database_load(&database, test_json("[{'id':'b','t':'x'}]"), PLAIN, &fitting, &err));
    test_database_ingest(&database, test_json("[{'id':'a','n':1}]"), PLAIN);

    outcome_t outcome;
    assert_ok(change_commit(database.store, &database.snapshot, &sharded, &outcome, &err));
    assert_outcome(outcome, 1, 0, 0);
    assert_int_equal(test_database_collection(&database)->shards_count, 1);
    assert_fails(change_commit(database.store, &database.snapshot, &retyped, &outcome, &err),
                 STATUS_INVALID, "\"n\"");
    assert_ok(change_commit(database.store, &database.snapshot, &fitting, &outcome, &err));
    assert_int_equal(outcome.version, 3);
    assert_non_null(schema_field(&test_database_collection(&database)->schema, SLICE("n")));
    assert_non_null(schema_field(&test_database_collection(&database)->schema, SLICE("t")));
    assert_no_strays(&database);
    test_database_close(&database);
}

enum { WRITERS = 4, WRITES = 8 };

static void write_and_exit(const char *path, int writer) {
    test_database_t database = test_database_open(path);
    for (int i = 0; i < WRITES; i++) {
        test_database_ingest(&database, test_json("[{'id':'%d-%d'},{'id':'all'}]", writer, i),
                             PLAIN);
        if (i % WRITERS == writer) {
            test_database_compact(&database);
        }
    }
    test_database_close(&database);
    _exit(0);
}

static void concurrent_processes_lose_nothing(void **state) {
    (void)state;
    const char *path = arena_printf(test_arena(), "%s/db", test_folder()).data;
    for (int writer = 0; writer < WRITERS; writer++) {
        if (fork() == 0) {
            setenv("CMOCKA_TEST_ABORT", "1", 1);
            write_and_exit(path, writer);
        }
    }
    for (int writer = 0; writer < WRITERS; writer++) {
        int status;
        assert_true(wait(&status) > 0);
        assert_int_equal(status, 0);
    }
    test_database_t database = test_database_open(path);
    assert_int_equal(collection_documents(test_database_collection(&database)),
                     WRITERS * WRITES + 1);
    assert_no_strays(&database);
    test_database_close(&database);
}

/* How many segments have codes from the collection's newest codec. */
static size_t count_freshly_coded(const test_database_t *database) {
    const collection_entry_t *collection = test_database_collection(database);
    size_t count = 0;
    for (uint32_t shard = 0; shard < collection->shards_count; shard++) {
        const view_t *views;
        assert_ok(snapshot_shard(database->snapshot, collection, shard, &views, &err));
        for (size_t i = 0; i < collection->shards[shard].segments_count; i++) {
            uint64_t digest = vectors_open(segment_file(views[i].segment), SLICE("v")).codec_digest;
            const codec_t *codec = codec_set_find(views[i].codecs, digest);
            assert_true(codec || !digest);
            count += codec && codec == codec_set_newest(views[i].codecs, SLICE("v"));
        }
    }
    return count;
}

static void assert_codecs(const test_database_t *database, size_t count, uint64_t trained_on) {
    const collection_entry_t *collection = test_database_collection(database);
    assert_int_equal(collection->codecs_count, count);
    assert_int_equal(count ? collection->codecs[count - 1].trained_on : 0, trained_on);
}

static void codecs_are_trained_when_due_and_dropped_when_unused(void **state) {
    (void)state;
    const size_t least = CODEC_LEAST_VECTORS;
    test_database_t database = test_database_open(NULL);
    test_database_ingest(&database, vector_documents(0, least - 1), (test_ingest_t){.shards = 2});
    assert_codecs(&database, 0, 0);
    test_database_ingest(&database, vector_documents(least - 1, 1), PLAIN);
    assert_codecs(&database, 1, least);
    assert_int_equal(count_freshly_coded(&database), 3);
    test_database_compact(&database);
    assert_int_equal(count_freshly_coded(&database), 2);

    test_database_ingest(&database, vector_documents(least, 9 * least - 1), PLAIN);
    assert_codecs(&database, 1, least);
    test_database_ingest(&database, vector_documents(10 * least - 1, 1), PLAIN);
    assert_codecs(&database, 1, 10 * least);
    assert_int_equal(count_freshly_coded(&database), 5);
    test_database_compact(&database);
    assert_codecs(&database, 1, 10 * least);
    assert_int_equal(count_freshly_coded(&database), 2);
    assert_no_strays(&database);
    test_database_close(&database);
}

static void compaction_trains_what_racing_ingests_did_not(void **state) {
    (void)state;
    const size_t half = CODEC_LEAST_VECTORS / 2;
    test_database_t database = test_database_open(NULL);
    test_database_t rival = test_database_open(database.path);
    test_database_ingest(&database, vector_documents(0, half), PLAIN);
    test_database_ingest(&rival, vector_documents(half, half), PLAIN);
    assert_codecs(&rival, 0, 0);
    assert_int_equal(test_database_compact(&database).version, 3);
    assert_codecs(&database, 1, 2 * half);
    assert_int_equal(count_freshly_coded(&database), 1);
    test_database_close(&rival);
    test_database_close(&database);
}

static void a_codec_trained_twice_is_kept_once(void **state) {
    (void)state;
    value_t documents = vector_documents(0, CODEC_LEAST_VECTORS);
    test_database_t database = test_database_open(NULL);
    test_database_t rival = test_database_open(database.path);
    test_database_ingest(&database, documents, PLAIN);
    assert_outcome(test_database_ingest(&rival, documents, PLAIN), 0, documents.count, 0);
    assert_codecs(&rival, 1, documents.count);
    assert_int_equal(count_freshly_coded(&rival), 1);
    assert_no_strays(&rival);
    test_database_close(&rival);
    test_database_close(&database);
}

static void a_final_codec_admits_no_other(void **state) {
    (void)state;
    const size_t least = CODEC_LEAST_VECTORS;
    value_t schema = test_json(
        "{\"fields\": {\"v\": {\"type\": \"vector\", \"dimensions\": 8, \"originals\": false}}}");
    test_ingest_t how = {.schema = &schema};
    test_database_t database = test_database_open(NULL);
    change_t rival;
    change_t uncoded;
    outcome_t outcome;
    assert_ok(test_database_load(&database, vector_documents(least, least), how, &rival, &err));
    assert_ok(test_database_load(&database, vector_documents(least, 1), how, &uncoded, &err));
    test_database_ingest(&database, vector_documents(0, least), how);
    assert_fails(change_commit(database.store, &database.snapshot, &rival, &outcome, &err),
                 STATUS_CONFLICT, "final codec");
    assert_ok(change_commit(database.store, &database.snapshot, &uncoded, &outcome, &err));
    assert_int_equal(count_freshly_coded(&database), 2);
    test_database_ingest(&database, vector_documents(least, 9 * least), how);
    test_database_compact(&database);
    assert_codecs(&database, 1, least);
    assert_no_strays(&database);
    test_database_close(&database);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_repeated_id_names_both_places),
        cmocka_unit_test(a_failed_first_ingest_leaves_no_folder),
        cmocka_unit_test(collections_are_made_by_ingests_alone),
        cmocka_unit_test(what_alters_nothing_makes_no_version),
        cmocka_unit_test(a_change_deletes_before_it_adds),
        cmocka_unit_test(a_plain_delete_travels_as_a_record),
        cmocka_unit_test(a_change_that_no_longer_fits_is_refused),
        cmocka_unit_test(concurrent_processes_lose_nothing),
        cmocka_unit_test(codecs_are_trained_when_due_and_dropped_when_unused),
        cmocka_unit_test(compaction_trains_what_racing_ingests_did_not),
        cmocka_unit_test(a_codec_trained_twice_is_kept_once),
        cmocka_unit_test(a_final_codec_admits_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
