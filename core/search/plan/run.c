#include "core/search/plan/run.h"

#include "core/search/filter/scan.h"
#include "core/search/keyword/scan.h"
#include "core/search/plan/pool_scan.h"
#include "core/search/plan/row_scan.h"
#include "core/search/suggest/scan.h"
#include "core/search/vector/search.h"

static status_t scan_vectors(source_run_t *run, failure_t *err) {
    const source_t *source = run->source;
    const field_t *field = schema_field(run->schema, source->field);
    if (!field || field->type != FIELD_VECTOR ||
        source->vector.size != field->dimensions * sizeof(float)) {
        return failure_set(err, STATUS_CORRUPT, "the plan's vector does not fit the field \"%.*s\"",
                           SLICE_ARGS(source->field));
    }
    const walk_plan_t *walk = &source->walk;
    if (source->mode >= MODE_COUNT ||
        (source->mode == MODE_GRAPH &&
         !(walk->width && walk->greediness >= 0 && walk->greediness <= 1))) {
        return failure_set(err, STATUS_CORRUPT, "the plan's vector mode makes no sense");
    }
    const float *query =
        (const float *)arena_copy(run->arena, source->vector).data; /* now aligned */
    TRY(vector_check(query, field->dimensions, field->metric, err));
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
                              .rescores = source->mode == MODE_RESCORE,
                              .walk = *walk};
    return vector_scan_new(&run->scan, &search, err);
}

static status_t start_scan(source_run_t *run, failure_t *err) {
    const source_t *source = run->source;
    run->filtered = true;
    switch (source->kind) {
    case SOURCE_ALL:
        run->scan = row_scan_new(source->prune, run->spans, run->span_count, run->collector);
        return STATUS_OK;
    case SOURCE_KEYWORDS:
        return keyword_scan_new(&run->scan, &source->keywords, source->prune, run->spans,
                                run->span_count, run->collector, err);
    case SOURCE_VECTOR:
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

status_t source_run_step(source_run_t *run, const span_t **span, failure_t *err) {
    const source_t *source = run->source;
    if (!run->scan) {
        TRY(source->filter.conditions_count
                ? filter_scan_new(&run->scan, &source->filter, run->schema, source->prune,
                                  run->spans, run->span_count, run->arena, err)
                : start_scan(run, err));
    }
    *span = run->scan->step(run->scan);
    if (!*span && !run->filtered) {
        source_run_release(run);
        TRY(start_scan(run, err));
        *span = run->scan->step(run->scan);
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
