/* Which documents a list ranks or a summary covers, and how each is scored. */
#pragma once

#include "core/search/boost/plan.h"
#include "core/search/boost/typed_value.h"
#include "core/search/filter/filter.h"
#include "core/search/keyword/plan.h"
#include "core/search/plan/blend.h"
#include "core/search/suggest/plan.h"
#include "core/search/vector/plan.h"

typedef enum {
    SOURCE_ALL, /* every document, scoring 0 but for the boosts */
    SOURCE_KEYWORDS,
    SOURCE_VECTOR,
    SOURCE_POOL,
    SOURCE_SUGGEST,
    SOURCE_BLEND, /* of the keywords and the vector; `pool` has the vector's nearest documents */
} source_kind_t;

/* A document of a pool, which has been scored already. `row` and `match_detail` are as in
 * candidate_t. */
#define FIELDS_pooled(ONE, MANY) \
    ONE(text, id)                \
    ONE(uint32, row)             \
    ONE(uint32, shard)           \
    ONE(float32, score)          \
    ONE(uint64, match_detail)
RECORD(pooled);

/* `kind` is a source_kind_t. For SOURCE_VECTOR, `vector` is the query as float32s, `field` is the
 * field to search, `mode` is a vector_mode_t, `recall` is that of MODE_RESCORE, and `titled` admits
 * only rows that have a title. `typed` goes with `keywords`. If it `has_min_score`, rows that score
 * less are left out. */
#define FIELDS_source(ONE, MANY) \
    ONE(uint32, kind)            \
    ONE(flag, prune)             \
    ONE(flag, titled)            \
    ONE(flag, has_min_score)     \
    ONE(filter, filter)          \
    ONE(keyword_plan, keywords)  \
    ONE(typed_value, typed)      \
    MANY(boost, boosts)          \
    ONE(text, field)             \
    ONE(bytes, vector)           \
    MANY(pooled, pool)           \
    ONE(suggest_plan, suggest)   \
    ONE(blend_plan, blend)       \
    ONE(float32, min_score)      \
    ONE(uint32, mode)            \
    ONE(float64, recall)         \
    ONE(walk_plan, walk)
RECORD(source);

static inline bool source_has_words(const source_t *source) {
    return source->kind == SOURCE_KEYWORDS || source->keywords.clauses_count;
}

/* Leaves out the rows that score less than `least`, which may be -INFINITY. */
void source_set_min_score(source_t *source, float least);

/* The terms whose statistics source_weigh needs. */
term_t *source_terms(const source_t *source, size_t *count, arena_t *arena);
/* For a source with words. `term_stats` has an entry for each of its terms. */
void source_weigh(source_t *source, const term_stats_t *term_stats, arena_t *arena);

/* A copy that borrows from the source. */
const source_t *source_without_boosts(const source_t *source, arena_t *arena);

/* The source's vector field, and a copy of its query. `corrupt` if they do not fit each other. */
MUST_CHECK status_t source_query_vector(const source_t *source, const schema_t *schema,
                                        const field_t **field, const float **query, arena_t *arena,
                                        failure_t *err);
