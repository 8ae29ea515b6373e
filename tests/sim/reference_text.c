/* The score of a `text`, as docs/scoring.md defines it. */
#include "tests/sim/reference_text.h"

#include <math.h>

#include "core/text/analyzer.h"
#include "core/text/term.h"

slice_t stem_in(const reference_text_t *self, const reference_field_t *field, slice_t written) {
    analyzer_t *analyzer;
    assert_ok(analyzer_new(&analyzer, analyzer_of(field), &err));
    slice_t stem = arena_copy(self->search->arena, analyzer_stem(analyzer, written));
    analyzer_destroy(&analyzer);
    return stem;
}

reference_leaf_t leaf_of(const reference_text_t *self, const reference_field_t *field,
                         slice_t term) {
    word_t *word = arena_array(self->search->arena, word_t, 1);
    word->word = term;
    return (reference_leaf_t){.field = field,
                              .words = {word, 1, 1},
                              .boost = boost_of(self->search, field),
                              .marked = true};
}

void add_stand_in(reference_text_t *self, size_t first, size_t count, stand_in_t stand_in) {
    for (reference_word_t *word = self->words + first; word < self->words + first + count; word++) {
        arena_push(self->search->arena, word->stand_ins, word->stand_in_count, stand_in);
    }
}

/* Reading the text. */

static bool has_entry_at(const reference_text_t *self, words_t entry, size_t first) {
    for (size_t field = 0; field < self->field_count && first + entry.count <= self->count;
         field++) {
        bool is_same = true;
        for (size_t i = 0; i < entry.count; i++) {
            is_same &= slice_equal(
                stem_in(self, self->fields[field], entry.words[i].written),
                stem_in(self, self->fields[field], self->words[first + i].token->written));
        }
        if (is_same) {
            return true;
        }
    }
    return false;
}

static void add_synonyms(reference_text_t *self, const value_t *group) {
    for (size_t own = 0; own < group->count; own++) {
        words_t entry =
            analyze_text(SLICE("standard"), group->items[own].text, self->search->arena);
        for (size_t first = 0; first < self->count; first++) {
            for (size_t other = 0; other < group->count; other++) {
                if (other == own || !has_entry_at(self, entry, first)) {
                    continue;
                }
                add_stand_in(self, first, entry.count,
                             (stand_in_t){group->items[other].text, STAND_IN, false});
                for (size_t i = 0; i < entry.count; i++) {
                    self->words[first + i].has_synonym = true;
                }
            }
        }
    }
}

static void find_fields(reference_text_t *self) {
    const word_search_t *search = self->search;
    for (size_t i = 0; i < search->reference->field_count; i++) {
        const reference_field_t *field = &search->reference->fields[i];
        buffer_t name = {0};
        if (boost_of(search, field) >= 0) {
            arena_push(search->arena, self->fields, self->field_count, field);
        }
        if (field->is_title && boost_of(search, field) > 0 && !self->is_plain &&
            name_append(&name, self->text)) {
            self->title = field;
            self->name = arena_copy(search->arena, buffer_slice(&name));
        }
        buffer_free(&name);
    }
}

static reference_text_t read_typed(const word_search_t *search) {
    const value_t *request = search->request;
    reference_text_t self = {search, text_or(request, "text", ""),
                             slice_is(text_or(request, "ranking", ""), "bm25"),
                             .corrections = value_array()};
    find_fields(&self);
    self.tokens = (self.is_plain ? analyze_text : analyze_tokens)(SLICE("standard"), self.text,
                                                                  search->arena);
    for (size_t i = 0; i < self.tokens.count && self.field_count; i++) {
        if (self.tokens.words[i].kind == TOKEN_WORD) {
            arena_push(search->arena, self.words, self.count,
                       (reference_word_t){.token = &self.tokens.words[i]});
        }
    }
    self.is_unfinished = flag_of(request, "as_you_type") && self.count &&
                         !strchr(" \t\r\n", self.text.data[self.text.size - 1]);
    if (self.is_unfinished) {
        add_stand_in(&self, self.count - 1, 1,
                     (stand_in_t){self.words[self.count - 1].token->written, STAND_IN, true});
        self.completes_name = true;
    }
    const value_t *synonyms = value_get(search->reference->schema, "synonyms");
    for (size_t i = 0; synonyms && !self.is_plain && i < synonyms->count; i++) {
        add_synonyms(&self, &synonyms->items[i]);
    }
    if (!self.is_plain && self.count &&
        (!value_get(request, "typos") || flag_of(request, "typos"))) {
        correct_text(&self);
    }
    return self;
}

value_t corrections_of(const reference_t *reference, const value_t *request, arena_t *arena) {
    word_search_t search = {.reference = reference,
                            .request = request,
                            .rows = arena_array(arena, row_t, reference->documents.count),
                            .arena = arena};
    return read_typed(&search).corrections;
}

/* Groups. */

typedef struct {
    scored_t scored;
    bool *lacks_a_must; /* by document */
} text_group_t;

static text_group_t group_new(const reference_text_t *self) {
    const word_search_t *search = self->search;
    return (text_group_t){{no_matches(search), 0},
                          arena_array(search->arena, bool, search->reference->documents.count)};
}

static void group_add(const reference_text_t *self, text_group_t *group, scored_t child,
                      bool is_must) {
    add_child(self->search, group->scored.verdicts, child.verdicts);
    group->scored.most += child.most;
    for (size_t i = 0; i < self->search->reference->documents.count; i++) {
        group->lacks_a_must[i] |= is_must && !child.verdicts[i].matches;
    }
}

static scored_t group_end(const reference_text_t *self, const text_group_t *group) {
    for (size_t i = 0; i < self->search->reference->documents.count; i++) {
        group->scored.verdicts[i] =
            group->lacks_a_must[i] ? (verdict_t){0} : group->scored.verdicts[i];
    }
    return group->scored;
}

static void take_best(const reference_text_t *self, scored_t *best, scored_t child) {
    best->most = fmax(best->most, child.most);
    for (size_t i = 0; i < self->search->reference->documents.count; i++) {
        if (child.verdicts[i].matches && child.verdicts[i].score >= best->verdicts[i].score) {
            best->verdicts[i] = child.verdicts[i];
        }
    }
}

static scored_t scored_leaf(const reference_text_t *self, reference_leaf_t leaf) {
    return (scored_t){score_leaf(self->search, &leaf), leaf_weight(self->search, &leaf)};
}

/* Words. */

/* A leaf for a word, a prefix or a phrase, with the field's own statistics. */
static reference_leaf_t leaf_in(const reference_text_t *self, const reference_field_t *field,
                                stand_in_t text, bool is_token) {
    reference_leaf_t leaf = leaf_of(self, field,
                                    text.is_prefix ? written_term(self->search, field, text.text)
                                                   : stem_in(self, field, text.text));
    leaf.boost *= text.weight;
    leaf.prefix = text.is_prefix;
    if (!leaf.prefix && !is_token) {
        leaf.words = analyze_text(analyzer_of(field), text.text, self->search->arena);
    }
    return leaf;
}

/* The same, but a single word has the greatest N and df of all the fields. */
static reference_leaf_t shared_leaf(const reference_text_t *self, const reference_field_t *field,
                                    stand_in_t text, bool is_token) {
    reference_leaf_t leaf = leaf_in(self, field, text, is_token);
    for (size_t i = 0; i < self->field_count && leaf.words.count == 1 && !self->is_plain; i++) {
        reference_leaf_t other = leaf_in(self, self->fields[i], text, is_token);
        leaf.shared_n = fmax(leaf.shared_n, documents_in(self->search, other.field));
        leaf.shared_df = fmax(leaf.shared_df, leaf_df(self->search, &other, 0));
    }
    return leaf;
}

static scored_t score_token(const reference_text_t *self, const word_t *token, double weight) {
    text_group_t fields = group_new(self);
    for (size_t i = 0; i < self->field_count; i++) {
        reference_leaf_t leaf =
            shared_leaf(self, self->fields[i], (stand_in_t){token->written, weight, false}, true);
        group_add(self, &fields, scored_leaf(self, leaf), false);
    }
    return group_end(self, &fields);
}

/* Without positions, a phrase is its words, each a leaf. */
static size_t leaves_in(const reference_leaf_t *leaf) {
    const value_t *positions = value_get(leaf->field->definition, "positions");
    return positions && !positions->flag ? leaf->words.count : 1;
}

static reference_leaf_t leaf_number(reference_leaf_t leaf, size_t number) {
    if (leaves_in(&leaf) > 1) {
        leaf.words = (words_t){leaf.words.words + number, 1, 1};
    }
    return leaf;
}

static double least_idf(const reference_text_t *self, const reference_word_t *word,
                        const reference_field_t *field) {
    reference_leaf_t own =
        shared_leaf(self, field, (stand_in_t){word->token->written, 1, false}, true);
    double least = leaf_idf(self->search, &own).score;
    for (size_t i = 0; i < word->stand_in_count; i++) {
        reference_leaf_t whole = shared_leaf(self, field, word->stand_ins[i], false);
        for (size_t number = 0; number < leaves_in(&whole); number++) {
            reference_leaf_t leaf = leaf_number(whole, number);
            if (leaf.words.count == 1 &&
                !(leaf.prefix && slice_equal(word->stand_ins[i].text, word->token->written))) {
                least = fmin(least, leaf_idf(self->search, &leaf).score);
            }
        }
    }
    return least;
}

static scored_t score_stand_in(const reference_text_t *self, const reference_word_t *word,
                               stand_in_t stand_in) {
    text_group_t fields = group_new(self);
    for (size_t i = 0; i < self->field_count; i++) {
        reference_leaf_t whole = shared_leaf(self, self->fields[i], stand_in, false);
        whole.most_idf = least_idf(self, word, self->fields[i]);
        text_group_t leaves = group_new(self);
        for (size_t number = 0; number < leaves_in(&whole); number++) {
            group_add(self, &leaves, scored_leaf(self, leaf_number(whole, number)), true);
        }
        group_add(self, &fields, group_end(self, &leaves), false);
    }
    return group_end(self, &fields);
}

static bool are_alike(const reference_text_t *self, const word_t *a, const word_t *b) {
    bool alike = true;
    for (size_t i = 0; i < self->field_count; i++) {
        alike &= slice_equal(stem_in(self, self->fields[i], a->written),
                             stem_in(self, self->fields[i], b->written));
    }
    return alike;
}

words_t forms_of(const reference_text_t *self, const reference_word_t *word, bool joined) {
    words_t forms = {0};
    size_t position = word->token->position;
    for (size_t i = 0; i < self->tokens.count; i++) {
        const word_t *token = &self->tokens.words[i];
        if (token->kind != TOKEN_WORD && (token->kind == TOKEN_JOINED) == joined &&
            token->position <= position && position < token->position + token->span &&
            (token->span > 1 || !are_alike(self, token, word->token))) {
            arena_push(self->search->arena, forms.words, forms.count, *token);
        }
    }
    return forms;
}

static bool is_plain(const reference_text_t *self, const reference_word_t *word) {
    return !word->stand_in_count && !forms_of(self, word, false).count &&
           !forms_of(self, word, true).count;
}

/* How many of the text's first `end` words count as this one. */
static size_t repeats_of(const reference_text_t *self, const reference_word_t *word, size_t end) {
    size_t repeats = 0;
    for (const reference_word_t *other = self->words; other < self->words + end; other++) {
        repeats += other == word || (are_alike(self, word->token, other->token) &&
                                     is_plain(self, word) && is_plain(self, other));
    }
    return repeats;
}

static scored_t score_word(const reference_text_t *self, const reference_word_t *word) {
    scored_t best = score_token(self, word->token, (double)repeats_of(self, word, self->count));
    for (size_t i = 0; i < word->stand_in_count; i++) {
        take_best(self, &best, score_stand_in(self, word, word->stand_ins[i]));
    }
    text_group_t sum = group_new(self);
    group_add(self, &sum, best, false);
    words_t parts = forms_of(self, word, false);
    text_group_t mean = group_new(self);
    for (const word_t *part = parts.words; parts.count && part < parts.words + parts.count;
         part++) {
        group_add(self, &mean, score_token(self, part, 1.0 / (double)parts.count),
                  !word->takes_any_part && part->kind == TOKEN_PART);
    }
    group_add(self, &sum, group_end(self, &mean), false);
    words_t joined = forms_of(self, word, true);
    for (size_t i = 0; i < joined.count; i++) {
        group_add(self, &sum,
                  score_token(self, &joined.words[i], 0.5 / (double)joined.words[i].span), false);
    }
    return group_end(self, &sum);
}

/* Names. */

static scored_t score_name(const reference_text_t *self, slice_t name, bool as_prefix,
                           double weight) {
    reference_leaf_t leaf = leaf_of(self, self->title, name);
    leaf.marked = false;
    leaf.prefix = leaf.by_share = as_prefix;
    scored_t scored = {no_matches(self->search), 0};
    for (size_t i = 0; i < self->search->reference->documents.count; i++) {
        double count = (as_prefix ? prefix_count : count_occurrences)(self->search, &leaf, i);
        double score = as_prefix ? weight * (count / 255) : weight;
        scored.verdicts[i] = count > 0 ? (verdict_t){true, score, score} : (verdict_t){0};
    }
    return scored;
}

static scored_t score_names(const reference_text_t *self, double most) {
    scored_t best = score_name(self, self->name, false, 4 * most);
    if (self->completes_name) {
        take_best(self, &best, score_name(self, self->name, true, most));
    }
    double share = (double)self->name.size / (double)(self->name.size + 3);
    for (size_t i = 0; i < self->near_name_count; i++) {
        take_best(self, &best, score_name(self, self->near_names[i], false, share * most));
    }
    for (size_t i = 0; i < self->near_starts.count; i++) {
        slice_t start = self->near_starts.items[i].text;
        start = arena_printf(self->search->arena, "%c%.*s", TERM_NAME, (int)start.size, start.data);
        take_best(self, &best, score_name(self, start, true, share * most));
    }
    return best;
}

static bool is_joined_to_next(const reference_text_t *self, size_t position) {
    words_t joined = forms_of(self, &self->words[position], true);
    bool is_joined = false;
    for (size_t i = 0; i < joined.count; i++) {
        is_joined |= position + 1 < joined.words[i].position + joined.words[i].span;
    }
    return is_joined;
}

/* Whether some field has a word and the next as a phrase. */
static bool has_pair(const reference_text_t *self, size_t position, size_t document) {
    for (size_t f = 0; f < self->field_count; f++) {
        const reference_field_t *field = self->fields[f];
        word_t stems[2] = {0};
        for (size_t i = 0; i < 2; i++) {
            stems[i].word = stem_in(self, field, self->words[position + i].token->written);
        }
        reference_leaf_t phrase = {.field = field, .words = {stems, 2, 2}};
        bool has_both = true;
        for (size_t number = 0; number < leaves_in(&phrase); number++) {
            reference_leaf_t leaf = leaf_number(phrase, number);
            has_both &= count_occurrences(self->search, &leaf, document) > 0;
        }
        if (has_both) {
            return true;
        }
    }
    return false;
}

static bool has_every_word(const reference_text_t *self, size_t document) {
    bool has_word = true;
    for (size_t i = 0; i < self->count && has_word; i++) {
        has_word = false;
        for (size_t f = 0; f < self->field_count; f++) {
            const reference_field_t *field = self->fields[f];
            reference_leaf_t leaf = leaf_of(
                self, field, written_term(self->search, field, self->words[i].token->written));
            leaf.marked = false;
            has_word |= count_occurrences(self->search, &leaf, document) > 0;
        }
        has_word = has_word && (!is_joined_to_next(self, i) || has_pair(self, i, document));
    }
    return has_word;
}

static verdict_t *score_every_word(const reference_text_t *self, double most) {
    verdict_t *verdicts = no_matches(self->search);
    bool applies = self->completes_name && !self->has_unknown_word && !self->is_unfinished;
    for (size_t i = 0; applies && i < self->search->reference->documents.count; i++) {
        bool has_all = has_every_word(self, i);
        for (size_t word = 0; has_all && word < self->count; word++) {
            double score = verdicts[i].score + 2.0 / (double)self->count * most;
            verdicts[i] = (verdict_t){true, score, score};
        }
    }
    return verdicts;
}

scored_t score_text(const word_search_t *search) {
    reference_text_t self = read_typed(search);
    slice_t match = text_or(search->request, "match", "any");
    text_group_t words = group_new(&self);
    for (size_t i = 0; i < self.count; i++) {
        if (!repeats_of(&self, &self.words[i], i)) {
            group_add(&self, &words, score_word(&self, &self.words[i]), slice_is(match, "all"));
        }
    }
    scored_t root = group_end(&self, &words);
    if (self.title) {
        scored_t bonus = score_names(&self, root.most);
        take_best(&self, &bonus, (scored_t){score_every_word(&self, root.most), 0});
        add_child(search, root.verdicts, bonus.verdicts);
    }
    for (size_t i = 0; i < search->reference->documents.count; i++) {
        root.verdicts[i].matches |= slice_is(match, "optional");
    }
    return root;
}
