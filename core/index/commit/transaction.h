/* The next version of a database, while it is being drafted. Any number of edits can be made to it
 * in order, each seeing those before, and they are committed together. */
#pragma once

#include "core/index/manifest/staged_files.h"

typedef struct {
    /* Its lists grow by arena_push in the staged files's arena. What it borrows must last until
     * transaction_commit returns. */
    manifest_t manifest;
    staged_files_t staged;

    bool forced; /* a version is to be made even if no collection is altered */

    intern_t deleting_from; /* the names of the segments in which rows are dying */
    LIST(struct pending_deletes) pending_deletes; /* for each of those */

    uint32_t marks; /* so far */
    LIST(collection_entry_t) marked_collections;
    LIST(struct marked_word) marked_words;
} transaction_t;

/* For editing: NULL if there is none. Valid until a collection is added. */
collection_entry_t *transaction_collection(transaction_t *transaction, slice_t name);
collection_entry_t *transaction_add_collection(transaction_t *transaction, slice_t name,
                                               const schema_t *schema, size_t shard_count);
void transaction_remove_collection(transaction_t *transaction, collection_entry_t *collection);
/* Adds those of `source`'s codecs that the collection lacks. */
void transaction_add_codecs(transaction_t *transaction, collection_entry_t *collection,
                            const collection_entry_t *source);

/* Deletes a row of the segment that `entry` and `view` describe; false if it was dead already. */
bool transaction_delete_row(transaction_t *transaction, const segment_entry_t *entry,
                            const view_t *view, uint32_t row);

typedef struct {
    const segment_entry_t *entry;
    view_t view;
    uint32_t row;
} row_location_t;

/* The row with this id that is neither dead nor dying; `entry` is NULL if there is none. */
MUST_CHECK status_t transaction_find(transaction_t *transaction,
                                     const collection_entry_t *collection, slice_t id,
                                     row_location_t *out, failure_t *err);
/* How many of the collection's rows are neither dead nor dying. */
uint64_t transaction_documents(const transaction_t *transaction,
                               const collection_entry_t *collection);

/* transaction_rollback takes back every edit since the last mark. So that a mark need not copy
 * them, a collection's lists may be edited after it only once they have been detached. */
void transaction_savepoint(transaction_t *transaction);
void transaction_detach(transaction_t *transaction, collection_entry_t *collection);
void transaction_rollback(transaction_t *transaction);

typedef struct {
    /* Makes the edits. It is called afresh, on a newer version, whenever a race is lost. */
    status_t (*edit)(transaction_t *transaction, void *context, failure_t *err);
    void *context;
} editor_t;

/* Edits the newest version and commits the result, if it differs. `newest` and `incomplete` are as
 * for changes_commit. Files of the staged files that the outcome does not need are removed. */
MUST_CHECK status_t transaction_commit(store_t *store, snapshot_t **newest, const editor_t *editor,
                                       failure_t *err);
