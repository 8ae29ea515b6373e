/* A search or a suggestion as the user asked for it: its shape is checked here, and its meaning
 * when it is compiled against a schema. Where a key was left out, a slice's `data` is NULL and a
 * value is null. */
#pragma once

#include "core/search/keyword/query.h"
#include "core/search/plan/fusion.h"
#include "core/search/vector/plan.h"

typedef struct {
    bool present;
    slice_t field;
    const value_t *values; /* one of these three */
    slice_t like;
    slice_t text;
    slice_t model;
    vector_mode_t mode;  /* MODE_COUNT if it is left to the field */
    uint32_t candidates; /* at most one of these two is not 0 */
    double recall;
    walk_plan_t walk; /* without its sizes */
    bool tunes_walk;
} vector_request_t;

typedef struct {
    keyword_request_t keywords;
    vector_request_t vector;
    const value_t *filter;
    fusion_t fusion;
    uint32_t depth; /* 0 if it was left out */
    value_t sort;
    slice_t collapse;
    /* A hash of the members above, which are all that decide the hits and their order. */
    uint64_t identity;

    uint32_t k;
    slice_t after;
    value_t select;
    value_t highlight;
    bool explain;
    bool count;
    const value_t *aggregations;
    uint64_t min_version;
    bool allow_stale;
    int64_t timeout_ms;
    bool share_cutoff;
    bool prune;
} search_request_t;

enum { DEFAULT_K = 10, DEFAULT_DEPTH = 100, DEFAULT_TIMEOUT_MS = 30000 };

/* The request borrows from `value`. */
MUST_CHECK status_t search_request_parse(search_request_t *out, const value_t *value,
                                         arena_t *arena, failure_t *err);

static inline bool search_request_has_words(const search_request_t *request) {
    return request->keywords.text.data || request->keywords.query.data;
}

typedef struct {
    slice_t prefix;
    value_t contexts;
    value_t layers;
    double popularity_weight;
    vector_request_t vector;
    fusion_t fusion;
    uint32_t depth; /* of each side of a fusion */
    uint32_t k;
    uint64_t min_version;
    bool allow_stale;
    int64_t timeout_ms;
} suggest_request_t;

MUST_CHECK status_t suggest_request_parse(suggest_request_t *out, const value_t *value,
                                          arena_t *arena, failure_t *err);

/* {"error": {"code", "message"}} */
value_t error_response(const failure_t *failure, arena_t *arena);
