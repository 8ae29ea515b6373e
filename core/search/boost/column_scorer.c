/* A boost by the signal of a column.
 *
 * Nearly every row has some of it, so its bounds come from a table with an entry for each of the
 * column's buckets. A bucket is *loose* if its signals lie far apart, as in the one around a
 * distance's origin. Its rows are bounded by their own values instead. */
#include "core/kernels/dispatch.h"
#include "core/search/boost/signal.h"
#include "core/search/score/costs.h"

enum {
    LEAST_BUCKETED_ROWS = 16, /* a shorter span, such as an explanation's, is all loose */
    LOOSE = UINT8_MAX,        /* in the table */
    LOOSE_UNITS = 80,         /* between a bucket's bound and its least signal */
    /* A slice of the table is made flat, and so quicker, if that raises no entry by more. */
    FLAT_UNITS = 14,
    CHUNK_WORDS = 64,
    CHUNK_ROWS = 64 * CHUNK_WORDS,
};

typedef struct {
    scorer_t scorer;
    signal_t signal;
    double scale;
    bool prune;
    uint64_t values_read;

    column_t column;
    buckets_builder_t builder;
    const buckets_t *buckets; /* or NULL */
    double most[BUCKETS];     /* that a row of each bucket gains */
    double spread[BUCKETS];   /* about how much less one may gain */
    double table_unit;        /* what `table` was made for, or 0 */
    uint8_t table[BUCKETS];
    bool has_loose_rows;
} column_scorer_t;

static signal_value_t read_value(column_scorer_t *self, uint64_t index) {
    self->values_read++;
    return signal_value_at(&self->column, self->signal.field, index);
}

static double bound_at(const signal_t *signal, signal_value_t value) {
    return signal->kind->bound(signal, &(enclosure_t){value, value});
}

/* The buckets. */

static void bound_buckets(column_scorer_t *self) {
    const signal_t *signal = &self->signal;
    double weight = self->scorer.most;
    for (size_t i = BUCKET_OF_NO_VALUE + 1; i < BUCKET_OF_SEVERAL_VALUES; i++) {
        const enclosure_t *values = &self->buckets->enclosures[i];
        if (self->buckets->sizes[i]) {
            double at_ends =
                MINIMUM(bound_at(signal, values->least), bound_at(signal, values->most));
            self->most[i] = weight * signal->kind->bound(signal, values);
            self->spread[i] = self->most[i] - weight * at_ends;
        }
    }
}

static bool open_column(scorer_t *scorer, const span_t *span, double *cost) {
    column_scorer_t *self = (column_scorer_t *)scorer;
    const segment_t *segment = span->view.segment;
    self->column = column_open(segment_file(segment), self->signal.field);
    self->values_read = 0;
    self->table_unit = 0;
    self->buckets = NULL;
    scorer->matches = self->column.rows_with_value;
    *cost += COST_OF_LOOKUP;
    if (self->prune && scorer->matches && span->end_row - span->first_row >= LEAST_BUCKETED_ROWS) {
        self->buckets =
            buckets_of(segment, &self->column, self->signal.field, &self->builder, cost);
        if (!self->buckets) {
            return false;
        }
        bound_buckets(self);
        *cost += COST_OF_SCORE * BUCKETS;
        double several = self->buckets->sizes[BUCKET_OF_SEVERAL_VALUES];
        scorer->bound_effort = 1 + scorer->score_effort * several / scorer->matches;
    }
    return true;
}

static uint32_t next_row(scorer_t *scorer, uint32_t row) {
    return scorer->matches ? row : ROW_NONE;
}

/* `sizes` says which entries any row will read. */
static void flatten(uint8_t entries[TABLE_SLICE], const uint32_t sizes[TABLE_SLICE]) {
    int least = UINT8_MAX;
    int most = 0;
    for (size_t i = 0; i < TABLE_SLICE; i++) {
        least = sizes[i] ? MINIMUM(least, (int)entries[i]) : least;
        most = sizes[i] ? MAXIMUM(most, (int)entries[i]) : most;
    }
    if (most < LOOSE && most - least <= FLAT_UNITS) {
        memset(entries, most, TABLE_SLICE);
    }
}

static void make_table(column_scorer_t *self, const window_t *window) {
    self->table_unit = window->unit;
    self->has_loose_rows = false;
    const uint32_t *sizes = self->buckets->sizes;
    for (size_t i = 0; i < BUCKETS; i++) {
        bool is_loose =
            i == BUCKET_OF_SEVERAL_VALUES || self->spread[i] > LOOSE_UNITS * window->unit;
        self->table[i] = is_loose ? LOOSE : window_bound(window, self->most[i]);
        self->has_loose_rows |= sizes[i] && self->table[i] == LOOSE;
    }
    self->table[BUCKET_OF_NO_VALUE] = 0;
    for (size_t i = 0; i < BUCKETS; i += TABLE_SLICE) {
        flatten(self->table + i, sizes + i);
    }
}

static const uint8_t *table_for(column_scorer_t *self, const window_t *window) {
    if (self->table_unit != window->unit) {
        make_table(self, window);
    }
    return self->table;
}

/* Bounds. */

static uint8_t bound_by_values(column_scorer_t *self, const window_t *window, uint32_t row) {
    double best = 0;
    cells_t cells = column_row(&self->column, row);
    for (uint64_t index = cells.first; index < cells.end; index++) {
        double bound = bound_at(&self->signal, read_value(self, index));
        best = MAXIMUM(best, bound);
    }
    return cells.first < cells.end ? window_bound(window, self->scorer.most * best) : 0;
}

static void probe_bounds(scorer_t *scorer, const window_t *window, const uint32_t *rows,
                         size_t count, uint8_t *bounds) {
    column_scorer_t *self = (column_scorer_t *)scorer;
    const uint8_t *table = self->buckets ? table_for(self, window) : NULL;
    for (size_t i = 0; i < count; i++) {
        uint8_t bound = table ? table[self->buckets->of_row[rows[i]]] : LOOSE;
        bounds[i] = bound == LOOSE ? bound_by_values(self, window, rows[i]) : bound;
    }
}

/* Some rows of a window, from a multiple of 64. */
typedef struct {
    uint32_t base;
    size_t words;
    const uint64_t *admitted; /* those that lie in the window */
    uint8_t bounds[CHUNK_ROWS];
    uint32_t listed[CHUNK_ROWS + BITS_PADDING];
} bounded_chunk_t;

/* Lists the rows whose bound is `least` or more, and returns how many they are. */
static size_t list_reaching(bounded_chunk_t *chunk, uint8_t least) {
    const kernels_t *kernels = kernels_current();
    uint64_t bits[CHUNK_WORDS];
    size_t count = kernels->reaching(chunk->bounds, chunk->words, least, chunk->admitted, bits);
    return count ? kernels->list_bits(bits, chunk->words, chunk->base, chunk->listed) : 0;
}

static void bound_chunk(column_scorer_t *self, const window_t *window, const uint64_t *admitted,
                        size_t word, bounded_chunk_t *chunk) {
    chunk->base = window_base(window) + 64 * (uint32_t)word;
    chunk->words = MINIMUM(window_words(window) - word, (size_t)CHUNK_WORDS);
    chunk->admitted = admitted + word;
    if (self->buckets) {
        kernels_current()->look_up(self->buckets->of_row + chunk->base, chunk->words,
                                   table_for(self, window), chunk->bounds);
    } else {
        memset(chunk->bounds, LOOSE, 64 * chunk->words);
    }
    size_t loose = !self->buckets || self->has_loose_rows ? list_reaching(chunk, LOOSE) : 0;
    for (size_t i = 0; i < loose; i++) {
        uint32_t row = chunk->listed[i];
        chunk->bounds[row - chunk->base] = bound_by_values(self, window, row);
    }
}

static void add_bounds(scorer_t *scorer, const window_t *window, uint8_t *sums) {
    uint64_t admitted[WINDOW_WORDS];
    window_admit(window, NULL, admitted);
    bounded_chunk_t chunk;
    for (size_t word = 0; word < window_words(window); word += CHUNK_WORDS) {
        bound_chunk((column_scorer_t *)scorer, window, admitted, word, &chunk);
        kernels_current()->add_bytes(chunk.bounds, chunk.words, sums + 64 * word);
    }
}

static void list_bounds(scorer_t *scorer, const window_t *window, uint8_t least,
                        bounded_rows_t *out) {
    uint64_t admitted[WINDOW_WORDS];
    window_admit(window, NULL, admitted);
    bounded_chunk_t chunk;
    out->count = 0;
    for (size_t word = 0; word < window_words(window); word += CHUNK_WORDS) {
        bound_chunk((column_scorer_t *)scorer, window, admitted, word, &chunk);
        size_t count = list_reaching(&chunk, least);
        bounded_rows_reserve(out, count);
        for (size_t i = 0; i < count; i++, out->count++) {
            out->rows[out->count] = chunk.listed[i];
            out->bounds[out->count] = chunk.bounds[chunk.listed[i] - chunk.base];
        }
    }
}

/* Exact values. */

/* The greatest signal among a row's values, with that value; or -1 if it has none. */
static double best_signal(column_scorer_t *self, uint32_t row, signal_value_t *best_value) {
    double best = -1;
    cells_t cells = column_row(&self->column, row);
    for (uint64_t index = cells.first; index < cells.end; index++) {
        signal_value_t value = read_value(self, index);
        double signal = self->signal.kind->of(&self->signal, value);
        if (signal > best) {
            best = signal;
            *best_value = value;
        }
    }
    return best;
}

static uint64_t score(scorer_t *scorer, const uint32_t *rows, size_t count, double *sums) {
    uint64_t found = 0;
    for (size_t i = 0; i < count; i++) {
        double signal = best_signal((column_scorer_t *)scorer, rows[i], &(signal_value_t){0});
        if (signal >= 0) {
            sums[i] += scorer->most * signal;
            found |= (uint64_t)1 << i;
        }
    }
    return found;
}

static value_t explain(scorer_t *scorer, uint32_t row, arena_t *arena) {
    column_scorer_t *self = (column_scorer_t *)scorer;
    signal_value_t value = {0};
    double signal = best_signal(self, row, &value);
    return boost_explain(self->signal.boost, self->scale,
                         self->signal.kind->explain(&self->signal, value, arena),
                         scorer->most * signal, arena);
}

static uint64_t bytes_read(const scorer_t *scorer) {
    return ((const column_scorer_t *)scorer)->values_read * sizeof(uint64_t);
}

static void release(void *scorer) {
    buckets_builder_free(&((column_scorer_t *)scorer)->builder);
}

static const scorer_kind_t COLUMN_SCORER = {
    .open = open_column,
    .next_row = next_row,
    .list_bounds = list_bounds,
    .probe_bounds = probe_bounds,
    .add_bounds = add_bounds,
    .score = score,
    .explain = explain,
    .bytes_read = bytes_read,
};

scorer_t *column_scorer_new(const signal_kind_t *kind, const boost_t *boost, const field_t *field,
                            double scale, const boost_context_t *context) {
    column_scorer_t *self = arena_array(context->arena, column_scorer_t, 1);
    self->scorer = (scorer_t){.kind = &COLUMN_SCORER,
                              .is_approximate = true,
                              .is_dense = true,
                              .most = boost->weight * scale,
                              .bound_effort = 1,
                              .score_effort = field->type == FIELD_GEO ? 16 : 6};
    self->signal = (signal_t){.kind = kind, .boost = boost, .field = field};
    self->scale = scale;
    self->prune = context->prune;
    arena_defer(context->arena, release, self);
    if (kind->prepare) {
        kind->prepare(&self->signal);
    }
    return &self->scorer;
}
