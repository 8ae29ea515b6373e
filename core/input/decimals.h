/* Decides whether a CSV file's cells such as 1.234 are fractions or thousands. */
#pragma once

#include "core/input/rows.h"

/* The evidence from one column's cells. */
typedef struct {
    bool is_text;         /* the column is not numeric */
    bool fractions;       /* the column is known to hold fractions, as when a schema says float */
    decimal_mark_t given; /* by the user */
    bool certain[MARK_COUNT];
    struct {
        row_place_t place;
        char text[24];
    } ambiguous[MARK_COUNT]; /* the first such cell with each mark */
} decimals_t;

/* `field` is the column's, or NULL; and `given` is the ingest's option. */
decimals_t decimals_start(const field_t *field, decimal_mark_t given);

void decimals_observe(decimals_t *column, slice_t cell, row_place_t place);

/* Call at the end of the file, to set the source's `marks`. `invalid` if nothing explains a cell.
 */
MUST_CHECK status_t decimals_settle(const decimals_t *columns, const slice_t *names, size_t count,
                                    char delimiter, row_source_t *source, arena_t *arena,
                                    failure_t *err);
