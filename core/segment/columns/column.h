/* The typed values of one field, by row: what filters, sorting and aggregations read.
 *
 * Each value reads as a uint64 that orders as the values do. For a string that is its ordinal in
 * the segment's own dictionary; for the other types it is the same in every segment. */
#pragma once

#include "core/segment/columns/planes.h"
#include "core/segment/file/dictionary.h"
#include "core/segment/file/writer_inputs.h"

/* Whether the field has a column: all do but vectors, and text that is not also a keyword. */
bool field_has_column(const field_t *field);
bool field_has_strings(const field_t *field);

/* `invalid`, with the remedy, unless the named field has a column. `use` is such as "sort by". */
MUST_CHECK status_t column_require(const schema_t *schema, slice_t name, const char *use,
                                   const field_t **field, failure_t *err);

/* An int, a bool or a date; and a float, with -0 as 0. Each pair undoes the other. */
static inline uint64_t cell_of_int(int64_t integer) {
    return (uint64_t)integer ^ (uint64_t)1 << 63;
}
static inline int64_t cell_int(uint64_t cell) {
    return (int64_t)(cell ^ (uint64_t)1 << 63);
}
uint64_t cell_of_float(double real);
double cell_float(uint64_t cell);

void column_write(file_writer_t *writer, const field_rows_t *rows);
void column_merge(file_writer_t *writer, const field_t *field, const merge_t *merge);

/* Cursors of `strings` borrow it, so it must stay where it is. */
typedef struct {
    dictionary_t strings;
    uint32_t rows_with_value; /* rows that have a value */

    uint32_t rows;
    bool padded;
    bool widened;     /* `cells` are those of ints, and the field is now a float */
    interval_t valid; /* the cells that the field's type has */
    section_t head;
    planes_t cells; /* of a geo field, those of the latitudes as floats */
    planes_t longitudes;
    section_t lasts;
} column_t;

/* Cheap, and nothing to release. If the segment lacks the field, no row has a value. An int column
 * of a field that has since widened reads as floats. */
column_t column_open(const file_t *file, const field_t *field);

/* A row's values are those numbered from `first` to `end`: ascending, with repeats kept. */
typedef struct {
    uint64_t first;
    uint64_t end;
} cells_t;

cells_t column_row(const column_t *column, uint32_t row);
/* Not for a geo field. Even on damage, it is a cell that the field could have. */
uint64_t column_cell(const column_t *column, uint64_t number);
point_t column_point(const column_t *column, uint64_t number);

/* The same cells as `cells` stores them, which differs only if the column is widened. */
intervals_t column_stored_intervals(const column_t *column, intervals_t intervals, arena_t *arena);

/* Clears the bits of those values that fail, in one block of `cells`. */
typedef void value_test_fn(const void *context, uint64_t block, block_bits_t *values);

/* In a block of PLANES_BLOCK rows, clears the bits of those that have no value that passes. With no
 * `test`, any value does. */
void column_select(const column_t *column, uint32_t block, value_test_fn *test, const void *context,
                   block_bits_t *rows);
