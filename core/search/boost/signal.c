#include "core/search/boost/signal.h"

#include <float.h>

#include "core/search/collect/explain.h"

/* Whether a cell is on one side of the origin, and so far from it that its signal is too low. */
static bool is_beyond(const signal_t *signal, uint64_t cell, int side, double least) {
    double number = signal_number_of(signal->field, cell);
    return COMPARE(number, signal->boost->origin) == side &&
           signal->kind->of(signal, (signal_value_t){number}) < least;
}

/* Bisects from the `outer` end of all cells towards the `inner`, for the first not to be beyond. */
static uint64_t find_edge(const signal_t *signal, uint64_t outer, uint64_t inner, double least) {
    int side = COMPARE(outer, inner);
    if (!is_beyond(signal, outer, side, least)) {
        return outer;
    }
    for (uint64_t gap; (gap = side > 0 ? outer - inner : inner - outer) > 1;) {
        uint64_t middle = MINIMUM(outer, inner) + gap / 2;
        *(is_beyond(signal, middle, side, least) ? &outer : &inner) = middle;
    }
    return inner;
}

region_t signal_region_around_origin(const signal_t *signal, double least) {
    interval_t all = signal->field->type == FIELD_FLOAT
                         ? (interval_t){cell_of_float(-DBL_MAX), cell_of_float(DBL_MAX)}
                         : (interval_t){0, UINT64_MAX};
    return (region_t){.cells = {find_edge(signal, all.least, all.most, least),
                                find_edge(signal, all.most, all.least, least)}};
}

void signal_explain_number(value_t *node, const char *name, double number, const char *meaning,
                           arena_t *arena) {
    slice_t text = arena_printf(arena, "%s = %g, %s", name, number, meaning);
    explain_add(node, explain_node(value_float(number), text, arena), arena);
}
