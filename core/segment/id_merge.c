/* A binary heap of cursors. Skipping gallops, so it costs the logarithm of the distance: joining
 * one id to a segment is a binary search, and joining millions is a merge. */
#include "core/segment/id_merge.h"

static slice_t id_at(const id_cursor_t *cursor, size_t row) {
    return cursor->segment ? segment_id(cursor->segment, (uint32_t)row) : cursor->ids[row];
}

static bool precedes(const id_cursor_t *a, const id_cursor_t *b) {
    int order = slice_compare(a->id, b->id);
    return order ? order < 0 : a->run < b->run;
}

static void add(id_merge_t *heap, id_cursor_t cursor) {
    if (cursor.count == 0) {
        return;
    }
    cursor.id = id_at(&cursor, 0);
    list_push(heap, cursor);
    size_t at = heap->count - 1;
    for (; at > 0 && precedes(&cursor, &heap->items[(at - 1) / 2]); at = (at - 1) / 2) {
        heap->items[at] = heap->items[(at - 1) / 2];
    }
    heap->items[at] = cursor;
}

void id_merge_add_segment(id_merge_t *heap, const segment_t *segment, size_t run) {
    add(heap, (id_cursor_t){.segment = segment, .count = segment_rows(segment), .run = run});
}

void id_merge_add_array(id_merge_t *heap, const slice_t *ids, size_t count, size_t run) {
    add(heap, (id_cursor_t){.ids = ids, .count = count, .run = run});
}

static void move_least(id_merge_t *heap, size_t row) {
    id_cursor_t *items = heap->items;
    id_cursor_t moved = items[0];
    if (row < moved.count) {
        moved.row = row;
        moved.id = id_at(&moved, row);
    } else {
        moved = items[--heap->count];
    }
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && precedes(&items[child + 1], &items[child]);
        if (!precedes(&items[child], &moved)) {
            break;
        }
        items[at] = items[child];
    }
    items[at] = moved;
}

void id_merge_step(id_merge_t *heap) {
    move_least(heap, heap->items[0].row + 1);
}

void id_merge_skip(id_merge_t *heap, slice_t id) {
    const id_cursor_t *cursor = &heap->items[0];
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
    move_least(heap, reached);
}
