#include "core/index/ingest/records.h"

#include "core/index/commit/change.h"

void change_add_conditions(change_t *change, write_conditions_t conditions) {
    if (conditions.if_version.kind) {
        change->conditional = true;
        change->if_version = (uint64_t)conditions.if_version.integer;
    }
    if (conditions.if_collection_version.kind) {
        change->collection_conditional = true;
        change->if_collection_version = (uint64_t)conditions.if_collection_version.integer;
    }
    if (conditions.idempotency_key.data) {
        change->idempotency_key = conditions.idempotency_key;
    }
}
