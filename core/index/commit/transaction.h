/* The next version of a database, while it is being drafted. Any number of edits can be made to it
 * in order, each seeing those before, and they are committed together. */
#pragma once

#include "core/index/manifest/staged_files.h"

typedef struct {
    /* Its lists grow by arena_push in the workshop's arena. What it borrows must last until
     * revision_commit returns. */
    manifest_t manifest;
    workshop_t workshop;

    bool forced; /* a version is to be made even if no collection is altered */

    intern_t wounded;          /* the names of the segments in which rows are dying */
    LIST(struct wound) wounds; /* for each of those */

    uint32_t marks; /* so far */
    LIST(collection_entry_t) marked_collections;
    LIST(struct marked_word) marked_words;
} revision_t;

/* For editing: NULL if there is none. Valid until a collection is added. */
collection_entry_t *revision_collection(revision_t *revision, slice_t name);
collection_entry_t *revision_add_collection(revision_t *revision, slice_t name,
                                            const schema_t *schema, size_t shard_count);
void revision_remove_collection(revision_t *revision, collection_entry_t *collection);
/* Adds those of `source`'s codecs that the collection lacks. */
void revision_add_codecs(revision_t *revision, collection_entry_t *collection,
                         const collection_entry_t *source);

/* Deletes a row of the segment that `entry` and `view` describe; false if it was dead already. */
bool revision_kill(revision_t *revision, const segment_entry_t *entry, const view_t *view,
                   uint32_t row);

typedef struct {
    const segment_entry_t *entry;
    view_t view;
    uint32_t row;
} location_t;

/* The row with this id that is neither dead nor dying; `entry` is NULL if there is none. */
MUST_CHECK status_t revision_find(revision_t *revision, const collection_entry_t *collection,
                                  slice_t id, location_t *out, failure_t *err);
/* How many of the collection's rows are neither dead nor dying. */
uint64_t revision_documents(const revision_t *revision, const collection_entry_t *collection);

/* revision_undo takes back every edit since the last mark. So that a mark need not copy them, a
 * collection's lists may be edited after it only once they have been detached. */
void revision_mark(revision_t *revision);
void revision_detach(revision_t *revision, collection_entry_t *collection);
void revision_undo(revision_t *revision);

typedef struct {
    /* Makes the edits. It is called afresh, on a newer version, whenever a race is lost. */
    status_t (*edit)(revision_t *revision, void *context, failure_t *err);
    void *context;
} editor_t;

/* Edits the newest version and commits the result, if it differs. `newest` and `incomplete` are as
 * for changes_commit. Files of the workshop that the outcome does not need are removed. */
MUST_CHECK status_t revision_commit(store_t *store, snapshot_t **newest, const editor_t *editor,
                                    failure_t *err);
