/* Which version a recovery takes, when the store was lost in the middle of a round. */
#include "core/base/system.h"
#include "core/index/replicate/recover.h"
#include "tests/fixture/database.h"

/* Mirrors that have every manifest of two versions, and perhaps only the files of the first. */
typedef struct {
    file_source_t file_source;
    test_database_t lost;
    intern_t files;
    store_t *store;
    const char *journal;
} scene_t;

static status_t fetch(file_source_t *file_source, uint32_t node, const char *name, int fd,
                      failure_t *err) {
    const scene_t *scene = (scene_t *)file_source;
    if (!manifest_version_of(slice_of(name)) &&
        intern_find(&scene->files, slice_of(name)) == INTERN_ABSENT) {
        return failure_set(err, STATUS_NOT_FOUND, "node %u lacks it", node);
    }
    slice_t bytes;
    TRY(store_get(scene->lost.store, name, &bytes, test_arena(), err));
    return fd_write(fd, bytes, name, err);
}

static void spread_files(scene_t *scene) {
    manifest_files(snapshot_manifest(scene->lost.snapshot), &scene->files);
}

static int set_up(void **state) {
    scene_t *scene = zalloc(sizeof *scene);
    *state = scene;
    scene->file_source.fetch = fetch;
    scene->lost = test_database_open(NULL);
    test_database_ingest(&scene->lost, test_json("[{'id': 'a'}]"), (test_ingest_t){0});
    spread_files(scene);
    test_database_ingest(&scene->lost, test_json("[{'id': 'b'}]"), (test_ingest_t){0});
    assert_ok(store_open(&scene->store, test_folder(), true, &err));
    scene->journal = arena_printf(test_arena(), "%s/journal", test_folder()).data;
    return 0;
}

static int tear_down(void **state) {
    scene_t *scene = *state;
    store_destroy(&scene->store);
    test_database_close(&scene->lost);
    intern_free(&scene->files);
    free(scene);
    return 0;
}

/* The first mirror has both versions and takes `current` to be current. The second is behind. */
static status_t recover(scene_t *scene, size_t report_count, uint64_t current, recovered_t *out,
                        failure_t *err) {
    static const uint64_t versions[] = {1, 2};
    mirror_report_t reports[] = {{2, "b", versions, 2, current}, {3, "c", versions, 1, 1}};
    return recover_store(&(recovery_t){.store = scene->store,
                                       .journal = scene->journal,
                                       .file_source = &scene->file_source,
                                       .reports = reports,
                                       .report_count = report_count},
                         out, test_arena(), err);
}

static void assert_recovers(scene_t *scene, uint64_t current, uint64_t from_version) {
    recovered_t recovered;
    manifest_t manifest;
    assert_ok(recover(scene, 2, current, &recovered, &err));
    assert_int_equal(recovered.from_version, from_version);
    assert_ok(manifest_read(&manifest, scene->store, 2 + RECOVERY_VERSION_GAP, test_arena(), &err));
    assert_true(slice_equal(manifest.uuid, snapshot_manifest(scene->lost.snapshot)->uuid));
    assert_int_equal(collection_documents(manifest_collections(&manifest, test_arena()).items[0]),
                     from_version);
    assert_fails(recover(scene, 2, current, &recovered, &err), STATUS_INVALID, "left as it is");
}

static void the_newest_version_is_taken_if_it_is_whole(void **state) {
    spread_files(*state);
    assert_recovers(*state, 1, 2);
}

/* The store alone has the newest version, and has lost a checkpoint that the mirrors have too. */
static void a_lost_checkpoint_costs_no_version(void **state) {
    scene_t *scene = *state;
    test_ingest_t wide = {.collection = "wide", .shards = 200};
    test_database_ingest(&scene->lost, test_json("[{'id': 'c'}]"), wide);
    spread_files(scene);
    const manifest_t *manifest = snapshot_manifest(scene->lost.snapshot);
    assert_int_equal(manifest->checkpoints_count, 1);
    slice_t bytes;
    assert_ok(store_get(scene->lost.store, manifest_name(3).text, &bytes, test_arena(), &err));
    assert_ok(store_put(scene->store, manifest_name(3).text, bytes, &err));
    recovered_t recovered;
    assert_ok(recover(scene, 2, 2, &recovered, &err));
    assert_int_equal(recovered.from_version, 3);
}

static void an_unfinished_round_is_dropped(void **state) {
    assert_recovers(*state, 1, 1);
}

static void a_version_that_may_have_been_acknowledged_is_never_dropped(void **state) {
    recovered_t recovered;
    const char *words = "version 2 lacks 1 of its 1 shards";
    assert_fails(recover(*state, 2, 2, &recovered, &err), STATUS_UNAVAILABLE, words);
    assert_fails(recover(*state, 2, 0, &recovered, &err), STATUS_UNAVAILABLE, words);
    assert_fails(recover(*state, 1, 1, &recovered, &err), STATUS_UNAVAILABLE, words);
    spread_files(*state);
    assert_recovers(*state, 2, 2);
}

#define SCENE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        SCENE(the_newest_version_is_taken_if_it_is_whole),
        SCENE(an_unfinished_round_is_dropped),
        SCENE(a_lost_checkpoint_costs_no_version),
        SCENE(a_version_that_may_have_been_acknowledged_is_never_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
