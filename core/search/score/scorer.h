/* The contract for whatever adds to a score: an upper bound for a range of rows, an exact value for
 * a row, and an explanation. A new signal is one scorer, and a leaf in a score tree.
 *
 * A scan works through a segment in *windows* of rows. In a window, a row's *bound* is a byte: what
 * the scorer can add to that row, in the window's units, rounded up. 0 means that the row does not
 * match, and 255 stands for any amount. Bounds decide only which rows get an exact score. */
#pragma once

#include "core/base/bits.h"
#include "core/search/collect/scan.h"

enum {
    WINDOW_ROWS = 1 << 15,
    WINDOW_WORDS = WINDOW_ROWS / 64,
    SCORE_BATCH = 64, /* the most rows that are scored at once, so that a word has a bit for each */
};

/* A bound or a score adds at most 2^14 terms, none negative and each within ten roundings of its
 * real value. So it is within 2^-38 of its own real value, relatively. */
#define SCORE_MARGIN 0x1p-32

/* Arrays for a window start at window_base, and cover window_words times 64 rows. */
typedef struct {
    uint32_t first_row;
    uint32_t end_row;
    double unit; /* positive */
} window_t;

static inline uint32_t window_base(const window_t *window) {
    return window->first_row / 64 * 64;
}

static inline size_t window_words(const window_t *window) {
    return bitset_words(window->end_row - window_base(window));
}

/* Sets the bits of the window's rows that a span's mask admits, and clears the others. */
void window_admit(const window_t *window, const uint64_t *mask, uint64_t *bits);

/* The bound of a row that matches, and gains at most `score`. */
static inline uint8_t window_bound(const window_t *window, double score) {
    double units = score / window->unit * (1 + SCORE_MARGIN) + 1;
    return units < UINT8_MAX ? (uint8_t)units : UINT8_MAX;
}

/* Rows, ascending, and a bound for each. All zeros is the empty list. */
typedef struct {
    uint32_t *rows;
    uint8_t *bounds;
    size_t count;
    size_t capacity;
} bounded_rows_t;

/* Makes room for `more` rows, and for the padding that the kernels need. */
void bounded_rows_reserve(bounded_rows_t *list, size_t more);
void bounded_rows_free(bounded_rows_t *list);

typedef struct scorer scorer_t;

/* Rows that are passed in ascend, and lie in the span. Damage is left for view_check. */
typedef struct {
    /* Turns to a span, and sets the scorer's members. One that has much to do does a slice of it,
     * adds to `cost` (see costs.h) and returns false, and is then called again. */
    bool (*open)(scorer_t *scorer, const span_t *span, double *cost);
    /* No row from `row` on matches before the one that this returns, which may be ROW_NONE. */
    uint32_t (*next_row)(scorer_t *scorer, uint32_t row);

    /* Bounds, three ways. The first sets `out` to the window's rows whose bound is `least` or more;
     * `least` is not 0. The second gives the bounds of some rows. */
    void (*list_bounds)(scorer_t *scorer, const window_t *window, uint8_t least,
                        bounded_rows_t *out);
    void (*probe_bounds)(scorer_t *scorer, const window_t *window, const uint32_t *rows,
                         size_t count, uint8_t *bounds);
    /* Only for a scorer that is dense or has a bitmap: adds each row's bound to its sum, by
     * byte_sum. */
    void (*add_bounds)(scorer_t *scorer, const window_t *window, uint8_t *sums);

    /* For each of 1 to SCORE_BATCH rows that matches, adds its exact value to sums[i] and sets bit
     * i of the result. No value is negative. */
    uint64_t (*score)(scorer_t *scorer, const uint32_t *rows, size_t count, double *sums);
    /* For a row that matches: a tree as in collect/explain.h, whose root is its exact value. */
    value_t (*explain)(scorer_t *scorer, uint32_t row, arena_t *arena);
    /* How many bytes it has read since it was opened. */
    uint64_t (*bytes_read)(const scorer_t *scorer);
} scorer_kind_t;

/* The first member of each kind of scorer. */
struct scorer {
    const scorer_kind_t *kind;
    bool is_approximate; /* a row that has a bound may still not match */

    /* For the open segment. */
    double most;         /* that it adds to any row */
    uint32_t matches;    /* about so many rows have a bound; 0 only if none has */
    double bound_effort; /* what a row's bound costs, where that of a word is 1 */
    double score_effort; /* the same for its exact value */
    bool is_dense;       /* so many rows have a bound that it adds them, though it has no bitmap */
    const uint8_t *bitmap; /* exactly the rows that match, in words that are not aligned; or NULL */
};
