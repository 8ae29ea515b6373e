/* A block of rows is matched when one of them is first asked about, and kept for its window. */
#include "core/search/boost/filter_scorer.h"

#include "core/kernels/dispatch.h"
#include "core/search/filter/segment_filter.h"
#include "core/search/score/costs.h"

enum {
    KEPT_BLOCKS = WINDOW_ROWS / PLANES_BLOCK + 1,
    SAMPLED_BLOCKS = 4, /* to estimate how many rows pass */
    DENSE_SHARE = 32,   /* a filter that passes more than one row in so many is not worth listing */
};

typedef struct {
    uint32_t end; /* the number of the block, plus 1; or 0 for none */
    block_bits_t passed;
} kept_block_t;

typedef struct {
    scorer_t scorer;
    filter_node_t *nodes;
    size_t node_count;
    value_t explanation;
    bool prune;
    buffer_t scratch;

    const segment_t *segment;
    arena_t resolved; /* holds what is made for the segment */
    kept_block_t *kept;
    uint64_t effort; /* as in filter_match_block */
} filter_scorer_t;

/* Appends those rows of a block, with no bounds yet. It is quickest where they are few. */
static void block_rows_append(bounded_rows_t *list, uint32_t block, const block_bits_t *rows) {
    bounded_rows_reserve(list, PLANES_BLOCK);
    uint32_t *next = list->rows + list->count;
    for (uint32_t word = 0; word < PLANES_BLOCK_WORDS; word++) {
        for (uint64_t left = rows->words[word]; left; left &= left - 1) {
            *next++ = block * PLANES_BLOCK + 64 * word + (uint32_t)__builtin_ctzll(left);
        }
    }
    list->count = (size_t)(next - list->rows);
}

static const block_bits_t *passed_in(filter_scorer_t *self, uint32_t block) {
    if (!self->kept) {
        self->kept = arena_array(&self->resolved, kept_block_t, KEPT_BLOCKS);
    }
    kept_block_t *kept = &self->kept[block % KEPT_BLOCKS];
    if (kept->end != block + 1) {
        kept->end = block + 1;
        kept->passed = block_rows_between(block, 0, segment_rows(self->segment));
        self->effort += filter_match_block(self->nodes, block, &kept->passed);
    }
    return &kept->passed;
}

static bool passes(filter_scorer_t *self, uint32_t row) {
    return self->prune ? bitset_test(passed_in(self, row / PLANES_BLOCK)->words, row % PLANES_BLOCK)
                       : filter_match_row(self->nodes, self->segment, row, &self->scratch);
}

static bool is_by_ids(const filter_scorer_t *self) {
    return self->nodes->condition->kind == CONDITION_IDS;
}

/* Sets how many rows pass, which is 0 only if none does, and what it costs to find them. */
static void estimate(filter_scorer_t *self, const span_t *span) {
    scorer_t *scorer = &self->scorer;
    uint32_t rows = segment_rows(self->segment);
    scorer->bound_effort = 1;
    if (is_by_ids(self) || self->nodes->condition->kind == CONDITION_STRINGS) {
        if (!self->nodes->stored.count && !self->nodes->needs_omitted) {
            scorer->matches = 0;
            return;
        }
    }
    uint32_t first = span->first_row / PLANES_BLOCK;
    uint32_t blocks = (uint32_t)divide_up(span->end_row, PLANES_BLOCK) - first;
    uint32_t samples = MINIMUM(blocks, (uint32_t)SAMPLED_BLOCKS);
    size_t passed = 0;
    for (uint32_t i = 0; i < samples; i++) {
        const block_bits_t *bits = passed_in(self, first + i * (blocks / samples));
        passed += kernels_current()->count_bits(bits->words, PLANES_BLOCK_WORDS);
    }
    double times = (double)rows / MAXIMUM(MINIMUM(samples * PLANES_BLOCK, rows), 1U);
    scorer->matches = (uint32_t)MINIMUM((double)passed * times + 1, rows);
    double to_match = is_by_ids(self) ? 0 : COST_OF_FILTER_EFFORT * (double)self->effort * times;
    scorer->bound_effort += to_match / (COST_OF_PROBE_BITMAP * scorer->matches);
}

static bool open_filter(scorer_t *scorer, const span_t *span, double *cost) {
    filter_scorer_t *self = (filter_scorer_t *)scorer;
    self->segment = span->view.segment;
    arena_reset(&self->resolved);
    self->kept = NULL;
    self->effort = 0;
    for (size_t i = 0; i < self->node_count; i++) {
        filter_node_resolve(&self->nodes[i], self->segment, &self->resolved);
    }
    if (self->prune) {
        estimate(self, span);
    }
    scorer->is_dense = scorer->matches > segment_rows(self->segment) / DENSE_SHARE;
    *cost +=
        COST_OF_LOOKUP * (double)self->node_count + COST_OF_FILTER_EFFORT * (double)self->effort;
    return true;
}

static uint32_t next_row(scorer_t *scorer, uint32_t row) {
    filter_scorer_t *self = (filter_scorer_t *)scorer;
    if (!is_by_ids(self)) {
        return scorer->matches ? row : ROW_NONE;
    }
    intervals_t later = intervals_overlapping(self->nodes->stored, row, ROW_NONE);
    return later.count ? (uint32_t)MAXIMUM(later.items->least, row) : ROW_NONE;
}

static void list_bounds(scorer_t *scorer, const window_t *window, uint8_t least,
                        bounded_rows_t *out) {
    uint8_t bound = window_bound(window, scorer->most);
    out->count = 0;
    for (uint32_t block = window->first_row / PLANES_BLOCK;
         bound >= least && block < divide_up(window->end_row, PLANES_BLOCK); block++) {
        block_bits_t rows = block_rows_between(block, window->first_row, window->end_row);
        block_bits_keep(&rows, passed_in((filter_scorer_t *)scorer, block));
        block_rows_append(out, block, &rows);
    }
    if (out->count) {
        memset(out->bounds, bound, out->count);
    }
}

static void probe_bounds(scorer_t *scorer, const window_t *window, const uint32_t *rows,
                         size_t count, uint8_t *bounds) {
    uint8_t bound = window_bound(window, scorer->most);
    for (size_t i = 0; i < count;) {
        uint32_t block = rows[i] / PLANES_BLOCK;
        const uint64_t *passed = passed_in((filter_scorer_t *)scorer, block)->words;
        for (; i < count && rows[i] / PLANES_BLOCK == block; i++) {
            bounds[i] = (uint8_t)(bound * bitset_test(passed, rows[i] % PLANES_BLOCK));
        }
    }
}

static void add_bounds(scorer_t *scorer, const window_t *window, uint8_t *sums) {
    uint8_t bounds[PLANES_BLOCK + BITS_PADDING];
    memset(bounds, window_bound(window, scorer->most), sizeof bounds);
    for (size_t word = window_base(window) / 64, end = word + window_words(window); word < end;) {
        size_t within = word % PLANES_BLOCK_WORDS;
        size_t words = MINIMUM(PLANES_BLOCK_WORDS - within, end - word);
        const block_bits_t *passed =
            passed_in((filter_scorer_t *)scorer, (uint32_t)(word / PLANES_BLOCK_WORDS));
        kernels_current()->spread((const uint8_t *)(passed->words + within), words, bounds, sums);
        sums += 64 * words;
        word += words;
    }
}

static uint64_t score(scorer_t *scorer, const uint32_t *rows, size_t count, double *sums) {
    uint64_t found = 0;
    for (size_t i = 0; i < count; i++) {
        if (passes((filter_scorer_t *)scorer, rows[i])) {
            sums[i] += scorer->most;
            found |= (uint64_t)1 << i;
        }
    }
    return found;
}

static value_t explain(scorer_t *scorer, uint32_t row, arena_t *arena) {
    (void)row;
    return value_clone(&((filter_scorer_t *)scorer)->explanation, arena);
}

/* As with a search's own filter, what it reads is not counted. */
static uint64_t bytes_read(const scorer_t *scorer) {
    (void)scorer;
    return 0;
}

static void release(void *scorer) {
    filter_scorer_t *self = scorer;
    arena_free(&self->resolved);
    buffer_free(&self->scratch);
}

static const scorer_kind_t FILTER_SCORER = {
    .open = open_filter,
    .next_row = next_row,
    .list_bounds = list_bounds,
    .probe_bounds = probe_bounds,
    .add_bounds = add_bounds,
    .score = score,
    .explain = explain,
    .bytes_read = bytes_read,
};

status_t filter_scorer_new(scorer_t **out, const filter_t *filter, double value,
                           value_t explanation, const boost_context_t *context, failure_t *err) {
    filter_scorer_t *self = arena_array(context->arena, filter_scorer_t, 1);
    *self = (filter_scorer_t){.scorer = {.kind = &FILTER_SCORER,
                                         .most = value,
                                         .matches = 1,
                                         .bound_effort = 1,
                                         .score_effort = (double)filter->conditions_count},
                              .node_count = filter->conditions_count,
                              .explanation = explanation,
                              .prune = context->prune};
    arena_defer(context->arena, release, self);
    *out = &self->scorer;
    return segment_filter_new(&self->nodes, filter, context->schema, context->arena, err);
}
