/* A heap of cursors. Skipping gallops, so it costs the logarithm of the distance: joining one id to
 * a segment is a binary search, and joining millions is a merge. */
#include "core/segment/id_merge.h"

#include "core/base/heap.h"

static slice_t id_at(const id_cursor_t *cursor, size_t row) {
    return segment_id(cursor->segment, (uint32_t)row);
}

static bool comes_before(const id_cursor_t *a, const id_cursor_t *b) {
    int order = slice_compare(a->id, b->id);
    return order ? order < 0 : a->run < b->run;
}

HEAP_DEFINE(id_merge, id_cursor_t, comes_before(&a, &b))

void id_merge_add_segment(id_merge_t *merge, const segment_t *segment, size_t run, size_t row) {
    id_cursor_t cursor = {segment, run, segment_rows(segment), .row = row};
    if (row < cursor.count) {
        cursor.id = id_at(&cursor, row);
        id_merge_push(merge, cursor);
    }
}

void id_merge_seek(id_merge_t *merge, size_t row) {
    id_cursor_t moved = merge->items[0];
    if (row < moved.count) {
        moved.row = row;
        moved.id = id_at(&moved, row);
        id_merge_replace(merge, 0, moved);
    } else {
        id_merge_pop(merge);
    }
}

void id_merge_step(id_merge_t *merge) {
    id_merge_seek(merge, merge->items[0].row + 1);
}

void id_merge_skip(id_merge_t *merge, slice_t id) {
    const id_cursor_t *cursor = &merge->items[0];
    size_t before = cursor->row;
    size_t stride = 1;
    while (before + stride < cursor->count &&
           slice_compare(id_at(cursor, before + stride), id) < 0) {
        before += stride;
        stride *= 2;
    }
    size_t reached = MINIMUM(before + stride, cursor->count);
    while (reached - before > 1) {
        size_t middle = before + (reached - before) / 2;
        if (slice_compare(id_at(cursor, middle), id) < 0) {
            before = middle;
        } else {
            reached = middle;
        }
    }
    id_merge_seek(merge, reached);
}
