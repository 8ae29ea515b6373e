/* Manifests and snapshots: finding the newest, sharing files, damage, and a store that fails. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "core/base/hash.h"
#include "tests/unit/index/meddling.h"

#define FIRST STORE_VERSIONS "/00000000000000000001.json"
#define SECOND STORE_VERSIONS "/00000000000000000002.json"

static const test_ingest_t PLAIN = {0};

/* At version 2, with two shards, and deletions in the shard of d0. */
static test_database_t two_versions(size_t documents) {
    test_database_t database = test_database_open(NULL);
    test_database_ingest(&database, vector_documents(0, documents), (test_ingest_t){.shards = 2});
    test_database_delete(&database, test_json("['d0']"));
    return database;
}

static slice_t read_file(const test_database_t *database, const char *name) {
    slice_t bytes;
    assert_ok(store_get(database->store, name, &bytes, test_arena(), &err));
    return arena_copy(test_arena(), bytes);
}

/* Makes a new file, so that the old one's mappings are left alone, and skips the store's syncs. */
static void replace_file(const test_database_t *database, const char *name, slice_t bytes) {
    assert_ok(store_remove(database->store, name, &err));
    int fd = creat(arena_printf(test_arena(), "%s/%s", database->path, name).data, 0666);
    assert_int_equal(write(fd, bytes.data, bytes.size), bytes.size);
    close(fd);
}

static slice_t flipped(slice_t bytes, size_t offset) {
    slice_t copy = arena_copy(test_arena(), bytes);
    ((char *)copy.data)[offset] ^= 1;
    return copy;
}

/* Through a store of its own, which shares no open file with the database's. */
static status_t open_shard(const test_database_t *database, uint32_t shard, failure_t *err) {
    store_t *store;
    snapshot_t *snapshot = NULL;
    const view_t *views;
    TRY(store_open(&store, database->path, false, err));
    bool failed =
        snapshot_open(&snapshot, store, NULL, err) ||
        snapshot_shard(snapshot, manifest_collection(snapshot_manifest(snapshot), SLICE("default")),
                       shard, &views, err);
    snapshot_release(&snapshot);
    store_destroy(&store);
    return failed ? failure_code(err) : STATUS_OK;
}

static void a_damaged_manifest_is_named(void **state) {
    (void)state;
    test_database_t database = two_versions(20);
    slice_t bytes = read_file(&database, SECOND);
    for (size_t offset = 0; offset < bytes.size; offset++) {
        replace_file(&database, SECOND, flipped(bytes, offset));
        assert_fails(open_shard(&database, 0, &err), STATUS_CORRUPT, SECOND " is damaged");
        replace_file(&database, SECOND, (slice_t){bytes.data, offset});
        assert_fails(open_shard(&database, 0, &err), STATUS_CORRUPT, SECOND " is damaged");
    }
    replace_file(&database, SECOND, read_file(&database, FIRST));
    assert_fails(open_shard(&database, 0, &err), STATUS_CORRUPT, "holds version 1");
    test_database_close(&database);
}

/* Changes some text of a manifest, and gives it the right checksum. */
static slice_t edited(slice_t manifest, const char *from, const char *to) {
    const char *members = strchr(manifest.data, ',') + 1;
    const char *found = strstr(members, from);
    require(found, "no %s in %s", from, members);
    slice_t rest = arena_printf(test_arena(), "%.*s%s%s", (int)(found - members), members, to,
                                found + strlen(from));
    return arena_printf(test_arena(), "{\"checksum\":\"%016" PRIx64 "\",%s", hash_bytes(rest),
                        rest.data);
}

static void a_manifest_is_checked_beyond_its_checksum(void **state) {
    (void)state;
    static const struct {
        const char *from, *to;
        status_t code;
        const char *words;
    } edits[] = {
        {"\"format\":2", "\"format\":3", STATUS_MISMATCH, "has format 3"},
        {"segments/", "segments/../../", STATUS_CORRUPT, "is no file in segments/"},
        {"segments/", "/", STATUS_CORRUPT, "is no file in segments/"},
        {"\"shards\"", "\"shreds\"", STATUS_CORRUPT, "has 0 shards"},
        {"\"dead_rows\":1", "\"dead_rows\":0", STATUS_CORRUPT, "make no sense"},
        {"\"dead_rows\":1", "\"dead_rows\":2", STATUS_CORRUPT, "the manifest says"},
        {"\"rows\":", "\"rows\":1", STATUS_CORRUPT, "the manifest says"},
    };
    test_database_t database = test_database_open(NULL);
    test_database_ingest(&database, vector_documents(0, 5), PLAIN);
    test_database_delete(&database, test_json("['d0']"));
    slice_t bytes = read_file(&database, SECOND);
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        replace_file(&database, SECOND, edited(bytes, edits[i].from, edits[i].to));
        assert_fails(open_shard(&database, 0, &err), edits[i].code, edits[i].words);
    }
    test_database_close(&database);
}

static void a_damaged_file_fails_the_shards_that_need_it(void **state) {
    (void)state;
    enum { DELETED = 1600 }; /* too many for the manifest to hold */
    test_database_t database = two_versions(CODEC_LEAST_VECTORS);
    value_t ids = value_sized(VALUE_ARRAY, DELETED, test_arena());
    for (size_t i = 0; i < DELETED; i++) {
        ids.items[i] = value_text(arena_printf(test_arena(), "d%zu", i));
    }
    test_database_delete(&database, ids);
    const collection_entry_t *collection = test_database_collection(&database);
    uint32_t shard = shard_of(SLICE("d0"), 2);
    const segment_entry_t *segment = collection->shards[shard].segments;
    const char *names[] = {segment->file.name.data, segment->deletions.name.data,
                           collection->codecs[0].file.name.data};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        slice_t bytes = read_file(&database, names[i]);
        slice_t damaged[] = {flipped(bytes, 0), flipped(bytes, bytes.size - 1),
                             (slice_t){bytes.data, bytes.size / 2}, SLICE("")};
        for (size_t j = 0; j < COUNT_OF(damaged); j++) {
            replace_file(&database, names[i], damaged[j]);
            assert_fails(open_shard(&database, shard, &err), STATUS_CORRUPT, names[i]);
        }
        assert_ok(store_remove(database.store, names[i], &err));
        assert_fails(open_shard(&database, shard, &err), STATUS_CORRUPT, "is missing");
        failure_t other;
        assert_int_equal(open_shard(&database, 1 - shard, &other),
                         strstr(names[i], ".codec") ? STATUS_CORRUPT : STATUS_OK);

        test_database_t writer = test_database_open(database.path);
        outcome_t outcome;
        assert_fails(test_database_try_compact(&writer, &outcome, &err), STATUS_CORRUPT, names[i]);
        replace_file(&database, names[i], bytes);
        assert_ok(snapshot_refresh(&writer.snapshot, writer.store, &err));
        assert_int_equal(number_of(&writer, "d0"), -1);
        assert_no_strays(&writer);
        test_database_close(&writer);
    }
    test_database_close(&database);
}

static bool is_newest(const test_database_t *database, uint64_t version) {
    bool newest;
    assert_ok(manifest_is_newest(database->store, version, &newest, &err));
    return newest;
}

static void the_newest_is_found_after_old_versions_are_removed(void **state) {
    (void)state;
    test_database_t writer = test_database_open(NULL);
    assert_true(is_newest(&writer, 0));
    test_database_ingest(&writer, vector_documents(0, 1), PLAIN);
    test_database_t reader = test_database_open(writer.path);
    meddler_t *meddler = meddle(&reader);
    test_database_ingest(&writer, vector_documents(1, 1), PLAIN);
    test_database_ingest(&writer, vector_documents(2, 1), PLAIN);

    uint64_t newest;
    assert_ok(manifest_find_newest(reader.store, 1, &newest, &err));
    assert_int_equal(newest, 3);
    assert_true(is_newest(&reader, 3));
    assert_false(is_newest(&reader, 1));
    assert_int_equal(meddler->listings, 0);

    assert_ok(store_remove(writer.store, FIRST, &err));
    assert_ok(store_remove(writer.store, SECOND, &err));
    for (uint64_t version = 0; version < 5; version++) {
        assert_int_equal(is_newest(&reader, version), version == 3);
    }
    snapshot_t *none;
    assert_fails(snapshot_open_version(&none, reader.store, 2, NULL, NULL, &err), STATUS_EXPIRED,
                 "no version 2");
    assert_fails(snapshot_open_version(&none, reader.store, 4, NULL, NULL, &err), STATUS_NOT_FOUND,
                 "no version 4");
    assert_ok(snapshot_refresh(&reader.snapshot, reader.store, &err));
    assert_int_equal(version_of(&reader), 3);
    test_database_close(&reader);
    test_database_close(&writer);
}

static void another_database_or_an_older_version_is_refused(void **state) {
    (void)state;
    test_database_t database = two_versions(20);
    test_database_t other = test_database_open(NULL);
    test_database_ingest(&other, vector_documents(0, 1), PLAIN);
    assert_fails(snapshot_refresh(&other.snapshot, database.store, &err), STATUS_MISMATCH,
                 "held the database");
    assert_ok(store_remove(database.store, SECOND, &err));
    assert_fails(snapshot_refresh(&database.snapshot, database.store, &err), STATUS_MISMATCH,
                 "gone back from version 2 to 1");
    test_database_close(&other);
    test_database_close(&database);
}

static int lowest_free_descriptor(void) {
    int fd = dup(STDERR_FILENO);
    close(fd);
    return fd;
}

static const view_t *first_view(const snapshot_t *snapshot) {
    const view_t *views;
    assert_ok(snapshot_shard(
        snapshot, manifest_collections(snapshot_manifest(snapshot), test_arena()).items[0], 0,
        &views, &err));
    return views;
}

static void snapshots_share_files_and_hold_no_descriptors(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    int free_descriptor = lowest_free_descriptor();
    test_database_ingest(&database, vector_documents(0, CODEC_LEAST_VECTORS), PLAIN);
    test_database_t old = {.snapshot = snapshot_retain(database.snapshot)};
    test_database_delete(&database, test_json("['d7']"));
    const view_t *before = first_view(old.snapshot);
    const view_t *after = first_view(database.snapshot);
    assert_ptr_equal(before->segment, after->segment);
    assert_ptr_equal(before->codecs->items[0].codec, after->codecs->items[0].codec);
    assert_int_equal(lowest_free_descriptor(), free_descriptor);

    test_database_compact(&database);
    test_database_close(&database);
    assert_int_equal(number_of(&old, "d7"), 7);
    test_database_close(&old);
}

static status_t try_ingest(test_database_t *database, failure_t *err) {
    change_t change;
    outcome_t outcome;
    TRY(test_database_load(database, test_json("[{'id':'d1','n':100},{'id':'new','n':101}]"), PLAIN,
                           &change, err));
    return change_commit(database->store, &database->snapshot, &change, &outcome, err);
}

static status_t try_compaction(test_database_t *database, failure_t *err) {
    outcome_t outcome;
    return test_database_try_compact(database, &outcome, err);
}

/* False if the write made too few calls to meet the fault. */
static bool survives_fault(bool ingests, size_t failing_call, bool loses_reply) {
    test_database_t database = two_versions(12);
    meddler_t *meddler = meddle(&database);
    meddler->failing_call = failing_call;
    meddler->loses_reply = loses_reply;
    failure_t failure;
    status_t status = (ingests ? try_ingest : try_compaction)(&database, &failure);
    bool met = meddler->calls >= failing_call;
    test_database_close(&database);

    database = test_database_open(database.path);
    bool applied = status == STATUS_OK || status == STATUS_INCOMPLETE;
    assert_true(status == STATUS_OK || (met && strstr(failure.message, "planted fault")));
    assert_int_equal(version_of(&database), 2 + applied);
    assert_int_equal(number_of(&database, "d1"), ingests && applied ? 100 : 1);
    assert_int_equal(number_of(&database, "new"), ingests && applied ? 101 : -1);
    assert_no_strays(&database);
    test_database_close(&database);
    return met;
}

static void a_fault_at_any_call_leaves_all_or_nothing(void **state) {
    (void)state;
    for (int kind = 0; kind < 4; kind++) {
        size_t call = 1;
        while (survives_fault(kind & 1, call, kind & 2)) {
            call++;
        }
        assert_true(call > 6);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_damaged_manifest_is_named),
        cmocka_unit_test(a_manifest_is_checked_beyond_its_checksum),
        cmocka_unit_test(a_damaged_file_fails_the_shards_that_need_it),
        cmocka_unit_test(the_newest_is_found_after_old_versions_are_removed),
        cmocka_unit_test(another_database_or_an_older_version_is_refused),
        cmocka_unit_test(snapshots_share_files_and_hold_no_descriptors),
        cmocka_unit_test(a_fault_at_any_call_leaves_all_or_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
