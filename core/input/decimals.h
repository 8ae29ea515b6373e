/* Refuses a CSV file in which a number such as 1.234 could be either of two, a thousand times
 * apart, and the rest of the file does not say which. */
#pragma once

#include "core/input/rows.h"

/* What one column's cells have shown. All zeros is the start. */
typedef struct {
    bool words;     /* it is no column of numbers */
    bool fractions; /* it is known to hold them, as where a schema says float */
    bool sure[MARK_COUNT];
    struct {
        row_place_t place;
        char text[sizeof "-123.456"];
    } doubtful[MARK_COUNT]; /* the first of each */
} decimals_t;

void decimals_observe(decimals_t *column, slice_t cell, row_place_t place);

/* At the end of the file. */
MUST_CHECK status_t decimals_check(const decimals_t *columns, const slice_t *names, size_t count,
                                   char delimiter, failure_t *err);
