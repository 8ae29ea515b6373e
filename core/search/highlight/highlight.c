/* Analyses each value again and keeps the occurrences of the query's words, among its tokens and
 * their written forms. An occurrence is marked if the query has the word on its own, or if it is
 * part of a matching phrase. Marks that are close make a passage, and the best passages become
 * snippets. */
#include "core/search/highlight/highlight.h"

#include "core/base/intern.h"
#include "core/schema/document.h"
#include "core/search/highlight/snippet.h"
#include "core/search/keyword/phrase.h"
#include "core/text/analyzer.h"

enum { WHOLE_BYTES = 500, PASSAGE_BYTES = 200, MOST_PASSAGES = 5 };

#define NONE UINT32_MAX

/* A word or a prefix that the query seeks in a field. */
typedef struct {
    bool is_alone;  /* the query has it outside any phrase */
    double weight;  /* the greatest weight among its leaves */
    size_t value;   /* the number of the latest value that had it */
    uint32_t first; /* its occurrences in that value, chained by `next` */
    uint32_t last;
    size_t passage; /* the number of the latest passage that had it */
} query_word_t;

typedef struct {
    uint32_t word;
    uint32_t position;
    uint32_t next;
    uint32_t first; /* the first occurrence of its word at its position: itself, but in foo_foo */
    bool marked;
    text_range_t bytes;
} word_occurrence_t;

typedef struct phrase_word {
    uint32_t word;
    const struct phrase_word *repeats;
    const word_occurrence_t *occurrences;
    uint32_t current;
    uint32_t next;
} phrase_word_t;

typedef struct {
    phrase_word_t *words;
    size_t count;
    uint32_t slop;
} phrase_t;

typedef struct {
    slice_t name;
    analyzer_t *analyzer;
    intern_t words;            /* a prefix is followed by a NUL, which no word has */
    LIST(query_word_t) sought; /* by the word's number */
    LIST(size_t) prefix_sizes; /* none twice */
    bool seeks_written_forms;
    LIST(phrase_t) phrases;
} marked_field_t;

typedef struct {
    size_t value;
    text_range_t room; /* what its snippet may show */
    size_t first_mark;
    size_t mark_count;
    double weight;
} passage_t;

struct highlighter {
    arena_t arena;
    LIST(marked_field_t) fields;
    buffer_t written_form;
    buffer_t key;
    size_t values_seen;
    size_t passages_seen;
    LIST(word_occurrence_t) occurrences; /* of the current value */
    LIST(text_range_t) marks;            /* of the current field */
    passage_t best[MOST_PASSAGES + 1];
    size_t best_count;
};

static void add_prefix_size(marked_field_t *field, size_t size) {
    for (size_t i = 0; i < field->prefix_sizes.count; i++) {
        if (field->prefix_sizes.items[i] == size) {
            return;
        }
    }
    list_push(&field->prefix_sizes, size);
}

/* What stands for a word or a prefix in a field's `words`; valid until the next call. */
static slice_t key_of(highlighter_t *self, slice_t word, bool is_prefix) {
    if (!is_prefix) {
        return word;
    }
    self->key.size = 0;
    buffer_append_slice(&self->key, word);
    buffer_append_byte(&self->key, 0);
    return buffer_slice(&self->key);
}

static uint32_t add_query_word(highlighter_t *self, marked_field_t *field, const term_t *term,
                               const clause_t *leaf) {
    uint32_t number = intern_add(&field->words, key_of(self, term->word, term->prefix));
    if (number == field->sought.count) {
        list_push(&field->sought, (query_word_t){0});
        if (term->prefix) {
            add_prefix_size(field, term->word.size);
        }
        field->seeks_written_forms |= term->word.size && term->word.data[0] == TERM_WRITTEN;
    }
    query_word_t *sought = &field->sought.items[number];
    sought->is_alone |= leaf->words_count == 1;
    sought->weight = MAXIMUM(sought->weight, leaf->weight / (double)leaf->words_count);
    return number;
}

static void add_leaf(highlighter_t *self, marked_field_t *field, const term_t *terms,
                     const clause_t *leaf) {
    phrase_word_t *words = arena_array(&self->arena, phrase_word_t, leaf->words_count);
    for (size_t i = 0; i < leaf->words_count; i++) {
        words[i].word = add_query_word(self, field, &terms[leaf->words[i]], leaf);
        for (size_t earlier = i; earlier-- && !words[i].repeats;) {
            words[i].repeats = words[earlier].word == words[i].word ? &words[earlier] : NULL;
        }
    }
    if (leaf->words_count > 1) {
        list_push(&field->phrases, (phrase_t){words, leaf->words_count, leaf->slop});
    }
}

static status_t add_field(highlighter_t *self, const keyword_plan_t *plan, const schema_t *schema,
                          slice_t name, failure_t *err) {
    for (size_t i = 0; i < self->fields.count; i++) {
        if (slice_equal(self->fields.items[i].name, name)) {
            return STATUS_OK;
        }
    }
    const field_t *declared;
    marked_field_t field = {.name = name};
    TRY(schema_require(schema, name, &declared, err));
    TRY(analyzer_new(&field.analyzer, declared->analyzer, err));
    for (size_t i = 0; i < plan->clauses_count; i++) {
        const clause_t *clause = &plan->clauses[i];
        if (clause->occur == OCCUR_MUST_NOT) {
            i += clause->descendants;
        } else if (clause->words_count && !clause->unmarked &&
                   slice_equal(plan->terms[clause->totals].field, name)) {
            add_leaf(self, &field, plan->terms, clause);
        }
    }
    list_push(&self->fields, field);
    return STATUS_OK;
}

status_t highlighter_new(highlighter_t **out, const keyword_plan_t *plan, const schema_t *schema,
                         const slice_t *fields, size_t field_count, failure_t *err) {
    highlighter_t *self = zalloc(sizeof *self);
    for (size_t i = 0; i < field_count; i++) {
        if (add_field(self, plan, schema, fields[i], err)) {
            highlighter_destroy(&self);
            return failure_wrap(err, "highlight");
        }
    }
    *out = self;
    return STATUS_OK;
}

void highlighter_destroy(highlighter_t **highlighter) {
    highlighter_t *self = *highlighter;
    if (!self) {
        return;
    }
    for (size_t i = 0; i < self->fields.count; i++) {
        marked_field_t *field = &self->fields.items[i];
        analyzer_destroy(&field->analyzer);
        intern_free(&field->words);
        free(field->sought.items);
        free(field->prefix_sizes.items);
        free(field->phrases.items);
    }
    free(self->fields.items);
    free(self->occurrences.items);
    free(self->marks.items);
    buffer_free(&self->written_form);
    buffer_free(&self->key);
    arena_free(&self->arena);
    free(self);
    *highlighter = NULL;
}

static void match_key(highlighter_t *self, const marked_field_t *field, slice_t key,
                      const token_t *token) {
    uint32_t word = intern_find(&field->words, key);
    if (word != INTERN_ABSENT) {
        list_push(&self->occurrences,
                  (word_occurrence_t){.word = word,
                                      .position = token->position,
                                      .next = NONE,
                                      .marked = field->sought.items[word].is_alone,
                                      .bytes = {token->start, token->end}});
    }
}

static void match_term(highlighter_t *self, const marked_field_t *field, slice_t term,
                       const token_t *token) {
    match_key(self, field, term, token);
    for (size_t i = 0; i < field->prefix_sizes.count; i++) {
        slice_t start = {term.data, field->prefix_sizes.items[i]};
        if (start.size <= term.size) {
            match_key(self, field, key_of(self, start, true), token);
        }
    }
}

/* By their first bytes, which is also by position. */
static int compare_occurrences(const void *left, const void *right) {
    const word_occurrence_t *a = left;
    const word_occurrence_t *b = right;
    if (a->bytes.start != b->bytes.start) {
        return COMPARE(a->bytes.start, b->bytes.start);
    }
    return a->bytes.end != b->bytes.end ? COMPARE(b->bytes.end, a->bytes.end)
                                        : COMPARE(a->word, b->word);
}

static void chain_occurrence(highlighter_t *self, marked_field_t *field, uint32_t number) {
    word_occurrence_t *occurrences = self->occurrences.items;
    query_word_t *sought = &field->sought.items[occurrences[number].word];
    if (sought->value != self->values_seen) {
        sought->value = self->values_seen;
        sought->first = sought->last = number;
    } else if (occurrences[sought->last].position < occurrences[number].position) {
        occurrences[sought->last].next = number;
        sought->last = number;
    }
    occurrences[number].first = sought->last;
}

static void find_occurrences(highlighter_t *self, marked_field_t *field, slice_t text) {
    self->occurrences.count = 0;
    self->values_seen++;
    analyzer_start(field->analyzer, text);
    for (token_t token; analyzer_next_term(field->analyzer, &token);) {
        match_term(self, field, token.word, &token);
        if (field->seeks_written_forms) {
            match_term(self, field, term_mark(&self->written_form, TERM_WRITTEN, token.written),
                       &token);
        }
    }
    sort_array(self->occurrences.items, self->occurrences.count, sizeof(word_occurrence_t),
               compare_occurrences);
    for (uint32_t number = 0; number < self->occurrences.count; number++) {
        chain_occurrence(self, field, number);
    }
}

static bool advance(void *words, size_t index) {
    phrase_word_t *word = (phrase_word_t *)words + index;
    if (word->next == NONE) {
        return false;
    }
    word->current = word->next;
    word->next = word->occurrences[word->current].next;
    return true;
}

static int64_t position(const void *words, size_t index) {
    const phrase_word_t *word = (const phrase_word_t *)words + index;
    return word->occurrences[word->current].position;
}

static int64_t repeat_position(const void *words, size_t index) {
    const phrase_word_t *repeats = ((const phrase_word_t *)words)[index].repeats;
    return repeats ? position(repeats, 0) : -1;
}

static void mark_phrase(highlighter_t *self, const marked_field_t *field, const phrase_t *phrase) {
    for (phrase_word_t *word = phrase->words; word < phrase->words + phrase->count; word++) {
        const query_word_t *sought = &field->sought.items[word->word];
        if (sought->value != self->values_seen) {
            return;
        }
        word->occurrences = self->occurrences.items;
        word->next = sought->first;
    }
    phrase_reader_t reader = {advance, position, repeat_position};
    while (phrase_next(reader, phrase->words, phrase->count, phrase->slop)) {
        for (size_t i = 0; i < phrase->count; i++) {
            self->occurrences.items[phrase->words[i].current].marked = true;
        }
    }
}

/* Finds a value's occurrences, and keeps only the marked ones. Where those overlap, the later
 * loses the bytes that they share, and may be left with none. */
static void mark_value(highlighter_t *self, marked_field_t *field, slice_t text) {
    find_occurrences(self, field, text);
    for (size_t i = 0; i < field->phrases.count && self->occurrences.count; i++) {
        mark_phrase(self, field, &field->phrases.items[i]);
    }
    word_occurrence_t *occurrences = self->occurrences.items;
    for (size_t i = 0; i < self->occurrences.count; i++) {
        occurrences[i].marked = occurrences[occurrences[i].first].marked;
    }
    size_t kept = 0;
    uint32_t covered = 0;
    for (size_t i = 0; i < self->occurrences.count; i++) {
        text_range_t *bytes = &occurrences[i].bytes;
        if (occurrences[i].marked) {
            *bytes = (text_range_t){MAXIMUM(bytes->start, covered), MAXIMUM(bytes->end, covered)};
            covered = bytes->end;
            occurrences[kept++] = occurrences[i];
        }
    }
    self->occurrences.count = kept;
}

static bool outweighs(const passage_t *a, const passage_t *b) {
    return a->weight > b->weight || (a->weight == b->weight && a->mark_count > b->mark_count);
}

static void consider(highlighter_t *self, passage_t passage) {
    size_t at = self->best_count;
    for (; at && outweighs(&passage, &self->best[at - 1]); at--) {
        self->best[at] = self->best[at - 1];
    }
    self->best[at] = passage;
    self->best_count = MINIMUM(self->best_count + 1, MOST_PASSAGES);
}

/* A passage may exceed PASSAGE_BYTES so as not to split adjacent marks, which may be a phrase. */
static size_t passage_end(const highlighter_t *self, size_t first) {
    const word_occurrence_t *marked = self->occurrences.items;
    size_t end = first + 1;
    for (; end < self->occurrences.count; end++) {
        bool in_a_row = marked[end].position <= marked[end - 1].position + 1;
        uint32_t size = marked[end].bytes.end - marked[first].bytes.start;
        if (marked[end].bytes.end > marked[end - 1].bytes.end &&
            size > (in_a_row ? WHOLE_BYTES : PASSAGE_BYTES)) {
            break;
        }
    }
    return end;
}

/* The marks and some text on both sides, no further than halfway to the neighbouring marks. */
static text_range_t room_around(const highlighter_t *self, size_t first, size_t end, size_t size) {
    const word_occurrence_t *marked = self->occurrences.items;
    text_range_t core = {marked[first].bytes.start, marked[end - 1].bytes.end};
    uint32_t before = first ? (core.start - marked[first - 1].bytes.end) / 2 : core.start;
    uint32_t after = end < self->occurrences.count ? (marked[end].bytes.start - core.end) / 2
                                                   : (uint32_t)size - core.end;
    uint32_t spare = PASSAGE_BYTES - MINIMUM(core.end - core.start, PASSAGE_BYTES);
    before = MINIMUM(before, spare - MINIMUM(after, spare / 2));
    return (text_range_t){core.start - before, core.end + MINIMUM(after, spare - before)};
}

static void consider_value(highlighter_t *self, marked_field_t *field, size_t value, slice_t text) {
    mark_value(self, field, text);
    bool whole = text.size <= WHOLE_BYTES;
    for (size_t first = 0, end; first < self->occurrences.count; first = end) {
        end = whole ? self->occurrences.count : passage_end(self, first);
        passage_t passage = {value, {0, (uint32_t)text.size}, self->marks.count, 0, 0};
        if (!whole) {
            passage.room = room_around(self, first, end, text.size);
        }
        self->passages_seen++;
        for (size_t i = first; i < end; i++) {
            query_word_t *sought = &field->sought.items[self->occurrences.items[i].word];
            passage.weight += sought->passage == self->passages_seen ? 0 : sought->weight;
            sought->passage = self->passages_seen;
            text_range_t bytes = self->occurrences.items[i].bytes;
            if (bytes.start < bytes.end) {
                list_push(&self->marks, bytes);
                passage.mark_count++;
            }
        }
        consider(self, passage);
    }
}

static int compare_places(const void *a, const void *b) {
    return COMPARE(((const passage_t *)a)->first_mark, ((const passage_t *)b)->first_mark);
}

static value_t mark_field(highlighter_t *self, marked_field_t *field, const value_t *document,
                          arena_t *arena) {
    const slice_t *texts = NULL;
    size_t count = field->sought.count ? document_texts(document, field->name, &texts, arena) : 0;
    self->marks.count = self->best_count = 0;
    for (size_t i = 0; i < count; i++) {
        consider_value(self, field, i, texts[i]);
    }
    sort_array(self->best, self->best_count, sizeof *self->best, compare_places);
    value_t snippets = value_array();
    for (const passage_t *passage = self->best; passage < self->best + self->best_count;
         passage++) {
        value_t snippet =
            highlight_snippet(texts[passage->value], passage->room,
                              self->marks.items + passage->first_mark, passage->mark_count, arena);
        if (count > 1) {
            value_add(&snippet, "index", value_count(passage->value), arena);
        }
        value_append(&snippets, snippet, arena);
    }
    return snippets;
}

value_t highlighter_mark(highlighter_t *highlighter, const value_t *document, arena_t *arena) {
    value_t highlights = value_object();
    for (size_t i = 0; i < highlighter->fields.count; i++) {
        marked_field_t *field = &highlighter->fields.items[i];
        value_t snippets = mark_field(highlighter, field, document, arena);
        if (snippets.count) {
            value_add_member(&highlights, field->name, snippets, arena);
        }
    }
    return highlights;
}
