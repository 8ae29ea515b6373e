#include "core/index/commit/change.h"

#include <inttypes.h>

#include "core/index/manifest/history.h"

RECORD_DEFINE(packed_parts)
RECORD_DEFINE(preparation)
RECORD_DEFINE(change)

/* A collection that is gone has left no trace, so the older version is asked whether it had it. */
static status_t check_still_absent(slice_t name, uint64_t since, store_t *store, failure_t *err) {
    arena_t arena = {0};
    manifest_t then;
    status_t status = history_read(&then, store, since, &arena, err);
    if (status == STATUS_EXPIRED || (!status && manifest_collection(&then, name))) {
        status = failure_set(err, STATUS_CONFLICT,
                             "the write is for version %" PRIu64
                             ", but collection \"%.*s\" %s been dropped or renamed since",
                             since, SLICE_ARGS(name), status ? "may have" : "has");
    }
    arena_free(&arena);
    return status;
}

static status_t refuse_version(uint64_t wanted, const manifest_t *manifest, failure_t *err) {
    return failure_set(err, STATUS_CONFLICT,
                       "the write is for version %" PRIu64
                       ", but the database is at version %" PRIu64,
                       wanted, manifest->version);
}

static status_t check_collection(slice_t name, uint64_t since, const manifest_t *manifest,
                                 store_t *store, failure_t *err) {
    if (since > manifest->version) {
        return refuse_version(since, manifest, err);
    }
    if (since >= manifest->written) {
        return STATUS_OK;
    }
    const collection_entry_t *collection = manifest_collection(manifest, name);
    if (!collection) {
        return check_still_absent(name, since, store, err);
    }
    uint64_t written = collection->written;
    if (written > since) {
        return failure_set(err, STATUS_CONFLICT,
                           "the write is for version %" PRIu64
                           ", but collection \"%.*s\" changed in version %" PRIu64,
                           since, SLICE_ARGS(name), written);
    }
    return STATUS_OK;
}

/* Versions that only merged do not count, since they changed no document. */
status_t change_check_condition(const change_t *change, const manifest_t *manifest, store_t *store,
                                failure_t *err) {
    if (change->conditional &&
        (change->if_version < manifest->written || change->if_version > manifest->version)) {
        return refuse_version(change->if_version, manifest, err);
    }
    return change->collection_conditional
               ? check_collection(change->collection, change->if_collection_version, manifest,
                                  store, err)
               : STATUS_OK;
}
