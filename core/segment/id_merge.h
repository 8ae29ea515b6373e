/* A k-way merge: walks the ids of several segments as one ascending list, dead rows included. */
#pragma once

#include "core/segment/segment.h"

typedef struct {
    const segment_t *segment;
    size_t run;   /* the caller's number for the segment; among equal ids, the lowest comes first */
    size_t count; /* of its rows */
    size_t row;
    slice_t id;
} id_cursor_t;

/* All zeros is the empty merge; release it with free(merge.items). A damaged segment gives a wrong
 * walk, never an endless one, so check the segments afterwards. */
typedef LIST(id_cursor_t) id_merge_t;

/* Adds a segment, whose walk starts at `row`. */
void id_merge_add_segment(id_merge_t *merge, const segment_t *segment, size_t run, size_t row);

/* The cursor with the least id, or NULL at the end. Valid until the merge next changes. */
static inline const id_cursor_t *id_merge_least(const id_merge_t *merge) {
    return merge->count ? merge->items : NULL;
}

/* Each moves only the least cursor: by one row, to a later row, or to its first id from `id` on. */
void id_merge_step(id_merge_t *merge);
void id_merge_seek(id_merge_t *merge, size_t row);
void id_merge_skip(id_merge_t *merge, slice_t id);
