#include "proto/plan/approximation.h"

#include <inttypes.h>

#include "core/base/limits.h"
#include "core/index/manifest/recall.h"

/* A walk's default width, without "candidates" or "recall": a multiple of k, and a minimum. */
enum { WALKED_PER_HIT = 4, LEAST_CANDIDATES = 100 };

static status_t choose_mode(vector_mode_t *mode, const vector_request_t *request,
                            const field_t *field, const collection_entry_t *collection,
                            failure_t *err) {
    bool lacks_originals = field->codes_only && collection_codec(collection, field->name).digest;
    *mode = request->mode != MODE_COUNT ? request->mode
            : lacks_originals           ? MODE_QUANTIZED
                                        : MODE_EXACT;
    if (lacks_originals && *mode != MODE_QUANTIZED) {
        return field_lacks_originals(field->name, "only the mode \"quantized\" can search it", err);
    }
    if (*mode == MODE_GRAPH && !field->graph) {
        return failure_set(err, STATUS_INVALID,
                           "field \"%.*s\" has no graph: give it \"graph\": true with `alter`",
                           SLICE_ARGS(field->name));
    }
    return STATUS_OK;
}

static status_t depth_for_recall(approximation_t *out, double recall, uint32_t k, slice_t field,
                                 const collection_entry_t *collection, failure_t *err) {
    const recall_row_t *rows;
    size_t count;
    TRY(recall_rows(collection, field, out->mode, k, &rows, &count, err));
    for (size_t i = 0; i < count; i++) {
        if (rows[i].assured >= (float)recall) {
            out->candidates = MINIMUM(MAXIMUM(rows[i].candidates, k), (uint32_t)LIMIT_K);
            return STATUS_OK;
        }
    }
    return failure_set(err, STATUS_INVALID,
                       "no measured depth of the mode \"%s\" assures a recall of %g for %" PRIu32
                       " hits: ask for less, or for the mode \"exact\"",
                       MODE_NAMES[out->mode], recall, k);
}

static status_t choose_width(approximation_t *out, const vector_request_t *request, uint32_t k,
                             slice_t field, const collection_entry_t *collection, failure_t *err) {
    if (request->recall > 0) {
        return depth_for_recall(out, request->recall, k, field, collection, err);
    }
    uint32_t by_default = MAXIMUM(k * WALKED_PER_HIT, (uint32_t)LEAST_CANDIDATES);
    out->candidates = request->candidates ? MAXIMUM(request->candidates, k)
                                          : MINIMUM(by_default, (uint32_t)LIMIT_K);
    return STATUS_OK;
}

/* Rows of "rescore" without a `target` were measured on another method, in format 1. */
static bool is_within(const recall_row_t *row, const source_t *source) {
    switch (source->mode) {
    case MODE_RESCORE:
        return row->target > 0 && row->target <= (float)source->recall;
    case MODE_GRAPH:
        return row->candidates <= source->walk.width;
    default:
        return true;
    }
}

static const recall_row_t *find_measured(const source_t *source, uint32_t k,
                                         const collection_entry_t *collection) {
    const recall_row_t *rows;
    size_t count;
    failure_t none;
    if (recall_rows(collection, source->field, (vector_mode_t)source->mode, k, &rows, &count,
                    &none)) {
        return NULL;
    }
    while (count && !is_within(&rows[count - 1], source)) {
        count--;
    }
    return count ? &rows[count - 1] : NULL;
}

status_t approximation_plan(approximation_t *out, source_t *source, const vector_request_t *request,
                            uint32_t k, const collection_entry_t *collection, failure_t *err) {
    const field_t *field = schema_field(&collection->schema, source->field);
    k = MAXIMUM(k, 1);
    TRY(choose_mode(&out->mode, request, field, collection, err));
    source->mode = out->mode;
    if (out->mode == MODE_EXACT) {
        return STATUS_OK;
    }
    if (out->mode == MODE_RESCORE) {
        if (request->candidates && !out->candidates) {
            out->candidates = MAXIMUM(request->candidates, k);
        }
        source->recall = request->recall > 0 ? request->recall : DEFAULT_RECALL;
    } else if (out->mode == MODE_GRAPH) {
        TRY(choose_width(out, request, k, field->name, collection, err));
    }
    source->walk = (walk_plan_t){k,
                                 out->candidates,
                                 collection_rows(collection),
                                 request->quota,
                                 request->greediness,
                                 request->scout};
    if (!source->filter.conditions_count && !vector_request_tunes_walk(request)) {
        out->measured = find_measured(source, k, collection);
    }
    return STATUS_OK;
}

void approximation_describe(const approximation_t *approximation, search_results_t *results,
                            arena_t *arena) {
    results->exact = approximation->mode == MODE_EXACT;
    results->mode = slice_of(results->exact ? "" : MODE_NAMES[approximation->mode]);
    results->candidates = approximation->candidates;
    if (approximation->measured) {
        results->recall = value_float32(approximation->measured->mean);
        results->measured = recall_row_encode(approximation->measured, arena);
    }
}
