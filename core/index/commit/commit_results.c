#include "core/index/commit/commit_results.h"

#include "core/index/manifest/versions.h"

#include <inttypes.h>

/* Past this many results, those that are no longer needed are forgotten. */
enum { MOST_KEPT_RESULTS = 4096 };

static void restart(commit_results_t *results, uint64_t base) {
    commit_results_free(results);
    results->after = results->through = base;
}

static bool comes_next(const commit_results_t *results, const manifest_t *manifest) {
    return manifest->version == results->through + 1 &&
           (results->through == results->after ||
            manifest->parent_generation == results->generation);
}

static void append(commit_results_t *results, const manifest_t *manifest) {
    for (size_t i = 0; i < manifest->verdicts_count; i++) {
        if (intern_add(&results->ids, manifest->verdicts[i].change) == results->list.count) {
            change_result_t result = manifest->verdicts[i];
            result.change = arena_copy(&results->arena, result.change);
            outcome_keep(&result.outcome, &results->arena);
            list_push(&results->list, result);
        }
    }
    results->through = manifest->version;
    results->generation = manifest->generation;
}

static status_t read_next(commit_results_t *results, store_t *store, failure_t *err) {
    arena_t arena = {0};
    manifest_t manifest;
    status_t status = manifest_read_head(&manifest, store, results->through + 1, &arena, err);
    if (!status && !comes_next(results, &manifest)) {
        status = failure_set(err, STATUS_EXPIRED, "%s no longer has version %" PRIu64,
                             store->location, results->through);
    }
    if (!status) {
        append(results, &manifest);
    }
    arena_free(&arena);
    return status;
}

status_t commit_results_load(commit_results_t *results, store_t *store, uint64_t base,
                             uint64_t newest, failure_t *err) {
    if (base < results->after || base > results->through ||
        (base > results->after && results->list.count > MOST_KEPT_RESULTS)) {
        restart(results, base);
    }
    while (results->through < newest) {
        if (read_next(results, store, err)) {
            restart(results, base);
            return failure_code(err);
        }
    }
    return STATUS_OK;
}

void commit_results_add(commit_results_t *results, const manifest_t *manifest) {
    if (results->list.count <= MOST_KEPT_RESULTS && comes_next(results, manifest)) {
        append(results, manifest);
    }
}

const change_result_t *commit_results_find(const commit_results_t *results, slice_t change) {
    uint32_t number = intern_find(&results->ids, change);
    return number == INTERN_ABSENT ? NULL : &results->list.items[number];
}

void commit_results_free(commit_results_t *results) {
    intern_free(&results->ids);
    free(results->list.items);
    arena_free(&results->arena);
    *results = (commit_results_t){0};
}
