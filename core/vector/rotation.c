/* Three rounds of: shuffle, flip signs, and take the Hadamard transform of each 64 coordinates.
 * Two rounds can spread one coordinate over 4,096; the third evens out what they missed. */
#include "core/vector/rotation.h"

#include <assert.h>
#include <string.h>

#include "core/base/limits.h"
#include "core/base/memory.h"
#include "core/base/random.h"

enum { ROUNDS = 3, BLOCK = 64 };

/* One over the root of BLOCK, which is exact. */
static const float NORMALISER = 0.125F;

struct rotation {
    size_t width;
    struct pick {
        uint32_t source;
        float factor;
    } picks[]; /* ROUNDS x width */
};

rotation_t *rotation_new(size_t width) {
    assert(width % BLOCK == 0 && width <= LIMIT_DIMENSIONS);
    rotation_t *rotation = zalloc(sizeof *rotation + ROUNDS * width * sizeof(struct pick));
    rotation->width = width;
    random_t random = {width};
    for (size_t round = 0; round < ROUNDS; round++) {
        struct pick *picks = rotation->picks + round * width;
        for (uint32_t i = 0; i < width; i++) {
            uint32_t other = random_below(&random, i + 1);
            picks[i] = picks[other];
            picks[other] = (struct pick){i, random_below(&random, 2) ? NORMALISER : -NORMALISER};
        }
    }
    return rotation;
}

void rotation_destroy(rotation_t **rotation) {
    free(*rotation);
    *rotation = NULL;
}

/* One of the transform's six stages. All have this same form, which compilers vectorise. */
static void butterflies(const float *restrict in, float *restrict out) {
    for (size_t i = 0; i < BLOCK / 2; i++) {
        out[2 * i] = in[i] + in[i + BLOCK / 2];
        out[2 * i + 1] = in[i] - in[i + BLOCK / 2];
    }
}

void rotation_apply(const rotation_t *rotation, float *vector) {
    float before[LIMIT_DIMENSIONS];
    const struct pick *pick = rotation->picks;
    for (size_t round = 0; round < ROUNDS; round++) {
        memcpy(before, vector, rotation->width * sizeof *vector);
        for (float *block = vector; block < vector + rotation->width; block += BLOCK) {
            for (size_t i = 0; i < BLOCK; i++, pick++) {
                block[i] = before[pick->source] * pick->factor;
            }
            for (size_t stage = 0; stage < 6; stage += 2) {
                float between[BLOCK];
                butterflies(block, between);
                butterflies(between, block);
            }
        }
    }
}
