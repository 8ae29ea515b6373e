/* The best k scores so far, from which a ranker takes its cutoff.
 *
 * They are the leaves of a tournament tree, in which each node holds the lower of its two children.
 * Replacing the lowest replays the matches above its leaf. Unlike a heap's, that path is known in
 * advance, so no load waits for a comparison and no comparison needs a branch. */
#pragma once

#include <math.h>

#include "core/base/bits.h"

/* Set `k`, at least 1, and leave the rest zero. Release it with free(nodes.items). */
typedef struct {
    size_t k;
    /* Each has a score above the index of its leaf. The root is at 1, and the leaves start at k.
     * While there are fewer than k scores, this is just a list of the leaves. */
    LIST(uint64_t) nodes;
} best_scores_t;

/* Turns the bits of a float32 into a number that sorts as the floats do. */
static inline uint64_t best_scores_node(float score, size_t leaf) {
    uint32_t bits = load_u32(&score);
    return (uint64_t)(bits >> 31 ? ~bits : bits | 1U << 31) << 32 | leaf;
}

/* The k-th best, or -INFINITY while there are fewer. */
static inline float best_scores_lowest(const best_scores_t *best) {
    float score = -INFINITY;
    if (best->nodes.count > best->k) {
        uint32_t bits = (uint32_t)(best->nodes.items[1] >> 32);
        bits = bits >> 31 ? bits & INT32_MAX : ~bits;
        memcpy(&score, &bits, sizeof score);
    }
    return score;
}

static inline void best_scores_build(best_scores_t *best) {
    size_t k = best->k;
    uint64_t *nodes = list_reserve(&best->nodes, 2 * k);
    best->nodes.count = 2 * k;
    memcpy(nodes + k, nodes, k * sizeof *nodes);
    for (size_t i = k - 1; i > 0; i--) {
        nodes[i] = MINIMUM(nodes[2 * i], nodes[2 * i + 1]);
    }
}

/* Adds a score that is no lower than best_scores_lowest. */
static inline void best_scores_add(best_scores_t *best, float score) {
    if (best->nodes.count < best->k) {
        list_push(&best->nodes, best_scores_node(score, best->k + best->nodes.count));
        if (best->nodes.count == best->k) {
            best_scores_build(best);
        }
        return;
    }
    uint64_t *nodes = best->nodes.items;
    size_t place = (uint32_t)nodes[1];
    uint64_t lowest = nodes[place] = best_scores_node(score, place);
    for (; place > 1; place /= 2) {
        lowest = MINIMUM(lowest, nodes[place ^ 1]);
        nodes[place / 2] = lowest;
    }
}
