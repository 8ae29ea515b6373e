/* The definition of each kernel, one number at a time. */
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

static void correlate(const part_query_t *const queries[], size_t query_count,
                      const part_codes_t *part, const uint32_t *vectors, size_t count,
                      int32_t *const sums[]) {
    for (size_t q = 0; q < query_count; q++) {
        for (size_t i = 0; i < count; i++) {
            sums[q][i] =
                level_sum(queries[q], part->codes + vectors[i] * queries[q]->units * UNIT_BYTES);
        }
    }
}

static void sift(const part_query_t *query, const part_codes_t *part, summed_t summed,
                 float threshold, shortlist_t *list) {
    size_t kept = 0;
    for (size_t i = 0; i < summed.count; i++) {
        uint32_t vector = summed.vectors[i];
        part_shape_t shape = part->shapes[vector];
        int32_t sum = summed.sums[i];

        float estimate = part->offsets ? part->offsets[vector] * query->offset : list->estimates[i];
        estimate += (float)(2 * sum - query->bias) * bfloat_value(shape.scale) * query->scale;
        float slack = part->offsets ? 0 : list->slacks[i];
        slack += bfloat_value(shape.residual) * query->residual +
                 bfloat_value(shape.length) * query->length;
        float bound = estimate + (slack + bfloat_value(shape.rest) * query->rest);

        if (bound >= threshold) {
            list->vectors[kept] = vector;
            list->estimates[kept] = estimate;
            list->slacks[kept] = slack;
            list->bounds[kept++] = bound;
        }
    }
    list->count = kept;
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
