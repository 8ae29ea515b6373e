/* Parsing makes a tree, and compiling lays it out as clauses. */
#include "core/search/keyword/query.h"

#include "core/search/keyword/syntax.h"
#include "core/search/keyword/typed_text.h"

static status_t parse_syntax(keyword_tree_t *tree, const keyword_request_t *request,
                             failure_t *err) {
    keyword_node_t *root = arena_array(tree->arena, keyword_node_t, 1);
    keyword_targets_t targets;
    TRY(keyword_tree_targets(tree, &targets, &request->fields, err));
    occur_t occur = request->match == MATCH_ALL ? OCCUR_MUST : OCCUR_SHOULD;
    TRY(keyword_syntax_parse(tree, root, request->query, targets, occur, err));
    root->optional |= request->match == MATCH_OPTIONAL;
    tree->query->root = root;
    return STATUS_OK;
}

status_t keyword_query_parse(keyword_query_t *out, const keyword_request_t *request,
                             const schema_t *schema, arena_t *arena, failure_t *err) {
    *out = (keyword_query_t){.schema = schema};
    out->text = request->query.data ? NULL : arena_array(arena, typed_text_t, 1);
    keyword_tree_t tree = {.query = out, .arena = arena, .ranking = request->ranking};
    status_t status = out->text ? typed_text_read(out->text, &tree, request, err)
                                : parse_syntax(&tree, request, err);
    keyword_tree_release(&tree);
    return status;
}

typedef struct {
    keyword_plan_t plan;
    arena_t *arena;
    intern_t terms;
    buffer_t key;
} compiler_t;

static uint32_t add_term(compiler_t *self, term_t term) {
    uint32_t number = keyword_term_number(&self->terms, term, &self->key);
    if (number == self->plan.terms_count) {
        arena_push(self->arena, self->plan.terms, self->plan.terms_count, term);
    }
    return number;
}

static size_t add_clause(compiler_t *self, clause_t clause) {
    arena_push(self->arena, self->plan.clauses, self->plan.clauses_count, clause);
    return self->plan.clauses_count - 1;
}

static void end_group(compiler_t *self, size_t group) {
    self->plan.clauses[group].descendants = (uint32_t)(self->plan.clauses_count - group - 1);
}

static void add_leaf(compiler_t *self, const keyword_node_t *leaf, occur_t occur) {
    slice_t field = leaf->field->name;
    size_t count = leaf->word_count;
    clause_t clause = {.occur = occur, .words_count = count, .slop = leaf->slop};
    clause.boost = leaf->boost;
    clause.prefix = leaf->prefix;
    clause.unmarked = leaf->unmarked;
    clause.by_share = leaf->by_share;
    clause.stands_in = leaf->stands_in;
    clause.is_near_start = leaf->is_near_start;
    clause.is_bonus = leaf->is_bonus;
    clause.totals = add_term(self, (term_t){.field = field});
    clause.words = arena_array(self->arena, uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        clause.words[i] =
            add_term(self, (term_t){field, leaf->words[i], leaf->prefix && i + 1 == count});
    }
    if (count == 1 || leaf->field->positions) {
        if (count > 1 && term_is_marked(leaf->words[count - 1])) {
            clause.analyzer = leaf->field->analyzer;
        }
        add_clause(self, clause);
        return;
    }
    size_t group = add_clause(self, (clause_t){.occur = occur});
    clause.occur = OCCUR_MUST;
    clause.words_count = 1;
    for (size_t i = 0; i < count; i++, clause.words++) {
        clause.prefix = leaf->prefix && i + 1 == count;
        add_clause(self, clause);
    }
    end_group(self, group);
}

static void add_group(compiler_t *self, const keyword_node_t *node) {
    size_t group = add_clause(self, (clause_t){.occur = node->occur,
                                               .optional = node->optional,
                                               .takes_best = node->takes_best,
                                               .shares_idf = node->shares_idf});
    for (size_t i = 0; i < node->child_count; i++) {
        const keyword_node_t *child = &node->children[i];
        if (child->field) {
            add_leaf(self, child, child->occur);
        } else if (child->child_count == 1 && child->children[0].field) {
            add_leaf(self, &child->children[0], child->occur); /* a term in only one field */
        } else {
            add_group(self, child);
        }
    }
    end_group(self, group);
}

void keyword_plan_compile(keyword_plan_t *out, const keyword_query_t *query, arena_t *arena) {
    compiler_t self = {.plan = {.k1 = query->schema->k1, .b = query->schema->b}, .arena = arena};
    keyword_node_t root = query->text ? typed_text_tree(query->text, arena) : *query->root;
    add_group(&self, &root);
    intern_free(&self.terms);
    buffer_free(&self.key);
    *out = self.plan;
    out->documents = arena_array(arena, uint64_t, out->terms_count);
    out->lengths = arena_array(arena, uint64_t, out->terms_count);
    out->documents_count = out->lengths_count = out->terms_count;
}
