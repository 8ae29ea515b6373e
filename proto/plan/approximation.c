#include "proto/plan/approximation.h"

#include <inttypes.h>

#include "core/base/limits.h"
#include "core/index/manifest/recall.h"

/* The default depth, without "candidates" or "recall": a multiple of k, and a minimum. */
enum { RESCORED_PER_HIT = 10, WALKED_PER_HIT = 4, LEAST_CANDIDATES = 100 };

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
        if (rows[i].assured >= (float)recall && recall < 1) {
            out->candidates = MINIMUM(MAXIMUM(rows[i].candidates, k), (uint32_t)LIMIT_K);
            return STATUS_OK;
        }
    }
    return failure_set(err, STATUS_INVALID,
                       "no measured depth of the mode \"%s\" assures a recall of %g for %" PRIu32
                       " hits: ask for less, or for the mode \"exact\"",
                       MODE_NAMES[out->mode], recall, k);
}

static status_t choose_depth(approximation_t *out, const vector_request_t *request, uint32_t k,
                             slice_t field, const collection_entry_t *collection, failure_t *err) {
    if (request->recall > 0) {
        return depth_for_recall(out, request->recall, k, field, collection, err);
    }
    uint32_t by_default = k * (out->mode == MODE_GRAPH ? WALKED_PER_HIT : RESCORED_PER_HIT);
    out->candidates = request->candidates ? MAXIMUM(request->candidates, k)
                                          : MINIMUM(MAXIMUM(by_default, (uint32_t)LEAST_CANDIDATES),
                                                    (uint32_t)LIMIT_K);
    return STATUS_OK;
}

static const recall_row_t *find_measured(const approximation_t *approximation, uint32_t k,
                                         slice_t field, const collection_entry_t *collection) {
    const recall_row_t *rows;
    size_t count;
    failure_t none;
    if (recall_rows(collection, field, approximation->mode, k, &rows, &count, &none)) {
        return NULL;
    }
    while (count && approximation->candidates &&
           rows[count - 1].candidates > approximation->candidates) {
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
    if (out->mode != MODE_QUANTIZED && !out->candidates) {
        TRY(choose_depth(out, request, k, field->name, collection, err));
    }
    source->walk = (walk_plan_t){k,
                                 out->candidates,
                                 collection_rows(collection),
                                 request->quota,
                                 request->greediness,
                                 request->scout};
    if (!source->filter.conditions_count && !vector_request_tunes_walk(request)) {
        out->measured = find_measured(out, k, field->name, collection);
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
