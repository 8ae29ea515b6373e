/* The slow twin: one row and one value at a time, comparing strings as strings. */
#include "core/search/filter/segment_filter.h"

/* A string is within the bounds if it has reached an odd number of them. */
static bool within_bounds(const condition_t *condition, slice_t string) {
    if (condition->strings_count) {
        return bsearch(&string, condition->strings, condition->strings_count, sizeof string,
                       slice_compare_indirect);
    }
    size_t reached = 0;
    for (size_t end = condition->bounds_count; reached < end;) {
        size_t middle = (reached + end) / 2;
        if (slice_compare(condition->bounds[middle], string) <= 0) {
            reached = middle + 1;
        } else {
            end = middle;
        }
    }
    return reached % 2;
}

static bool value_passes(const sieve_t *sieve, uint64_t number, buffer_t *scratch) {
    const column_t *column = &sieve->column;
    switch (sieve->condition->kind) {
    case CONDITION_CELLS:
        return intervals_hold(sieve->cells, column_cell(column, number));
    case CONDITION_STRINGS: {
        dictionary_cursor_t cursor = dictionary_at(&column->strings, column_cell(column, number));
        return within_bounds(sieve->condition, dictionary_word(&cursor, scratch));
    }
    case CONDITION_BOX: {
        point_t point = column_point(column, number);
        return intervals_hold(sieve->cells, cell_of_float(point.lat)) &&
               intervals_hold(sieve->longitudes, cell_of_float(point.lon));
    }
    case CONDITION_RING:
        return sieve_ring_holds(sieve, number);
    default:
        return true;
    }
}

bool sieve_row(const sieve_t *sieve, const segment_t *segment, uint32_t row, buffer_t *scratch) {
    uint32_t kind = sieve->condition->kind;
    if (kind == CONDITION_IDS) {
        return within_bounds(sieve->condition, segment_id(segment, row));
    }
    bool any = false;
    if (sieve->field) {
        cells_t cells = column_row(&sieve->column, row);
        for (uint64_t number = cells.first; number < cells.end; number++) {
            any |= value_passes(sieve, number, scratch);
        }
        return any;
    }
    bool all = true;
    for (const sieve_t *operand = sieve + 1; operand < sieve_after(sieve);
         operand = sieve_after(operand)) {
        bool passes = sieve_row(operand, segment, row, scratch);
        any |= passes;
        all &= passes;
    }
    return kind == CONDITION_AND ? all : kind == CONDITION_OR ? any : !any;
}
