/* A run of changes of one kind to one collection shares an entry. No change adds more than two, so
 * a summary is bounded as a commit's group of changes is. */
#include "core/index/commit/summary.h"

/* NULL if the change made no difference. `after` is NULL if it has left no collection. */
static const char *kind_of(const change_t *change, const outcome_t *outcome, const schema_t *before,
                           const collection_entry_t *after) {
    if (!after) {
        return change->rename_to.size ? "rename" : "drop";
    }
    if (change->restore || change->replace) {
        return change->restore ? "restore" : "replace";
    }
    if (outcome->added || outcome->replaced || outcome->deleted) {
        return "write";
    }
    if (!before || !record_equal(schema_record(), before, &after->schema)) {
        return "schema";
    }
    return change_is_maintenance(change) ? "upkeep" : NULL;
}

/* Joins the collection's last entry if that is of the same kind, and has nothing but counts. */
static void add_entry(transaction_t *transaction, collection_change_t entry) {
    manifest_t *manifest = &transaction->manifest;
    collection_change_t *last = NULL;
    for (size_t i = manifest->changes_count; !last && i-- > 0;) {
        last = slice_equal(manifest->changes[i].collection, entry.collection)
                   ? &manifest->changes[i]
                   : NULL;
    }
    if (last && slice_equal(last->kind, entry.kind) && !entry.restored && !entry.from.size &&
        !entry.to.size) {
        last->added += entry.added;
        last->replaced += entry.replaced;
        last->deleted += entry.deleted;
    } else {
        arena_push(transaction->staged.arena, manifest->changes, manifest->changes_count, entry);
    }
}

void summary_add(transaction_t *transaction, const change_t *change, const outcome_t *outcome,
                 const schema_t *before) {
    manifest_t *manifest = &transaction->manifest;
    const char *kind =
        kind_of(change, outcome, before, manifest_collection(manifest, change->collection));
    if (!kind || collection_is_internal(change->collection)) {
        return;
    }
    collection_change_t entry = {.collection = change->collection,
                                 .kind = slice_of(kind),
                                 .added = outcome->added,
                                 .replaced = outcome->replaced,
                                 .deleted = outcome->deleted,
                                 .restored = change->restore};
    if (change->rename_to.size) { /* each name has an entry, since a token may reach only one */
        add_entry(transaction, (collection_change_t){.collection = change->collection,
                                                     .kind = entry.kind,
                                                     .deleted = outcome->added,
                                                     .to = change->rename_to});
        entry.collection = change->rename_to;
        entry.from = change->collection;
    }
    add_entry(transaction, entry);
    collection_entry_t *collection = transaction_collection(transaction, entry.collection);
    if (!slice_is(entry.kind, "upkeep")) {
        manifest->written = manifest->version + 1;
        if (collection) {
            collection->written = manifest->written;
        }
    }
}
