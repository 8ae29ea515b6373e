#include "core/segment/interleave.h"

#include "core/base/bits.h"
#include "core/base/hash.h"
#include "core/segment/id_merge.h"

/* The first row from `row` on that is live and hashes into the range; past the last if none does.
 * Skipping here keeps the other rows out of the heap, and a reshard drops most. */
static size_t next_kept_row(const view_t *view, size_t row, uint64_t least_hash,
                            uint64_t most_hash) {
    const uint64_t *live = view_live(view);
    bool keeps_all = least_hash == 0 && most_hash == UINT64_MAX;
    for (size_t rows = segment_rows(view->segment); row < rows; row++) {
        if (!live || bitset_test(live, row)) {
            uint64_t hash = keeps_all ? 0 : hash_bytes(segment_id(view->segment, (uint32_t)row));
            if (hash >= least_hash && hash <= most_hash) {
                break;
            }
        }
    }
    return row;
}

status_t interleave_views(merge_t *out, const view_t *views, size_t count, uint64_t least_hash,
                          uint64_t most_hash, arena_t *arena, failure_t *err) {
    merge_source_t *sources = arena_array(arena, merge_source_t, count);
    uint32_t **new_rows = arena_array(arena, uint32_t *, count);
    size_t all_rows = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t rows = segment_rows(views[i].segment);
        new_rows[i] = arena_array(arena, uint32_t, rows);
        for (uint32_t row = 0; row < rows; row++) {
            new_rows[i][row] = ROW_NONE;
        }
        sources[i] = (merge_source_t){segment_file(views[i].segment), rows, new_rows[i]};
        all_rows += rows;
    }
    if (all_rows >= ROW_NONE) {
        return failure_set(err, STATUS_LIMIT, "a merge has %zu rows, and the limit is %u", all_rows,
                           ROW_NONE - 1);
    }

    id_merge_t ids = {0};
    for (size_t i = 0; i < count; i++) {
        id_merge_add_segment(&ids, views[i].segment, i,
                             next_kept_row(&views[i], 0, least_hash, most_hash));
    }
    struct row_origin *origins = arena_array(arena, struct row_origin, all_rows);
    uint32_t rows = 0;
    slice_t previous = {0};
    status_t status = STATUS_OK;
    for (const id_cursor_t *at; (at = id_merge_least(&ids));) {
        if (rows && slice_compare(previous, at->id) >= 0) {
            status = failure_set(err, STATUS_CORRUPT,
                                 "the id \"%.*s\" is out of order, or live in two segments",
                                 SLICE_ARGS(at->id));
            break;
        }
        previous = at->id;
        origins[rows] = (struct row_origin){(uint32_t)at->run, (uint32_t)at->row};
        new_rows[at->run][at->row] = rows++;
        id_merge_seek(&ids, next_kept_row(&views[at->run], at->row + 1, least_hash, most_hash));
    }
    free(ids.items);
    *out = (merge_t){sources, count, origins, rows};
    return status;
}
