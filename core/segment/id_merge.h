/* Walks several sorted runs of ids as one, least first. All zeros is the empty heap. */
#pragma once

#include "core/segment/segment.h"

/* A place in a segment, dead rows included, or else in an array. */
typedef struct {
    const segment_t *segment;
    const slice_t *ids;
    size_t count;
    size_t run; /* the caller's number for it, which orders equal ids */
    size_t row;
    slice_t id;
} id_cursor_t;

/* Release it with free(heap.items). Damage to a segment ends in a wrong walk, never an endless one,
 * so check the segments afterwards. */
typedef LIST(id_cursor_t) id_merge_t;

void id_merge_add_segment(id_merge_t *heap, const segment_t *segment, size_t run);
void id_merge_add_array(id_merge_t *heap, const slice_t *ids, size_t count, size_t run);

/* NULL at the end. Valid until the heap next changes. */
static inline const id_cursor_t *id_merge_least(const id_merge_t *heap) {
    return heap->count ? heap->items : NULL;
}

/* Both move the least cursor alone: by a row, or on to its first id at or after `id`. */
void id_merge_step(id_merge_t *heap);
void id_merge_skip(id_merge_t *heap, slice_t id);
