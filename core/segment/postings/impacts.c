#include "core/segment/postings/impacts.h"

#include <math.h>

/* The least penalty of each code, in 32nds. The impacts that they stand for are about 0.05 apart.
 */
static const uint8_t LEAST_PENALTIES[IMPACT_CODES] = {197, 128, 96, 75, 59, 48, 39, 32,
                                                      26,  21,  16, 12, 9,  6,  3,  0};

impact_coder_t impact_coder(length_norm_t norm) {
    impact_coder_t coder = {.norm = norm};
    for (size_t code = 1; code < IMPACT_CODES; code++) {
        memset(coder.codes, (int)code, LEAST_PENALTIES[code - 1]);
    }
    return coder;
}

void impact_code_bounds(length_norm_t coded, length_norm_t norm, double bounds[IMPACT_CODES]) {
    double of_bases = coded.base > 0 ? norm.base / coded.base : INFINITY;
    double of_slopes = coded.slope > 0 ? norm.slope / coded.slope : INFINITY;
    double ratio = MINIMUM(of_bases, of_slopes);
    ratio = isfinite(ratio) ? ratio : 0;
    for (size_t code = 0; code < IMPACT_CODES; code++) {
        bounds[code] = 32 / (32 + ratio * LEAST_PENALTIES[code]);
    }
}

double impacts_bound(const impacts_t *impacts, length_norm_t norm) {
    if (impacts->counts[0] == IMPACT_UNBOUNDED) {
        return 1;
    }
    double bound = 0;
    for (size_t i = 0; i < IMPACT_COUNT && impacts->counts[i]; i++) {
        double impact = impact_of(norm, impacts->counts[i], impacts->lengths[i]);
        bound = MAXIMUM(bound, impact);
    }
    return bound;
}

typedef struct {
    uint32_t count;
    uint32_t length;
} impact_t;

/* Replaces the two neighbours whose counts are nearest in ratio by one impact that covers both. */
static void merge_nearest(impact_t *impacts, size_t count) {
    size_t nearest = 0;
    for (size_t i = 1; i + 1 < count; i++) {
        if (impacts[i].count * impacts[nearest + 1].count <
            impacts[nearest].count * impacts[i + 1].count) {
            nearest = i;
        }
    }
    impacts[nearest + 1].count = impacts[nearest].count;
    memmove(impacts + nearest, impacts + nearest + 1, (count - nearest - 1) * sizeof *impacts);
}

impacts_t impacts_take(impacts_builder_t *builder) {
    impact_t frontier[IMPACT_UNBOUNDED];
    size_t size = 0;
    for (uint32_t length = UINT32_MAX; builder->top_count; builder->top_count--) {
        if (builder->lengths[builder->top_count] < length) {
            length = builder->lengths[builder->top_count];
            frontier[size++] = (impact_t){builder->top_count, length};
        }
    }
    for (; size > IMPACT_COUNT; size--) {
        merge_nearest(frontier, size);
    }
    impacts_t impacts = {0};
    for (size_t i = 0; i < size; i++) {
        impacts.counts[i] = (uint8_t)frontier[i].count;
        impacts.lengths[i] = (uint16_t)frontier[i].length;
    }
    return impacts;
}
