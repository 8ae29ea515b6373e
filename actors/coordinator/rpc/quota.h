/* A scanner's quota: how many of the best k hits its shards can be expected to have. */
#pragma once

#include <math.h>

#include "proto/message.h"

/* Ids are hashed to shards, so the number of the best k that some shards have is binomial. The
 * quota is four standard deviations above its mean, plus a few for small means: about one scanner
 * in 100,000 has more. A part of a shard is a range of ids, and may have all the shard's hits. */
static inline uint32_t quota_of(const assignment_t *assignment, size_t shard_count, uint32_t k) {
    size_t shards = 0;
    for (size_t i = 0; i < assignment->pieces_count; i++) {
        shards += i == 0 || assignment->pieces[i].shard != assignment->pieces[i - 1].shard;
    }
    double share = (double)shards / (double)shard_count;
    double mean = share * k;
    return (uint32_t)MINIMUM(mean + 4 * sqrt(mean * (1 - share)) + 8, (double)k);
}
