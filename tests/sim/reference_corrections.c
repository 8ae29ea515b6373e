/* Corrections and near names as docs/ranking.md describes them, by reading every term of every
 * document. The simulator's texts are too short to reach the limits on crowded or long words. */
#include <unistr.h>

#include "core/text/term.h"
#include "tests/sim/reference_text.h"

enum { MOST_LETTERS = 64, MOST_CORRECTED = 16, SHOWN = 5 };

static size_t letters_in(slice_t word) {
    return u8_mbsnlen((const uint8_t *)word.data, word.size);
}

static size_t count_among(slice_t word, const char *bytes) {
    size_t count = 0;
    for (size_t i = 0; i < word.size; i++) {
        count += strchr(bytes, word.data[i]) != NULL;
    }
    return count;
}

static bool is_number(slice_t word) {
    return count_among(word, "0123456789.,") == word.size;
}

/* Whether so many edits can turn one into the other, with no letter edited twice. */
static bool is_within(const uint32_t *a, const uint32_t *b, unsigned edits) {
    for (; *a && *a == *b; a++, b++) {
    }
    if (*a == *b || !edits) {
        return *a == *b;
    }
    return (*a && is_within(a + 1, b, edits - 1)) || (*b && is_within(a, b + 1, edits - 1)) ||
           (*a && *b && is_within(a + 1, b + 1, edits - 1)) ||
           (*a && *b && a[1] == *b && b[1] == *a && is_within(a + 2, b + 2, edits - 1));
}

static const uint32_t *letters_of_word(slice_t word, arena_t *arena) {
    size_t room = word.size + 1;
    uint32_t *letters = arena_array(arena, uint32_t, room + 1);
    return u8_to_u32((const uint8_t *)word.data, word.size, letters, &room);
}

/* Sets of words, the shortest first. */

static void insert(value_t *words, slice_t word, arena_t *arena) {
    size_t at = 0;
    while (at < words->count && (words->items[at].text.size != word.size
                                     ? words->items[at].text.size < word.size
                                     : slice_compare(words->items[at].text, word) < 0)) {
        at++;
    }
    if (at == words->count || !slice_equal(words->items[at].text, word)) {
        value_append(words, (value_t){0}, arena);
        memmove(words->items + at + 1, words->items + at,
                (words->count - 1 - at) * sizeof *words->items);
        words->items[at] = value_text(word);
    }
}

static value_t all_terms(const reference_text_t *self, bool names) {
    value_t all = value_array();
    for (size_t f = 0; f < self->field_count; f++) {
        for (size_t document = 0; document < self->search->reference->documents.count; document++) {
            const words_t *text = &self->fields[f]->texts[document];
            for (size_t i = 0; i < text->count; i++) {
                const word_t *term = &text->words[i];
                if (names ? term->word.data[0] == TERM_NAME : !term_is_marked(term->word)) {
                    insert(&all, names ? slice_from(term->word, 1) : term->written,
                           self->search->arena);
                }
            }
        }
    }
    return all;
}

/* With no edits, the words that start with `word`. */
static value_t near_to(const value_t *all, slice_t word, unsigned edits, arena_t *arena) {
    value_t near = value_array();
    const uint32_t *letters = letters_of_word(word, arena);
    for (size_t i = 0; i < all->count; i++) {
        slice_t other = all->items[i].text;
        if (edits ? !slice_equal(other, word) &&
                        is_within(letters, letters_of_word(other, arena), edits)
                  : slice_starts_with(other, word) && near.count < SHOWN) {
            value_append(&near, all->items[i], arena);
        }
    }
    return near;
}

/* Of each word, the shortest start that is within so many edits of `word`. */
static value_t near_starts(const value_t *all, slice_t word, unsigned edits, arena_t *arena) {
    value_t near = value_array();
    const uint32_t *letters = letters_of_word(word, arena);
    for (size_t i = 0; i < all->count; i++) {
        slice_t other = all->items[i].text;
        for (slice_t start = {other.data, 1}; start.size <= other.size; start.size++) {
            if (!u8_check((const uint8_t *)start.data, start.size) &&
                is_within(letters, letters_of_word(start, arena), edits)) {
                insert(&near, start, arena);
                break;
            }
        }
    }
    return near;
}

static void report(reference_text_t *self, slice_t from, slice_t word) {
    arena_t *arena = self->search->arena;
    value_t *all = &self->corrections;
    size_t at = 0;
    while (at < all->count && !slice_equal(value_get(&all->items[at], "from")->text, from)) {
        at++;
    }
    if (at == all->count) {
        value_append(all, value_with("from", value_text(from), arena), arena);
        value_add(&all->items[at], "to", value_array(), arena);
    }
    value_t *to = &all->items[at].members[1].value;
    for (size_t i = 0; i < to->count; i++) {
        if (slice_equal(to->items[i].text, word)) {
            return;
        }
    }
    value_append(to, value_text(word), arena);
}

static void report_all(reference_text_t *self, slice_t from, const value_t *words) {
    for (size_t i = 0; i < words->count; i++) {
        report(self, from, words->items[i].text);
    }
}

/* Words. */

static slice_t typed_of(const reference_text_t *self, size_t first, size_t last) {
    uint32_t start = self->words[first].token->start;
    return (slice_t){self->text.data + start, self->words[last].token->end - start};
}

typedef enum { AS_STEM, AS_WRITTEN, AS_PREFIX } form_t;

static double df_of(const reference_text_t *self, slice_t written, form_t form) {
    double df = 0;
    for (size_t i = 0; i < self->field_count; i++) {
        const reference_field_t *field = self->fields[i];
        reference_leaf_t leaf =
            leaf_of(self, field,
                    form == AS_STEM ? stem_in(self, field, written)
                                    : written_term(self->search, field, written));
        leaf.prefix = form == AS_PREFIX;
        df += leaf_df(self->search, &leaf, 0);
    }
    return df;
}

static bool is_known(const reference_text_t *self, size_t position) {
    const reference_word_t *word = &self->words[position];
    bool known = word->has_synonym || df_of(self, word->token->written, AS_STEM) > 0 ||
                 (self->is_unfinished && position + 1 == self->count &&
                  df_of(self, word->token->written, AS_PREFIX) > 0);
    for (size_t i = 0; i < self->tokens.count; i++) {
        const word_t *token = &self->tokens.words[i];
        known |= token->kind == TOKEN_JOINED && token->position <= position &&
                 position < token->position + token->span &&
                 df_of(self, token->written, AS_STEM) > 0;
    }
    return known;
}

static void split(reference_text_t *self, size_t position) {
    slice_t word = self->words[position].token->written;
    size_t best = 0;
    double most = 0;
    for (size_t cut = 1; cut < word.size && word.size <= 32; cut++) {
        if (letters_in((slice_t){word.data, cut}) < 3 || letters_in(slice_from(word, cut)) < 3) {
            continue;
        }
        double left = df_of(self, (slice_t){word.data, cut}, AS_WRITTEN);
        double right = df_of(self, slice_from(word, cut), AS_WRITTEN);
        if (MINIMUM(left, right) > most) {
            most = MINIMUM(left, right);
            best = cut;
        }
    }
    if (best) {
        slice_t halves = arena_printf(self->search->arena, "%.*s %.*s", (int)best, word.data,
                                      (int)(word.size - best), word.data + best);
        add_stand_in(self, position, 1, (stand_in_t){halves, STAND_IN, false});
        report(self, typed_of(self, position, position), halves);
    }
}

static void join(reference_text_t *self, size_t first) {
    slice_t a = self->words[first].token->written;
    slice_t b = self->words[first + 1].token->written;
    slice_t joined =
        arena_printf(self->search->arena, "%.*s%.*s", (int)a.size, a.data, (int)b.size, b.data);
    if (df_of(self, joined, AS_WRITTEN) > 0) {
        add_stand_in(self, first, 2, (stand_in_t){joined, STAND_IN, false});
        report(self, typed_of(self, first, first + 1), joined);
    }
}

static double weight_of(unsigned edits) {
    return edits == 1 ? STAND_IN : STAND_IN * STAND_IN;
}

/* `words` are the nearest whole words, which have been reported. */
static void correct_start(reference_text_t *self, size_t position, const value_t *vocabulary,
                          unsigned allowed, const value_t *words) {
    arena_t *arena = self->search->arena;
    value_t starts = value_array();
    self->corrects_start = allowed > 0;
    for (unsigned edits = 1; edits <= allowed && !starts.count; edits++) {
        starts = near_starts(vocabulary, self->words[position].token->written, edits, arena);
        for (size_t i = 0; i < starts.count; i++) {
            slice_t start = starts.items[i].text;
            add_stand_in(self, position, 1, (stand_in_t){start, weight_of(edits), true});
            slice_t shown = arena_printf(arena, "%.*s*", (int)start.size, start.data);
            for (size_t j = 0; j < words->count; j++) {
                shown = slice_equal(words->items[j].text, start) ? start : shown;
            }
            report(self, typed_of(self, position, position), shown);
        }
    }
}

static void correct_word(reference_text_t *self, size_t position, const value_t *vocabulary) {
    arena_t *arena = self->search->arena;
    slice_t word = self->words[position].token->written;
    size_t letters = letters_in(word);
    bool has_digit = count_among(word, "0123456789");
    unsigned allowed = has_digit || letters < 4 || letters > MOST_LETTERS ? 0 : letters < 8 ? 1 : 2;
    value_t near = value_array();
    for (unsigned edits = 1; edits <= allowed && !near.count; edits++) {
        near = near_to(vocabulary, word, edits, arena);
        for (size_t i = 0; i < near.count; i++) {
            add_stand_in(self, position, 1,
                         (stand_in_t){near.items[i].text, weight_of(edits), false});
        }
    }
    report_all(self, typed_of(self, position, position), &near);
    if (self->is_unfinished && position + 1 == self->count) {
        correct_start(self, position, vocabulary, allowed, &near);
    }
    value_t completions = near_to(vocabulary, word, 0, arena);
    if (completions.count && letters >= 3 && !is_number(word)) {
        add_stand_in(self, position, 1, (stand_in_t){word, STAND_IN, true});
        report_all(self, typed_of(self, position, position), &completions);
    }
    words_t parts = forms_of(self, &self->words[position], false);
    if (!has_digit && !parts.count) {
        split(self, position);
    }
    bool needs_all = slice_is(text_or(self->search->request, "match", ""), "all");
    for (size_t i = 0; i < parts.count && !has_digit && !needs_all; i++) {
        self->words[position].takes_any_part = true;
        report(self, typed_of(self, position, position), parts.words[i].written);
    }
    if (position > 0) {
        join(self, position - 1);
    }
    if (position + 1 < self->count) {
        join(self, position);
    }
}

/* Names. */

static void find_near_names(reference_text_t *self) {
    arena_t *arena = self->search->arena;
    slice_t name = slice_from(self->name, 1);
    if (letters_in(name) < 3 || is_number(name)) {
        return;
    }
    reference_leaf_t exact = leaf_of(self, self->title, self->name);
    bool may_be_mistyped = self->has_unknown_word && leaf_df(self->search, &exact, 0) == 0 &&
                           letters_in(name) <= MOST_LETTERS;
    value_t names = all_terms(self, true);
    value_t near = may_be_mistyped ? near_to(&names, name, 1, arena) : value_array();
    for (size_t i = 0; i < near.count; i++) {
        slice_t other = near.items[i].text;
        arena_push(arena, self->near_names, self->near_name_count,
                   arena_printf(arena, "%c%.*s", TERM_NAME, (int)other.size, other.data));
    }
    value_t completions = near_to(&names, name, 0, arena);
    if (self->corrects_start && !completions.count && letters_in(name) <= MOST_LETTERS) {
        self->near_starts = near_starts(&names, name, 1, arena);
    }
    self->completes_name |=
        completions.count && !slice_equal(completions.items[completions.count - 1].text, name);
    if (self->has_unknown_word && (self->count == 1 || !self->corrections.count)) {
        slice_t from = self->count == 1 ? typed_of(self, 0, 0) : slice_trim(self->text);
        report_all(self, from, &near);
        if (self->completes_name) {
            report_all(self, from, &completions);
        }
        bool shows_starts = !self->corrections.count;
        for (size_t i = 0; shows_starts && i < self->near_starts.count; i++) {
            slice_t start = self->near_starts.items[i].text;
            report(self, from, arena_printf(arena, "%.*s*", (int)start.size, start.data));
        }
    }
}

void correct_text(reference_text_t *self) {
    value_t vocabulary = {0};
    size_t unknown = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (!is_known(self, i) && unknown++ < MOST_CORRECTED) {
            vocabulary = vocabulary.kind ? vocabulary : all_terms(self, false);
            correct_word(self, i, &vocabulary);
        }
    }
    self->has_unknown_word = unknown > 0;
    if (self->title) {
        find_near_names(self);
    }
}
