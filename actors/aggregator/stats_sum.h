/* Adds up the shards' answers to one stats query. */
#pragma once

#include "core/search/aggregate/summary.h"
#include "core/search/keyword/lookup.h"
#include "proto/message.h"

typedef struct {
    const stats_query_t *query;
    term_stats_t *term_stats;
    word_finder_t *finder;
    summary_t *summary; /* NULL unless the query summarises */
} stats_sum_t;

/* The query and the arena are lent. Release the sum even after a failure. */
MUST_CHECK status_t stats_sum_start(stats_sum_t *sum, const stats_query_t *query, arena_t *arena,
                                    failure_t *err);
void stats_sum_release(stats_sum_t *sum);

MUST_CHECK status_t stats_sum_add(stats_sum_t *sum, const shard_stats_t *part, failure_t *err);
/* Checks the collection-wide limits, and fills in all but the failure. */
MUST_CHECK status_t stats_sum_finish(stats_sum_t *sum, stats_response_t *out, arena_t *arena,
                                     failure_t *err);
