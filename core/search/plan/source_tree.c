#include "core/search/plan/source_tree.h"

#include "core/search/boost/scorers.h"
#include "core/search/boost/typed_rows.h"
#include "core/search/keyword/leaf.h"

typedef struct {
    const source_t *source;
    boost_context_t context;
    score_node_t *nodes;
    size_t count;
} source_builder_t;

static size_t add_node(source_builder_t *self, score_node_t node) {
    arena_push(self->context.arena, self->nodes, self->count, node);
    return self->count - 1;
}

static void end_group(source_builder_t *self, size_t group) {
    self->nodes[group].descendants = (uint32_t)(self->count - group - 1);
}

static void add_words(source_builder_t *self, occur_t occur) {
    score_tree_t words = keyword_plan_tree(&self->source->keywords, self->context.arena);
    words.nodes->occur = occur;
    if (!self->count) {
        self->nodes = words.nodes;
        self->count = words.count;
        return;
    }
    for (size_t i = 0; i < words.count; i++) {
        add_node(self, words.nodes[i]);
    }
}

/* Adds the one node that says which rows match, and all that is under it. */
static status_t add_matches(source_builder_t *self, occur_t occur, failure_t *err) {
    const source_t *source = self->source;
    const typed_value_t *typed = &source->typed;
    TRY(keyword_plan_check(&source->keywords, err));
    TRY(typed_value_check(typed, err));
    if (!typed_value_may_match(typed)) {
        add_words(self, occur);
        return STATUS_OK;
    }
    size_t group = add_node(self, (score_node_t){.occur = occur});
    add_words(self, OCCUR_SHOULD);
    for (size_t i = 0; i < typed->terms_count; i++) {
        scorer_t *scorer;
        TRY(typed_value_scorer(&scorer, typed, i, &source->keywords, &self->context, err));
        if (scorer) {
            add_node(self, (score_node_t){.scorer = scorer, .occur = OCCUR_SHOULD});
        }
    }
    end_group(self, group);
    return STATUS_OK;
}

static status_t add_boosts(source_builder_t *self, double scale, failure_t *err) {
    const source_t *source = self->source;
    if (source->boosts_count > LIMIT_BOOSTS) {
        return failure_set(err, STATUS_CORRUPT, "the plan has too many boosts");
    }
    for (size_t i = 0; i < source->boosts_count; i++) {
        scorer_t *scorer;
        TRY(boost_scorer_new(&scorer, &source->boosts[i], scale, &self->context, err));
        add_node(self, (score_node_t){.scorer = scorer, .occur = OCCUR_SHOULD});
    }
    return STATUS_OK;
}

status_t source_tree_new(score_tree_t *out, const source_t *source, const schema_t *schema,
                         arena_t *arena, failure_t *err) {
    source_builder_t self = {.source = source, .context = {schema, source->prune, arena}};
    bool has_words = source_has_words(source);
    bool has_own_root = source->boosts_count || !has_words;
    if (has_own_root) {
        add_node(&self, (score_node_t){.optional = !has_words});
    }
    TRY(has_words ? add_matches(&self, OCCUR_MUST, err) : STATUS_OK);
    if (has_own_root) {
        TRY(add_boosts(&self, keyword_plan_scale(&source->keywords), err));
        end_group(&self, 0);
    }
    *out = score_tree_init(self.nodes, self.count, arena);
    return STATUS_OK;
}

status_t source_tree_of_all(score_tree_t *out, const source_t *source, bool with_words,
                            double scale, const schema_t *schema, arena_t *arena, failure_t *err) {
    source_builder_t self = {.source = source, .context = {schema, source->prune, arena}};
    add_node(&self, (score_node_t){.optional = true});
    TRY(with_words ? add_matches(&self, OCCUR_SHOULD, err) : STATUS_OK);
    TRY(add_boosts(&self, scale, err));
    end_group(&self, 0);
    *out = score_tree_init(self.nodes, self.count, arena);
    return STATUS_OK;
}

status_t source_explain(value_t *out, const source_t *source, const schema_t *schema,
                        const view_t *view, uint32_t row, arena_t *arena, failure_t *err) {
    arena_t scratch = {0};
    score_tree_t tree;
    status_t status = source_tree_new(&tree, source, schema, &scratch, err);
    if (!status) {
        span_t span = {.view = *view, .first_row = row, .end_row = row + 1};
        for (double cost = 0; !score_tree_open(&tree, &span, &cost);) {
        }
        bool is_words = !source->boosts_count && !typed_value_may_match(&source->typed);
        *out = score_tree_explain(&tree, row,
                                  slice_of(is_words ? "BM25, the sum of" : "the sum of"), arena);
    }
    arena_free(&scratch);
    return status;
}
