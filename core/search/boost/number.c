/* The greater a number, the greater its signal: 0 for the collection's least, and 1 for its most.
 *
 * The curve is a logarithm whose unit is the mean's distance from the least. That is nearly
 * straight for values that are spread evenly, such as ratings, and bends as far as counts are
 * skewed. It is the same whatever the values' own unit and zero. */
#include <math.h>

#include "core/base/portable_math.h"
#include "core/search/boost/signal.h"
#include "core/search/collect/explain.h"

/* Half the distance from the least, which cannot overflow as the whole might. */
static double above_least(const signal_t *signal, double number) {
    return number / 2 - signal->boost->range.least / 2;
}

/* A mean may have been rounded to the least value, so the unit has a floor. */
static void prepare(signal_t *signal) {
    const value_range_t *range = &signal->boost->range;
    double width = above_least(signal, range->most);
    signal->unit = MAXIMUM(above_least(signal, range->mean), width * 0x1p-64);
    signal->top = signal->unit > 0 ? portable_log1p(width / signal->unit) : 0;
}

/* Only a deleted row can have a number outside the range. */
static double signal_of(const signal_t *signal, signal_value_t value) {
    const value_range_t *range = &signal->boost->range;
    if (value.number >= range->most) {
        return 1;
    }
    if (value.number <= range->least || signal->top == 0) {
        return 0;
    }
    return MINIMUM(portable_log1p(above_least(signal, value.number) / signal->unit) / signal->top,
                   1);
}

/* No less than the base-2 logarithm of a number from 1 up, and within 0.006 of it. Between powers
 * of two it is the chord, plus a parabola that is taller than the curve's own arch. */
static double log2_bound(double x) {
    uint64_t bits = load_u64(&x);
    double part = (double)(int64_t)(bits << 12 >> 12) * 0x1p-52;
    double above = (int)(bits >> 52) - 1023 + part + part * (1 - part) * (0.443 - 0.164 * part);
    return above * (1 + 0x1p-20) + 0x1p-50; /* the sum that made `x` was rounded */
}

static double bound(const signal_t *signal, const enclosure_t *values) {
    double units = above_least(signal, values->most.number) / signal->unit;
    double own = log2_bound(1 + (units > 0 ? units : 0)) * M_LN2 / signal->top;
    return values->most.number < signal->boost->range.most && own < 1 ? own : 1;
}

static value_t explain(const signal_t *signal, signal_value_t value, arena_t *arena) {
    const value_range_t *range = &signal->boost->range;
    slice_t text = arena_printf(arena,
                                "the signal of %.*s: ln(1 + (x - least) / (mean - least)) / "
                                "ln(1 + (most - least) / (mean - least))",
                                SLICE_ARGS(signal->field->name));
    value_t node = explain_node(value_float(signal_of(signal, value)), text, arena);
    signal_explain_number(&node, "x", value.number, "the document's value", arena);
    signal_explain_number(&node, "least", range->least, "of the live values", arena);
    signal_explain_number(&node, "mean", range->mean, "of the live values", arena);
    signal_explain_number(&node, "most", range->most, "of the live values", arena);
    return node;
}

const signal_kind_t NUMBER_SIGNAL = {prepare, signal_of, bound, explain};
