/* A summary of all the values that a field has had, from which its type follows.
 *
 * Summaries join, and the join is commutative, associative and idempotent. So a field's type is a
 * function of the set of its values, however they were cut into writes. All zeros is the summary of
 * no value, and of blanks. */
#pragma once

#include "core/values/numeral.h"
#include "core/values/written_date.h"

/* Something that is true of at least one value. Summaries are stored: only append. */
typedef enum {
    SEEN_BOOL = 1 << 0,

    SEEN_NUMBER = 1 << 1,
    SEEN_FRACTION = 1 << 2,
    SEEN_WIDE = 1 << 3,          /* a whole number that a float would round */
    SEEN_NO_UNIT = 1 << 4,       /* a string or a cell with no currency or percent sign */
    SEEN_QUOTED = 1 << 5,        /* a number or a boolean in a JSON string */
    SEEN_DECIMAL_POINT = 1 << 6, /* "1.5" or "1,234,567" */
    SEEN_DECIMAL_COMMA = 1 << 7,
    SEEN_OPEN_POINT = 1 << 8, /* "1.234", which may be a fraction or thousands */
    SEEN_OPEN_COMMA = 1 << 9,
    SEEN_TOLD_POINT = 1 << 10, /* such a number, in an ingest whose option said which */
    SEEN_TOLD_COMMA = 1 << 11,

    SEEN_DATE = 1 << 12,
    SEEN_DAY_FIRST = 1 << 13, /* "13/04/2024" */
    SEEN_MONTH_FIRST = 1 << 14,
    SEEN_OPEN_ORDER = 1 << 15, /* "01/02/2024" */

    SEEN_POINT = 1 << 16,
    SEEN_OBJECT = 1 << 17, /* a point that is no string, so that text cannot hold it */

    SEEN_CODE = 1 << 18, /* "007", whose order is that of its bytes */
    /* Text through and through: more strays than are kept. Nothing can undo that,
     * so the summary keeps nothing else but SEEN_OBJECT. */
    SEEN_TEXT = 1 << 19,

    SEEN_UNQUOTED = 1 << 20,  /* a number of JSON's own */
    SEEN_LONG_ITEM = 1 << 21, /* a whole number in a list, which a vector would round */

    SEEN_FIGURE = 1 << 22,         /* "100 USD", whose order is not that of its bytes: figure.h */
    SEEN_ORDERED_FIGURE = 1 << 23, /* "09:30", whose order is */
    SEEN_NO_CENTURY = 1 << 24,     /* the figure "12/25/55" */
    SEEN_DOUBTFUL_DATE = 1 << 25,  /* "15.03.23", which may be a version */
    SEEN_SURE_ORDER = 1 << 26, /* an order from an option, or from a date that is not doubtful */

    SEEN_CELL_POINT = 1 << 27, /* the cell 1.5 */
    SEEN_CELL_COMMA = 1 << 28,
    SEEN_OPEN_CELL = 1 << 29, /* the cell 1.234, in a file that does not tell what it is */
} seen_t;

enum {
    SEEN_OPEN_MARK = SEEN_OPEN_POINT | SEEN_OPEN_COMMA,
    SEEN_KINDS = SEEN_BOOL | SEEN_NUMBER | SEEN_DATE | SEEN_POINT,
    SEEN_FIGURES = SEEN_FIGURE | SEEN_ORDERED_FIGURE | SEEN_NO_CENTURY,
    SEEN_NEEDS_ORDER = SEEN_OPEN_ORDER | SEEN_DOUBTFUL_DATE,
};

enum { STRAYS_KEPT = 3, STRAY_BYTES = 32, SHORTEST_VECTOR = 8 };

#define STRAY_CUT "\x1f"

/* For `length` and `unit`, where the values do not agree. */
#define READINGS_MIXED UINT32_MAX

typedef struct {
    uint32_t seen;   /* of seen_t */
    uint32_t length; /* of the lists of numbers, where a lone number has 1; or 0 */
    uint32_t unit;   /* as in numeral_t */
    /* The strings that can only be text, and are no figures: distinct, ascending and padded with
     * NULs. Of a long one there is the start, then STRAY_CUT, and a hash of the whole. */
    char strays[STRAYS_KEPT][STRAY_BYTES];
} readings_t;

readings_t readings_join(readings_t a, readings_t b);

static inline bool readings_equal(const readings_t *a, const readings_t *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

/* Whether a value can only be text. */
static inline bool readings_have_text(const readings_t *readings) {
    return readings->seen & (SEEN_TEXT | SEEN_FIGURES) || readings->strays[0][0];
}

/* Adds a leaf's value. Returns what is true of that value alone: 0 for a blank, and SEEN_TEXT, with
 * whatever a declared field would make of it, for one that can only be text.
 *
 * A CSV cell's file decides its decimal mark, so a cell such as 1.234 counts as whole. Whoever
 * finds that it is not adds SEEN_FRACTION, or SEEN_OPEN_CELL if the file does not tell. */
uint32_t readings_add(readings_t *readings, const value_t *value, bool is_cell);

/* The order of day and month, and the decimal mark, if `seen` shows just one. */
date_order_t seen_order(uint32_t seen);
decimal_mark_t seen_mark(uint32_t seen);

/* Whether a float holds `integer` exactly. An int field that has held any other is `wide`. */
static inline bool int_fits_float(int64_t integer) {
    double real = (double)integer;
    return real < 0x1p63 && (int64_t)real == integer;
}
