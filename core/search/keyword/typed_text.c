#include "core/search/keyword/typed_text.h"

#include "core/base/bits.h"

/* In multiples of the most that the words can score. A near name gains less than 1. So whatever the
 * words add, the very name comes first, then what has every word, and then the near names. */
#define NAME_WEIGHT 4.0
#define EVERY_WORD_WEIGHT 2.0

/* A wrong letter is worse than a missing one: it costs a name as much as this many do. */
enum { BYTES_PER_EDIT = 3 };

/* A joined form is found beside its words, and only confirms them. */
#define JOINED_WEIGHT 0.5

/* A copy of a reading, whose leaves weigh `factor` times as much. */
static keyword_node_t weighted(keyword_node_t reading, double factor, arena_t *arena) {
    keyword_node_t *leaves = arena_array(arena, keyword_node_t, reading.child_count);
    for (size_t i = 0; i < reading.child_count; i++) {
        leaves[i] = reading.children[i];
        leaves[i].boost *= factor;
    }
    reading.children = leaves;
    return reading;
}

static void add_stand_in(text_word_t *word, keyword_node_t reading, double weight, arena_t *arena) {
    reading = weighted(reading, weight, arena);
    for (size_t i = 0; i < reading.child_count; i++) {
        reading.children[i].stands_in = true;
    }
    arena_push(arena, word->stand_ins.items, word->stand_ins.count, reading);
}

bool typed_text_take_room(typed_text_t *self, size_t words) {
    bool fits = words <= self->room;
    self->room -= fits ? words : 0;
    return fits;
}

status_t typed_text_add_stand_in(typed_text_t *self, keyword_tree_t *tree, size_t first,
                                 size_t count, slice_t text, double weight, failure_t *err) {
    if (self->is_full) {
        return STATUS_OK;
    }
    size_t most_words = self->room / (count * self->targets.count);
    keyword_node_t reading;
    size_t words;
    TRY(keyword_tree_phrase(tree, &reading, &words, text, self->targets, most_words, err));
    self->is_full = !typed_text_take_room(self, words * count * self->targets.count);
    for (size_t i = first; i < first + count && !reading.blank; i++) {
        add_stand_in(&self->words[i], reading, weight, tree->arena);
    }
    return STATUS_OK;
}

/* The word's reading, with the terms of a written form in place of its stems. */
static keyword_node_t as_written(const text_word_t *word, slice_t written, arena_t *arena) {
    keyword_node_t reading = weighted(word->own, 1, arena);
    slice_t *terms = arena_array(arena, slice_t, reading.child_count);
    for (size_t i = 0; i < reading.child_count; i++) {
        terms[i] = keyword_written_term(reading.children[i].field, written, arena);
        reading.children[i].words = &terms[i];
    }
    return reading;
}

static void add_start(text_word_t *word, slice_t start, double weight, arena_t *arena) {
    keyword_node_t reading = as_written(word, start, arena);
    for (size_t i = 0; i < reading.child_count; i++) {
        reading.children[i].prefix = true;
        reading.children[i].is_near_start = !slice_equal(start, word->written);
    }
    add_stand_in(word, reading, weight, arena);
}

void typed_text_add_completions(typed_text_t *self, size_t word, arena_t *arena) {
    add_start(&self->words[word], self->words[word].written, STAND_IN_WEIGHT, arena);
}

void typed_text_add_near_start(typed_text_t *self, size_t word, slice_t start, double weight,
                               arena_t *arena) {
    add_start(&self->words[word], start, weight, arena);
}

/* Reading the text. */

static bool reads_alike(const keyword_node_t *a, const keyword_node_t *b) {
    bool alike = true;
    for (size_t i = 0; i < a->child_count; i++) {
        alike &= slice_equal(a->children[i].words[0], b->children[i].words[0]);
    }
    return alike;
}

static void add_token(typed_text_t *self, const keyword_token_t *read, arena_t *arena) {
    const token_t *token = &read->token;
    if (token->kind == TOKEN_WORD) {
        slice_t typed = {self->request.text.data + token->start, token->end - token->start};
        arena_push(arena, self->words, self->count,
                   (text_word_t){.typed = typed, .written = token->written, .own = read->node});
        return;
    }
    if (token->span == 1 && reads_alike(&read->node, &self->words[token->position].own)) {
        return; /* as a stemmer finds "runner" and "runners" in "runner's" */
    }
    for (text_word_t *word = &self->words[token->position];
         word < &self->words[token->position + token->span]; word++) {
        double weight = token->kind == TOKEN_JOINED ? JOINED_WEIGHT / token->span : 1;
        keyword_node_t reading = weighted(read->node, weight, arena);
        reading.occur = token->kind == TOKEN_PART ? OCCUR_MUST : OCCUR_SHOULD;
        node_list_t *list = token->kind == TOKEN_JOINED ? &word->joined : &word->parts;
        size_t parts = word->parts.count;
        word->is_joined_on |= token->kind == TOKEN_JOINED && word > &self->words[token->position];
        if (token->kind != TOKEN_JOINED) {
            arena_push(arena, word->written_parts, parts, token->written);
        }
        arena_push(arena, list->items, list->count, reading);
    }
}

static void find_name(typed_text_t *self, keyword_tree_t *tree) {
    for (size_t i = 0; i < self->targets.count; i++) {
        const keyword_target_t *target = &self->targets.items[i];
        tree->key.size = 0;
        if (slice_equal(target->field->name, self->schema->title) && target->boost > 0 &&
            name_append(&tree->key, self->request.text)) {
            self->title = target->field;
            self->name = arena_copy(tree->arena, buffer_slice(&tree->key));
        }
    }
}

status_t typed_text_read(typed_text_t *out, keyword_tree_t *tree, const keyword_request_t *request,
                         failure_t *err) {
    *out = (typed_text_t){.request = *request, .schema = tree->query->schema};
    TRY(keyword_tree_targets(tree, &out->targets, &request->fields, err));
    /* The name, the names that it starts, and the last word's completions always have room. */
    out->room = PLAN_MOST_WORDS - 2 - (request->as_you_type ? out->targets.count : 0);
    keyword_token_t *tokens;
    size_t count;
    TRY(keyword_tree_tokens(tree, &tokens, &count, request->text, out->targets, &out->room, err));
    for (size_t i = 0; i < count && out->targets.count; i++) {
        add_token(out, &tokens[i], tree->arena);
    }
    out->is_unfinished = request->as_you_type && out->count &&
                         slice_trim(slice_from(request->text, request->text.size - 1)).size;
    if (out->is_unfinished) {
        typed_text_add_completions(out, out->count - 1, tree->arena);
        out->completes_name = true;
    }
    if (request->ranking == RANKING_BM25) {
        return STATUS_OK;
    }
    find_name(out, tree);
    return typed_text_add_synonyms(out, tree, err);
}

/* The tree. */

static void add_child(keyword_node_t *group, keyword_node_t child, arena_t *arena) {
    arena_push(arena, group->children, group->child_count, child);
}

/* best(the word, its stand-ins) + the mean of its parts + half its joined forms */
static keyword_node_t tree_of_word(const text_word_t *word, arena_t *arena) {
    keyword_node_t best = word->own;
    if (word->stand_ins.count) {
        best = (keyword_node_t){.takes_best = true};
        add_child(&best, word->own, arena);
    }
    for (size_t i = 0; i < word->stand_ins.count; i++) {
        add_child(&best, word->stand_ins.items[i], arena);
    }
    if (!word->parts.count && !word->joined.count) {
        return best;
    }
    keyword_node_t sum = {0};
    add_child(&sum, best, arena);
    keyword_node_t parts = {0};
    for (size_t i = 0; i < word->parts.count; i++) {
        add_child(&parts, weighted(word->parts.items[i], 1.0 / (double)word->parts.count, arena),
                  arena);
    }
    if (parts.child_count) {
        add_child(&sum, parts, arena);
    }
    for (size_t i = 0; i < word->joined.count; i++) {
        add_child(&sum, word->joined.items[i], arena);
    }
    return sum;
}

static bool is_plain(const text_word_t *word) {
    return !word->stand_ins.count && !word->parts.count && !word->joined.count;
}

/* Plain words count as the same if every field analyses them alike. The first of them then has the
 * weight of all, so that their postings are read once. Gives each word's factor, or 0. */
static uint32_t *count_repeats(const typed_text_t *self, arena_t *arena) {
    uint32_t *repeats = arena_array(arena, uint32_t, self->count);
    size_t *firsts = arena_array(arena, size_t, self->count); /* by a word's number in `seen` */
    intern_t seen = {0};
    buffer_t key = {0};
    for (size_t i = 0; i < self->count; i++) {
        const text_word_t *word = &self->words[i];
        key.size = 0;
        varint_append(&key, is_plain(word) ? 0 : i + 1);
        for (size_t field = 0; field < word->own.child_count; field++) {
            sized_append(&key, word->own.children[field].words[0]);
        }
        uint32_t next = intern_count(&seen);
        uint32_t number = intern_add(&seen, buffer_slice(&key));
        firsts[number] = number == next ? i : firsts[number];
        repeats[firsts[number]]++;
    }
    intern_free(&seen);
    buffer_free(&key);
    return repeats;
}

static keyword_node_t name_leaf(const typed_text_t *self, slice_t name, bool as_prefix,
                                double weight, arena_t *arena) {
    slice_t *term = arena_array(arena, slice_t, 1);
    *term = name;
    return (keyword_node_t){.field = self->title,
                            .words = term,
                            .word_count = 1,
                            .prefix = as_prefix,
                            .by_share = as_prefix,
                            .is_bonus = true,
                            .unmarked = true,
                            .boost = weight};
}

size_t typed_text_every_word_room(const typed_text_t *self) {
    size_t words = self->count;
    for (size_t i = 0; i < self->count; i++) {
        words += self->words[i].is_joined_on ? 2 : 0;
    }
    return words * self->targets.count;
}

/* Requires two words as a phrase, in some field, and adds nothing. */
static keyword_node_t side_by_side(const text_word_t pair[2], arena_t *arena) {
    keyword_node_t phrase = weighted(pair[0].own, 0, arena);
    phrase.occur = OCCUR_MUST;
    for (size_t i = 0; i < phrase.child_count; i++) {
        slice_t *stems = arena_array(arena, slice_t, 2);
        stems[0] = pair[0].own.children[i].words[0];
        stems[1] = pair[1].own.children[i].words[0];
        keyword_node_t *leaf = &phrase.children[i];
        leaf->words = stems;
        leaf->word_count = 2;
        leaf->is_bonus = leaf->unmarked = true;
    }
    return phrase;
}

/* Keeps the documents that have every word, as it was written, ahead of the near names. Words that
 * were typed as one must be together. Each word carries its share of the bonus, so that a row with
 * only some has a low bound. */
static keyword_node_t tree_of_every_word(const typed_text_t *self, arena_t *arena) {
    keyword_node_t every = {0};
    for (size_t i = 0; i < self->count; i++) {
        keyword_node_t word = as_written(&self->words[i], self->words[i].written, arena);
        word.occur = OCCUR_MUST;
        word.takes_best = true;
        for (keyword_node_t *leaf = word.children; leaf < word.children + word.child_count;
             leaf++) {
            leaf->is_bonus = leaf->unmarked = true;
            leaf->boost = EVERY_WORD_WEIGHT / (double)self->count;
        }
        add_child(&every, word, arena);
        if (self->words[i].is_joined_on) {
            add_child(&every, side_by_side(&self->words[i - 1], arena), arena);
        }
    }
    return every;
}

/* A near name weighs the share of it that was typed right. */
static keyword_node_t tree_of_names(const typed_text_t *self, arena_t *arena) {
    keyword_node_t names = {.takes_best = true};
    add_child(&names, name_leaf(self, self->name, false, NAME_WEIGHT, arena), arena);
    if (self->completes_name) {
        add_child(&names, name_leaf(self, self->name, true, 1, arena), arena);
    }
    double share = (double)self->name.size / (double)(self->name.size + BYTES_PER_EDIT);
    for (size_t i = 0; i < self->near_name_count; i++) {
        add_child(&names, name_leaf(self, self->near_names[i], false, share, arena), arena);
    }
    for (size_t i = 0; i < self->near_start_count; i++) {
        add_child(&names, name_leaf(self, self->near_starts[i], true, share, arena), arena);
    }
    if (self->completes_name && !self->has_unknown_word && !self->is_unfinished) {
        add_child(&names, tree_of_every_word(self, arena), arena);
    }
    return names;
}

keyword_node_t typed_text_tree(const typed_text_t *self, arena_t *arena) {
    keyword_node_t root = {0};
    const uint32_t *repeats = count_repeats(self, arena);
    for (size_t i = 0; i < self->count; i++) {
        if (repeats[i]) {
            const text_word_t *word = &self->words[i];
            keyword_node_t node =
                repeats[i] > 1 ? weighted(word->own, repeats[i], arena) : tree_of_word(word, arena);
            node.occur = self->request.match == MATCH_ALL ? OCCUR_MUST : OCCUR_SHOULD;
            add_child(&root, node, arena);
        }
    }
    if (self->title && self->request.match == MATCH_ALL) {
        keyword_node_t words = root;
        root = (keyword_node_t){0};
        add_child(&root, words, arena);
    }
    if (self->title) {
        add_child(&root, tree_of_names(self, arena), arena);
    }
    root.optional = self->request.match == MATCH_OPTIONAL;
    return root;
}
