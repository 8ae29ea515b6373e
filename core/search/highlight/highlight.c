/* Analyses each value again and keeps its *sightings*, the words that the query seeks in the field.
 * Those that stand alone in the query, or in an occurrence of a phrase, are marked. Marks that are
 * close make a passage, and the best passages become snippets. */
#include "core/search/highlight/highlight.h"

#include "core/base/intern.h"
#include "core/schema/document.h"
#include "core/search/highlight/snippet.h"
#include "core/search/keyword/phrase.h"
#include "core/text/analyzer.h"

enum { WHOLE_BYTES = 500, PASSAGE_BYTES = 200, MOST_PASSAGES = 5 };

#define NONE UINT32_MAX

/* A word that the query seeks in a field. */
typedef struct {
    bool alone;     /* outside any phrase */
    double weight;  /* the greatest of its leaves' */
    size_t value;   /* the number of the latest value that had it */
    uint32_t first; /* its sightings there, chained by `next` */
    uint32_t last;
    size_t passage; /* the number of the latest passage that had it */
} sought_t;

typedef struct {
    uint32_t word;
    uint32_t position;
    uint32_t next;
    bool marked;
    text_range_t bytes;
} sighting_t;

typedef struct phrase_word {
    uint32_t word;
    const struct phrase_word *twin;
    const sighting_t *sightings;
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
    intern_t words;
    LIST(sought_t) sought; /* by the word's number */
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
    size_t values_seen;
    size_t passages_seen;
    LIST(sighting_t) sightings; /* of the value in hand */
    LIST(text_range_t) marks;   /* of the field in hand */
    passage_t best[MOST_PASSAGES + 1];
    size_t best_count;
};

/* Reading the plan. */

static uint32_t seek_word(marked_field_t *field, slice_t word, const clause_t *leaf) {
    uint32_t number = intern_add(&field->words, word);
    if (number == field->sought.count) {
        list_push(&field->sought, (sought_t){0});
    }
    sought_t *sought = &field->sought.items[number];
    sought->alone |= leaf->words_count == 1;
    sought->weight = MAXIMUM(sought->weight, leaf->weight / (double)leaf->words_count);
    return number;
}

static void seek_leaf(highlighter_t *self, marked_field_t *field, const term_t *terms,
                      const clause_t *leaf) {
    phrase_word_t *words = arena_array(&self->arena, phrase_word_t, leaf->words_count);
    for (size_t i = 0; i < leaf->words_count; i++) {
        words[i].word = seek_word(field, terms[leaf->words[i]].word, leaf);
        for (size_t earlier = i; earlier-- && !words[i].twin;) {
            words[i].twin = words[earlier].word == words[i].word ? &words[earlier] : NULL;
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
        } else if (clause->words_count && slice_equal(plan->terms[clause->totals].field, name)) {
            seek_leaf(self, &field, plan->terms, clause);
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
        free(field->phrases.items);
    }
    free(self->fields.items);
    free(self->sightings.items);
    free(self->marks.items);
    arena_free(&self->arena);
    free(self);
    *highlighter = NULL;
}

/* Marking one value. */

static void find_sightings(highlighter_t *self, marked_field_t *field, slice_t text) {
    self->sightings.count = 0;
    self->values_seen++;
    analyzer_start(field->analyzer, text);
    token_t token;
    for (uint32_t position = 0; analyzer_next(field->analyzer, &token); position++) {
        uint32_t word = intern_find(&field->words, token.word);
        if (word == INTERN_ABSENT) {
            continue;
        }
        sought_t *sought = &field->sought.items[word];
        uint32_t number = (uint32_t)self->sightings.count;
        list_push(&self->sightings,
                  (sighting_t){word, position, NONE, sought->alone, {token.start, token.end}});
        if (sought->value == self->values_seen) {
            self->sightings.items[sought->last].next = number;
        } else {
            sought->value = self->values_seen;
            sought->first = number;
        }
        sought->last = number;
    }
}

static bool advance(void *words, size_t index) {
    phrase_word_t *word = (phrase_word_t *)words + index;
    if (word->next == NONE) {
        return false;
    }
    word->current = word->next;
    word->next = word->sightings[word->current].next;
    return true;
}

static int64_t position(const void *words, size_t index) {
    const phrase_word_t *word = (const phrase_word_t *)words + index;
    return word->sightings[word->current].position;
}

static int64_t twin_position(const void *words, size_t index) {
    const phrase_word_t *twin = ((const phrase_word_t *)words)[index].twin;
    return twin ? position(twin, 0) : -1;
}

static void mark_phrase(highlighter_t *self, const marked_field_t *field, const phrase_t *phrase) {
    for (phrase_word_t *word = phrase->words; word < phrase->words + phrase->count; word++) {
        const sought_t *sought = &field->sought.items[word->word];
        if (sought->value != self->values_seen) {
            return;
        }
        word->sightings = self->sightings.items;
        word->next = sought->first;
    }
    phrase_reader_t reader = {advance, position, twin_position};
    while (phrase_next(reader, phrase->words, phrase->count, phrase->slop)) {
        for (size_t i = 0; i < phrase->count; i++) {
            self->sightings.items[phrase->words[i].current].marked = true;
        }
    }
}

/* Leaves only the sightings that are marked. */
static void mark_value(highlighter_t *self, marked_field_t *field, slice_t text) {
    find_sightings(self, field, text);
    for (size_t i = 0; i < field->phrases.count && self->sightings.count; i++) {
        mark_phrase(self, field, &field->phrases.items[i]);
    }
    size_t kept = 0;
    for (size_t i = 0; i < self->sightings.count; i++) {
        self->sightings.items[kept] = self->sightings.items[i];
        kept += self->sightings.items[kept].marked;
    }
    self->sightings.count = kept;
}

/* Choosing passages. */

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

/* A passage runs over its size rather than part two marks in a row, which may be a phrase. */
static size_t passage_end(const highlighter_t *self, size_t first) {
    const sighting_t *marked = self->sightings.items;
    size_t end = first + 1;
    for (; end < self->sightings.count; end++) {
        bool in_a_row = marked[end].position == marked[end - 1].position + 1;
        uint32_t size = marked[end].bytes.end - marked[first].bytes.start;
        if (size > (in_a_row ? WHOLE_BYTES : PASSAGE_BYTES)) {
            break;
        }
    }
    return end;
}

/* The marks and some text on both sides, no further than halfway to the neighbouring marks. */
static text_range_t room_around(const highlighter_t *self, size_t first, size_t end, size_t size) {
    const sighting_t *marked = self->sightings.items;
    text_range_t core = {marked[first].bytes.start, marked[end - 1].bytes.end};
    uint32_t before = first ? (core.start - marked[first - 1].bytes.end) / 2 : core.start;
    uint32_t after = end < self->sightings.count ? (marked[end].bytes.start - core.end) / 2
                                                 : (uint32_t)size - core.end;
    uint32_t spare = PASSAGE_BYTES - MINIMUM(core.end - core.start, PASSAGE_BYTES);
    before = MINIMUM(before, spare - MINIMUM(after, spare / 2));
    return (text_range_t){core.start - before, core.end + MINIMUM(after, spare - before)};
}

static void consider_value(highlighter_t *self, marked_field_t *field, size_t value, slice_t text) {
    mark_value(self, field, text);
    bool whole = text.size <= WHOLE_BYTES;
    for (size_t first = 0, end; first < self->sightings.count; first = end) {
        end = whole ? self->sightings.count : passage_end(self, first);
        passage_t passage = {value, {0, (uint32_t)text.size}, self->marks.count, end - first, 0};
        if (!whole) {
            passage.room = room_around(self, first, end, text.size);
        }
        self->passages_seen++;
        for (size_t i = first; i < end; i++) {
            sought_t *sought = &field->sought.items[self->sightings.items[i].word];
            passage.weight += sought->passage == self->passages_seen ? 0 : sought->weight;
            sought->passage = self->passages_seen;
            list_push(&self->marks, self->sightings.items[i].bytes);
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
