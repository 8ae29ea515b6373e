/* The typed values of one field, by row: what filters, sorting and aggregations read.
 *
 * Each value reads as a *cell*: a uint64 that sorts as the values do. A string's is its ordinal in
 * the segment's own dictionary; other types have the same cells in every segment.
 *
 * Every inferred text field has a column, and a second copy of long prose would double the index.
 * So where a segment's values are prose, the column *omits* all but the short ones. It has
 * OMITTED_STRING in their place, and row_strings.h reads them. */
#pragma once

#include "core/segment/columns/planes.h"
#include "core/segment/file/dictionary.h"
#include "core/segment/file/writer_inputs.h"

#define OMITTED_STRING SLICE("\xff\xff") /* is no UTF-8, and sorts after any bound of a filter */
enum { NEVER_OMITTED_BYTES = 40 };

/* Whether the field has a column: all do but vectors, and text that is not also a keyword. */
bool field_has_column(const field_t *field);
bool field_has_strings(const field_t *field);

/* `invalid`, with the remedy, unless the named field has a column. `use` is such as "sort by". */
MUST_CHECK status_t column_require(const schema_t *schema, slice_t name, const char *use,
                                   const field_t **field, failure_t *err);

/* To and from cells. Bools and dates convert as ints, and -0.0 as 0.0. */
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

/* Cursors of `strings` point into this struct, so do not move it while they live. */
typedef struct {
    dictionary_t strings;
    uint32_t rows_with_value;

    uint32_t rows;
    bool padded;      /* no row has more than one value, and value i is that of row i */
    bool widened;     /* `cells` are those of ints, and the field is now a float */
    bool omits;       /* some strings */
    interval_t valid; /* the range of cells that the field's type allows */
    section_t head;
    planes_t cells; /* of a geo field, those of the latitudes as floats */
    planes_t longitudes;
    section_t lasts;
} column_t;

/* Cheap, and nothing to release. If the segment lacks the field, no row has a value. An int column
 * of a field that has since widened reads as floats. */
column_t column_open(const file_t *file, const field_t *field);

/* The cell of OMITTED_STRING, in a column that omits. */
static inline uint64_t column_omitted(const column_t *column) {
    return column->strings.count - 1;
}

/* A row's values have the indexes [first, end). They are sorted, and duplicates are kept. */
typedef struct {
    uint64_t first;
    uint64_t end;
} cells_t;

cells_t column_row(const column_t *column, uint32_t row);
/* Not for a geo field. Even in a damaged file, the result is a valid cell for the field's type. */
uint64_t column_cell(const column_t *column, uint64_t number);
point_t column_point(const column_t *column, uint64_t number);

/* As planes_tally, for the cells of some rows of a block of PLANES_BLOCK rows. The column is padded
 * and not of a geo field, and each of the rows has a value. */
size_t column_tally(const column_t *column, uint32_t block, const block_bits_t *rows,
                    tally_t tallies[PLANES_BLOCK]);

/* Translates intervals to the cells that are stored, which differ only in a widened column. */
intervals_t column_stored_intervals(const column_t *column, intervals_t intervals, arena_t *arena);

/* Clears the bits of the values that fail the test, in one block of `cells`. */
typedef void value_test_fn(const void *context, uint64_t block, block_bits_t *values);

/* In a block of PLANES_BLOCK rows, clears the bits of the rows in which no value passes `test`. If
 * `test` is NULL, every value passes. */
void column_select(const column_t *column, uint32_t block, value_test_fn *test, const void *context,
                   block_bits_t *rows);
