/* The number of threads changes no stored byte and no error, and a cancelled job leaves nothing. */
#include <stdio.h>

#include "core/base/parallel.h"
#include "core/index/ingest/ingest.h"
#include "core/index/maintain/compact.h"
#include "tests/fixture/database.h"
#include "tests/support/countdown.h"

enum { ROWS = 2400, IDS = 2300, LONG_ROW = 1500 };

static const size_t THREAD_COUNTS[] = {1, 5};

typedef struct {
    size_t row; /* from 1; 0 for none */
    const char *text;
} bad_row_t;

/* Some words are in most rows, and most words are in one. */
static void print_words(FILE *file, random_t *random, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        fprintf(file, "%s%uing ", i % 50 == 9 ? "Ü" : "w",
                random_below(random, 2U << random_below(random, 14)));
    }
}

static void print_row(FILE *file, random_t *random, size_t row, bool is_long) {
    fprintf(file, "{\"id\": \"d%zu\", \"body\": [\"", row * 7919 % IDS);
    print_words(file, random, is_long ? 20000 : random_below(random, 30));
    for (int i = 0; is_long && i < 17000; i++) {
        fputs("b z ", file); /* a merge takes the lists of such words one at a time */
    }
    fprintf(file, "\", \"end\"], \"tag\": \"t%u\", \"n\": %u, \"v\": [1", random_below(random, 300),
            random_below(random, 1000));
    for (int i = 1; i < 8; i++) {
        fprintf(file, ", %.2f", random_unit(random));
    }
    fputs("]}\n", file);
}

static const char *write_rows(const bad_row_t bad[2]) {
    const char *path = arena_printf(test_arena(), "%s/rows.jsonl", test_folder()).data;
    FILE *file = fopen(path, "we");
    require(file, "cannot write %s", path);
    random_t random = test_random(0);
    for (size_t row = 1; row <= ROWS; row++) {
        if (row == bad[0].row || row == bad[1].row) {
            fprintf(file, "%s\n", bad[row == bad[1].row].text);
        } else {
            print_row(file, &random, row, row == LONG_ROW);
        }
    }
    fclose(file);
    return path;
}

static status_t prepare(store_t *store, const char *path, size_t budget_bytes, change_t *change,
                        failure_t *err) {
    ingest_job_t job = {
        .collection = SLICE("default"),
        .options = {.schema =
                        test_json("{'fields': {'body': {'type': 'text', 'analyzer': 'english'}, "
                                  "'n': {'type': 'int'}}}"),
                    .shards = 2,
                    .keep_last = true},
        .files = &(ingest_file_t){.origin = origin_of(path)},
        .file_count = 1,
        .budget_bytes = budget_bytes};
    return ingest_prepare(change, &(ingested_t){0}, store, &job, test_arena(), err);
}

/* A stamp's checksum covers every byte of its file. */
static size_t describe_segments(buffer_t *out, const test_database_t *database) {
    const collection_entry_t *collection = test_database_collection(database);
    size_t count = 0;
    for (size_t i = 0; i < collection->shards_count; i++) {
        for (size_t j = 0; j < collection->shards[i].segments_count; j++, count++) {
            const segment_entry_t *entry = &collection->shards[i].segments[j];
            buffer_printf(out, "%zu:%u-%u:%llx ", i, entry->rows, entry->dead_rows,
                          (unsigned long long)entry->file.stamp.checksum);
        }
    }
    return count;
}

/* Ingests into several segments a shard, merges them, and ingests it all again as one a shard. */
static void describe_life(buffer_t *out, const char *path) {
    test_database_t database = test_database_open(NULL);
    for (size_t round = 0; round < 2; round++) {
        change_t change;
        assert_ok(prepare(database.store, path, round ? 0 : 900 << 10, &change, &err));
        assert_int_equal(change.addition.codecs_count, 1);
        buffer_printf(out, "%llx ", (unsigned long long)change.addition_digest);
        assert_ok(
            change_commit(database.store, &database.snapshot, &change, &(outcome_t){0}, &err));
        assert_in_range(describe_segments(out, &database), round ? 2 : 4, round ? 2 : 20);
        if (!round) {
            test_database_compact(&database);
            assert_int_equal(describe_segments(out, &database), 2);
        }
    }
    test_database_close(&database);
}

static void the_stored_bytes_are_the_same(void **state) {
    (void)state;
    const char *path = write_rows((bad_row_t[2]){0});
    buffer_t lives[COUNT_OF(THREAD_COUNTS)] = {0};
    for (size_t i = 0; i < COUNT_OF(THREAD_COUNTS); i++) {
        thread_pool_t *pool = thread_pool_new(THREAD_COUNTS[i], false);
        thread_pool_install(pool);
        describe_life(&lives[i], path);
        thread_pool_install(NULL);
        thread_pool_destroy(&pool);
        assert_string_equal(lives[i].data, lives[0].data);
    }
    for (size_t i = 0; i < COUNT_OF(THREAD_COUNTS); i++) {
        buffer_free(&lives[i]);
    }
}

/* The second bad row is one that an earlier step of the same pass finds, so it is often found
 * first. */
static void the_first_bad_row_is_the_error(void **state) {
    (void)state;
    static const char *const pairs[][3] = {
        {"{\"id\": \"x\", \"n\": 1e}", "stray text", "broken JSON"},
        {"{\"n\": 1}", "{\"id\": \"x\", \"n\": tru}", "the id is missing"},
        {"{\"id\": \"x\", \"n\": \"one\"}", "{\"id\": \"y\", \"n\": 1.5}", "not \"one\""},
    };
    random_t random = test_random(1);
    test_database_t database = test_database_open(NULL);
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        size_t row = 900 + random_below(&random, 700);
        const char *path = write_rows((bad_row_t[2]){
            {row, pairs[i][0]}, {row + 1 + random_below(&random, 600), pairs[i][1]}});
        const char *place = arena_printf(test_arena(), "rows.jsonl line %zu", row).data;
        failure_t failures[COUNT_OF(THREAD_COUNTS)];
        for (size_t j = 0; j < COUNT_OF(THREAD_COUNTS); j++) {
            thread_pool_t *pool = thread_pool_new(THREAD_COUNTS[j], false);
            thread_pool_install(pool);
            status_t status = prepare(database.store, path, 0, &(change_t){0}, &failures[j]);
            thread_pool_install(NULL);
            thread_pool_destroy(&pool);
            assert_int_equal(status, STATUS_INVALID);
            assert_string_equal(failures[j].message, failures[0].message);
        }
        require(strstr(failures[0].message, place) && strstr(failures[0].message, pairs[i][2]),
                "expected %s at %s, got: %s", pairs[i][2], place, failures[0].message);
    }
    test_database_close(&database);
}

static size_t count_files(store_t *store) {
    listing_t files;
    listing_t drafts;
    assert_ok(store_list(store, MANIFEST_FILES, &files, test_arena(), &err));
    assert_ok(store_list(store, STORE_DRAFTS, &drafts, test_arena(), &err));
    return files.count + drafts.count;
}

/* Prepares an ingest of `path`, or a compaction if that is NULL, and returns how often it polled.
 * That varies with the tasks that this thread gets, so a late cancellation may go unseen. */
static uint64_t cancel_after(uint64_t polls, const test_database_t *database, const char *path) {
    store_t *store = database->store;
    size_t files = count_files(store);
    countdown_t countdown = countdown_from(polls);
    change_t change;
    failure_t failure;
    cancel_watch(&countdown.cancellation);
    status_t status = path ? prepare(store, path, 0, &change, &failure)
                           : compact_prepare(&change, store, database->snapshot,
                                             test_database_collection(database), (compaction_t){0},
                                             test_arena(), &failure);
    cancel_watch(NULL);
    assert_int_equal(status, countdown.cancellation.seen ? STATUS_INCOMPLETE : STATUS_OK);
    assert_int_equal(count_files(store), files + (status ? 0 : change.files_count));
    return countdown.asked;
}

static void a_job_that_is_cancelled_among_helpers_leaves_nothing(void **state) {
    (void)state;
    enum { POINTS = 6 };
    const char *path = write_rows((bad_row_t[2]){0});
    thread_pool_t *pool = thread_pool_new(5, false);
    thread_pool_install(pool);
    test_database_t database = test_database_open(NULL);
    change_t change;
    assert_ok(prepare(database.store, path, 900 << 10, &change, &err));
    assert_ok(change_commit(database.store, &database.snapshot, &change, &(outcome_t){0}, &err));
    const char *jobs[] = {path, NULL};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        uint64_t polls = cancel_after(UINT64_MAX, &database, jobs[i]);
        for (uint64_t point = 1; point < POINTS; point++) {
            cancel_after(polls * point / POINTS, &database, jobs[i]);
        }
    }
    test_database_close(&database);
    thread_pool_install(NULL);
    thread_pool_destroy(&pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stored_bytes_are_the_same),
        cmocka_unit_test(the_first_bad_row_is_the_error),
        cmocka_unit_test(a_job_that_is_cancelled_among_helpers_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
