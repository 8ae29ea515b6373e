/* Each kind of fault, at each call of the migration of the database that release 0.1.0 wrote.
 * Nothing may be lost, even to a power cut, and the next process must finish the migration. */
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

#include "core/base/bits.h"
#include "core/base/hash.h"
#include "core/index/commit/inbox.h"
#include "core/index/manifest/staleness.h"
#include "tests/faults/commands.h"
#include "tests/faults/disk.h"
#include "tests/faults/strikes.h"
#include "tests/fixture/database.h"

#define FIXTURE SOURCE_FOLDER "/tests/fixture/format1/database"

/* The inbox adds two documents to "notes", and leaves these as they are. */
static const char *const UNCHANGED[] = {"books", "points", "numbers", COLLECTION_KEYS,
                                        COLLECTION_TOKENS};
enum { NOTES = 3 };

typedef struct {
    bool in_bucket;
    fault_t fault;
    const char *collection;
} plan_t;

static store_t *filling;

static int put_file(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)place;
    if (kind == FTW_F) {
        size_t size = (size_t)info->st_size;
        char *bytes = zalloc(size);
        FILE *file = fopen(path, "rb");
        require(file && fread(bytes, 1, size, file) == size, "cannot read %s", path);
        fclose(file);
        assert_ok(store_put(filling, path + sizeof FIXTURE, (slice_t){bytes, size}, &err));
        free(bytes);
    }
    return 0;
}

/* As a process of the injector, so that the disk sees the files synced. */
static void copy_fixture(const char *location) {
    injector_arm(FAULT_FAILURE, 0);
    injector_run_as(NO_PROCESS + 1);
    assert_ok(store_open(&filling, location, true, &err));
    assert_int_equal(nftw(FIXTURE, put_file, 8, FTW_PHYS), 0);
    store_destroy(&filling);
    injector_run_as(NO_PROCESS);
}

static uint64_t hash_live_documents(const view_t *view) {
    uint64_t sum = 0;
    const uint64_t *live = view_live(view);
    document_reader_t *reader = document_reader_new();
    for (uint32_t row = 0; row < segment_rows(view->segment); row++) {
        if (!live || bitset_test(live, row)) {
            sum += hash_seeded(segment_stored(view->segment, row, reader),
                               hash_bytes(segment_id(view->segment, row)));
        }
    }
    document_reader_destroy(&reader);
    assert_ok(view_check(view, &err));
    return sum;
}

static const collection_entry_t *collection_of(const test_database_t *database, const char *name) {
    return manifest_collection(snapshot_manifest(database->snapshot), slice_of(name));
}

static uint64_t hash_contents(const char *location) {
    test_database_t database = test_database_open(location);
    uint64_t sum = 0;
    for (size_t i = 0; i < COUNT_OF(UNCHANGED); i++) {
        const collection_entry_t *collection = collection_of(&database, UNCHANGED[i]);
        require(collection, "%s is gone", UNCHANGED[i]);
        for (uint32_t shard = 0; shard < collection->shards_count; shard++) {
            const view_t *views;
            assert_ok(snapshot_shard(database.snapshot, collection, shard, &views, &err));
            for (size_t j = 0; j < collection->shards[shard].segments_count; j++) {
                sum += hash_live_documents(&views[j]);
            }
        }
    }
    test_database_close(&database);
    return sum;
}

/* A fault may strike a write from the inbox, which then fails like any other, with a result. */
static void check_inbox(const char *location, const char *title) {
    test_database_t database = test_database_open(location);
    arena_t arena = {0};
    manifest_t head;
    failure_t gone;
    uint64_t failed = 0;
    uint64_t version = snapshot_manifest(database.snapshot)->version;
    for (; !manifest_read_head(&head, database.store, version, &arena, &gone); version--) {
        for (size_t i = 0; i < head.verdicts_count; i++) {
            slice_t batch = arena_printf(&arena, FIXTURE "/" INBOX_FOLDER "/%.*s.batch",
                                         SLICE_ARGS(head.verdicts[i].change));
            failed += head.verdicts[i].failure.code && access(batch.data, F_OK) == 0;
        }
    }
    require(collection_documents(collection_of(&database, "notes")) + failed == NOTES,
            "%s: a write in the inbox was lost", title);
    arena_free(&arena);
    test_database_close(&database);
}

/* Verifying analyses the texts again, so it proves the rebuilt postings. */
static void finish_and_check(const plan_t *plan, const char *location, uint64_t contents,
                             const char *title) {
    failure_t failure;
    value_t name = value_text(slice_of(plan->collection));
    value_t next = test_json("{'upsert':[{'id':1}]}");
    require(hash_contents(location) == contents, "%s: documents were lost", title);
    require(!command_rebuild(location, &name, &failure) &&
                !command_write(location, &next, &failure),
            "%s, and then: %s", title, failure.message);
    check_inbox(location, title);
    assert_ok(command_cleanup(location, NULL, &err));
    require(hash_contents(location) == contents, "%s: documents were lost later", title);

    test_database_t database = test_database_open(location);
    verified_t report;
    assert_ok(verify_database(database.store, name.text, &report, test_arena(), &err));
    require(!report.damaged_count && !report.stale, "%s: the migration did not end well", title);
    test_database_close(&database);
}

/* False if the migration makes fewer calls. */
static bool run_trial(const plan_t *plan, size_t call) {
    const char *folder = test_folder();
    disk_watch(folder);
    setenv("TUTTI_CACHE", folder, true);
    const char *location = plan->in_bucket ? bucket_named_after(folder)
                                           : arena_printf(test_arena(), "%s/db", folder).data;
    copy_fixture(location);
    uint64_t contents = hash_contents(location);

    failure_t failure;
    value_t name = value_text(slice_of(plan->collection));
    injector_arm(plan->fault, call);
    status_t status = command_rebuild(location, &name, &failure);
    strike_t strike = strike_conclude("a rebuild", call, status, &failure);
    const char *title = strike.title;

    if (!plan->in_bucket) {
        const char *remains = test_folder();
        disk_cut_power((writeback_t){.versions = true}, remains);
        require(hash_contents(arena_printf(test_arena(), "%s/db", remains).data) == contents,
                "%s: a power cut lost documents", title);
        test_remove_folder(remains);
    }
    finish_and_check(plan, location, contents, title);
    disk_forget();
    test_remove_folder(folder);
    return strike.struck;
}

static void strike_every_call(void **state) {
    size_t call = 1;
    while (run_trial(*state, call)) {
        call++;
    }
    require(call > 1, "no call was struck");
    print_message("%zu calls struck\n", call - 1);
}

/* An argument such as "kill*" runs only the tests that match it. */
int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        STRIKE_TESTS("", .collection = "books"),
        STRIKE_TEST("kill with codes and graphs", true, FAULT_KILL, "points"),
    };
    cmocka_set_test_filter(argc > 1 ? argv[1] : NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
