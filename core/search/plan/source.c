#include "core/search/plan/source.h"

#include <math.h>

RECORD_DEFINE(pooled)
RECORD_DEFINE(source)

void source_set_min_score(source_t *source, float least) {
    if (least > (source->has_min_score ? source->min_score : -INFINITY)) {
        source->has_min_score = true;
        source->min_score = least;
    }
}

term_t *source_terms(const source_t *source, size_t *count, arena_t *arena) {
    size_t words = source->keywords.terms_count;
    *count = words + source->typed.terms_count;
    term_t *terms = arena_array(arena, term_t, *count);
    for (size_t i = 0; i < *count; i++) {
        terms[i] = i < words ? source->keywords.terms[i] : source->typed.terms[i - words];
    }
    return terms;
}

void source_weigh(source_t *source, const term_stats_t *term_stats, arena_t *arena) {
    keyword_plan_weigh(&source->keywords, term_stats);
    if (source->typed.terms_count) {
        typed_value_weigh(&source->typed, term_stats + source->keywords.terms_count, arena);
    }
}

const source_t *source_without_boosts(const source_t *source, arena_t *arena) {
    source_t *copy = arena_array(arena, source_t, 1);
    *copy = *source;
    copy->boosts_count = 0;
    return copy;
}

status_t source_query_vector(const source_t *source, const schema_t *schema, const field_t **field,
                             const float **query, arena_t *arena, failure_t *err) {
    const field_t *found = *field = schema_field(schema, source->field);
    if (!found || found->type != FIELD_VECTOR ||
        source->vector.size != found->dimensions * sizeof(float)) {
        return failure_set(err, STATUS_CORRUPT, "the plan's vector does not fit the field \"%.*s\"",
                           SLICE_ARGS(source->field));
    }
    *query = (const float *)arena_copy(arena, source->vector).data; /* now aligned */
    return vector_check(*query, found->dimensions, found->metric, err);
}
