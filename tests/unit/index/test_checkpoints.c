/* Manifests as deltas against checkpoints, and the files that a process shares. */
#include <inttypes.h>
#include <stdio.h>

#include "core/index/maintain/cleanup.h"
#include "core/index/manifest/catalog.h"
#include "core/segment/file/mapping.h"
#include "tests/unit/index/meddling.h"

enum { NAMES = 120 };

/* Entries that name no real files, kept whole in a plain array. */
typedef struct {
    random_t random;
    arena_t arena;
    collection_entry_t entries[NAMES]; /* with no shards if absent */
    uint64_t files;
} manifest_model_t;

static slice_t name_of(size_t number) {
    return arena_printf(test_arena(), "c%03zu", number);
}

static void edit_shard(manifest_model_t *model, shard_entry_t *shard) {
    shard_entry_t edited = {0};
    for (size_t i = 0; i < shard->segments_count; i++) {
        segment_entry_t segment = shard->segments[i];
        segment.rows += random_below(&model->random, 8) == 0;
        if (random_below(&model->random, 5)) {
            arena_push(&model->arena, edited.segments, edited.segments_count, segment);
        }
    }
    for (size_t left = random_below(&model->random, 3); left; left--) {
        slice_t name = arena_printf(&model->arena, "segments/%" PRIu64 ".seg", model->files++);
        arena_push(&model->arena, edited.segments, edited.segments_count,
                   (segment_entry_t){.file = {name, {100, model->files}}, .rows = 1});
    }
    *shard = edited;
}

static const collection_entry_t *edit_any(manifest_model_t *model) {
    size_t number = random_below(&model->random, random_below(&model->random, 2) ? NAMES : 4);
    collection_entry_t *entry = &model->entries[number];
    collection_entry_t old = *entry;
    size_t choice = random_below(&model->random, 12);
    if (choice == 0 || old.shards_count == 0) {
        *entry = (collection_entry_t){.name = name_of(number), .schema = schema_default()};
    }
    entry->shards_count = choice == 0                        ? 0
                          : choice == 1 || !old.shards_count ? 1 + random_below(&model->random, 5)
                                                             : old.shards_count;
    entry->shards = arena_array(&model->arena, shard_entry_t, entry->shards_count);
    for (size_t i = 0; i < entry->shards_count; i++) {
        entry->shards[i] = i < old.shards_count ? old.shards[i] : (shard_entry_t){0};
        if (random_below(&model->random, 2)) {
            edit_shard(model, &entry->shards[i]);
        }
    }
    entry->churn = random_below(&model->random, 3);
    entry->schema.k1 = choice == 2 ? random_unit(&model->random) : entry->schema.k1;
    return entry;
}

static void assert_matches(const manifest_t *manifest, const manifest_model_t *model) {
    arena_t arena = {0};
    collections_t found = manifest_collections(manifest, &arena);
    buffer_t packed[2] = {0};
    for (size_t i = 0; i < found.count; i++) {
        record_pack(collection_entry_record(), found.items[i], &packed[0]);
    }
    for (size_t i = 0; i < NAMES; i++) {
        if (model->entries[i].shards_count) {
            record_pack(collection_entry_record(), &model->entries[i], &packed[1]);
        }
    }
    assert_true(slice_equal(buffer_slice(&packed[0]), buffer_slice(&packed[1])));
    buffer_free(&packed[0]);
    buffer_free(&packed[1]);
    arena_free(&arena);
}

/* Each version is made from what was read of the one before. A second store shares nothing in
 * memory with the first, as another process would not. */
static void every_version_reads_back_whole(void **state) {
    (void)state;
    manifest_model_t model = {.random = test_random(0)};
    test_database_t database = test_database_open(NULL);
    arena_t held = {0};
    size_t longest_chain = 0;
    for (uint64_t version = 1; version <= 160; version++) {
        arena_t arena = {0};
        manifest_t manifest;
        assert_ok(manifest_read(&manifest, database.store, version - 1, &arena, &err));
        assert_matches(&manifest, &model);
        for (size_t left = 1 + random_below(&model.random, 3); left; left--) {
            const collection_entry_t *entry = edit_any(&model);
            *manifest_edit(&manifest, entry->name, &arena) = *entry;
        }
        manifest.uuid = SLICE("any");
        manifest.version = version;
        assert_ok(manifest_write(&manifest, database.store, &arena, &err));
        longest_chain = MAXIMUM(longest_chain, manifest.checkpoints_count);
        if (version % 10 == 0) {
            store_t *other;
            cleaned_t cleaned;
            assert_ok(store_open(&other, database.path, false, &err));
            assert_ok(cleanup_store(other, (retention_t){1, 0}, &cleaned, &err));
            assert_int_equal(count_files(&database, MANIFEST_FILES), manifest.checkpoints_count);
            assert_ok(manifest_read(&manifest, other, version, &arena, &err));
            assert_matches(&manifest, &model);
            store_destroy(&other);
        }
        arena_free(&held);
        held = arena;
    }
    assert_in_range(longest_chain, 3, 6);
    arena_free(&held);
    arena_free(&model.arena);
    test_database_close(&database);
}

static void add_document(test_database_t *database, size_t collection, size_t id) {
    test_database_ingest(database, test_json("[{'id':%zu,'n':1}]", id),
                         (test_ingest_t){.collection = name_of(collection).data});
}

static test_database_t with_collections(size_t count) {
    test_database_t database = test_database_open(NULL);
    for (size_t i = 0; i < count; i++) {
        add_document(&database, i, 0);
    }
    return database;
}

static uint64_t stored_bytes(const test_database_t *database) {
    static const char *const folders[] = {MANIFEST_FILES, STORE_VERSIONS};
    uint64_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        listing_t listing;
        assert_ok(store_list(database->store, folders[i], &listing, test_arena(), &err));
        for (size_t j = 0; j < listing.count; j++) {
            bytes += listing.files[j].size;
        }
    }
    return bytes;
}

static uint64_t bytes_of_writes_beside(size_t collections) {
    test_database_t database = with_collections(collections);
    uint64_t before = stored_bytes(&database);
    for (size_t i = 0; i < 40; i++) {
        add_document(&database, i % collections, 1 + i);
    }
    uint64_t bytes = stored_bytes(&database) - before;
    test_database_close(&database);
    return bytes;
}

static void a_write_does_not_pay_for_other_collections(void **state) {
    (void)state;
    assert_in_range(bytes_of_writes_beside(200), 1, 2 * bytes_of_writes_beside(10));
}

static const view_t *view_of(const snapshot_t *snapshot, size_t number) {
    const view_t *views;
    const collection_entry_t *collection =
        manifest_collection(snapshot_manifest(snapshot), name_of(number));
    assert_ok(snapshot_shard(snapshot, collection, 0, &views, &err));
    return views;
}

static void snapshots_share_collections_and_all_share_files(void **state) {
    (void)state;
    test_database_t database = with_collections(30);
    snapshot_t *unrelated;
    snapshot_t *next;
    assert_ok(snapshot_open(&unrelated, database.store, NULL, &err));
    assert_ptr_equal(view_of(unrelated, 0)->segment, view_of(database.snapshot, 0)->segment);
    add_document(&database, 1, 1);
    assert_ok(snapshot_open(&next, database.store, unrelated, &err));
    assert_ptr_equal(view_of(next, 0), view_of(unrelated, 0));
    assert_ptr_not_equal(view_of(next, 1), view_of(unrelated, 1));
    assert_ptr_equal(view_of(next, 1)->segment, view_of(unrelated, 1)->segment);
    snapshot_release(&unrelated);
    snapshot_release(&next);
    test_database_close(&database);
}

static void a_lost_checkpoint_is_named_and_then_replaced(void **state) {
    (void)state;
    test_database_t database = with_collections(30);
    const char *name =
        arena_copy(test_arena(), snapshot_manifest(database.snapshot)->checkpoints->name).data;
    assert_ok(store_remove(database.store, name, &err));
    verified_t report;
    assert_ok(verify_database(database.store, (slice_t){0}, &report, test_arena(), &err));
    assert_int_equal(report.damaged_count, 1);
    assert_slice(report.damaged->file, name);
    store_t *other;
    snapshot_t *snapshot;
    assert_ok(store_open(&other, database.path, false, &err));
    assert_fails(snapshot_open(&snapshot, other, NULL, &err), STATUS_CORRUPT, name);
    add_document(&database, 1, 1);
    assert_ok(verify_database(other, (slice_t){0}, &report, test_arena(), &err));
    assert_int_equal(report.damaged_count, 0);
    assert_int_equal(report.documents, 31);
    store_destroy(&other);
    test_database_close(&database);
}

static void a_delta_may_keep_only_what_was_there(void **state) {
    (void)state;
    static const char *const deltas[] = {"[{'name':'a','shards':[null]}]",
                                         "[{'name':'a','shards':[{'segments':[0]}]}]",
                                         "[{'name':'a','shards':[{'segments':[-1]}]}]"};
    for (size_t i = 0; i < COUNT_OF(deltas); i++) {
        shared_map_t *catalog = NULL;
        value_t delta = test_json("%s", deltas[i]);
        assert_fails(catalog_apply(&catalog, &delta, &err), STATUS_CORRUPT, "was not there");
    }
}

static void past_the_limit_on_mappings_small_files_are_read_and_large_ones_refused(void **state) {
    (void)state;
    test_database_t database = with_collections(12);
    test_database_ingest(&database, vector_documents(0, 8000), (test_ingest_t){0});
    const char *path = database.path;
    test_database_close(&database);
    mapping_set_limit(1);
    mapping_t first;
    FILE *file = fopen("/proc/self/exe", "re");
    assert_ok(mapping_open(&first, fileno(file), 1 << 20, "this program", &err));
    database = test_database_open(path);
    assert_slice(segment_id(view_of(database.snapshot, 11)->segment, 0), "0");
    const view_t *views;
    assert_fails(
        snapshot_shard(database.snapshot, test_database_collection(&database), 0, &views, &err),
        STATUS_LIMIT, "vm.max_map_count");
    mapping_close(&first);
    fclose(file);
    mapping_set_limit(0);
    assert_ok(snapshot_refresh(&database.snapshot, database.store, &err));
    assert_int_equal(number_of(&database, "d7"), 7);
    test_database_close(&database);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(past_the_limit_on_mappings_small_files_are_read_and_large_ones_refused),
        cmocka_unit_test(every_version_reads_back_whole),
        cmocka_unit_test(a_write_does_not_pay_for_other_collections),
        cmocka_unit_test(snapshots_share_collections_and_all_share_files),
        cmocka_unit_test(a_lost_checkpoint_is_named_and_then_replaced),
        cmocka_unit_test(a_delta_may_keep_only_what_was_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
