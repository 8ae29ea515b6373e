/* The program of arm64.sh. For each set of kernels that the CPU runs, it compares the set with the
 * scalar one, then prints its name and a hash of the codecs, codes and scores that it produces. */
#include <inttypes.h>
#include <stdio.h>

#include "core/base/hash.h"
#include "core/kernels/dispatch.h"
#include "core/vector/encode.h"
#include "tests/unit/kernels/comparison.h"

enum { VECTORS = 100 };

static uint64_t hash_more(uint64_t hash, const void *data, size_t size) {
    return hash_seeded((slice_t){data, size}, hash);
}

static uint64_t hash_of_field(size_t dimensions, metric_t metric, arena_t *arena) {
    random_t random = {1};
    float *vectors = arena_array(arena, float, VECTORS *dimensions);
    for (size_t i = 0; i < VECTORS * dimensions; i++) {
        vectors[i] = (float)(random_unit(&random) / (double)(1 + i % dimensions));
    }
    sample_t *sample = sample_new(dimensions, metric);
    sample_add(sample, SLICE("all"), vectors, VECTORS);
    codec_t *codec = codec_train(sample, CODE_FORM_USUAL);
    encoded_t encoded = codec_encode(codec, vectors, VECTORS, arena);

    uint64_t hash = hash_more(codec_digest(codec), encoded.offsets, VECTORS * sizeof(float));
    for (size_t stage = 0; stage < codec_stage_count(codec); stage++) {
        hash =
            hash_more(hash, encoded.stages[stage].codes, VECTORS * codec_stage_bytes(codec, stage));
        hash = hash_more(hash, encoded.stages[stage].shapes, VECTORS * sizeof(part_shape_t));
    }
    scorer_t scorer = scorer_of(vectors, dimensions, metric);
    for (size_t i = 0; i < VECTORS; i++) {
        float score = scorer_score(&scorer, vectors + i * dimensions);
        hash = hash_more(hash, &score, sizeof score);
    }
    codec_destroy(&codec);
    sample_destroy(&sample);
    return hash;
}

int main(void) {
    for (const char *const *name = kernels_available(); *name; name++) {
        failure_t err;
        random_t random = {1};
        const char *fault = kernels_choose(*name, &err)
                                ? err.message
                                : kernels_difference(kernels_current(), &random);
        if (fault) {
            fprintf(stderr, "%s fails: %s\n", *name, fault);
            return 1;
        }
        arena_t arena = {0};
        uint64_t hash = hash_of_field(100, METRIC_COSINE, &arena) ^
                        hash_of_field(7, METRIC_DOT, &arena) ^
                        hash_of_field(1100, METRIC_L2, &arena);
        arena_free(&arena);
        printf("%s %016" PRIx64 "\n", *name, hash);
    }
    return 0;
}
