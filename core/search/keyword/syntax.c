/* Recursive descent over the characters:
 *
 *     items   = either*
 *     either  = both (OR both)*
 *     both    = marked (AND marked)*
 *     marked  = (NOT | + | -) marked | (field :)? operand (^ number)?
 *     operand = ( items ) | "phrase" (~ number)? | word *?
 *
 * A node's `occur` is `should` until a mark or its group makes it something else. */
#include "core/search/keyword/syntax.h"

#include <unictype.h>
#include <unistr.h>

#include "core/base/limits.h"
#include "core/base/number.h"
#include "core/search/keyword/foreign.h"

#define ENDS_TERM "()\""
#define ENDS_WORD ENDS_TERM ":^~*"

typedef struct {
    keyword_tree_t *tree;
    slice_t text;
    size_t at; /* after a failure, where its cause is */
    occur_t side_by_side;
    keyword_targets_t targets; /* in force at `at` */
    unsigned depth;
    size_t groups;
    buffer_t word; /* the latest word or phrase, without its backslashes */
    failure_t *err;
} query_parser_t;

static size_t space_size(const query_parser_t *self, size_t at) {
    if (at == self->text.size) {
        return 0;
    }
    ucs4_t letter;
    int size = u8_mbtouc(&letter, (const uint8_t *)self->text.data + at, self->text.size - at);
    return uc_is_property_white_space(letter) ? (size_t)size : 0;
}

static void skip_space(query_parser_t *self) {
    for (size_t size; (size = space_size(self, self->at));) {
        self->at += size;
    }
}

static bool is_one_of(const query_parser_t *self, size_t at, const char *signs) {
    return at < self->text.size && self->text.data[at] && strchr(signs, self->text.data[at]);
}

static bool ends_at(const query_parser_t *self, size_t at, const char *signs) {
    return at == self->text.size || is_one_of(self, at, signs) || space_size(self, at);
}

static bool take(query_parser_t *self, const char *signs) {
    bool found = is_one_of(self, self->at, signs);
    self->at += found;
    return found;
}

static bool sees_operator(const query_parser_t *self, const char *name) {
    return slice_starts_with(slice_from(self->text, self->at), slice_of(name)) &&
           ends_at(self, self->at + strlen(name), ENDS_TERM);
}

static bool take_operator(query_parser_t *self, const char *name) {
    skip_space(self);
    bool found = sees_operator(self, name);
    self->at += found ? strlen(name) : 0;
    return found;
}

static bool sees_mark(const query_parser_t *self, const char *signs) {
    return is_one_of(self, self->at, signs) && !ends_at(self, self->at + 1, ")");
}

static bool sees_any_operator(const query_parser_t *self) {
    static const char *const names[] = {"AND", "&&", "OR", "||", "NOT"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (sees_operator(self, names[i])) {
            return true;
        }
    }
    return sees_mark(self, "+-!");
}

static status_t refuse(query_parser_t *self, size_t at, const char *cause) {
    self->at = at;
    return failure_set(self->err, STATUS_INVALID, "%s", cause);
}

static status_t read_word(query_parser_t *self, bool quoted) {
    self->word.size = 0;
    while (quoted ? self->at < self->text.size && !is_one_of(self, self->at, "\"")
                  : !ends_at(self, self->at, ENDS_WORD)) {
        if (is_one_of(self, self->at, "*?") && is_wildcard(self->text, self->at)) {
            return refuse(self, self->at,
                          is_one_of(self, self->at, "*")
                              ? "a phrase takes no wildcard; spell the word out, join the words as "
                                "in due-proc*, or write \\* for a plain star"
                              : "? is no wildcard; end the word with * instead, or write \\? for a "
                                "plain one");
        }
        if (take(self, "\\") && self->at == self->text.size) {
            return refuse(self, self->at - 1, "nothing follows this backslash");
        }
        buffer_append(&self->word, self->text.data + self->at++, 1);
    }
    return STATUS_OK;
}

static slice_t read_number(query_parser_t *self, const char *ending_signs) {
    size_t start = self->at;
    while (!ends_at(self, self->at, ending_signs)) {
        self->at++;
    }
    return (slice_t){self->text.data + start, self->at - start};
}

static void add_item(query_parser_t *self, keyword_node_t *group, keyword_node_t item) {
    if (!item.blank) {
        arena_push(self->tree->arena, group->children, group->child_count, item);
    }
}

/* Sets `occur` on the items that have no mark. A group of negations alone becomes optional. */
static status_t close_group(query_parser_t *self, keyword_node_t *group, occur_t unmarked) {
    group->optional = group->child_count > 0;
    for (size_t i = 0; i < group->child_count; i++) {
        keyword_node_t *item = &group->children[i];
        group->optional &= item->occur == OCCUR_MUST_NOT;
        item->occur = item->occur == OCCUR_SHOULD ? unmarked : item->occur;
    }
    if (++self->groups > LIMIT_CLAUSES) {
        return failure_set(self->err, STATUS_LIMIT, "the groups reach %zu, and the limit is %d",
                           self->groups, LIMIT_CLAUSES);
    }
    return STATUS_OK;
}

/* Turns a negated item into a group that matches all other documents. */
static status_t stand_alone(query_parser_t *self, keyword_node_t *item) {
    if (item->blank || item->occur != OCCUR_MUST_NOT) {
        return STATUS_OK;
    }
    keyword_node_t group = {0};
    add_item(self, &group, *item);
    *item = group;
    return close_group(self, item, OCCUR_SHOULD);
}

static status_t descend(query_parser_t *self, size_t start) {
    if (++self->depth > LIMIT_NESTING) {
        self->at = start;
        return failure_set(self->err, STATUS_LIMIT,
                           "brackets and marks nest %u deep, and the limit is %d", self->depth,
                           LIMIT_NESTING);
    }
    return STATUS_OK;
}

static status_t parse_items(query_parser_t *self, keyword_node_t *group);

static status_t parse_brackets(query_parser_t *self, keyword_node_t *out, size_t start) {
    TRY(descend(self, start));
    TRY(parse_items(self, out));
    if (!take(self, ")")) {
        return refuse(self, start, "this ( is never closed");
    }
    self->depth--;
    if (out->child_count > 1) {
        return close_group(self, out, self->side_by_side);
    }
    *out = out->child_count ? out->children[0] : (keyword_node_t){.blank = true};
    TRY(stand_alone(self, out));
    out->occur = OCCUR_SHOULD;
    return STATUS_OK;
}

static status_t parse_phrase(query_parser_t *self, keyword_term_t *term, size_t start) {
    TRY(read_word(self, true));
    if (!take(self, "\"")) {
        return refuse(self, start, "this \" is never closed");
    }
    int64_t slop = 0;
    size_t tilde = self->at;
    if (take(self, "~") && (!number_parse_int(read_number(self, ENDS_TERM "^"), &slop) ||
                            slop < 0 || slop > LIMIT_SLOP)) {
        self->at = tilde;
        return failure_set(self->err, slop > LIMIT_SLOP ? STATUS_LIMIT : STATUS_INVALID,
                           "the slop after ~ must be a whole number from 0 to %d", LIMIT_SLOP);
    }
    *term = (keyword_term_t){buffer_slice(&self->word), TERM_QUOTED, (uint32_t)slop};
    return STATUS_OK;
}

static status_t parse_word(query_parser_t *self, keyword_term_t *term) {
    if (ends_at(self, self->at, "):^") || sees_any_operator(self)) {
        return refuse(self, self->at, "expected a word, a phrase or (");
    }
    size_t start = self->at;
    slice_t rest = slice_from(self->text, start);
    if (starts_with_range(rest)) {
        return refuse(self, start,
                      "a query takes no range; use a filter such as year >= 1990, or put \\ before "
                      "this for plain words");
    }
    TRY(read_word(self, false));
    if (!is_one_of(self, self->at, "*") && starts_with_proximity(rest, self->at - start)) {
        return refuse(self, start,
                      "this is no operator; write \"a b\"~5 for words near each other, or put \\ "
                      "before it for a plain word");
    }
    *term = (keyword_term_t){.text = buffer_slice(&self->word),
                             .form = take(self, "*") ? TERM_PREFIX : TERM_BARE};
    if (ends_at(self, self->at, ENDS_TERM "^")) {
        return STATUS_OK;
    }
    if (term->form == TERM_PREFIX) {
        return refuse(self, self->at - 1, "* may only end a word; write \\* for a plain one");
    }
    return refuse(self, self->at,
                  is_one_of(self, self->at, "~")
                      ? "~ may only follow a phrase; search with \"text\" to allow typos, or write "
                        "\\~ for a plain one"
                      : "a term has one field at most; write \\: for a plain colon");
}

static status_t parse_operand(query_parser_t *self, keyword_node_t *out) {
    size_t start = self->at;
    if (take(self, "(")) {
        return parse_brackets(self, out, start);
    }
    keyword_term_t term;
    TRY(take(self, "\"") ? parse_phrase(self, &term, start) : parse_word(self, &term));
    size_t end = self->at;
    self->at = start;
    TRY(keyword_tree_term(self->tree, out, &term, self->targets, self->err));
    self->at = end;
    return STATUS_OK;
}

/* Returns the greatest boost that results. */
static double multiply_boosts(keyword_node_t *node, double factor) {
    double greatest = node->boost *= factor;
    for (size_t i = 0; i < node->child_count; i++) {
        double boost = multiply_boosts(&node->children[i], factor);
        greatest = MAXIMUM(greatest, boost);
    }
    return greatest;
}

static status_t parse_boost(query_parser_t *self, keyword_node_t *node) {
    size_t caret = self->at;
    if (!take(self, "^")) {
        return STATUS_OK;
    }
    double factor;
    if (!number_parse_float(read_number(self, ENDS_TERM), &factor) || factor < 0) {
        return refuse(self, caret, "the boost after ^ must be a number, 0 or more");
    }
    double greatest = multiply_boosts(node, factor);
    if (greatest > LIMIT_BOOST) {
        self->at = caret;
        return failure_set(self->err, STATUS_LIMIT, "boosts multiply to %.9g, and the limit is %d",
                           greatest, LIMIT_BOOST);
    }
    return STATUS_OK;
}

static status_t parse_fielded(query_parser_t *self, keyword_node_t *out) {
    size_t start = self->at;
    TRY(read_word(self, false));
    size_t colon = self->at;
    self->at = start;
    if (colon == start || !is_one_of(self, colon, ":")) {
        return parse_operand(self, out);
    }
    keyword_target_t named;
    TRY(keyword_tree_target(self->tree, &named, buffer_slice(&self->word), self->err));
    keyword_targets_t outer = self->targets;
    self->targets = (keyword_targets_t){&named, 1};
    self->at = colon + 1;
    skip_space(self);
    status_t status = parse_operand(self, out);
    self->targets = outer;
    return status;
}

static status_t parse_marked(query_parser_t *self, keyword_node_t *out) {
    skip_space(self);
    size_t start = self->at;
    occur_t occur = sees_mark(self, "+") ? OCCUR_MUST : OCCUR_MUST_NOT;
    if (sees_mark(self, "+-!")) {
        self->at++;
    } else if (!take_operator(self, "NOT")) {
        TRY(parse_fielded(self, out));
        return parse_boost(self, out);
    }
    TRY(descend(self, start));
    TRY(parse_marked(self, out));
    self->depth--;
    TRY(stand_alone(self, out));
    out->occur = occur;
    return STATUS_OK;
}

typedef status_t parse_fn(query_parser_t *self, keyword_node_t *out);

/* The items that an operator joins. A run of one item is that item, with its mark. */
static status_t parse_run(query_parser_t *self, keyword_node_t *out, parse_fn *parse_item,
                          const char *name, const char *sign, occur_t unmarked) {
    keyword_node_t first;
    TRY(parse_item(self, &first));
    *out = (keyword_node_t){0};
    while (take_operator(self, name) || take_operator(self, sign)) {
        keyword_node_t item;
        TRY(parse_item(self, &item));
        if (first.blank) {
            first = item;
        } else if (!item.blank) {
            if (!out->child_count) {
                add_item(self, out, first);
            }
            add_item(self, out, item);
        }
    }
    if (!out->child_count) {
        *out = first;
        return STATUS_OK;
    }
    for (size_t i = 0; i < out->child_count && unmarked == OCCUR_SHOULD; i++) {
        TRY(stand_alone(self, &out->children[i]));
    }
    return close_group(self, out, unmarked);
}

static status_t parse_both(query_parser_t *self, keyword_node_t *out) {
    return parse_run(self, out, parse_marked, "AND", "&&", OCCUR_MUST);
}

/* Stops at the end or at a closing bracket. */
static status_t parse_items(query_parser_t *self, keyword_node_t *group) {
    *group = (keyword_node_t){0};
    for (skip_space(self); !ends_at(self, self->at, ")"); skip_space(self)) {
        keyword_node_t item;
        TRY(parse_run(self, &item, parse_both, "OR", "||", OCCUR_SHOULD));
        add_item(self, group, item);
    }
    return STATUS_OK;
}

static status_t parse_query(query_parser_t *self, keyword_node_t *root) {
    TRY(parse_items(self, root));
    if (self->at < self->text.size) {
        return refuse(self, self->at, "this ) closes nothing");
    }
    return close_group(self, root, self->side_by_side);
}

status_t keyword_syntax_parse(keyword_tree_t *tree, keyword_node_t *root, slice_t query,
                              keyword_targets_t targets, occur_t side_by_side, failure_t *err) {
    query_parser_t self = {
        .tree = tree, .text = query, .side_by_side = side_by_side, .targets = targets, .err = err};
    status_t status = parse_query(&self, root);
    buffer_free(&self.word);
    return status ? failure_wrap(err, "query, column %zu",
                                 u8_mbsnlen((const uint8_t *)query.data, self.at) + 1)
                  : STATUS_OK;
}
