/* The change is applied as the committer applies it, to a transaction that is then thrown away. So
 * its counts and its errors cannot differ from those of the real delete. */
#include "core/index/commit/dry_run.h"

#include "core/base/bits.h"
#include "core/index/commit/apply.h"

/* Merges in a segment's first deleted ids. Rows are in id order, so no later one can be needed. */
static status_t add_ids(dry_run_t *out, transaction_t *transaction, const segment_entry_t *entry,
                        arena_t *arena, failure_t *err) {
    const uint64_t *deleted = transaction_pending_deletes(transaction, entry);
    if (!deleted) {
        return STATUS_OK;
    }
    view_t view;
    TRY(reader_pool_view(transaction->staged.readers, entry, &view, err));
    size_t most = out->id_count + DRY_RUN_IDS;
    for (size_t row = 0;
         out->id_count < most && (row = bitset_next(deleted, row, entry->rows)) < entry->rows;
         row++) {
        out->ids[out->id_count++] = arena_copy(arena, segment_id(view.segment, (uint32_t)row));
    }
    sort_array(out->ids, out->id_count, sizeof *out->ids, slice_compare_indirect);
    out->id_count = MINIMUM(out->id_count, (size_t)DRY_RUN_IDS);
    return view_check(&view, err);
}

static status_t apply(dry_run_t *out, transaction_t *transaction, pending_t *pending,
                      change_t change, arena_t *arena, failure_t *err) {
    TRY(change_open(&change, transaction->staged.arena, err));
    TRY(change_check_condition(&change, &transaction->manifest, transaction->staged.store, err));
    TRY(change_apply(transaction, pending, &change, &out->outcome, err));
    const collection_entry_t *collection = transaction_collection(transaction, change.collection);
    out->ids = arena_array(arena, text_t, (size_t)2 * DRY_RUN_IDS);
    for (size_t i = 0; collection && i < collection->shards_count; i++) {
        const shard_entry_t *shard = &collection->shards[i];
        for (size_t j = 0; j < shard->segments_count; j++) {
            TRY(add_ids(out, transaction, &shard->segments[j], arena, err));
        }
    }
    return STATUS_OK;
}

status_t change_dry_run(dry_run_t *out, store_t *store, const change_t *change, arena_t *arena,
                        failure_t *err) {
    *out = (dry_run_t){0};
    snapshot_t *base;
    TRY(manifest_find_newest(store, 0, &out->outcome.version, err));
    status_t status =
        snapshot_open_version(&base, store, out->outcome.version, &NO_SHARDS, NULL, err);
    if (!status) {
        arena_t working = {0};
        transaction_t transaction;
        pending_t pending = {0};
        transaction_open(&transaction, store, base, &working);
        status = apply(out, &transaction, &pending, *change, arena, err);
        transaction_close(&transaction);
        pending_free(&pending);
        arena_free(&working);
        snapshot_release(&base);
    }
    if (status == STATUS_CORRUPT) {
        status = manifest_detect_expiry(store, out->outcome.version, err);
    }
    if (status == STATUS_EXPIRED) {
        status = err->code = STATUS_OVERLOADED;
    }
    return status;
}
