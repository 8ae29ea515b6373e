/* The slow twin: one row and one value at a time, comparing strings as strings. */
#include "core/search/filter/segment_filter.h"

/* A string is within the bounds if an odd number of them are less than or equal to it. */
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

static bool value_passes(const filter_node_t *node, uint64_t number, buffer_t *scratch) {
    const column_t *column = &node->column;
    switch (node->condition->kind) {
    case CONDITION_CELLS:
        return intervals_contain(node->cells, column_cell(column, number));
    case CONDITION_STRINGS: {
        dictionary_cursor_t cursor = dictionary_at(&column->strings, column_cell(column, number));
        return within_bounds(node->condition, dictionary_word(&cursor, scratch));
    }
    case CONDITION_BOX: {
        point_t point = column_point(column, number);
        return intervals_contain(node->cells, cell_of_float(point.lat)) &&
               intervals_contain(node->longitudes, cell_of_float(point.lon));
    }
    case CONDITION_RING:
        return filter_node_ring_holds(node, number);
    default:
        return true;
    }
}

bool filter_match_row(const filter_node_t *node, const segment_t *segment, uint32_t row,
                      buffer_t *scratch) {
    uint32_t kind = node->condition->kind;
    if (kind == CONDITION_IDS) {
        return within_bounds(node->condition, segment_id(segment, row));
    }
    bool any = false;
    if (kind == CONDITION_STRINGS &&
        row_strings_read(node->strings, segment, &node->column, node->field, row)) {
        for (size_t i = 0; i < node->strings->count; i++) {
            any |= within_bounds(node->condition, node->strings->items[i]);
        }
        return any;
    }
    if (node->field) {
        cells_t cells = column_row(&node->column, row);
        for (uint64_t number = cells.first; number < cells.end; number++) {
            any |= value_passes(node, number, scratch);
        }
        return any;
    }
    bool all = true;
    for (const filter_node_t *operand = node + 1; operand < filter_node_after(node);
         operand = filter_node_after(operand)) {
        bool passes = filter_match_row(operand, segment, row, scratch);
        any |= passes;
        all &= passes;
    }
    return kind == CONDITION_AND ? all : kind == CONDITION_OR ? any : !any;
}
