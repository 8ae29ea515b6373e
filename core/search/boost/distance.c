/* The signal of a point halves with each half-life that it lies from an origin, over the earth. */
#include <math.h>

#include "core/base/portable_math.h"
#include "core/search/boost/signal.h"
#include "core/search/collect/explain.h"
#include "core/search/filter/earth.h"

static point_t origin_of(const signal_t *signal) {
    return (point_t){signal->boost->origin, signal->boost->longitude};
}

static double distance_m(const signal_t *signal, point_t point) {
    return 2 * EARTH_RADIUS_M * portable_asin(sqrt(earth_haversine(origin_of(signal), point)));
}

static double signal_of(const signal_t *signal, signal_value_t value) {
    return portable_exp2(-distance_m(signal, value.point) / signal->boost->half_life);
}

static interval_t degrees_between(double least, double most) {
    return (interval_t){cell_of_float(least), cell_of_float(most)};
}

static region_t region(const signal_t *signal, double least) {
    double reach_m = -portable_log(least) / M_LN2 * signal->boost->half_life;
    box_t box = earth_box_around(origin_of(signal), reach_m);
    bool crosses = box.west > box.east;
    return (region_t){
        degrees_between(box.south, box.north),
        {degrees_between(crosses ? -180 : box.west, box.east), degrees_between(box.west, 180)},
        crosses ? 2 : 1};
}

static value_t explain(const signal_t *signal, signal_value_t value, arena_t *arena) {
    slice_t text = arena_printf(arena, "the signal of %.*s: 2 ^ -(distance / half_life)",
                                SLICE_ARGS(signal->field->name));
    value_t node = explain_node(value_float(signal_of(signal, value)), text, arena);
    signal_explain_number(&node, "distance", distance_m(signal, value.point),
                          "in metres from the origin", arena);
    signal_explain_number(&node, "half_life", signal->boost->half_life, "in metres", arena);
    return node;
}

const signal_kind_t DISTANCE_SIGNAL = {NULL, signal_of, region, explain};
