/* The signal of a point halves with each half-life that it lies from an origin, over the earth. */
#include <math.h>

#include "core/base/portable_math.h"
#include "core/search/boost/signal.h"
#include "core/search/collect/explain.h"
#include "core/search/filter/earth.h"

#define ROUNDING_M 1e-3 /* far more than rounding can take from a distance */

static point_t origin_of(const signal_t *signal) {
    return (point_t){signal->boost->origin, signal->boost->longitude};
}

static double distance_m(const signal_t *signal, point_t point) {
    return 2 * EARTH_RADIUS_M * portable_asin(sqrt(earth_haversine(origin_of(signal), point)));
}

static double signal_of(const signal_t *signal, signal_value_t value) {
    return portable_exp2(-distance_m(signal, value.point) / signal->boost->half_life);
}

/* No more than the sine of an angle from 0 to 90 degrees: its series, cut after a negative term. */
static double least_sine(double degrees) {
    double x = degrees * (M_PI / 180);
    return x * (1 - x * x * (1.0 / 6 - x * x * (1.0 / 120 - x * x * (1.0 / 5040))));
}

/* Takes too short a distance to a corner of each enclosure, less the length of its two sides. */
static void bound(const signal_t *signal, const enclosures_t *values, size_t count,
                  double *bounds) {
    const double degree_m = EARTH_RADIUS_M * M_PI / 180;
    point_t origin = origin_of(signal);
    double cosine = portable_cos_degrees(origin.lat);
    double half_life = signal->boost->half_life;
    for (size_t i = 0; i < count; i++) {
        point_t corner = {values[0].least[i], values[1].least[i]};
        double around = fabs(origin.lon - corner.lon);
        double north = least_sine(fabs(origin.lat - corner.lat) / 2);
        double east = least_sine(MINIMUM(around, 360 - around) / 2);
        double haversine = north * north + cosine * least_sine(90 - fabs(corner.lat)) * east * east;
        double arc = 2 * EARTH_RADIUS_M * sqrt(fabs(haversine)) * (1 + haversine * (1.0 / 6));
        double sides = values[0].most[i] - corner.lat + (values[1].most[i] - corner.lon);
        double least_m = arc - sides * degree_m - ROUNDING_M;
        bounds[i] = signal_bound_of_halvings(least_m > 0 ? least_m / half_life : 0);
    }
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

const signal_kind_t DISTANCE_SIGNAL = {NULL, signal_of, bound, region, explain};
