/* The words of a request as a tree, and the one compiler that makes a plan of it.
 * docs/query-syntax.md gives the syntax, and docs/scoring.md the arithmetic. */
#pragma once

#include "core/schema/schema.h"
#include "core/search/keyword/plan.h"

typedef enum { MATCH_ANY, MATCH_ALL, MATCH_OPTIONAL } match_t;

typedef enum { RANKING_DEFAULT, RANKING_BM25 } ranking_kind_t;

/* Of `text` and `query`, the one that is absent has NULL for its data. */
typedef struct {
    slice_t text; /* plain words, never parsed as syntax */
    slice_t query;
    value_t fields; /* an array of strings such as "title^2", or null for all text fields */
    match_t match;
    ranking_kind_t ranking;
    bool typos;
    bool as_you_type;
} keyword_request_t;

/* Whether its text also finds the documents whose id, keyword or number it is. */
static inline bool keyword_request_takes_values(const keyword_request_t *request) {
    return request->text.data && request->ranking == RANKING_DEFAULT && !request->fields.kind;
}

typedef struct {
    const struct keyword_node *root; /* of a `query` */
    struct typed_text *text;         /* instead, a `text`, which a corrector may yet add to */
    const schema_t *schema;
} keyword_query_t;

/* The query borrows from `schema`. */
MUST_CHECK status_t keyword_query_parse(keyword_query_t *out, const keyword_request_t *request,
                                        const schema_t *schema, arena_t *arena, failure_t *err);

/* The plan borrows from the query. */
void keyword_plan_compile(keyword_plan_t *out, const keyword_query_t *query, arena_t *arena);
