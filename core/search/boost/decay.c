/* The signal of a date or a number halves with each half-life that it lies from an origin. */
#include <math.h>

#include "core/base/portable_math.h"
#include "core/search/boost/signal.h"
#include "core/search/collect/explain.h"

static double signal_of(const signal_t *signal, signal_value_t value) {
    return portable_exp2(-fabs(value.number - signal->boost->origin) / signal->boost->half_life);
}

static double bound(const signal_t *signal, const enclosure_t *values) {
    double origin = signal->boost->origin;
    double distance = MAXIMUM(values->least.number - origin, origin - values->most.number);
    return signal_bound_of_halvings(MAXIMUM(distance, 0) / signal->boost->half_life);
}

static value_t explain(const signal_t *signal, signal_value_t value, arena_t *arena) {
    slice_t text = arena_printf(arena, "the signal of %.*s: 2 ^ -(|x - origin| / half_life)%s",
                                SLICE_ARGS(signal->field->name),
                                signal->field->type == FIELD_DATE ? ", in microseconds" : "");
    value_t node = explain_node(value_float(signal_of(signal, value)), text, arena);
    signal_explain_number(&node, "x", value.number, "the document's value", arena);
    signal_explain_number(&node, "origin", signal->boost->origin, "the best value", arena);
    signal_explain_number(&node, "half_life", signal->boost->half_life, "where the signal is 1/2",
                          arena);
    return node;
}

const signal_kind_t DECAY_SIGNAL = {NULL, signal_of, bound, explain};
