#include "actors/aggregator/stats_sum.h"

status_t stats_sum_start(stats_sum_t *sum, const stats_query_t *query, arena_t *arena,
                         failure_t *err) {
    *sum = (stats_sum_t){.query = query,
                         .term_stats = arena_array(arena, term_stats_t, query->terms_count),
                         .finder = word_finder_new(query->lookups, query->lookups_count)};
    return query->summarises ? summary_new(&sum->summary, &query->summary, err) : STATUS_OK;
}

void stats_sum_release(stats_sum_t *sum) {
    word_finder_destroy(&sum->finder);
    summary_destroy(&sum->summary);
}

status_t stats_sum_add(stats_sum_t *sum, const shard_stats_t *part, failure_t *err) {
    const stats_query_t *query = sum->query;
    if (part->continues && sum->summary) {
        return summary_merge(sum->summary, part->summary, err);
    }
    if (part->term_stats_count != query->terms_count || part->found_count != query->lookups_count) {
        return failure_set(err, STATUS_MISMATCH, "a shard's statistics do not match the query");
    }
    for (size_t i = 0; i < query->terms_count; i++) {
        sum->term_stats[i].documents += part->term_stats[i].documents;
        sum->term_stats[i].length += part->term_stats[i].length;
    }
    word_finder_join(sum->finder, part->found);
    return sum->summary ? summary_merge(sum->summary, part->summary, err) : STATUS_OK;
}

status_t stats_sum_finish(stats_sum_t *sum, stats_response_t *out, arena_t *arena, failure_t *err) {
    if (sum->summary) {
        TRY(summary_result(sum->summary, &out->aggregations, arena, err));
        out->total = summary_total(sum->summary);
        summary_destroy(&sum->summary); /* to make room for the encoded result */
        if (pack_size(&out->aggregations) > sum->query->response_bytes) {
            return response_too_large(err);
        }
    }
    out->term_stats = sum->term_stats;
    out->term_stats_count = sum->query->terms_count;
    out->found = word_finder_found(sum->finder, arena);
    out->found_count = sum->query->lookups_count;
    return STATUS_OK;
}
