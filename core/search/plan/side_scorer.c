#include "core/search/plan/side_scorer.h"

#include "core/search/collect/explain.h"
#include "core/search/plan/source_tree.h"
#include "core/search/vector/explain.h"

status_t side_scorer_init(side_scorer_t *out, const source_t *source, const schema_t *schema,
                          arena_t *arena, failure_t *err) {
    *out = (side_scorer_t){0};
    const float *query;
    TRY(source_query_vector(source, schema, &out->field, &query, arena, err));
    out->similarity = similarity_of(query, out->field->dimensions, out->field->metric);
    TRY(source_tree_new(&out->words, source_without_boosts(source, arena), schema, arena, err));
    return source_tree_of_all(&out->boosts, source, false, 1, schema, arena, err);
}

bool side_scorer_open(side_scorer_t *self, span_t *span, double *cost) {
    self->words_are_open = self->words_are_open || score_tree_open(&self->words, span, cost);
    if (!self->words_are_open || !score_tree_open(&self->boosts, span, cost)) {
        return false;
    }
    self->words_are_open = false;
    vectors_t vectors = vectors_open(segment_file(span->view.segment), self->field->name);
    bool has_originals =
        vectors.count && vectors_fit(&vectors, self->field) && !vectors_lack_originals(&vectors);
    self->vectors = (vector_span_t){span, .vectors = has_originals ? vectors : (vectors_t){0}};
    return true;
}

void side_scorer_score_words(side_scorer_t *self, const uint32_t *rows, size_t count,
                             side_scores_t *out, double *boosts) {
    if (boosts) {
        score_tree_score(&self->boosts, rows, count, boosts);
    }
    double words[SCORE_BATCH];
    uint64_t matches = score_tree_score(&self->words, rows, count, words);
    for (size_t i = 0; i < count; i++) {
        bool has_words = matches >> i & 1;
        out[i] = (side_scores_t){.words = has_words ? (float)words[i] : 0, .has_words = has_words};
    }
}

void side_scorer_score(side_scorer_t *self, const uint32_t *rows, size_t count, side_scores_t *out,
                       double *boosts) {
    side_scorer_score_words(self, rows, count, out, boosts);
    const vectors_t *vectors = &self->vectors.vectors;
    for (size_t i = 0; i < count; i++) {
        side_scores_t *scores = &out[i];
        if (vectors->count && vectors_one_per_row(vectors)) {
            vector_span_prefetch(&self->vectors, rows, count, i);
        }
        scores->has_vector = vector_span_score(&self->vectors, rows[i], &self->similarity,
                                               &scores->vector, &scores->match_detail);
    }
}

status_t side_scorer_explain(value_t *out, const source_t *source, const schema_t *schema,
                             const view_t *view, uint32_t row, arena_t *arena, failure_t *err) {
    TRY(blend_plan_check(&source->blend, err));
    side_scorer_t scorer;
    TRY(side_scorer_init(&scorer, source, schema, arena, err));
    span_t span = {.view = *view, .first_row = row, .end_row = row + 1};
    for (double cost = 0; !side_scorer_open(&scorer, &span, &cost);) {
    }
    side_scores_t scores;
    double boosts[SCORE_BATCH];
    side_scorer_score(&scorer, &row, 1, &scores, boosts);
    value_t sides[SIDES] = {[SIDE_VECTOR] = vector_explain(scorer.field, MODE_EXACT, scores.vector,
                                                           scores.match_detail, arena)};
    TRY(source_explain(&sides[SIDE_WORDS], source_without_boosts(source, arena), schema, view, row,
                       arena, err));
    *out = blend_explain(&source->blend, blend_score(&source->blend, &scores, boosts[0]), &scores,
                         sides, arena);
    value_t boosted = score_tree_explain(&scorer.boosts, row, SLICE("the boosts"), arena);
    const value_t *each = value_get(&boosted, "children");
    for (size_t i = 0; i < each->count; i++) {
        explain_add(out, each->items[i], arena);
    }
    return STATUS_OK;
}
