/* An ingest that is cancelled at any point fails, and leaves no file. */
#include <stdio.h>

#include "core/index/ingest/ingest.h"
#include "core/vector/codec.h"
#include "tests/fixture/database.h"
#include "tests/support/countdown.h"

enum { ROWS = CODEC_LEAST_VECTORS + 50, DIMENSIONS = 8, POINTS = 16 };

/* Enough to train a codec and build a graph, and with ids that come again in a later segment. */
static const char *write_rows(void) {
    const char *path = arena_printf(test_arena(), "%s/rows.jsonl", test_folder()).data;
    FILE *file = fopen(path, "we");
    require(file, "cannot write %s", path);
    random_t random = test_random(0);
    for (int row = 0; row < ROWS; row++) {
        fprintf(file, "{\"id\": %d, \"title\": \"book w%d\", \"v\": [1", row % (ROWS - 20), row);
        for (int i = 1; i < DIMENSIONS; i++) {
            fprintf(file, ", %.3f", random_unit(&random));
        }
        fputs("]}\n", file);
    }
    fclose(file);
    return path;
}

static status_t prepare(store_t *store, const char *path, countdown_t *countdown, change_t *change,
                        failure_t *err) {
    ingest_job_t order = {
        .collection = SLICE("books"),
        .options = {.schema = test_json("{'suggest': {'field': 'title'}, 'fields': {'v': "
                                        "{'type': 'vector', 'dimensions': 8, 'graph': true}}}"),
                    .keep_last = true},
        .files = &(ingest_file_t){.origin = origin_of(path)},
        .file_count = 1,
        .budget_bytes = 400 << 10};
    cancel_watch(&countdown->cancellation);
    status_t status = ingest_prepare(change, &(ingested_t){0}, store, &order, test_arena(), err);
    cancel_watch(NULL);
    return status;
}

static size_t count_files(store_t *store, const char *folder) {
    listing_t listing;
    assert_ok(store_list(store, folder, &listing, test_arena(), &err));
    return listing.count;
}

static void a_cancelled_ingest_leaves_nothing(void **state) {
    (void)state;
    const char *path = write_rows();
    test_database_t database = test_database_open(NULL);
    store_t *store = database.store;
    change_t change;
    countdown_t whole = countdown_from(UINT64_MAX);
    assert_ok(prepare(store, path, &whole, &change, &err));
    assert_int_equal(change.addition.codecs_count, 1);
    assert_true(change.addition.shards[0].segments_count > 1);
    assert_int_equal(count_files(store, MANIFEST_FILES), change.files_count);
    load_discard(store, change.files, change.files_count);

    for (uint64_t point = 0; point <= POINTS; point++) {
        countdown_t countdown = countdown_from(whole.asked * point / POINTS);
        assert_fails(prepare(store, path, &countdown, &change, &err), STATUS_INCOMPLETE,
                     "cancelled");
        assert_int_equal(count_files(store, MANIFEST_FILES) + count_files(store, STORE_DRAFTS), 0);
    }
    test_database_close(&database);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_cancelled_ingest_leaves_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
