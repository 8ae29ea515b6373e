/* A leaf whose last word is a prefix, as a scorer. It is one leaf however many words start so.
 *
 * As it opens on a span, it reads the postings of all those words, and gathers a byte for each row:
 * the greatest count among them, or the greatest share. That byte and the row's length give the
 * exact value, and so a bound that is as tight as can be. Two things spare most of that reading:
 *  - a segment stores the bytes of its wide prefixes;
 *  - common words are set aside. They are probed for single rows, and gathered only in the
 *    windows where the leaf must list its rows. */
#include "core/kernels/dispatch.h"
#include "core/search/keyword/leaf.h"
#include "core/search/keyword/row_bytes.h"
#include "core/search/score/costs.h"
#include "core/segment/postings/wide_prefixes.h"
#include "core/text/analyzer.h"

/* In the cycles of costs.h. */
#define SLICE_COST 200e3
#define COST_OF_SHORT_LIST 100.0
#define COST_OF_LONG_LIST 400.0 /* to open it */
#define COST_OF_GATHERING 8.0   /* one posting */
#define COST_OF_COPYING 100.0   /* one page */

/* A word is common if its list has a bitmap. Each that is set aside slows every probe. */
enum { MOST_COMMON_WORDS = 10 };

/* Bounds are remembered for every share, and for the counts and lengths that most rows have. */
enum { KNOWN_COUNTS = 4, KNOWN_LENGTHS = 64, KNOWN_BOUNDS = KNOWN_COUNTS * KNOWN_LENGTHS };
_Static_assert(KNOWN_BOUNDS > UINT8_MAX, "a share has no place");

typedef struct {
    keyword_leaf_t leaf;
    analyzer_t *analyzer; /* only for a phrase that ends in written forms */
    row_bytes_t gathered;
    uint32_t first_row; /* of the span */
    uint32_t end_row;
    uint64_t bytes_read;
    LIST(postings_t) common;            /* the words that are set aside */
    window_t listed;                    /* the latest window in which those were gathered */
    uint8_t known_bounds[KNOWN_BOUNDS]; /* in the leaf's `unit`; 0 until one is needed */

    /* While it opens. */
    bool is_opening;
    wide_prefix_t wide;
    uint32_t copied_to; /* the rows from here to `end_row` are still to be copied from `wide` */
    dictionary_cursor_t cursor; /* on the next term */
    uint64_t end_ordinal;       /* after the last */
    impacts_builder_t impacts;  /* of the bytes that no list's own impacts bound */
    postings_t postings;        /* of the current term; without a row once it has been gathered */
    uint8_t share;              /* of that term, under `by_share`; otherwise 0 */
    buffer_t term;              /* its bytes, in a phrase */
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

static void raise_most_by(prefix_leaf_t *self, const impacts_t *impacts) {
    const clause_t *clause = self->leaf.clause;
    raise_most(self, clause->by_share
                         ? keyword_share_contribution(clause, impacts->counts[0])
                         : clause->weight * impacts_bound(impacts, keyword_norm(clause)));
}

static void add_matches(prefix_leaf_t *self, uint64_t count) {
    scorer_t *scorer = &self->leaf.scorer;
    scorer->matches +=
        (uint32_t)MINIMUM(count, self->leaf.field->index.postings.rows - scorer->matches);
}

static uint8_t capped(uint64_t count) {
    return (uint8_t)MINIMUM(count, UINT8_MAX);
}

/* Gathers one row, whose value no list's impacts bound. */
static inline void gather_row(prefix_leaf_t *self, uint32_t row, uint32_t count) {
    uint8_t byte = self->share ? self->share : capped(count);
    impacts_add(&self->impacts, byte, self->share ? 0 : keyword_leaf_length(&self->leaf, row));
    row_bytes_raise(&self->gathered, row, byte);
}

static void gather_short_list(prefix_leaf_t *self, const short_list_t *list) {
    for (uint32_t i = 0; i < list->size; i++) {
        if (list->rows[i] >= self->first_row && list->rows[i] < self->end_row) {
            gather_row(self, list->rows[i], list->counts[i]);
        }
    }
    add_matches(self, list->size);
}

/* Gathers the current block's postings from `first` to before `end`. */
static void gather_counts(prefix_leaf_t *self, const postings_t *postings, uint32_t first,
                          uint32_t end) {
    postings_block_t block = postings->parts;
    uint8_t share = self->share;
    for (uint32_t i = first; i < end; i++) {
        uint8_t count = capped(bitpack_get(block.counts, i, block.count_width) + 1);
        row_bytes_raise(&self->gathered, postings->rows[i], share ? share : count);
    }
}

/* The same, for the phrases that end in the current term. */
static void gather_phrases(prefix_leaf_t *self, uint32_t first, uint32_t end) {
    for (; first < end; first += SCORE_BATCH) {
        const uint32_t *rows = self->postings.rows + first;
        leaf_matches_t matches;
        keyword_leaf_match(&self->leaf, rows, MINIMUM(end - first, (uint32_t)SCORE_BATCH),
                           &matches);
        for (size_t i = 0; i < matches.count; i++) {
            gather_row(self, rows[matches.indexes[i]], matches.counts[i]);
        }
        add_matches(self, matches.count);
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
        gather_counts(self, postings, first, end);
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

/* Gathers the cursor's term at once, sets it aside, or opens its postings. Returns what that cost.
 */
static double begin_term(prefix_leaf_t *self) {
    const clause_t *clause = self->leaf.clause;
    const text_index_t *index = &self->leaf.field->index;
    const dictionary_cursor_t *term = &self->cursor;
    if (clause->by_share) {
        self->share = prefix_share(word_of(self, 0).size, term->head.size + term->tail.size);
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
    if (postings->bitmap.words && !self->share && self->common.count < MOST_COMMON_WORDS) {
        list_push(&self->common, *postings);
        postings->row = ROW_NONE;
        postings->bytes_read = 0;
    }
    return COST_OF_LONG_LIST;
}

/* Returns whether the segment stores the very bytes that the leaf would gather. */
static bool begin_wide_prefix(prefix_leaf_t *self) {
    const keyword_leaf_t *leaf = &self->leaf;
    term_t term = leaf->plan->terms[leaf->clause->words[0]];
    if (last_word(self) || leaf->clause->by_share != (term.word.data[0] == TERM_NAME) ||
        !wide_prefix_find(&self->wide, &leaf->field->index, term.field, term.word)) {
        return false;
    }
    add_matches(self, self->wide.head.documents);
    raise_most_by(self, &self->wide.head.impacts);
    return true;
}

/* Returns what it cost. */
static double copy_page(prefix_leaf_t *self) {
    uint32_t row = self->copied_to;
    uint32_t count = MINIMUM(PAGE_ROWS - row % PAGE_ROWS, self->end_row - row);
    const uint8_t *bytes = wide_prefix_bytes(&self->wide, row, count);
    if (bytes) {
        memcpy(row_bytes_place(&self->gathered, row), bytes, count);
    }
    self->copied_to += count;
    self->bytes_read += count;
    return COST_OF_COPYING;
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
    self->common.count = 0;
    self->listed = (window_t){0};
    row_bytes_reset(&self->gathered, span->first_row, span->end_row);
    slice_t prefix = word_of(self, last_word(self));
    bool is_wide = begin_wide_prefix(self);
    self->copied_to = is_wide ? span->first_row : span->end_row;
    self->cursor = dictionary_seek(&leaf->field->index.words, prefix);
    self->end_ordinal = is_wide ? 0 : dictionary_prefix_end(&self->cursor, prefix);
    return leaf->field->lengths && (!last_word(self) || leaf->by_rarity[0]->postings.documents);
}

static void end_gathering(prefix_leaf_t *self) {
    impacts_t impacts = impacts_take(&self->impacts);
    raise_most_by(self, &impacts);
    scorer_t *scorer = &self->leaf.scorer;
    scorer->bound_effort = scorer->score_effort = 1 + (double)self->common.count / 2;
    self->is_opening = false;
}

static bool open_prefix(scorer_t *scorer, const span_t *span, double *cost) {
    prefix_leaf_t *self = (prefix_leaf_t *)scorer;
    self->is_opening = self->is_opening || begin_span(self, span);
    for (double limit = *cost + SLICE_COST; self->is_opening && *cost < limit;) {
        if (self->copied_to < self->end_row) {
            *cost += copy_page(self);
        } else if (self->postings.row != ROW_NONE) {
            *cost += gather_block(self);
        } else if (self->cursor.ordinal < self->end_ordinal) {
            *cost += begin_term(self);
            dictionary_next(&self->cursor);
        } else {
            end_gathering(self);
        }
    }
    return !self->is_opening;
}

/* Reading what was gathered. */

static uint32_t next_row(scorer_t *scorer, uint32_t row) {
    const prefix_leaf_t *self = (prefix_leaf_t *)scorer;
    if (self->common.count) {
        return row;
    }
    for (uint64_t at = row; scorer->matches && at < self->end_row;
         at = (at | (PAGE_ROWS - 1)) + 1) {
        if (row_bytes_page(&self->gathered, (uint32_t)at)) {
            return (uint32_t)at;
        }
    }
    return ROW_NONE;
}

static void probe_common_word(postings_t *word, const uint32_t *rows, size_t count,
                              uint8_t *bytes) {
    uint32_t found[SCORE_BATCH]; /* ordinals, and then counts */
    uint8_t indexes[SCORE_BATCH];
    postings_locate(word, rows, count, found);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        indexes[kept] = (uint8_t)i;
        found[kept] = found[i];
        kept += found[i] != ORDINAL_NONE;
    }
    postings_counts_of(word, found, kept, found);
    for (size_t i = 0; i < kept; i++) {
        bytes[indexes[i]] = MAXIMUM(bytes[indexes[i]], capped(found[i]));
    }
}

/* Gives the bytes of 1 to SCORE_BATCH rows. */
static void read_bytes(prefix_leaf_t *self, const uint32_t *rows, size_t count, uint8_t *bytes) {
    for (size_t i = 0; i < count; i++) {
        bytes[i] = row_bytes_get(&self->gathered, rows[i]);
    }
    bool is_whole = rows[0] >= self->listed.first_row && rows[count - 1] < self->listed.end_row;
    for (size_t i = 0; !is_whole && i < self->common.count; i++) {
        probe_common_word(&self->common.items[i], rows, count, bytes);
    }
}

static void use_unit(prefix_leaf_t *self, const window_t *window) {
    if (self->leaf.unit != window->unit) {
        self->leaf.unit = window->unit;
        memset(self->known_bounds, 0, sizeof self->known_bounds);
    }
}

/* For a byte that is not 0. */
static inline uint8_t bound_of(prefix_leaf_t *self, const window_t *window, uint32_t row,
                               uint8_t byte) {
    size_t place = byte;
    if (!self->leaf.clause->by_share) {
        uint32_t length = keyword_leaf_length(&self->leaf, row);
        if (byte > KNOWN_COUNTS || length >= KNOWN_LENGTHS) {
            return window_bound(window, value_of(self, row, byte));
        }
        place = (byte - 1U) * KNOWN_LENGTHS + length;
    }
    if (!self->known_bounds[place]) {
        self->known_bounds[place] = window_bound(window, value_of(self, row, byte));
    }
    return self->known_bounds[place];
}

static void probe_bounds(scorer_t *scorer, const window_t *window, const uint32_t *rows,
                         size_t count, uint8_t *bounds) {
    prefix_leaf_t *self = (prefix_leaf_t *)scorer;
    for (size_t i = 0; i < count; i += SCORE_BATCH) {
        read_bytes(self, rows + i, MINIMUM(count - i, (size_t)SCORE_BATCH), bounds + i);
    }
    use_unit(self, window);
    for (size_t i = 0; i < count; i++) {
        bounds[i] = bounds[i] ? bound_of(self, window, rows[i], bounds[i]) : 0;
    }
}

static void gather_common_words(prefix_leaf_t *self, const window_t *window) {
    if (window->first_row >= self->listed.first_row && window->end_row <= self->listed.end_row) {
        return;
    }
    self->listed = *window;
    for (size_t i = 0; i < self->common.count; i++) {
        postings_t *word = &self->common.items[i];
        postings_load_block_of(word, window->first_row);
        for (;;) {
            uint32_t end = postings_rank(word, window->end_row);
            gather_counts(self, word, postings_rank(word, window->first_row), end);
            if (end < POSTINGS_BLOCK) {
                break;
            }
            postings_load_block(word, word->block + 1);
        }
    }
}

/* Appends those rows of the page at `base` that lie in the window, and whose bound is high enough.
 */
static void list_page(prefix_leaf_t *self, uint32_t base, const window_t *window, uint8_t least,
                      bounded_rows_t *out) {
    const kernels_t *kernels = kernels_current();
    const uint8_t *page = row_bytes_page(&self->gathered, base);
    uint64_t bits[PAGE_ROWS / 64];
    uint32_t rows[PAGE_ROWS + BITS_PADDING];
    memset(bits, 0xff, sizeof bits);
    kernels->reaching(page, COUNT_OF(bits), 1, bits, bits);
    size_t count = kernels->list_bits(bits, COUNT_OF(bits), base, rows);
    uint8_t bounds[PAGE_ROWS];
    for (size_t i = 0; i < count; i++) {
        bounds[i] = bound_of(self, window, rows[i], page[rows[i] - base]);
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
    prefix_leaf_t *self = (prefix_leaf_t *)scorer;
    gather_common_words(self, window);
    use_unit(self, window);
    out->count = 0;
    for (uint64_t base = window->first_row - window->first_row % PAGE_ROWS; base < window->end_row;
         base += PAGE_ROWS) {
        if (row_bytes_page(&self->gathered, (uint32_t)base)) {
            list_page(self, (uint32_t)base, window, least, out);
        }
    }
}

static uint64_t score(scorer_t *scorer, const uint32_t *rows, size_t count, double *sums) {
    prefix_leaf_t *self = (prefix_leaf_t *)scorer;
    uint8_t bytes[SCORE_BATCH];
    read_bytes(self, rows, count, bytes);
    uint64_t found = 0;
    for (size_t i = 0; i < count; i++) {
        if (bytes[i]) {
            sums[i] += value_of(self, rows[i], bytes[i]);
            found |= (uint64_t)1 << i;
        }
    }
    return found;
}

static value_t explain(scorer_t *scorer, uint32_t row, arena_t *arena) {
    prefix_leaf_t *self = (prefix_leaf_t *)scorer;
    uint8_t byte;
    read_bytes(self, &row, 1, &byte);
    return keyword_leaf_explain_count(&self->leaf, row, byte, arena);
}

static uint64_t bytes_read(const scorer_t *scorer) {
    const prefix_leaf_t *self = (const prefix_leaf_t *)scorer;
    uint64_t bytes = self->bytes_read + self->postings.bytes_read + keyword_leaf_bytes_read(scorer);
    for (size_t i = 0; i < self->common.count; i++) {
        bytes += self->common.items[i].bytes_read;
    }
    return bytes;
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
    free(self->common.items);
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
