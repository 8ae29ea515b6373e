/* A leaf whose last word is a prefix, as a scorer. It is one leaf however many words start so.
 *
 * As it opens on a span, it reads the postings of all those words, and gathers a byte for each row:
 * the greatest count among them, or the greatest share. That byte and the row's length give the
 * exact value, and so a bound that is as tight as can be. */
#include "core/kernels/dispatch.h"
#include "core/search/keyword/leaf.h"
#include "core/search/keyword/row_bytes.h"
#include "core/search/score/costs.h"
#include "core/text/analyzer.h"

/* In the cycles of costs.h. */
#define SLICE_COST 200e3
#define COST_OF_SHORT_LIST 100.0
#define COST_OF_LONG_LIST 400.0 /* to open it */
#define COST_OF_GATHERING 8.0   /* one posting */

/* The best row so far. One with no greater byte and no lesser length need not be valued. */
typedef struct {
    uint8_t byte;
    uint32_t length;
    double value;
} top_row_t;

typedef struct {
    keyword_leaf_t leaf;
    analyzer_t *analyzer; /* only for a phrase that ends in written forms */
    row_bytes_t gathered;
    uint32_t first_row; /* of the span */
    uint32_t end_row;
    uint64_t bytes_read;

    /* While it opens. */
    bool is_opening;
    dictionary_cursor_t cursor; /* on the next term */
    uint64_t end_ordinal;       /* after the last */
    top_row_t top;
    postings_t postings; /* of the current term; without a row once it has been gathered */
    uint8_t share;       /* of that term, under `by_share`; otherwise 0 */
    buffer_t term;       /* its bytes, in a phrase */
} prefix_leaf_t;

static slice_t word_of(const prefix_leaf_t *self, size_t index) {
    return self->leaf.plan->terms[self->leaf.clause->words[index]].word;
}

static size_t last_word(const prefix_leaf_t *self) {
    return self->leaf.clause->words_count - 1;
}

static double value_of(const prefix_leaf_t *self, uint32_t row, uint8_t byte) {
    const clause_t *clause = self->leaf.clause;
    return clause->by_share
               ? keyword_share_contribution(clause, byte)
               : keyword_contribution(clause, byte, keyword_leaf_length(&self->leaf, row));
}

/* Gathering. */

static void raise_most(prefix_leaf_t *self, double value) {
    self->leaf.scorer.most = MAXIMUM(self->leaf.scorer.most, value);
}

static void add_matches(prefix_leaf_t *self, uint32_t count) {
    scorer_t *scorer = &self->leaf.scorer;
    scorer->matches += MINIMUM(count, self->leaf.field->index.postings.rows - scorer->matches);
}

static uint8_t capped(uint64_t count) {
    return (uint8_t)MINIMUM(count, UINT8_MAX);
}

/* Gathers one row, whose value no impact bounds. */
static void gather_row(prefix_leaf_t *self, uint32_t row, uint32_t count) {
    uint8_t byte = self->share ? self->share : capped(count);
    row_bytes_raise(&self->gathered, row, byte);
    uint32_t length = self->share ? 0 : keyword_leaf_length(&self->leaf, row);
    if (byte > self->top.byte || length < self->top.length) {
        double value = value_of(self, row, byte);
        if (value >= self->top.value) {
            self->top = (top_row_t){byte, length, value};
            raise_most(self, value);
        }
    }
}

static void gather_short_list(prefix_leaf_t *self, const short_list_t *list) {
    for (uint32_t i = 0; i < list->size; i++) {
        if (list->rows[i] >= self->first_row && list->rows[i] < self->end_row) {
            gather_row(self, list->rows[i], list->counts[i]);
        }
    }
    add_matches(self, list->size);
}

/* The next two gather the postings from `first` to before `end` of the current block. */

static void gather_counts(prefix_leaf_t *self, uint32_t first, uint32_t end) {
    const postings_t *postings = &self->postings;
    postings_block_t block = postings->parts;
    uint8_t share = self->share;
    for (uint32_t i = first; i < end; i++) {
        uint8_t count = capped(bitpack_get(block.counts, i, block.count_width) + 1);
        row_bytes_raise(&self->gathered, postings->rows[i], share ? share : count);
    }
}

static void gather_phrases(prefix_leaf_t *self, uint32_t first, uint32_t end) {
    for (; first < end; first += SCORE_BATCH) {
        const uint32_t *rows = self->postings.rows + first;
        leaf_matches_t matches;
        keyword_leaf_match(&self->leaf, rows, MINIMUM(end - first, (uint32_t)SCORE_BATCH),
                           &matches);
        for (size_t i = 0; i < matches.count; i++) {
            gather_row(self, rows[matches.indexes[i]], matches.counts[i]);
        }
        add_matches(self, (uint32_t)matches.count);
    }
}

/* Returns what it cost. */
static double gather_block(prefix_leaf_t *self) {
    postings_t *postings = &self->postings;
    uint32_t first = postings_rank(postings, self->first_row);
    uint32_t end = postings_rank(postings, self->end_row);
    size_t words = self->leaf.clause->words_count;
    if (words > 1) {
        gather_phrases(self, first, end);
    } else {
        gather_counts(self, first, end);
    }
    if (end == POSTINGS_BLOCK) {
        postings_load_block(postings, postings->block + 1);
    } else {
        postings->row = ROW_NONE;
    }
    return (end - first) * (words > 1 ? 4 * COST_OF_SCORE * (double)words : COST_OF_GATHERING);
}

/* Makes the cursor's term the phrase's last word. A written form has no positions, so those of its
 * stem stand in, in the rows that have the written form. */
static void end_phrase_in_term(prefix_leaf_t *self) {
    keyword_leaf_t *leaf = &self->leaf;
    slice_t word = dictionary_word(&self->cursor, &self->term);
    word =
        self->analyzer && word.size > 1 ? analyzer_stem(self->analyzer, slice_from(word, 1)) : word;
    keyword_word_t *last = &leaf->words[last_word(self)];
    self->bytes_read += last->postings.bytes_read;
    keyword_leaf_open_word(leaf, last_word(self), word);
    last->repeats = NULL;
    for (size_t i = 0; i < last_word(self); i++) {
        last->repeats = slice_equal(word_of(self, i), word) ? &leaf->words[i] : last->repeats;
    }
}

/* Gathers the cursor's term at once, or opens its postings. Returns what that cost. */
static double begin_term(prefix_leaf_t *self) {
    const clause_t *clause = self->leaf.clause;
    const text_index_t *index = &self->leaf.field->index;
    const dictionary_cursor_t *term = &self->cursor;
    if (clause->by_share) {
        uint32_t size = (uint32_t)(term->head.size + term->tail.size);
        uint32_t share = UINT8_MAX * (uint32_t)word_of(self, 0).size / MAXIMUM(size, 1);
        self->share = capped(MAXIMUM(share, 1));
    }
    short_list_t list;
    if (clause->words_count == 1 && postings_read_short(&index->postings, term->payload, &list)) {
        self->bytes_read += term->payload.size;
        gather_short_list(self, &list);
        return COST_OF_SHORT_LIST;
    }
    postings_t *postings = &self->postings;
    self->bytes_read += postings->bytes_read;
    text_index_postings(index, term, postings);
    postings_load_block_of(postings, self->first_row);
    if (clause->words_count > 1) {
        end_phrase_in_term(self);
        return 2 * COST_OF_LOOKUP;
    }
    add_matches(self, postings->documents);
    raise_most(self, self->share ? keyword_share_contribution(clause, self->share)
                                 : clause->weight *
                                       impacts_bound(&postings->impacts, keyword_norm(clause)));
    return COST_OF_LONG_LIST;
}

/* False if nothing in the segment can match. */
static bool begin_span(prefix_leaf_t *self, const span_t *span) {
    keyword_leaf_t *leaf = &self->leaf;
    keyword_leaf_open_words(leaf, &span->view, last_word(self));
    leaf->words[last_word(self)].postings.bytes_read = 0;
    leaf->scorer.most = 0;
    leaf->scorer.matches = 0;
    self->first_row = span->first_row;
    self->end_row = span->end_row;
    self->bytes_read = self->postings.bytes_read = 0;
    self->postings.row = ROW_NONE;
    row_bytes_reset(&self->gathered, span->first_row, span->end_row);
    self->cursor = dictionary_seek(&leaf->field->index.words, word_of(self, last_word(self)));
    self->end_ordinal = dictionary_prefix_end(&self->cursor, word_of(self, last_word(self)));
    self->top = (top_row_t){0};
    return leaf->field->lengths && (!last_word(self) || leaf->by_rarity[0]->postings.documents);
}

static bool open_prefix(scorer_t *scorer, const span_t *span, double *cost) {
    prefix_leaf_t *self = (prefix_leaf_t *)scorer;
    self->is_opening = self->is_opening || begin_span(self, span);
    for (double limit = *cost + SLICE_COST; self->is_opening && *cost < limit;) {
        if (self->postings.row != ROW_NONE) {
            *cost += gather_block(self);
        } else if (self->cursor.ordinal < self->end_ordinal) {
            *cost += begin_term(self);
            dictionary_next(&self->cursor);
        } else {
            self->is_opening = false;
        }
    }
    return !self->is_opening;
}

/* Reading what was gathered. */

static uint32_t next_row(scorer_t *scorer, uint32_t row) {
    const prefix_leaf_t *self = (prefix_leaf_t *)scorer;
    for (uint64_t at = row; scorer->matches && at < self->end_row;
         at = (at | (PAGE_ROWS - 1)) + 1) {
        if (row_bytes_page(&self->gathered, (uint32_t)at)) {
            return (uint32_t)at;
        }
    }
    return ROW_NONE;
}

static void probe_bounds(scorer_t *scorer, const window_t *window, const uint32_t *rows,
                         size_t count, uint8_t *bounds) {
    const prefix_leaf_t *self = (prefix_leaf_t *)scorer;
    for (size_t i = 0; i < count; i++) {
        uint8_t byte = row_bytes_get(&self->gathered, rows[i]);
        bounds[i] = byte ? window_bound(window, value_of(self, rows[i], byte)) : 0;
    }
}

/* Appends those rows of the page at `base` that lie in the window, and whose bound is high enough.
 */
static void list_page(const prefix_leaf_t *self, uint32_t base, const window_t *window,
                      uint8_t least, bounded_rows_t *out) {
    const kernels_t *kernels = kernels_current();
    const uint8_t *page = row_bytes_page(&self->gathered, base);
    uint64_t bits[PAGE_ROWS / 64];
    uint32_t rows[PAGE_ROWS + BITS_PADDING];
    memset(bits, 0xff, sizeof bits);
    kernels->reaching(page, COUNT_OF(bits), 1, bits, bits);
    size_t count = kernels->list_bits(bits, COUNT_OF(bits), base, rows);
    uint8_t bounds[PAGE_ROWS];
    for (size_t i = 0; i < count; i++) {
        bounds[i] = window_bound(window, value_of(self, rows[i], page[rows[i] - base]));
    }
    bounded_rows_reserve(out, count);
    bounded_rows_t list = *out;
    for (size_t i = 0; i < count; i++) {
        list.rows[list.count] = rows[i];
        list.bounds[list.count] = bounds[i];
        list.count +=
            (bounds[i] >= least) & (rows[i] >= window->first_row) & (rows[i] < window->end_row);
    }
    out->count = list.count;
}

static void list_bounds(scorer_t *scorer, const window_t *window, uint8_t least,
                        bounded_rows_t *out) {
    const prefix_leaf_t *self = (prefix_leaf_t *)scorer;
    out->count = 0;
    for (uint64_t base = window->first_row - window->first_row % PAGE_ROWS; base < window->end_row;
         base += PAGE_ROWS) {
        if (row_bytes_page(&self->gathered, (uint32_t)base)) {
            list_page(self, (uint32_t)base, window, least, out);
        }
    }
}

static uint64_t score(scorer_t *scorer, const uint32_t *rows, size_t count, double *sums) {
    const prefix_leaf_t *self = (prefix_leaf_t *)scorer;
    uint64_t found = 0;
    for (size_t i = 0; i < count; i++) {
        uint8_t byte = row_bytes_get(&self->gathered, rows[i]);
        if (byte) {
            sums[i] += value_of(self, rows[i], byte);
            found |= (uint64_t)1 << i;
        }
    }
    return found;
}

static value_t explain(scorer_t *scorer, uint32_t row, arena_t *arena) {
    const prefix_leaf_t *self = (prefix_leaf_t *)scorer;
    return keyword_leaf_explain_count(&self->leaf, row, row_bytes_get(&self->gathered, row), arena);
}

static uint64_t bytes_read(const scorer_t *scorer) {
    const prefix_leaf_t *self = (const prefix_leaf_t *)scorer;
    return self->bytes_read + self->postings.bytes_read + keyword_leaf_bytes_read(scorer);
}

static const scorer_kind_t PREFIX_LEAF = {
    .open = open_prefix,
    .next_row = next_row,
    .list_bounds = list_bounds,
    .probe_bounds = probe_bounds,
    .score = score,
    .explain = explain,
    .bytes_read = bytes_read,
};

static void release(void *leaf) {
    prefix_leaf_t *self = leaf;
    analyzer_destroy(&self->analyzer);
    arena_free(&self->gathered.arena);
    buffer_free(&self->term);
}

keyword_leaf_t *prefix_leaf_new(const clause_t *clause, arena_t *arena) {
    prefix_leaf_t *self = arena_array(arena, prefix_leaf_t, 1);
    arena_defer(arena, release, self);
    self->leaf.scorer = (scorer_t){.kind = &PREFIX_LEAF, .bound_effort = 1, .score_effort = 1};
    if (clause->analyzer.size) {
        failure_t err;
        status_t status = analyzer_new(&self->analyzer, clause->analyzer, &err);
        assert(status == STATUS_OK); /* keyword_plan_check has seen the name */
    }
    return &self->leaf;
}
