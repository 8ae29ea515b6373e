/* The part of wide.h that turns sums into bounds, a register of vectors at a time. */
#pragma once

typedef uint32_t words_t __attribute__((vector_size(REGISTER_BYTES), aligned(2), may_alias));

#if REGISTER_BYTES == 64
#define EVERY_OTHER(i)                                                                             \
    i, i + 2, i + 4, i + 6, i + 8, i + 10, i + 12, i + 14, i + 16, i + 18, i + 20, i + 22, i + 24, \
        i + 26, i + 28, i + 30
#elif REGISTER_BYTES == 32
#define EVERY_OTHER(i) i, i + 2, i + 4, i + 6, i + 8, i + 10, i + 12, i + 14
#else
#define EVERY_OTHER(i) i, i + 2, i + 4, i + 6
#endif

typedef struct {
    floats_t estimates;
    floats_t slacks;
    floats_t bounds;
} lane_bounds_t;

INLINE lane_bounds_t group_bound(const part_query_t *query, const part_shape_t *shapes,
                                 const int32_t *sums, floats_t estimates, floats_t slacks) {
    const words_t *pairs = (const words_t *)shapes;
    words_t scales_and_residuals = __builtin_shufflevector(pairs[0], pairs[1], EVERY_OTHER(0));
    words_t lengths_and_rests = __builtin_shufflevector(pairs[0], pairs[1], EVERY_OTHER(1));
    /* Unsigned, since lanes past the end hold anything. */
    words_t products = 2 * *(const words_t *)sums - (uint32_t)query->bias;
    floats_t levels = __builtin_convertvector((ints_t)products, floats_t);
    estimates += levels * (floats_t)(scales_and_residuals << 16) * query->scale;
    slacks += (floats_t)(scales_and_residuals & 0xffff0000) * query->residual +
              (floats_t)(lengths_and_rests << 16) * query->length;
    floats_t rests = (floats_t)(lengths_and_rests & 0xffff0000);
    return (lane_bounds_t){estimates, slacks, estimates + (slacks + rests * query->rest)};
}

/* The bounds of the `size` vectors from position `first` on. */
INLINE lane_bounds_t group_of(const part_query_t *query, const part_codes_t *part,
                              const summed_t *summed, const shortlist_t *list, size_t first,
                              size_t size) {
    const uint32_t *vectors = summed->vectors + first;
    const part_shape_t *shapes = part->shapes + vectors[0];
    const float *offsets = part->offsets ? part->offsets + vectors[0] : NULL;
    part_shape_t gathered_shapes[LANES];
    float gathered_offsets[LANES];
    if (size < LANES || vectors[LANES - 1] - vectors[0] != LANES - 1) {
#pragma GCC unroll 2 /* any further, and the addresses no longer fit in registers */
        for (size_t i = 0; i < LANES; i++) {
            uint32_t vector = vectors[MINIMUM(i, size - 1)];
            gathered_shapes[i] = part->shapes[vector];
            gathered_offsets[i] = part->offsets ? part->offsets[vector] : 0;
        }
        shapes = gathered_shapes;
        offsets = gathered_offsets;
    }
    return part->offsets ? group_bound(query, shapes, summed->sums + first,
                                       *(const floats_t *)offsets * query->offset, (floats_t){0})
                         : group_bound(query, shapes, summed->sums + first,
                                       *(const floats_t *)(list->estimates + first),
                                       *(const floats_t *)(list->slacks + first));
}

/* In a dense scan of first parts, the codes that the next block will read; otherwise NULL. */
INLINE const uint8_t *stream_after(const part_query_t *query, const part_codes_t *part,
                                   const summed_t *summed) {
    size_t end = summed->count ? (size_t)summed->vectors[summed->count - 1] + 1 : 0;
    bool is_stream = part->offsets && end && end - summed->vectors[0] < 2 * summed->count;
    return is_stream ? part->codes + end * query->units * UNIT_BYTES : NULL;
}

/* Takes the structs by value, as correlate_streams does. Returns how many vectors it kept. */
INLINE size_t sift_groups(part_query_t query, part_codes_t part, summed_t summed, float threshold,
                          shortlist_t list) {
    /* Prefetches the next block: memory delivers about this much in the time to sift a vector. */
    enum { AHEAD_BYTES = 8 };
    const uint8_t *stream = stream_after(&query, &part, &summed);
    size_t kept = 0;
    for (size_t first = 0; first < summed.count; first += LANES) {
        size_t size = MINIMUM(summed.count - first, (size_t)LANES);
        for (size_t at = 0; stream && at < (size_t)LANES * AHEAD_BYTES; at += CACHE_LINE_BYTES) {
            __builtin_prefetch(stream + first * AHEAD_BYTES + at, 0, 2);
        }
        lane_bounds_t group = group_of(&query, &part, &summed, &list, first, size);
        uint32_t chosen = lanes_reaching(group.bounds, threshold) & ((1U << size) - 1);
        *(ints_t *)(list.vectors + kept) =
            chosen_lanes(*(const ints_t *)(summed.vectors + first), chosen);
        *(ints_t *)(list.estimates + kept) = chosen_lanes((ints_t)group.estimates, chosen);
        *(ints_t *)(list.slacks + kept) = chosen_lanes((ints_t)group.slacks, chosen);
        *(ints_t *)(list.bounds + kept) = chosen_lanes((ints_t)group.bounds, chosen);
        kept += (size_t)__builtin_popcount(chosen);
    }
    return kept;
}

static void sift(const part_query_t *query, const part_codes_t *part, summed_t summed,
                 float threshold, shortlist_t *list) {
    list->count = sift_groups(*query, *part, summed, threshold, *list);
}
