#include "core/search/vector/search.h"

#include "core/search/vector/graph_scan.h"
#include "core/search/vector/scan.h"

status_t vector_scan_new(scan_t **out, const vector_search_t *search, failure_t *err) {
    arena_t arena = {0};
    vector_span_t *spans;
    if (vector_spans_open(&spans, search, &arena, err)) {
        arena_free(&arena);
        return failure_code(err);
    }
    *out = search->mode == MODE_GRAPH && search->prune
               ? graph_scan_new(search, spans, arena)
               : flat_scan_new(search, spans, search->span_count, arena);
    return STATUS_OK;
}
