/* Refuses a CSV file in which a number such as 1.234 could be a fraction or a count of thousands,
 * and nothing else in the file shows which. */
#pragma once

#include "core/input/rows.h"

/* The evidence from one column's cells. Start with all zeros. */
typedef struct {
    bool is_text;   /* the column is not numeric */
    bool fractions; /* the column is known to hold fractions, as when a schema says float */
    bool certain[MARK_COUNT];
    struct {
        row_place_t place;
        char text[sizeof "-123.456"];
    } ambiguous[MARK_COUNT]; /* the first such cell with each mark */
} decimals_t;

void decimals_observe(decimals_t *column, slice_t cell, row_place_t place);

/* Call at the end of the file. `invalid` if an ambiguous cell is still unexplained. */
MUST_CHECK status_t decimals_check(const decimals_t *columns, const slice_t *names, size_t count,
                                   char delimiter, failure_t *err);
