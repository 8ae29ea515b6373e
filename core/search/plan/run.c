#include "core/search/plan/run.h"

#include "core/search/filter/scan.h"
#include "core/search/plan/blend_scan.h"
#include "core/search/plan/pool_scan.h"
#include "core/search/plan/row_scan.h"
#include "core/search/plan/source_tree.h"
#include "core/search/score/scan.h"
#include "core/search/suggest/scan.h"
#include "core/search/vector/search.h"

static status_t scan_vectors(source_run_t *run, failure_t *err) {
    const source_t *source = run->source;
    const field_t *field;
    const float *query;
    TRY(source_query_vector(source, run->schema, &field, &query, run->arena, err));
    const walk_plan_t *walk = &source->walk;
    if (source->mode >= MODE_COUNT ||
        (source->mode == MODE_RESCORE && !(source->recall > 0 && source->recall < 1)) ||
        (source->mode == MODE_GRAPH &&
         !(walk->width && walk->greediness >= 0 && walk->greediness <= 1))) {
        return failure_set(err, STATUS_CORRUPT, "the plan's vector mode makes no sense");
    }
    for (size_t i = 0; source->titled && i < run->span_count; i++) {
        span_require_titles(&run->spans[i], run->arena);
    }
    vector_search_t search = {field,
                              query,
                              source->prune,
                              run->spans,
                              run->span_count,
                              run->collector,
                              run->shared_scan,
                              .mode = (vector_mode_t)source->mode,
                              .recall = source->recall,
                              .rescores = source->mode == MODE_RESCORE,
                              .walk = *walk};
    return source->kind == SOURCE_BLEND
               ? blend_scan_new(&run->scan, source, run->schema, &search, err)
               : vector_scan_new(&run->scan, &search, err);
}

static status_t scan_tree(source_run_t *run, failure_t *err) {
    arena_t arena = {0};
    score_tree_t tree;
    if (source_tree_new(&tree, run->source, run->schema, &arena, err)) {
        arena_free(&arena);
        return failure_code(err);
    }
    run->scan = score_scan_new(tree, arena, run->source->prune, run->spans, run->span_count,
                               run->collector);
    return STATUS_OK;
}

static status_t start_scan(source_run_t *run, failure_t *err) {
    const source_t *source = run->source;
    run->filtered = true;
    if (source->has_min_score) {
        run->min_score = min_score_of(run->collector, source->min_score);
        run->collector = &run->min_score.collector;
    }
    switch (source->kind) {
    case SOURCE_ALL:
        if (source->boosts_count) {
            return scan_tree(run, err);
        }
        run->scan = row_scan_new(source->prune, run->spans, run->span_count, run->collector);
        return STATUS_OK;
    case SOURCE_KEYWORDS:
        return scan_tree(run, err);
    case SOURCE_VECTOR:
    case SOURCE_BLEND:
        return scan_vectors(run, err);
    case SOURCE_POOL:
        run->scan = pool_scan_new(source->pool, source->pool_count, run->spans, run->span_count,
                                  run->collector);
        return STATUS_OK;
    case SOURCE_SUGGEST:
        return suggest_scan_new(&run->scan, &source->suggest, run->spans, run->span_count,
                                run->collector, err);
    default:
        return failure_set(err, STATUS_CORRUPT, "the plan has an unknown source %u", source->kind);
    }
}

static span_t *step_scan(source_run_t *run) {
    if (run->min_score.inner) {
        min_score_update(&run->min_score);
    }
    return run->scan->step(run->scan);
}

status_t source_run_step(source_run_t *run, const span_t **span, failure_t *err) {
    const source_t *source = run->source;
    if (!run->scan) {
        TRY(source->filter.conditions_count
                ? filter_scan_new(&run->scan, &source->filter, run->schema, source->prune,
                                  run->spans, run->span_count, run->arena, err)
                : start_scan(run, err));
    }
    *span = step_scan(run);
    if (!*span && !run->filtered) {
        source_run_release(run);
        TRY(start_scan(run, err));
        *span = step_scan(run);
    }
    return *span ? spans_check(*span, 1, err) : spans_check(run->spans, run->span_count, err);
}

void source_run_release(source_run_t *run) {
    if (run->scan) {
        run->scan->destroy(run->scan);
        run->scan = NULL;
    }
}

status_t spans_check(const span_t *spans, size_t count, failure_t *err) {
    for (size_t i = 0; i < count; i++) {
        TRY(view_check(&spans[i].view, err));
    }
    return STATUS_OK;
}
