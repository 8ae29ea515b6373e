#include "actors/aggregator/stats_sum.h"

status_t stats_sum_start(stats_sum_t *sum, const stats_query_t *stats_query, arena_t *arena,
                         failure_t *err) {
    *sum = (stats_sum_t){.stats_query = stats_query,
                         .term_stats = arena_array(arena, term_stats_t, stats_query->terms_count),
                         .expansion =
                             expansion_new(stats_query->prefixes, stats_query->prefixes_count)};
    expansion_set_bound(sum->expansion, stats_query->most_words);
    return stats_query->summarises ? summary_new(&sum->summary, &stats_query->summary, err)
                                   : STATUS_OK;
}

void stats_sum_release(stats_sum_t *sum) {
    expansion_destroy(&sum->expansion);
    summary_destroy(&sum->summary);
}

status_t stats_sum_add(stats_sum_t *sum, const shard_stats_t *shard_stats, failure_t *err) {
    const stats_query_t *stats_query = sum->stats_query;
    if (shard_stats->continues && sum->summary) {
        return summary_merge(sum->summary, shard_stats->summary, err);
    }
    if (shard_stats->term_stats_count != stats_query->terms_count ||
        shard_stats->expansions_count != stats_query->prefixes_count) {
        return failure_set(err, STATUS_MISMATCH, "a shard's findings do not match the inquiry");
    }
    for (size_t i = 0; i < stats_query->terms_count; i++) {
        sum->term_stats[i].documents += shard_stats->term_stats[i].documents;
        sum->term_stats[i].length += shard_stats->term_stats[i].length;
    }
    expansion_add_lists(sum->expansion, shard_stats->expansions);
    return sum->summary ? summary_merge(sum->summary, shard_stats->summary, err) : STATUS_OK;
}

status_t stats_sum_finish(stats_sum_t *sum, stats_response_t *out, arena_t *arena, failure_t *err) {
    TRY(expansion_check(sum->expansion, err));
    if (sum->summary) {
        TRY(summary_result(sum->summary, &out->aggregations, arena, err));
        out->total = summary_total(sum->summary);
        summary_destroy(&sum->summary); /* to make room for the encoded result */
        if (pack_size(&out->aggregations) > sum->stats_query->response_bytes) {
            return response_too_large(err);
        }
    }
    out->term_stats = sum->term_stats;
    out->term_stats_count = sum->stats_query->terms_count;
    out->expansions = expansion_lists(sum->expansion, arena);
    out->expansions_count = sum->stats_query->prefixes_count;
    return STATUS_OK;
}
