/* A *signal* turns one value of a column into a number from 0 to 1. Each kind says only that, and
 * where the values with a high signal lie; column_scorer.c does the rest. */
#pragma once

#include "core/search/boost/scorers.h"
#include "core/segment/columns/column.h"

/* An int or a date counts as the nearest float64. */
typedef union {
    double number;
    point_t point;
} signal_value_t;

/* Values, as cells. For points, `cells` are the latitudes. Empty if its least is above its most. */
typedef struct {
    interval_t cells;
    interval_t longitudes[2];
    size_t longitude_count;
} region_t;

enum { SIGNAL_BATCH = 128 };

/* Some numbers, each known only to lie from its `least` to its `most`. */
typedef struct {
    double least[SIGNAL_BATCH];
    double most[SIGNAL_BATCH];
} enclosures_t;

typedef struct signal signal_t;

typedef struct {
    void (*prepare)(signal_t *signal); /* may be NULL */
    double (*of)(const signal_t *signal, signal_value_t value);
    /* Quick upper bounds on the signals of some values. For points, `values[1]` has the longitudes.
     */
    void (*bound)(const signal_t *signal, const enclosures_t *values, size_t count, double *bounds);
    /* A region outside which no signal is more than a few roundings above `least`, which is from 0
     * to 1 and not 0. */
    region_t (*region)(const signal_t *signal, double least);
    /* A tree as in collect/explain.h, whose root is the signal. */
    value_t (*explain)(const signal_t *signal, signal_value_t value, arena_t *arena);
} signal_kind_t;

struct signal {
    const signal_kind_t *kind;
    const boost_t *boost;
    const field_t *field;
    double unit; /* these two are a number's own, from `prepare` */
    double top;
};

extern const signal_kind_t NUMBER_SIGNAL, DECAY_SIGNAL, DISTANCE_SIGNAL;

/* The `region` of a signal of numbers that falls on both sides of its boost's origin. */
region_t signal_region_around_origin(const signal_t *signal, double least);

static inline double signal_number_of(const field_t *field, uint64_t cell) {
    return field->type == FIELD_FLOAT ? cell_float(cell) : (double)cell_int(cell);
}

/* No less than 2^-x, for an x that is not negative, and within 1% of it. Between whole numbers it
 * is the chord, less a parabola that is shallower than the curve's own dip. */
static inline double signal_bound_of_halvings(double x) {
    x = x < 1000 ? x : 1000;
    int whole = (int)x;
    double part = x - whole;
    uint64_t bits = (uint64_t)(1023 - whole) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power * (1 + 0x1p-20 - part * (0.5 + 0.153 * (1 - part)));
}

/* Adds a child such as "least = 3, the least live value". */
void signal_explain_number(value_t *node, const char *name, double number, const char *meaning,
                           arena_t *arena);

boost_scorers_t column_scorers_new(const signal_kind_t *kind, const boost_t *boost,
                                   const field_t *field, double scale,
                                   const boost_context_t *context);

/* `value` as the product of the boost's weight, the scale and a signal. */
value_t boost_explain(const boost_t *boost, double scale, value_t signal, double value,
                      arena_t *arena);
