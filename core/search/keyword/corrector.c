/* The first round asks which of the words and the name are known. The second asks what is near
 * those that are not. */
#include "core/search/keyword/corrector.h"

#include <unistr.h>

#include "core/search/keyword/typed_text.h"
#include "core/text/typos.h"

enum {
    /* The fewest letters that a word needs... */
    LETTERS_FOR_COMPLETION = 3,
    LETTERS_FOR_ONE_EDIT = 4,
    LETTERS_FOR_TWO_EDITS = 8,
    LETTERS_OF_A_HALF = 3, /* ...and each half of a split one */
    /* A near name displaces no document that has the words, so it needs fewer. */
    LETTERS_OF_A_NEAR_NAME = 3,

    LONGEST_SPLIT_BYTES = 32,
    MOST_CORRECTED_WORDS = 16,
    MOST_CORRECTED_IN_ALL_FIELDS = 256,
    COMPLETIONS_SHOWN = 5,
};

/* Some of a question's terms, or of its lookups. */
typedef struct {
    size_t first;
    size_t end;
} asked_t;

/* A word that no live document has. */
typedef struct {
    size_t index;
    bool takes_any_part;
    asked_t edits;
    asked_t starts; /* that are near a word that is still being typed */
    asked_t completions;
    asked_t splits;   /* for each cut in turn, the left half in each field, and then the right */
    asked_t joins[2]; /* with the word before, and the word after */
} unknown_word_t;

struct corrector {
    keyword_query_t *query;
    typed_text_t *text;
    bool exhaustive;
    arena_t *arena;
    keyword_tree_t tree; /* holds analyzers only within a step */

    status_t (*step)(corrector_t *self, failure_t *err); /* NULL at the end */
    corrector_question_t question;
    corrector_answer_t answer;

    asked_t *forms; /* of each word: any of these terms makes it known */
    asked_t name;
    asked_t name_prefix;
    unknown_word_t unknown[MOST_CORRECTED_WORDS];
    size_t unknown_count;
    bool corrects_start; /* of the last word */
    asked_t name_edits;
    asked_t name_starts;
    asked_t name_completions;

    word_correction_t *corrections;
    size_t correction_count;
};

/* Asking. */

static void ask_term(corrector_t *self, term_t term) {
    arena_push(self->arena, self->question.terms, self->question.term_count, term);
}

static void ask_reading(corrector_t *self, const keyword_node_t *reading) {
    for (size_t i = 0; i < reading->child_count; i++) {
        const keyword_node_t *leaf = &reading->children[i];
        ask_term(self, (term_t){leaf->field->name, leaf->words[0], leaf->prefix});
    }
}

/* Asks for a written form in every field. */
static asked_t ask_written(corrector_t *self, slice_t written) {
    size_t first = self->question.term_count;
    for (size_t i = 0; i < self->text->targets.count; i++) {
        const field_t *field = self->text->targets.items[i].field;
        ask_term(self, (term_t){.field = field->name,
                                .word = keyword_written_term(field, written, self->arena)});
    }
    return (asked_t){first, self->question.term_count};
}

/* `term` is `word` after its marker, if it has one. */
static void ask_lookup(corrector_t *self, const field_t *field, slice_t term,
                       word_lookup_t lookup) {
    lookup.field = field->name;
    lookup.marker = (slice_t){term.data, term.size - lookup.word.size};
    lookup.exhaustive = self->exhaustive;
    arena_push(self->arena, self->question.lookups, self->question.lookup_count, lookup);
}

static asked_t ask_in_every_field(corrector_t *self, word_lookup_t lookup) {
    size_t first = self->question.lookup_count;
    for (size_t i = 0; i < self->text->targets.count; i++) {
        const field_t *field = self->text->targets.items[i].field;
        ask_lookup(self, field, keyword_written_term(field, lookup.word, self->arena), lookup);
    }
    return (asked_t){first, self->question.lookup_count};
}

static asked_t ask_name(corrector_t *self, bool as_prefix) {
    ask_term(self, (term_t){self->text->title->name, self->text->name, as_prefix});
    return (asked_t){self->question.term_count - 1, self->question.term_count};
}

static asked_t ask_of_names(corrector_t *self, word_lookup_t lookup) {
    ask_lookup(self, self->text->title, self->text->name, lookup);
    return (asked_t){self->question.lookup_count - 1, self->question.lookup_count};
}

/* Reading answers. */

static uint64_t documents_of(const corrector_t *self, asked_t terms) {
    uint64_t documents = 0;
    for (size_t i = terms.first; i < terms.end; i++) {
        documents += self->answer.term_stats[i].documents;
    }
    return documents;
}

static int compare_by_size(const void *a, const void *b) {
    const slice_t *first = a;
    const slice_t *second = b;
    return first->size != second->size ? COMPARE(first->size, second->size)
                                       : slice_compare(*first, *second);
}

/* The words of several lookups at the least distance, each once, the shortest first. */
static word_list_t nearest_of(const corrector_t *self, asked_t lookups) {
    word_list_t all = {.edits = UINT32_MAX};
    for (size_t i = lookups.first; i < lookups.end; i++) {
        const word_list_t *list = &self->answer.found[i];
        if (list->words_count && list->edits < all.edits) {
            all = (word_list_t){.edits = list->edits};
        }
        for (size_t j = 0; j < list->words_count && list->edits == all.edits; j++) {
            arena_push(self->arena, all.words, all.words_count, list->words[j]);
        }
    }
    sort_array(all.words, all.words_count, sizeof *all.words, compare_by_size);
    size_t kept = 0;
    for (size_t i = 0; i < all.words_count; i++) {
        if (!kept || !slice_equal(all.words[kept - 1], all.words[i])) {
            all.words[kept++] = all.words[i];
        }
    }
    all.words_count = kept;
    return all;
}

static bool is_shown(const word_correction_t *correction, slice_t word) {
    for (size_t i = 0; i < correction->count; i++) {
        if (slice_equal(correction->to[i], word)) {
            return true;
        }
    }
    return false;
}

static void show(corrector_t *self, word_correction_t *correction, slice_t word) {
    if (!is_shown(correction, word)) {
        arena_push(self->arena, correction->to, correction->count, word);
    }
}

static void show_completions(corrector_t *self, word_correction_t *correction,
                             const word_list_t *list) {
    for (size_t i = 0; i < MINIMUM(list->words_count, (size_t)COMPLETIONS_SHOWN); i++) {
        show(self, correction, list->words[i]);
    }
}

static void report(corrector_t *self, word_correction_t correction) {
    for (size_t i = 0; i < self->correction_count; i++) {
        if (slice_equal(self->corrections[i].from, correction.from)) {
            for (size_t j = 0; j < correction.count; j++) {
                show(self, &self->corrections[i], correction.to[j]);
            }
            return;
        }
    }
    if (correction.count) {
        arena_push(self->arena, self->corrections, self->correction_count, correction);
    }
}

/* Words. */

static slice_t concatenated(corrector_t *self, slice_t first, const char *between, slice_t second) {
    return arena_printf(self->arena, "%.*s%s%.*s", (int)first.size, first.data, between,
                        (int)second.size, second.data);
}

static bool can_split(slice_t word, size_t cut) {
    bool is_inside_letter = ((uint8_t)word.data[cut] & 0xc0) == 0x80;
    const uint8_t *bytes = (const uint8_t *)word.data;
    return !is_inside_letter && word.size <= LONGEST_SPLIT_BYTES &&
           u8_mbsnlen(bytes, cut) >= LETTERS_OF_A_HALF &&
           u8_mbsnlen(bytes + cut, word.size - cut) >= LETTERS_OF_A_HALF;
}

static bool is_number(slice_t word) {
    size_t size = 0;
    while (size < word.size && word.data[size] && strchr("0123456789.,", word.data[size])) {
        size++;
    }
    return size == word.size;
}

static void ask_near_word(corrector_t *self, unknown_word_t *unknown) {
    const text_word_t *words = self->text->words;
    slice_t word = words[unknown->index].written;
    letters_t letters;
    letters_of(&letters, word);
    if (!letters.has_digit && letters.count >= LETTERS_FOR_ONE_EDIT &&
        letters.count <= TYPO_LONGEST) {
        uint32_t edits = letters.count >= LETTERS_FOR_TWO_EDITS ? 2 : 1;
        unknown->edits = ask_in_every_field(self, (word_lookup_t){.word = word, .edits = edits});
        if (self->text->is_unfinished && unknown->index + 1 == self->text->count) {
            self->corrects_start = true;
            unknown->starts = ask_in_every_field(
                self, (word_lookup_t){.word = word, .edits = edits, .starts = true});
        }
    }
    if (letters.count >= LETTERS_FOR_COMPLETION && !is_number(word)) {
        unknown->completions = ask_in_every_field(
            self, (word_lookup_t){.word = word, .completions = COMPLETIONS_SHOWN});
    }
    bool has_parts = words[unknown->index].parts.count;
    unknown->takes_any_part =
        has_parts && !letters.has_digit && self->text->request.match != MATCH_ALL;
    unknown->splits.first = self->question.term_count;
    for (size_t cut = 1; cut < word.size && !letters.has_digit && !has_parts; cut++) {
        if (can_split(word, cut)) {
            ask_written(self, (slice_t){word.data, cut});
            ask_written(self, slice_from(word, cut));
        }
    }
    unknown->splits.end = self->question.term_count;
    for (size_t side = 0; side < 2; side++) {
        size_t second = unknown->index + side;
        if (second > 0 && second < self->text->count) {
            unknown->joins[side] = ask_written(
                self, concatenated(self, words[second - 1].written, "", words[second].written));
        }
    }
}

/* Of the cuts whose halves are both known, the one whose rarer half is the most common. */
static size_t best_cut(const corrector_t *self, slice_t word, asked_t splits) {
    size_t fields = self->text->targets.count;
    size_t best = 0;
    uint64_t most = 0;
    for (size_t cut = 1, at = splits.first; at < splits.end; cut++) {
        if (can_split(word, cut)) {
            uint64_t left = documents_of(self, (asked_t){at, at + fields});
            uint64_t right = documents_of(self, (asked_t){at + fields, at + 2 * fields});
            best = MINIMUM(left, right) > most ? cut : best;
            most = MAXIMUM(most, MINIMUM(left, right));
            at += 2 * fields;
        }
    }
    return best;
}

static status_t add_stand_in(corrector_t *self, word_correction_t *correction, size_t first,
                             size_t count, slice_t words, double weight, failure_t *err) {
    TRY(typed_text_add_stand_in(self->text, &self->tree, first, count, words, weight, err));
    if (!self->text->is_full) {
        show(self, correction, words);
    }
    return STATUS_OK;
}

/* At first a document needs all of a word's parts. */
static void take_any_part(corrector_t *self, text_word_t *word, word_correction_t *correction) {
    for (size_t i = 0; i < word->parts.count; i++) {
        word->parts.items[i].occur = OCCUR_SHOULD;
        show(self, correction, word->written_parts[i]);
    }
}

static double weight_of(const word_list_t *near) {
    return near->edits == 1 ? STAND_IN_WEIGHT : STAND_IN_WEIGHT * STAND_IN_WEIGHT;
}

/* A start is shown with a star, unless it has been shown as a word. */
static void add_near_starts(corrector_t *self, const unknown_word_t *unknown,
                            word_correction_t *correction) {
    typed_text_t *text = self->text;
    word_list_t near = nearest_of(self, unknown->starts);
    for (size_t i = 0; i < near.words_count && typed_text_take_room(text, text->targets.count);
         i++) {
        slice_t start = near.words[i];
        typed_text_add_near_start(text, unknown->index, start, weight_of(&near), self->arena);
        if (!is_shown(correction, start)) {
            show(self, correction, concatenated(self, start, "", SLICE("*")));
        }
    }
}

static status_t correct_word(corrector_t *self, const unknown_word_t *unknown, failure_t *err) {
    typed_text_t *text = self->text;
    size_t index = unknown->index;
    slice_t word = text->words[index].written;
    word_correction_t correction = {.from = text->words[index].typed};

    word_list_t near = nearest_of(self, unknown->edits);
    for (size_t i = 0; i < near.words_count; i++) {
        TRY(add_stand_in(self, &correction, index, 1, near.words[i], weight_of(&near), err));
    }
    add_near_starts(self, unknown, &correction);
    word_list_t completions = nearest_of(self, unknown->completions);
    if (completions.words_count && typed_text_take_room(text, text->targets.count)) {
        typed_text_add_completions(text, index, self->arena);
        show_completions(self, &correction, &completions);
    }
    size_t cut = best_cut(self, word, unknown->splits);
    if (cut) {
        slice_t halves = concatenated(self, (slice_t){word.data, cut}, " ", slice_from(word, cut));
        TRY(add_stand_in(self, &correction, index, 1, halves, STAND_IN_WEIGHT, err));
    }
    if (unknown->takes_any_part) {
        take_any_part(self, &text->words[index], &correction);
    }
    report(self, correction);

    for (size_t side = 0; side < 2; side++) {
        bool was_joined = side == 0 && unknown > self->unknown && unknown[-1].index + 1 == index;
        if (documents_of(self, unknown->joins[side]) && !was_joined) {
            const text_word_t *pair = &text->words[index + side - 1];
            slice_t joined = concatenated(self, pair[0].written, "", pair[1].written);
            size_t size = (size_t)(pair[1].typed.data - pair[0].typed.data) + pair[1].typed.size;
            word_correction_t of_both = {.from = {pair[0].typed.data, size}};
            TRY(add_stand_in(self, &of_both, index + side - 1, 2, joined, STAND_IN_WEIGHT, err));
            report(self, of_both);
        }
    }
    return STATUS_OK;
}

/* Names. */

static bool may_have_near_names(const typed_text_t *text) {
    letters_t letters = {0};
    if (text->title) {
        letters_of(&letters, slice_from(text->name, 1));
    }
    return letters.count >= LETTERS_OF_A_NEAR_NAME && !is_number(slice_from(text->name, 1));
}

static void ask_near_names(corrector_t *self) {
    const typed_text_t *text = self->text;
    slice_t name = slice_from(text->name, 1);
    letters_t letters;
    letters_of(&letters, name);
    if (letters.count <= TYPO_LONGEST && !documents_of(self, self->name)) {
        self->name_edits = ask_of_names(self, (word_lookup_t){.word = name, .edits = 1});
    }
    if (letters.count <= TYPO_LONGEST && self->corrects_start &&
        !documents_of(self, self->name_prefix)) {
        self->name_starts =
            ask_of_names(self, (word_lookup_t){.word = name, .edits = 1, .starts = true});
    }
    if (text->completes_name) {
        self->name_completions =
            ask_of_names(self, (word_lookup_t){.word = name, .completions = COMPLETIONS_SHOWN});
    }
}

/* A name has no separators, so it is shown only where no correction of a word says more. */
static void add_near_names(corrector_t *self) {
    typed_text_t *text = self->text;
    word_list_t near = nearest_of(self, self->name_edits);
    word_correction_t correction = {.from = text->count == 1 ? text->words->typed
                                                             : slice_trim(text->request.text)};
    for (size_t i = 0; i < near.words_count; i++) {
        slice_t name = concatenated(self, (slice_t){text->name.data, 1}, "", near.words[i]);
        arena_push(self->arena, text->near_names, text->near_name_count, name);
        show(self, &correction, near.words[i]);
    }
    word_list_t completions = nearest_of(self, self->name_completions);
    show_completions(self, &correction, &completions);
    word_list_t starts = nearest_of(self, self->name_starts);
    bool shows_starts = !self->correction_count && !correction.count;
    for (size_t i = 0; i < starts.words_count && typed_text_take_room(text, 1); i++) {
        slice_t start = concatenated(self, (slice_t){text->name.data, 1}, "", starts.words[i]);
        arena_push(self->arena, text->near_starts, text->near_start_count, start);
        if (shows_starts) {
            show(self, &correction, concatenated(self, starts.words[i], "", SLICE("*")));
        }
    }
    if (text->count == 1 || !self->correction_count) {
        report(self, correction);
    }
}

/* The rounds. Each step reads the last answer, and may ask again. */

static status_t correct(corrector_t *self, failure_t *err) {
    for (size_t i = 0; i < self->unknown_count; i++) {
        TRY(correct_word(self, &self->unknown[i], err));
    }
    add_near_names(self);
    return STATUS_OK;
}

static status_t ask_what_is_near(corrector_t *self, failure_t *err) {
    (void)err;
    typed_text_t *text = self->text;
    size_t most = MAXIMUM(MOST_CORRECTED_IN_ALL_FIELDS / text->targets.count, 1U);
    most = MINIMUM(most, (size_t)MOST_CORRECTED_WORDS);
    for (size_t i = 0; i < text->count; i++) {
        bool is_known = text->words[i].has_synonym || documents_of(self, self->forms[i]);
        text->has_unknown_word |= !is_known;
        if (!is_known && self->unknown_count < most) {
            self->unknown[self->unknown_count] = (unknown_word_t){.index = i};
            ask_near_word(self, &self->unknown[self->unknown_count++]);
        }
    }
    /* Near names need room for themselves, and for the bonus for every word. */
    if (may_have_near_names(text) &&
        typed_text_take_room(text, LOOKUP_MOST_WORDS + typed_text_every_word_room(text))) {
        text->completes_name |=
            documents_of(self, self->name_prefix) > documents_of(self, self->name);
        if (text->has_unknown_word) {
            ask_near_names(self);
        }
    }
    self->step = self->question.term_count || self->question.lookup_count ? correct : NULL;
    return STATUS_OK;
}

static status_t ask_what_is_known(corrector_t *self, failure_t *err) {
    (void)err;
    const typed_text_t *text = self->text;
    self->forms = arena_array(self->arena, asked_t, text->count);
    for (size_t i = 0; i < text->count; i++) {
        const text_word_t *word = &text->words[i];
        self->forms[i].first = self->question.term_count;
        ask_reading(self, &word->own);
        for (size_t j = 0; j < word->joined.count; j++) {
            ask_reading(self, &word->joined.items[j]);
        }
        if (text->is_unfinished && i + 1 == text->count) {
            ask_reading(self, &word->stand_ins.items[0]);
        }
        self->forms[i].end = self->question.term_count;
    }
    if (may_have_near_names(text)) {
        self->name = ask_name(self, false);
        self->name_prefix = ask_name(self, true);
    }
    self->step = ask_what_is_near;
    return STATUS_OK;
}

corrector_t *corrector_new(keyword_query_t *query, bool exhaustive, arena_t *arena) {
    corrector_t *self = arena_array(arena, corrector_t, 1);
    const typed_text_t *text = query->text;
    bool corrects =
        text && text->count && text->request.typos && text->request.ranking != RANKING_BM25;
    *self = (corrector_t){query, query->text, exhaustive, arena,
                          .step = corrects ? ask_what_is_known : NULL};
    return self;
}

status_t corrector_step(corrector_t *corrector, const corrector_answer_t *answer,
                        const corrector_question_t **question, failure_t *err) {
    status_t (*step)(corrector_t *, failure_t *) = corrector->step;
    corrector->step = NULL;
    corrector->answer = *answer;
    corrector->question = (corrector_question_t){0};
    corrector->tree = (keyword_tree_t){
        .query = corrector->query, .arena = corrector->arena, .ranking = RANKING_DEFAULT};
    status_t status = step ? step(corrector, err) : STATUS_OK;
    keyword_tree_release(&corrector->tree);
    *question = corrector->step ? &corrector->question : NULL;
    return status;
}

size_t corrector_corrections(const corrector_t *corrector, const word_correction_t **out) {
    *out = corrector->corrections;
    return corrector->correction_count;
}
