/* The next version of a database, as it is drafted: edits in order, which commit together. */
#pragma once

#include "core/index/manifest/staged_files.h"

typedef struct {
    /* Its lists grow in `staged.arena`. What it borrows must last until the commit returns. */
    manifest_t manifest;
    staged_files_t staged;

    bool forced; /* a version is to be made even if no collection is altered */

    intern_t deleting_from; /* the names of the segments that have pending deletes */
    LIST(struct pending_deletes) pending_deletes; /* in the same order */

    uint32_t savepoints; /* taken so far */
    LIST(collection_entry_t) saved_collections;
    LIST(struct saved_word) saved_words;
} transaction_t;

/* Starts from `base`. Closing leaves the staged files in the store, and `manifest` valid. */
void transaction_open(transaction_t *out, store_t *store, const snapshot_t *base, arena_t *arena);
void transaction_close(transaction_t *transaction);

/* NULL if there is none. The entry may be edited, and stays in place. */
collection_entry_t *transaction_collection(transaction_t *transaction, slice_t name);
collection_entry_t *transaction_add_collection(transaction_t *transaction, slice_t name,
                                               const schema_t *schema, size_t shard_count);
/* Adds those of `source`'s codecs that the collection lacks. */
void transaction_add_codecs(transaction_t *transaction, collection_entry_t *collection,
                            const collection_entry_t *source);

/* Deletes a row of the segment that `entry` and `view` describe; false if it was dead already. */
bool transaction_delete_row(transaction_t *transaction, const segment_entry_t *entry,
                            const view_t *view, uint32_t row);
/* A bit for each row, or NULL if the segment has no pending deletes. */
const uint64_t *transaction_pending_deletes(const transaction_t *transaction,
                                            const segment_entry_t *entry);

typedef struct {
    const segment_entry_t *entry;
    view_t view;
    uint32_t row;
} row_location_t;

/* Finds the live row with this id, unless it has a pending delete. `entry` is NULL if there is
 * none. */
MUST_CHECK status_t transaction_find(transaction_t *transaction,
                                     const collection_entry_t *collection, slice_t id,
                                     row_location_t *out, failure_t *err);
/* The number of the collection's live rows, less its pending deletes. */
uint64_t transaction_documents(const transaction_t *transaction,
                               const collection_entry_t *collection);

/* A rollback takes back every edit since the last savepoint. A savepoint does not copy a
 * collection's lists of shards and codecs: transaction_detach does, so call it before an edit. */
void transaction_savepoint(transaction_t *transaction);
void transaction_detach(transaction_t *transaction, collection_entry_t *collection);
void transaction_rollback(transaction_t *transaction);

typedef struct {
    /* Makes the edits. It is called again whenever another writer commits first. */
    status_t (*edit)(transaction_t *transaction, void *context, failure_t *err);
    void *context;
} transaction_editor_t;

/* Edits the newest version and commits the result, if it differs. `newest` and `incomplete` are as
 * for changes_commit. Staged files that the resulting version does not need are removed. */
MUST_CHECK status_t transaction_commit(store_t *store, snapshot_t **newest,
                                       const transaction_editor_t *editor, failure_t *err);
/* Commits the child of `version`, for an editor that only swaps in whole collections whose files
 * are in the store. It opens no segment, and so downloads none from an object store. It tries once,
 * and fails as manifest_read and manifest_write do. */
MUST_CHECK status_t transaction_commit_unopened(store_t *store, uint64_t version,
                                                const transaction_editor_t *editor, failure_t *err);
