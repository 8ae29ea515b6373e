/* The definition of each kernel, one number at a time. */
#include <math.h>

#include "core/base/bits.h"
#include "core/kernels/kernels.h"

static double fold(double lanes[SUM_LANES]) {
    for (size_t half = SUM_LANES / 2; half; half /= 2) {
        for (size_t i = 0; i < half; i++) {
            lanes[i] += lanes[i + half];
        }
    }
    return lanes[0];
}

static double dot(const float *a, const float *b, size_t count) {
    double lanes[SUM_LANES] = {0};
    for (size_t i = 0; i < count; i++) {
        lanes[i % SUM_LANES] += (double)a[i] * b[i];
    }
    return fold(lanes);
}

static double squared_distance(const float *a, const float *b, size_t count) {
    double lanes[SUM_LANES] = {0};
    for (size_t i = 0; i < count; i++) {
        double difference = (double)a[i] - b[i];
        lanes[i % SUM_LANES] += difference * difference;
    }
    return fold(lanes);
}

static double dot_and_squares(const float *a, const float *b, size_t count, double *squares) {
    *squares = dot(b, b, count);
    return dot(a, b, count);
}

static void multiply(const float *left, const float *right, size_t rows, size_t inner,
                     size_t columns, float *out) {
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < inner; i++) {
            float factor = left[row * inner + i];
            for (size_t column = 0; column < columns; column++) {
                out[row * columns + column] += factor * right[i * columns + column];
            }
        }
    }
}

static int32_t level_sum(const part_query_t *query, const uint8_t *code) {
    int32_t sum = 0;
    for (size_t unit = 0; unit < query->units; unit++) {
        const int8_t *coordinates = query->coordinates + unit * UNIT_COORDINATES;
        for (size_t i = 0; i < UNIT_BYTES; i++) {
            uint8_t byte = code[unit * UNIT_BYTES + i];
            sum += CODE_LEVELS[byte & 15] * coordinates[i];
            sum += CODE_LEVELS[byte >> 4] * coordinates[i + UNIT_BYTES];
        }
    }
    return sum;
}

static void correlate(const part_query_t *query, const part_codes_t *part, const uint32_t *vectors,
                      size_t count, int32_t *sums) {
    for (size_t i = 0; i < count; i++) {
        sums[i] = level_sum(query, part->codes + vectors[i] * query->units * UNIT_BYTES);
    }
}

typedef struct {
    float estimate;
    float slack;
    float bound;
} bounded_t;

/* Adds a part to what the earlier ones gave. */
static bounded_t add_part(bounded_t earlier, const part_query_t *query, const part_codes_t *part,
                          size_t vector, int32_t sum) {
    part_shape_t shape = part->shapes[vector];
    float estimate = part->offsets ? part->offsets[vector] * query->offset : earlier.estimate;
    estimate += (float)(2 * sum - query->bias) * bfloat_value(shape.scale) * query->scale;
    float slack = part->offsets ? 0 : earlier.slack;
    slack +=
        bfloat_value(shape.residual) * query->residual + bfloat_value(shape.length) * query->length;
    return (bounded_t){estimate, slack,
                       estimate + (slack + bfloat_value(shape.rest) * query->rest)};
}

static void keep_if_reaching(shortlist_t *list, size_t vector, bounded_t bounded, float threshold) {
    if (bounded.bound >= threshold) {
        list->vectors[list->count] = (uint32_t)vector;
        list->estimates[list->count] = bounded.estimate;
        list->slacks[list->count] = bounded.slack;
        list->bounds[list->count++] = bounded.bound;
    }
}

static void estimate_leads(const part_query_t *query, const uint8_t *leads, const uint32_t *vectors,
                           size_t count, float *estimates) {
    for (size_t i = 0; i < count; i++) {
        const uint8_t *lead = leads + vectors[i] * lead_bytes(query->units);
        const lead_factors_t *factors = lead_factors(lead, query->units);
        estimates[i] =
            factors->offset * query->offset + (float)(2 * level_sum(query, lead) - query->bias) *
                                                  bfloat_value(factors->shape.scale) * query->scale;
    }
}

static void sift(const part_query_t *query, const part_codes_t *part, summed_t summed,
                 float threshold, shortlist_t *list) {
    list->count = 0;
    for (size_t i = 0; i < summed.count; i++) {
        bounded_t earlier = {list->estimates[i], list->slacks[i], 0};
        keep_if_reaching(list, summed.vectors[i],
                         add_part(earlier, query, part, summed.vectors[i], summed.sums[i]),
                         threshold);
    }
}

static void split(shortlist_t list, split_t how, shortlist_t *high, shortlist_t *low) {
    for (size_t i = 0; i < list.count; i++) {
        bounded_t bounded = {list.estimates[i], list.slacks[i], list.bounds[i]};
        bool is_high =
            how.least == -INFINITY ||
            bounded.estimate + how.share * (bounded.bound - bounded.estimate) >= how.least;
        keep_if_reaching(is_high ? high : low, list.vectors[i], bounded, how.threshold);
    }
}

static void sweep(const code_run_t *run, sweep_query_t *queries, size_t count) {
    for (sweep_query_t *query = queries; query < queries + count; query++) {
        for (size_t i = 0; i < run->tiles * TILE_VECTORS; i++) {
            if (query->admitted && !bitset_test(query->admitted, i)) {
                continue;
            }
            bounded_t bounded = {0};
            for (size_t part = 0; part < query->part_count; part++) {
                const part_query_t *own = &query->parts[part];
                int32_t sum = level_sum(own, run->parts[part].codes + i * own->units * UNIT_BYTES);
                bounded = add_part(bounded, own, &run->parts[part], i, sum);
            }
            keep_if_reaching(&query->list, run->first + i, bounded, query->threshold);
        }
    }
}

static void sweep_signs(const sign_query_t *query, const sign_run_t *run, float threshold,
                        shortlist_t *list) {
    list->count = 0;
    for (size_t i = 0; i < run->tiles * TILE_VECTORS; i++) {
        const uint8_t *tile = run->bytes + i / TILE_VECTORS * sign_tile_bytes(query->lines);
        if (bitset_test(run->admitted, i)) {
            float bound = sign_bound(query, sign_code_in_tile(tile, i));
            keep_if_reaching(list, run->first + i, (bounded_t){bound, 0, bound}, threshold);
        }
    }
}

static void translate(const uint8_t *nibbles, size_t groups, const uint8_t table[16],
                      uint8_t *bytes) {
    for (size_t i = 0; i < groups * NIBBLE_GROUP; i++) {
        bytes[i] = table[nibble_at(nibbles, i)];
    }
}

static void look_up(const uint8_t *indexes, size_t words, const uint8_t table[256],
                    uint8_t *bytes) {
    for (size_t i = 0; i < 64 * words; i++) {
        bytes[i] = table[indexes[i]];
    }
}

static void add_bytes(const uint8_t *bytes, size_t words, uint8_t *sums) {
    for (size_t i = 0; i < 64 * words; i++) {
        sums[i] = byte_sum(sums[i], bytes[i]);
    }
}

static void spread(const uint8_t *bits, size_t words, const uint8_t *bytes, uint8_t *sums) {
    for (size_t word = 0; word < words; word++) {
        for (uint64_t left = load_u64(bits + 8 * word); left; left &= left - 1) {
            uint8_t *sum = &sums[64 * word + (size_t)__builtin_ctzll(left)];
            *sum = byte_sum(*sum, *bytes++);
        }
    }
}

static size_t count_bits(const uint64_t *bits, size_t words) {
    size_t count = 0;
    for (size_t word = 0; word < words; word++) {
        count += (size_t)__builtin_popcountll(bits[word]);
    }
    return count;
}

static size_t reaching(const uint8_t *bytes, size_t words, uint8_t least, const uint64_t *mask,
                       uint64_t *bits) {
    for (size_t word = 0; word < words; word++) {
        uint64_t found = 0;
        for (size_t i = 0; i < 64; i++) {
            found |= (uint64_t)(bytes[64 * word + i] >= least) << i;
        }
        bits[word] = found & mask[word];
    }
    return count_bits(bits, words);
}

static size_t list_bits(const uint64_t *bits, size_t words, uint32_t first, uint32_t *rows) {
    size_t count = 0;
    for (size_t bit = 0; (bit = bitset_next(bits, bit, 64 * words)) < 64 * words; bit++) {
        rows[count++] = first + (uint32_t)bit;
    }
    return count;
}

static void rank(const ranked_bits_t *bits, const uint32_t *rows, size_t count, uint32_t *ranks) {
    for (size_t i = 0; i < count; i++) {
        size_t word = rows[i] / 64;
        uint64_t own = (uint64_t)1 << rows[i] % 64;
        uint64_t all = load_u64(bits->words + 8 * word);
        uint32_t before =
            load_u32(bits->ranks + 4 * word) + (uint32_t)__builtin_popcountll(all & (own - 1));
        ranks[i] = all & own && before < bits->count ? before : UINT32_MAX;
    }
}

const kernels_t KERNELS_SCALAR = KERNELS_NAMED("scalar");
