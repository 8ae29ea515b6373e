#include "core/index/commit/change.h"

#include <inttypes.h>

RECORD_DEFINE(packed_parts)
RECORD_DEFINE(preparation)
RECORD_DEFINE(change)

/* Versions that only merged do not count, since they changed no document. */
status_t change_check_condition(const change_t *change, const manifest_t *manifest,
                                failure_t *err) {
    if (change->conditional &&
        (change->if_version < manifest->written || change->if_version > manifest->version)) {
        return failure_set(err, STATUS_CONFLICT,
                           "the write is for version %" PRIu64
                           ", but the database is at version %" PRIu64,
                           change->if_version, manifest->version);
    }
    return STATUS_OK;
}
