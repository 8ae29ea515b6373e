/* A *signal* turns one value of a column into a number from 0 to 1. Each kind says only that, and
 * how high it can be among some values; column_scorer.c does the rest. */
#pragma once

#include "core/search/boost/buckets.h"
#include "core/search/boost/scorers.h"

typedef struct signal signal_t;

typedef struct {
    void (*prepare)(signal_t *signal); /* may be NULL */
    double (*of)(const signal_t *signal, signal_value_t value);
    /* A quick upper bound on the signals of the enclosed values, which is at most 1. */
    double (*bound)(const signal_t *signal, const enclosure_t *values);
    /* A tree as in collect/explain.h, whose root is the signal. */
    value_t (*explain)(const signal_t *signal, signal_value_t value, arena_t *arena);
} signal_kind_t;

struct signal {
    const signal_kind_t *kind;
    const boost_t *boost;
    const field_t *field;
    double unit; /* these two are a number's own, from `prepare` */
    double top;
    double cosine; /* a distance's own: that of its origin's latitude */
};

extern const signal_kind_t NUMBER_SIGNAL, DECAY_SIGNAL, DISTANCE_SIGNAL;

/* No less than 2^-x, for an x that is not negative, and within 1% of it. Between whole numbers it
 * is the chord, less a parabola that is shallower than the curve's own dip. */
static inline double signal_bound_of_halvings(double x) {
    x = x < 1000 ? x : 1000;
    int whole = (int)x;
    double part = x - whole;
    uint64_t bits = (uint64_t)(1023 - whole) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return MINIMUM(power * (1 + 0x1p-20 - part * (0.5 + 0.153 * (1 - part))), 1);
}

/* Adds a child such as "least = 3, the least live value". */
void signal_explain_number(value_t *node, const char *name, double number, const char *meaning,
                           arena_t *arena);

scorer_t *column_scorer_new(const signal_kind_t *kind, const boost_t *boost, const field_t *field,
                            double scale, const boost_context_t *context);

/* `value` as the product of the boost's weight, the scale and a signal. */
value_t boost_explain(const boost_t *boost, double scale, value_t signal, double value,
                      arena_t *arena);
