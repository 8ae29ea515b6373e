#include "core/index/commit/commit_results.h"

#include <inttypes.h>

/* Past this many, those that are no longer needed are forgotten. */
enum { ROOMY_VERDICTS = 4096 };

static void restart(ledger_t *ledger, uint64_t base) {
    ledger_free(ledger);
    *ledger = (ledger_t){.after = base, .through = base};
}

static bool comes_next(const ledger_t *ledger, const manifest_t *manifest) {
    return manifest->version == ledger->through + 1 &&
           (ledger->through == ledger->after || manifest->parent_generation == ledger->generation);
}

static void append(ledger_t *ledger, const manifest_t *manifest) {
    for (size_t i = 0; i < manifest->verdicts_count; i++) {
        if (intern_add(&ledger->ids, manifest->verdicts[i].change) == ledger->verdicts.count) {
            verdict_t verdict = manifest->verdicts[i];
            verdict.change = arena_copy(&ledger->arena, verdict.change);
            list_push(&ledger->verdicts, verdict);
        }
    }
    ledger->through = manifest->version;
    ledger->generation = manifest->generation;
}

static status_t read_next(ledger_t *ledger, store_t *store, failure_t *err) {
    arena_t arena = {0};
    manifest_t manifest;
    status_t status = manifest_read(&manifest, store, ledger->through + 1, &arena, err);
    if (!status && !comes_next(ledger, &manifest)) {
        status = failure_set(err, STATUS_EXPIRED, "%s no longer has version %" PRIu64,
                             store->location, ledger->through);
    }
    if (!status) {
        append(ledger, &manifest);
    }
    arena_free(&arena);
    return status;
}

status_t ledger_cover(ledger_t *ledger, store_t *store, uint64_t base, uint64_t newest,
                      failure_t *err) {
    if (base < ledger->after || base > ledger->through ||
        (base > ledger->after && ledger->verdicts.count > ROOMY_VERDICTS)) {
        restart(ledger, base);
    }
    while (ledger->through < newest) {
        if (read_next(ledger, store, err)) {
            restart(ledger, base);
            return failure_code(err);
        }
    }
    return STATUS_OK;
}

void ledger_note(ledger_t *ledger, const manifest_t *manifest) {
    if (ledger->verdicts.count <= ROOMY_VERDICTS && comes_next(ledger, manifest)) {
        append(ledger, manifest);
    }
}

const verdict_t *ledger_find(const ledger_t *ledger, slice_t change) {
    uint32_t number = intern_find(&ledger->ids, change);
    return number == INTERN_ABSENT ? NULL : &ledger->verdicts.items[number];
}

void ledger_free(ledger_t *ledger) {
    intern_free(&ledger->ids);
    free(ledger->verdicts.items);
    arena_free(&ledger->arena);
    *ledger = (ledger_t){0};
}
