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

void id_merge_add_segment(id_merge_t *merge, const segment_t *segment, size_t run);

/* The cursor with the least id, or NULL at the end. Valid until the merge next changes. */
static inline const id_cursor_t *id_merge_least(const id_merge_t *merge) {
    return merge->count ? merge->items : NULL;
}

/* Both move only the least cursor: by one row, or on to its first id at or after `id`. */
void id_merge_step(id_merge_t *merge);
void id_merge_skip(id_merge_t *merge, slice_t id);
