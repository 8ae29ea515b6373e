/* Numbers and booleans as people and spreadsheets write them. */
#pragma once

#include "core/base/value.h"

typedef enum { MARK_NONE, MARK_POINT, MARK_COMMA, MARK_COUNT } decimal_mark_t;

typedef struct {
    value_t number;       /* where it is `open`, read as a fraction */
    decimal_mark_t shows; /* the decimal mark that its spelling proves */
    decimal_mark_t open;  /* its one mark, if that could also separate thousands: 1.234 */
    int64_t thousands;    /* where it is `open`, the other reading */
    uint32_t unit;        /* '%', a number that stands for its currency sign, or 0 */
    bool is_code;         /* a number would lose something of it: 007, +33, 12e34 */
} numeral_t;

/* Parses all of `text` but the spaces around it: -1234.5, 1,234.5, 1 234,5, 1.234,5, 1'234.5,
 * 1,23,456, (5), $5, 5 €, $-, 5%. False for a whole number past 64 bits. */
bool numeral_parse(slice_t text, numeral_t *out);

/* Its number, where `decimal` is the decimal mark. That matters only to one that is open. */
static inline value_t numeral_value(const numeral_t *numeral, decimal_mark_t decimal) {
    return numeral->open && numeral->open != decimal ? value_int(numeral->thousands)
                                                     : numeral->number;
}

/* true or false, in any case. With `loosely`, also 1, t, y and yes, and their opposites. */
bool truth_parse(slice_t text, bool loosely, bool *truth);
