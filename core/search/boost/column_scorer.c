/* A boost by the signal of a column.
 *
 * Nearly every row has some of it, and often only a few have much. One bound for all rows would
 * then prune little, so the boost is clipped at a *level* that few rows pass, into two scorers:
 *  - the *base* bounds what any row has up to the level. It also gives the whole exact value;
 *  - the *peak* bounds what the few have above it. It is listed like a rare word, by a range test
 *    that reads the column's block ranges and high bytes. */
#include "core/search/boost/signal.h"
#include "core/search/filter/earth.h"
#include "core/search/score/costs.h"

enum {
    /* The level is taken from a sample of a span's rows, so that about one in PEAK_SHARE passes. */
    ROWS_PER_SAMPLE = 16,
    PEAK_SHARE = 64,
    /* A base of no more units than this is not worth reading a value for. */
    NEGLIGIBLE_UNITS = 3,
};

#define HIGHEST_LEVEL 0.75 /* of the most: a peak above that would gain too little */
#define REGION_MARGIN 0x1p-20
#define REGION_SLACK 1.01 /* a region is used again for a signal up to this many times its own */

typedef struct column_boost column_boost_t;

typedef struct {
    scorer_t scorer;
    column_boost_t *boost;
    double region_signal; /* what `region` was made for, or 0 */
    region_t region;
} column_part_t;

struct column_boost {
    column_part_t base;
    column_part_t peak;
    signal_t signal;
    double scale;
    double most; /* the weight times the scale */
    bool prune;

    column_t column;
    double samples[SIGNAL_BATCH]; /* of signals */
    size_t sample_count;
    double best_level; /* by the sample */
    double level;
    uint64_t values_read;
    arena_t scratch;
};

static column_boost_t *boost_of(const scorer_t *scorer) {
    return ((const column_part_t *)scorer)->boost;
}

static signal_value_t read_value(column_boost_t *self, uint64_t index) {
    const column_t *column = &self->column;
    const field_t *field = self->signal.field;
    self->values_read++;
    if (field->type != FIELD_GEO) {
        return (signal_value_t){signal_number_of(field, column_cell(column, index))};
    }
    point_t point = column_point(column, index);
    if (!earth_has(point)) {
        section_damaged(&column->cells.section, "a point is not on the earth");
        point = (point_t){0};
    }
    return (signal_value_t){.point = point};
}

/* The greatest signal among a row's values, with that value; or -1 if it has none. */
static double best_signal(column_boost_t *self, uint32_t row, signal_value_t *best_value) {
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

static void enclose(const column_boost_t *self, const planes_t *planes, const uint32_t *rows,
                    size_t count, enclosures_t *out) {
    interval_t cells[SIGNAL_BATCH];
    planes_enclose(planes, rows, count, cells);
    field_type_t type = self->signal.field->type;
    bool are_floats = (type == FIELD_FLOAT && !self->column.widened) || type == FIELD_GEO;
    for (size_t i = 0; i < count; i++) {
        out->least[i] = are_floats ? cell_float(cells[i].least) : (double)cell_int(cells[i].least);
        out->most[i] = are_floats ? cell_float(cells[i].most) : (double)cell_int(cells[i].most);
    }
}

/* Upper bounds on the signals of up to SIGNAL_BATCH rows. They are quick if no row has several
 * values. */
static void bound_signals(column_boost_t *self, const uint32_t *rows, size_t count,
                          double *bounds) {
    const column_t *column = &self->column;
    if (!column->padded || !column->cells.count) {
        for (size_t i = 0; i < count; i++) {
            bounds[i] = best_signal(self, rows[i], &(signal_value_t){0});
        }
        return;
    }
    enclosures_t values[2];
    enclose(self, &column->cells, rows, count, &values[0]);
    if (self->signal.field->type == FIELD_GEO) {
        enclose(self, &column->longitudes, rows, count, &values[1]);
    }
    self->values_read += count;
    self->signal.kind->bound(&self->signal, values, count, bounds);
}

/* The level. */

static void take_sample(column_boost_t *self, const span_t *span) {
    uint32_t rows = span->end_row - span->first_row;
    uint32_t count = self->prune ? MINIMUM(rows / ROWS_PER_SAMPLE, (uint32_t)SIGNAL_BATCH) : 0;
    uint32_t sampled[SIGNAL_BATCH] = {0};
    for (uint32_t i = 0; i < count; i++) {
        sampled[i] = span->first_row + i * (rows / count);
    }
    bound_signals(self, sampled, count, self->samples);
    self->sample_count = count;
    double highest[SIGNAL_BATCH / PEAK_SHARE + 1] = {0};
    for (uint32_t i = 0; i < count; i++) {
        double signal = self->samples[i];
        for (size_t place = 0; place < COUNT_OF(highest); place++) {
            double lower = MINIMUM(signal, highest[place]);
            highest[place] = MAXIMUM(signal, highest[place]);
            signal = lower;
        }
    }
    double level = highest[count / PEAK_SHARE];
    self->best_level = self->most * (count && level < HIGHEST_LEVEL ? level : 1);
}

static void set_level(column_boost_t *self, double level) {
    size_t above = 0;
    for (size_t i = 0; i < self->sample_count; i++) {
        above += self->most * self->samples[i] > level;
    }
    uint32_t rows = self->column.rows_with_value;
    double share = ((double)above + 0.25) / (double)(self->sample_count + 1);
    self->level = level;
    self->base.scorer.most = level;
    self->base.scorer.matches = rows;
    self->peak.scorer.most = self->most - level;
    self->peak.scorer.matches = rows && level < self->most ? (uint32_t)(share * rows) + 1 : 0;
}

/* For both parts. */
static bool open_base(scorer_t *scorer, const span_t *span, double *cost) {
    column_boost_t *self = boost_of(scorer);
    self->column = column_open(segment_file(span->view.segment), self->signal.field);
    self->values_read = 0;
    take_sample(self, span);
    set_level(self, self->best_level);
    *cost += COST_OF_LOOKUP + COST_OF_SCORE * (double)self->values_read;
    return true;
}

static void clip(scorer_t *scorer, double least, double most) {
    column_boost_t *self = boost_of(scorer);
    double level = MAXIMUM(MINIMUM(self->best_level, most), least);
    set_level(self, MINIMUM(level, self->most));
}

static uint32_t next_row(scorer_t *scorer, uint32_t row) {
    return boost_of(scorer)->column.rows_with_value ? row : ROW_NONE;
}

/* Bounds. */

static bool is_peak(const scorer_t *scorer) {
    return scorer == &boost_of(scorer)->peak.scorer;
}

static void probe_bounds(scorer_t *scorer, const window_t *window, const uint32_t *rows,
                         size_t count, uint8_t *bounds) {
    column_boost_t *self = boost_of(scorer);
    uint8_t most = window_bound(window, scorer->most);
    bool is_flat = !scorer->matches || (!is_peak(scorer) && most <= NEGLIGIBLE_UNITS);
    if (is_flat && count) {
        memset(bounds, scorer->matches ? most : 0, count);
        return;
    }
    double floor = is_peak(scorer) ? self->level : 0;
    double weight = self->most;
    window_t units = *window;
    for (size_t first = 0; first < count; first += SIGNAL_BATCH) {
        size_t size = MINIMUM(count - first, (size_t)SIGNAL_BATCH);
        double signals[SIGNAL_BATCH];
        bound_signals(self, rows + first, size, signals);
        for (size_t i = 0; i < size; i++) {
            double own = weight * signals[i] - floor;
            uint8_t bound = window_bound(&units, MAXIMUM(own, 0));
            bounds[first + i] = (uint8_t)(MINIMUM(bound, most) * (own > 0));
        }
    }
}

typedef struct {
    const column_t *column;
    intervals_t cells;
    intervals_t longitudes;
} region_test_t;

static void test_region(const void *context, uint64_t block, block_bits_t *values) {
    const region_test_t *test = context;
    planes_match(&test->column->cells, block, test->cells, values);
    if (test->longitudes.count) {
        planes_match(&test->column->longitudes, block, test->longitudes, values);
    }
}

/* Sets `test` to pass each value that gives a bound of `least`. False if any value may do so. */
static bool find_region(column_part_t *part, const window_t *window, uint8_t least,
                        region_test_t *test) {
    column_boost_t *self = part->boost;
    double value = (is_peak(&part->scorer) ? self->level : 0) + (least - 1) * window->unit;
    double signal = MINIMUM(value / self->most, 1) * (1 - REGION_MARGIN);
    if (!(value > 0 && signal > 0)) {
        return false;
    }
    if (signal < part->region_signal || signal > part->region_signal * REGION_SLACK) {
        part->region_signal = signal;
        part->region = self->signal.kind->region(&self->signal, signal);
    }
    const region_t *region = &part->region;
    intervals_t cells = {&region->cells, region->cells.least <= region->cells.most};
    arena_reset(&self->scratch);
    *test = (region_test_t){&self->column,
                            column_stored_intervals(&self->column, cells, &self->scratch),
                            {region->longitudes, region->longitude_count}};
    return true;
}

static void list_bounds(scorer_t *scorer, const window_t *window, uint8_t least,
                        bounded_rows_t *out) {
    region_test_t test;
    bool has_region = find_region((column_part_t *)scorer, window, least, &test);
    out->count = 0;
    for (uint32_t block = window->first_row / PLANES_BLOCK;
         scorer->matches && block < divide_up(window->end_row, PLANES_BLOCK); block++) {
        block_bits_t rows = block_rows_between(block, window->first_row, window->end_row);
        column_select(&boost_of(scorer)->column, block, has_region ? test_region : NULL, &test,
                      &rows);
        block_rows_append(out, block, &rows);
    }
    probe_bounds(scorer, window, out->rows, out->count, out->bounds);
    bounded_rows_t list = *out;
    size_t kept = 0;
    for (size_t i = 0; i < list.count; i++) {
        uint8_t bound = list.bounds[i];
        list.rows[kept] = list.rows[i];
        list.bounds[kept] = bound;
        kept += bound >= least;
    }
    out->count = kept;
}

/* Exact values. */

static uint64_t score(scorer_t *scorer, const uint32_t *rows, size_t count, double *sums) {
    column_boost_t *self = boost_of(scorer);
    uint64_t found = 0;
    for (size_t i = 0; i < count && !is_peak(scorer); i++) {
        double signal = best_signal(self, rows[i], &(signal_value_t){0});
        if (signal >= 0) {
            sums[i] += self->most * signal;
            found |= (uint64_t)1 << i;
        }
    }
    return found;
}

static value_t explain(scorer_t *scorer, uint32_t row, arena_t *arena) {
    column_boost_t *self = boost_of(scorer);
    signal_value_t value = {0};
    double signal = best_signal(self, row, &value);
    return boost_explain(self->signal.boost, self->scale,
                         self->signal.kind->explain(&self->signal, value, arena),
                         self->most * signal, arena);
}

static uint64_t bytes_read(const scorer_t *scorer) {
    return is_peak(scorer) ? 0 : boost_of(scorer)->values_read * sizeof(uint64_t);
}

static void release(void *boost) {
    arena_free(&((column_boost_t *)boost)->scratch);
}

static bool open_part(scorer_t *scorer, const span_t *span, double *cost) {
    return is_peak(scorer) || open_base(scorer, span, cost);
}

static const scorer_kind_t COLUMN_PART = {
    .open = open_part,
    .next_row = next_row,
    .clip = clip,
    .list_bounds = list_bounds,
    .probe_bounds = probe_bounds,
    .score = score,
    .explain = explain,
    .bytes_read = bytes_read,
};

boost_scorers_t column_scorers_new(const signal_kind_t *kind, const boost_t *boost,
                                   const field_t *field, double scale,
                                   const boost_context_t *context) {
    column_boost_t *self = arena_array(context->arena, column_boost_t, 1);
    double effort = field->type == FIELD_GEO ? 4 : 1.5;
    scorer_t part = {.kind = &COLUMN_PART, .is_approximate = true, .bound_effort = effort};
    *self = (column_boost_t){.base = {.scorer = part, .boost = self},
                             .peak = {.scorer = part, .boost = self},
                             .signal = {.kind = kind, .boost = boost, .field = field},
                             .scale = scale,
                             .most = boost->weight * scale,
                             .prune = context->prune};
    self->base.scorer.is_dense = true;
    self->base.scorer.score_effort = 4 * effort;
    arena_defer(context->arena, release, self);
    if (kind->prepare) {
        kind->prepare(&self->signal);
    }
    return (boost_scorers_t){{&self->peak.scorer, &self->base.scorer}, 2};
}
