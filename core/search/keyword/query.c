/* Parsing makes a tree whose prefixes are not yet expanded. Compiling lays the tree out as clauses,
 * once the scanners have said which words each prefix stands for. */
#include "core/search/keyword/query.h"

#include "core/base/limits.h"
#include "core/search/keyword/syntax.h"

static status_t grow_tree(keyword_tree_t *tree, keyword_node_t *root,
                          const keyword_request_t *request, failure_t *err) {
    keyword_targets_t targets;
    TRY(keyword_tree_targets(tree, &targets, &request->fields, err));
    occur_t occur = request->match == MATCH_ALL ? OCCUR_MUST : OCCUR_SHOULD;
    TRY(request->query.data ? keyword_syntax_parse(tree, root, request->query, targets, occur, err)
                            : keyword_tree_text(tree, root, request->text, targets, occur, err));
    root->optional |= request->match == MATCH_OPTIONAL;
    return STATUS_OK;
}

status_t keyword_query_parse(keyword_query_t *out, const keyword_request_t *request,
                             const schema_t *schema, arena_t *arena, failure_t *err) {
    keyword_node_t *root = arena_array(arena, keyword_node_t, 1);
    *out = (keyword_query_t){.root = root, .schema = schema};
    keyword_tree_t tree = {.query = out, .arena = arena};
    status_t status = grow_tree(&tree, root, request, err);
    keyword_tree_release(&tree);
    return status;
}

typedef struct {
    keyword_plan_t plan;
    const keyword_query_t *query;
    const word_list_t *expansions;
    arena_t *arena;
    intern_t terms;
    buffer_t key;
} compiler_t;

/* Whether a prefix's stem does not start with the prefix, so that the expansion cannot hold it. */
static bool adds_stem(const compiler_t *self, const keyword_node_t *leaf) {
    return !slice_starts_with(leaf->words[leaf->word_count - 1],
                              self->query->prefixes[leaf->prefix - 1].word);
}

static size_t count_words(const compiler_t *self, const keyword_node_t *node) {
    size_t count = node->word_count;
    if (node->prefix) {
        count *= self->expansions[node->prefix - 1].words_count + adds_stem(self, node);
    }
    for (size_t i = 0; i < node->child_count; i++) {
        count += count_words(self, &node->children[i]);
    }
    return count;
}

static uint32_t add_term(compiler_t *self, slice_t field, slice_t word) {
    term_t term = {field, word};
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

/* Adds a leaf's words, with `last` in place of the last. */
static void add_words(compiler_t *self, const keyword_node_t *leaf, slice_t last, occur_t occur) {
    slice_t field = leaf->field->name;
    size_t count = leaf->word_count;
    clause_t clause = {.occur = occur, .words_count = count, .slop = leaf->slop};
    clause.boost = leaf->boost;
    clause.totals = add_term(self, field, (slice_t){0});
    clause.words = arena_array(self->arena, uint32_t, count);
    for (size_t i = 0; i < count; i++) {
        clause.words[i] = add_term(self, field, i + 1 < count ? leaf->words[i] : last);
    }
    if (count == 1 || leaf->field->positions) {
        add_clause(self, clause);
        return;
    }
    size_t group = add_clause(self, (clause_t){.occur = occur});
    clause.occur = OCCUR_MUST;
    clause.words_count = 1;
    for (size_t i = 0; i < count; i++, clause.words++) {
        add_clause(self, clause);
    }
    end_group(self, group);
}

static void add_leaf(compiler_t *self, const keyword_node_t *leaf, occur_t occur) {
    slice_t last = leaf->words[leaf->word_count - 1];
    if (!leaf->prefix) {
        add_words(self, leaf, last, occur);
        return;
    }
    size_t group = add_clause(self, (clause_t){.occur = occur});
    const word_list_t *expansion = &self->expansions[leaf->prefix - 1];
    for (size_t i = 0; i < expansion->words_count; i++) {
        add_words(self, leaf, expansion->words[i], OCCUR_SHOULD);
    }
    if (adds_stem(self, leaf)) {
        add_words(self, leaf, last, OCCUR_SHOULD);
    }
    end_group(self, group);
}

static void add_group(compiler_t *self, const keyword_node_t *node) {
    size_t group = add_clause(self, (clause_t){.occur = node->occur, .optional = node->optional});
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

status_t keyword_plan_compile(keyword_plan_t *out, const keyword_query_t *query,
                              const word_list_t *expansions, arena_t *arena, failure_t *err) {
    compiler_t self = {.plan = {.k1 = query->schema->k1, .b = query->schema->b},
                       .query = query,
                       .expansions = expansions,
                       .arena = arena};
    size_t words = count_words(&self, query->root);
    if (words > LIMIT_CLAUSES) {
        return failure_set(err, STATUS_LIMIT,
                           "with its prefixes expanded the query has %zu words, counted once in "
                           "each field, and the limit is %d",
                           words, LIMIT_CLAUSES);
    }
    add_group(&self, query->root);
    intern_free(&self.terms);
    buffer_free(&self.key);
    *out = self.plan;
    out->documents = arena_array(arena, uint64_t, out->terms_count);
    out->lengths = arena_array(arena, uint64_t, out->terms_count);
    out->documents_count = out->lengths_count = out->terms_count;
    return STATUS_OK;
}
