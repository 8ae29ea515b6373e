/* Clean-up, verification, and snapshots beside them. */
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/base/system.h"
#include "core/index/commit/inbox.h"
#include "core/index/maintain/cleanup.h"
#include "core/index/maintain/verify.h"
#include "core/index/manifest/staged_files.h"
#include "core/io/store/bucket/memory.h"
#include "tests/fixture/segments.h"
#include "tests/unit/index/meddling.h"

static const retention_t LEAST = {.versions = 1};

static cleaned_t clean(const test_database_t *database, retention_t retention) {
    cleaned_t cleaned;
    assert_ok(cleanup_store(database->store, retention, &cleaned, &err));
    return cleaned;
}

static const char *path_of(const test_database_t *database, slice_t name) {
    return arena_printf(test_arena(), "%s/%.*s", database->path, SLICE_ARGS(name)).data;
}

static void rewrite(test_database_t *database, size_t times) {
    for (size_t i = 0; i < times; i++) {
        test_database_ingest(database, vector_documents(0, 20), (test_ingest_t){0});
    }
}

static void backdate(const test_database_t *database, int version, time_t seconds) {
    struct timespec then = {.tv_sec = time(NULL) - seconds};
    slice_t name = arena_printf(test_arena(), STORE_VERSIONS "/%020d.json", version);
    assert_int_equal(
        utimensat(AT_FDCWD, path_of(database, name), (struct timespec[]){then, then}, 0), 0);
}

static void a_version_lasts_an_hour_after_it_is_superseded(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    rewrite(&database, 15);
    assert_int_equal(clean(&database, DEFAULT_RETENTION).versions, 0);
    for (int version = 1; version <= 3; version++) {
        backdate(&database, version, 3700);
    }
    backdate(&database, 4, 3500);
    cleaned_t cleaned = clean(&database, DEFAULT_RETENTION);
    assert_int_equal(cleaned.oldest_version, 3);
    assert_int_equal(cleaned.files, 2);
    assert_in_range(cleaned.kept_seconds, 1, 100);
    for (int version = 3; version <= 15; version++) {
        backdate(&database, version, 3700);
    }
    assert_int_equal(clean(&database, DEFAULT_RETENTION).oldest_version, 6);
    assert_int_equal(count_files(&database, MANIFEST_FILES), 10);
    snapshot_t *old;
    assert_fails(snapshot_open_version(&old, database.store, 5, NULL, NULL, &err), STATUS_EXPIRED,
                 "5");
    test_database_close(&database);
}

static void unnamed_files_go_only_with_their_maker_and_its_changes(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    rewrite(&database, 1);
    test_database_t maker = test_database_open(database.path);
    change_t changes[2];
    for (size_t i = 0; i < 2; i++) {
        assert_ok(test_database_load(&maker, vector_documents(50 + i, 1), (test_ingest_t){0},
                                     &changes[i], &err));
    }
    assert_ok(store_put(database.store, MANIFEST_FILES "/notes.txt", SLICE("mine"), &err));
    assert_int_equal(clean(&database, LEAST).files, 0);
    changes[0].id = SLICE("waiting");
    assert_ok(inbox_deposit(maker.store, &(batch_t){changes, 1}, &err));
    test_database_close(&maker);
    assert_int_equal(clean(&database, DEFAULT_RETENTION).files, 0);
    assert_int_equal(clean(&database, LEAST).files, 1);
    assert_int_equal(access(path_of(&database, changes[0].files[0]), F_OK), 0);
    assert_int_equal(access(path_of(&database, changes[1].files[0]), F_OK), -1);
    test_database_close(&database);
}

static void a_draft_goes_only_with_its_maker(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    rewrite(&database, 1);
    test_database_t maker = test_database_open(database.path);
    draft_t draft;
    assert_ok(store_draft(maker.store, &draft, &err));
    assert_int_equal(clean(&database, LEAST).files, 0);
    close(draft.fd);
    test_database_close(&maker);
    assert_int_equal(count_files(&database, STORE_DRAFTS), 1);
    assert_int_equal(clean(&database, LEAST).files, 1);
    assert_int_equal(count_files(&database, STORE_DRAFTS), 0);
    test_database_close(&database);
}

static void on_an_object_store_unnamed_files_go_by_age(void **state) {
    (void)state;
    test_database_t database = test_database_open("memory://upkeep");
    rewrite(&database, 2);
    change_t change;
    assert_ok(
        test_database_load(&database, vector_documents(50, 1), (test_ingest_t){0}, &change, &err));
    assert_int_equal(clean(&database, LEAST).files, 1);
    memory_advance("upkeep", (CLEANUP_ABANDONED_SECONDS - 60) * SECOND_NS);
    assert_int_equal(clean(&database, LEAST).files, 0);
    memory_advance("upkeep", 120 * SECOND_NS);
    assert_int_equal(clean(&database, LEAST).files, 1);
    assert_int_equal(count_files(&database, MANIFEST_FILES), 1);
    test_database_close(&database);
}

/* A fenced writer's version 2 names a file that the real history took up later. */
static void a_stale_manifest_takes_no_file_with_it(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    rewrite(&database, 3);
    clean(&database, LEAST);
    rewrite(&database, 1);
    manifest_t stale = *snapshot_manifest(database.snapshot);
    stale.version = 2;
    stale.generation = 7;
    assert_ok(manifest_write(&stale, database.store, test_arena(), &err));
    cleaned_t cleaned = clean(&database, (retention_t){.versions = 2});
    assert_int_equal(cleaned.versions, 1);
    assert_int_equal(cleaned.files, 0);
    test_database_close(&database);
}

/* Lets a writer and a clean-up in between the reading of a manifest and that of its files. */
typedef struct {
    const store_methods_t *plain;
    test_database_t *rival;
} ambush_t;

static ambush_t ambush;

static status_t open_late(store_t *store, const char *name, int *fd, failure_t *err) {
    if (ambush.rival && slice_starts_with(slice_of(name), SLICE(MANIFEST_FILES))) {
        rewrite(ambush.rival, 1);
        clean(ambush.rival, LEAST);
        ambush.rival = NULL;
    }
    return ambush.plain->open_file(store, name, fd, err);
}

static void a_reader_that_loses_its_version_is_told_so_or_moves_on(void **state) {
    (void)state;
    test_database_t writer = test_database_open(NULL);
    rewrite(&writer, 1);
    test_database_t reader = test_database_open(writer.path);
    snapshot_release(&reader.snapshot);
    store_methods_t methods = *reader.store->methods;
    methods.open_file = open_late;
    ambush = (ambush_t){.plain = reader.store->methods, .rival = &writer};
    reader.store->methods = &methods;
    snapshot_t *snapshot;
    assert_fails(snapshot_open_version(&snapshot, reader.store, 1, NULL, NULL, &err),
                 STATUS_EXPIRED, "1");
    ambush.rival = &writer;
    assert_ok(snapshot_open(&reader.snapshot, reader.store, NULL, &err));
    assert_int_equal(version_of(&reader), 3);
    assert_int_not_equal(number_of(&reader, "d1"), -1);
    test_database_close(&reader);
    test_database_close(&writer);
}

static bool is_second(const scope_t *scope, const collection_entry_t *collection, uint32_t shard) {
    (void)scope, (void)collection;
    return shard == 1;
}

static void a_part_opens_only_its_own_shards(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    test_database_ingest(&database, vector_documents(0, 40), (test_ingest_t){.shards = 2});
    unlink(path_of(&database, test_database_collection(&database)->shards[0].segments->file.name));
    snapshot_t *part;
    const view_t *views;
    assert_ok(snapshot_open_version(&part, database.store, 1, &(scope_t){is_second}, NULL, &err));
    const collection_entry_t *collection =
        manifest_collections(snapshot_manifest(part), test_arena()).items[0];
    assert_ok(snapshot_shard(part, collection, 1, &views, &err));
    assert_fails(snapshot_shard(part, collection, 0, &views, &err), STATUS_UNAVAILABLE, "shard 0");
    snapshot_release(&part);
    test_database_close(&database);
}

static const view_t *first_view(const test_database_t *database) {
    const view_t *views;
    assert_ok(
        snapshot_shard(database->snapshot, test_database_collection(database), 0, &views, &err));
    return views;
}

static void a_file_that_met_damage_is_opened_again(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    rewrite(&database, 1);
    test_database_delete(&database, test_json("['d1']"));
    section_damaged(&(section_t){.file = segment_file(first_view(&database)->segment)},
                    "a bad read");
    assert_fails(view_check(first_view(&database), &err), STATUS_CORRUPT, "a bad read");
    assert_ok(snapshot_refresh(&database.snapshot, database.store, &err));
    assert_int_not_equal(number_of(&database, "d2"), -1);
    assert_int_equal(number_of(&database, "d1"), -1);
    test_database_close(&database);
}

/* Commits the newest version again with these shards, and expects one damaged file. */
static void assert_finds(test_database_t *database, collection_entry_t collection, slice_t file,
                         const char *words) {
    manifest_t manifest = *snapshot_manifest(database->snapshot);
    assert_ok(manifest_find_newest(database->store, 0, &manifest.version, &err));
    manifest.version++;
    *manifest_edit(&manifest, collection.name, test_arena()) = collection;
    assert_ok(manifest_write(&manifest, database->store, test_arena(), &err));
    verified_t report;
    assert_ok(verify_database(database->store, (slice_t){0}, &report, test_arena(), &err));
    require(report.damaged_count == 1, "%zu files are damaged", report.damaged_count);
    assert_true(slice_equal(report.damaged->file, file));
    require(strstr(report.damaged->message.data, words), "%s", report.damaged->message.data);
}

static void verify_finds_what_checksums_cannot(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    test_database_ingest(
        &database, test_json("[{'id':'a','t':'x y z w'},{'id':'b','t':'y q r s'}]"),
        (test_ingest_t){.schema = (value_t[]){test_json("{'fields':{'t':{'type':'text'}}}")}});
    segment_entry_t whole;
    record_clone(segment_entry_record(), &whole,
                 test_database_collection(&database)->shards->segments, test_arena());
    test_database_ingest(&database, test_json("[{'id':'a','t':'z'}]"), (test_ingest_t){0});
    collection_entry_t collection = *test_database_collection(&database);
    segment_entry_t deleting_from = collection.shards->segments[0];
    segment_entry_t newer = collection.shards->segments[1];

    collection.shards = &(shard_entry_t){(segment_entry_t[]){whole, newer}, 2};
    assert_finds(&database, collection, newer.file.name, "\"a\" is live in");

    arena_t arena = {0};
    staged_files_t staged = staged_files_open(database.store, &arena);
    assert_ok(staged_files_begin(&staged, &err));
    assert_ok(fixture_write_deletions(staged.writer,
                                      &(view_t){.segment = first_view(&database)->segment},
                                      (uint32_t[]){0}, 1, &(schema_t){0}, &err));
    assert_ok(staged_files_finish(&staged, "del", &deleting_from.deletions, &err));
    deleting_from.inline_deletions = SLICE("");
    staged_files_close(&staged);
    collection.shards = &(shard_entry_t){&deleting_from, 1};
    assert_finds(&database, collection, deleting_from.deletions.name, "statistics");
    arena_free(&arena);

    shard_entry_t shards[2] = {0};
    shards[1 - shard_of(SLICE("a"), 2)] = (shard_entry_t){&newer, 1};
    collection.shards = shards;
    collection.shards_count = 2;
    assert_finds(&database, collection, newer.file.name, "not of shard");
    test_database_close(&database);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_version_lasts_an_hour_after_it_is_superseded),
        cmocka_unit_test(unnamed_files_go_only_with_their_maker_and_its_changes),
        cmocka_unit_test(a_draft_goes_only_with_its_maker),
        cmocka_unit_test(on_an_object_store_unnamed_files_go_by_age),
        cmocka_unit_test(a_stale_manifest_takes_no_file_with_it),
        cmocka_unit_test(a_reader_that_loses_its_version_is_told_so_or_moves_on),
        cmocka_unit_test(a_part_opens_only_its_own_shards),
        cmocka_unit_test(a_file_that_met_damage_is_opened_again),
        cmocka_unit_test(verify_finds_what_checksums_cannot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
