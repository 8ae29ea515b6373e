/* Which documents a list ranks or a summary covers, and how each is scored. */
#pragma once

#include "core/search/filter/filter.h"
#include "core/search/keyword/plan.h"
#include "core/search/suggest/plan.h"
#include "core/search/vector/plan.h"

typedef enum {
    SOURCE_ALL, /* every document, scoring 0 */
    SOURCE_KEYWORDS,
    SOURCE_VECTOR,
    SOURCE_POOL,
    SOURCE_SUGGEST,
} source_kind_t;

/* A document of a pool, which has been scored already. `match_detail` is as in candidate_t. */
#define FIELDS_pooled(ONE, MANY) \
    ONE(text, id)                \
    ONE(uint32, shard)           \
    ONE(float32, score)          \
    ONE(uint32, match_detail)
RECORD(pooled);

/* `kind` is a source_kind_t. For SOURCE_VECTOR, `vector` is the query as float32s, `field` is the
 * field to search, `mode` is a vector_mode_t, and `titled` admits only rows that have a title. */
#define FIELDS_source(ONE, MANY) \
    ONE(uint32, kind)            \
    ONE(flag, prune)             \
    ONE(filter, filter)          \
    ONE(keyword_plan, keywords)  \
    ONE(text, field)             \
    ONE(bytes, vector)           \
    MANY(pooled, pool)           \
    ONE(suggest_plan, suggest)   \
    ONE(flag, titled)            \
    ONE(uint32, mode)            \
    ONE(walk_plan, walk)
RECORD(source);
