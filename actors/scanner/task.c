#include "actors/scanner/task.h"

#include "core/search/boost/typed_rows.h"

status_t task_views(const task_t *task, uint32_t shard, const view_t **views, size_t *count,
                    failure_t *err) {
    if (shard >= task->collection->shards_count) {
        return failure_set(err, STATUS_MISMATCH, "the collection has %zu shards",
                           task->collection->shards_count);
    }
    *count = task->collection->shards[shard].segments_count;
    return snapshot_shard(task->snapshot, task->collection, shard, views, err);
}

status_t task_weigh_source(task_t *task, source_t *source, failure_t *err) {
    if (!source_has_words(source) || source->keywords.weighed) {
        return STATUS_OK;
    }
    TRY(keyword_plan_check(&source->keywords, err));
    size_t term_count;
    const term_t *terms = source_terms(source, &term_count, &task->arena);
    term_stats_t *term_stats = arena_array(&task->arena, term_stats_t, term_count);
    size_t words = source->keywords.terms_count;
    for (uint32_t shard = 0; shard < task->collection->shards_count; shard++) {
        const view_t *views = NULL;
        size_t count = 0;
        TRY(task_views(task, shard, &views, &count, err));
        for (const view_t *view = views; view < views + count; view++) {
            view_add_term_stats(view, terms, words, term_stats);
            typed_value_add_stats(view, &task->collection->schema, terms + words,
                                  term_count - words, term_stats + words);
            TRY(view_check(view, err));
        }
    }
    source_weigh(source, term_stats, &task->arena);
    return STATUS_OK;
}

static uint32_t part_start(uint32_t rows, uint32_t part, uint32_t parts) {
    return (uint32_t)((uint64_t)rows * part / parts);
}

status_t task_start_run(task_t *task, source_run_t *run, source_t *source, const piece_t *pieces,
                        size_t piece_count, collector_t *collector, failure_t *err) {
    TRY(task_weigh_source(task, source, err));
    *run = (source_run_t){.source = source,
                          .schema = &task->collection->schema,
                          .collector = collector,
                          .shared_scan = task->shared_scan,
                          .arena = &task->arena};
    for (const piece_t *piece = pieces; piece < pieces + piece_count; piece++) {
        if (piece->part >= piece->parts) {
            return failure_set(err, STATUS_MISMATCH, "there is no part %u of %u", piece->part,
                               piece->parts);
        }
        const view_t *views = NULL;
        size_t view_count = 0;
        TRY(task_views(task, piece->shard, &views, &view_count, err));
        for (uint32_t i = 0; i < view_count; i++) {
            uint32_t rows = segment_rows(views[i].segment);
            span_t span = {.view = views[i],
                           .first_row = part_start(rows, piece->part, piece->parts),
                           .end_row = part_start(rows, piece->part + 1, piece->parts),
                           .mask = view_live(&views[i]),
                           .shard = piece->shard,
                           .segment = i};
            if (span.first_row < span.end_row) {
                arena_push(&task->arena, run->spans, run->span_count, span);
            }
        }
    }
    return spans_check(run->spans, run->span_count, err);
}
