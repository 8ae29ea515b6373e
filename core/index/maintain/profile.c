/* A hit counts as found if its exact score reaches the true k-th best, so ties cost no recall. */
#include "core/index/maintain/profile.h"

#include <math.h>

#include "core/index/manifest/recall.h"
#include "core/search/collect/ranker.h"
#include "core/search/plan/run.h"
#include "core/search/vector/rescored.h"
#include "core/search/vector/shared_scan.h"

static const uint32_t KS[] = {1, 10, 100, 1000};
static const uint32_t DEPTHS[] = {10,  15,  20,   30,   45,   70,   100,  150,  200,  300,
                                  450, 700, 1000, 1500, 2000, 3000, 4500, 7000, 10000};
static const float TARGETS[] = {0.9F, 0.95F, 0.99F, 0.999F};

enum { K_COUNT = COUNT_OF(KS), DEPTH_COUNT = COUNT_OF(DEPTHS), STORED_QUERIES = 200 };

/* Greater depths are not tried once recall is as sure as this. */
static const float AMPLE_RECALL = 0.999F;

/* A near copy of a stored query is this much closer to it, in score, than the last of its hits. */
static const float COPY_SHARE = 1.0F / 32;
/* A stored vector with more is boilerplate, and makes no query. */
enum { MOST_COPIES = 1000 };

typedef struct {
    const float *vector;
    held_out_t *held_out; /* where it is stored, and its copies */
    size_t held_out_count;
    size_t hits[K_COUNT]; /* of the exact answer */
    float last_scores[K_COUNT];
} profile_query_t;

typedef struct {
    const collection_entry_t *collection;
    const field_t *field;
    LIST(span_t) spans;
    LIST(profile_query_t) queries;
    shared_scan_t shared_scan;
    arena_t scratch; /* of the current search */
    arena_t *arena;
    recall_table_t table;
} profiler_t;

typedef struct {
    double sum;
    double squares;
    double greatest_loss;
} recalls_t;

static status_t run_search(profiler_t *self, const profile_query_t *query, vector_mode_t mode,
                           const recall_row_t *row, collector_t *collector, failure_t *err) {
    vector_search_t search = {
        .field = self->field,
        .query = query->vector,
        .prune = true,
        .spans = self->spans.items,
        .span_count = self->spans.count,
        .collector = collector,
        .shared_scan = &self->shared_scan,
        .mode = mode,
        .recall = row->target,
        .rescores = mode_ranks_by_codes(mode),
        .walk = walk_plan_of(row->k, row->candidates, collection_rows(self->collection)),
        .held_out = query->held_out,
        .held_out_count = query->held_out_count};
    scan_t *scan;
    TRY(vector_scan_new(&scan, &search, err));
    while (scan->step(scan)) {
    }
    scan->destroy(scan);
    return spans_check(self->spans.items, self->spans.count, err);
}

/* The hits of a search with a row's settings, by their exact scores. */
static status_t rank(profiler_t *self, const profile_query_t *query, vector_mode_t mode,
                     const recall_row_t *row, ranked_t *out, failure_t *err) {
    ranker_t *ranker;
    order_t order = {0};
    arena_reset(&self->scratch);
    TRY(ranker_new(&ranker, row->k, &order, &self->collection->schema, &self->scratch, err));
    status_t status = run_search(self, query, mode, row, ranker_collector(ranker), err);
    if (!status) {
        *out = ranker_list(ranker, &self->scratch);
        *out = mode_ranks_by_codes(mode) ? ranked_rescored(out, &self->scratch) : *out;
    }
    ranker_destroy(&ranker);
    return status ? status : spans_check(self->spans.items, self->spans.count, err);
}

/* Collects the rows whose scores lie from the cutoff up to `highest`. */
typedef struct {
    collector_t collector;
    float highest;
    LIST(held_out_t) rows;
} copies_t;

static void copies_offer(collector_t *collector, const span_t *span, uint32_t row, float score,
                         uint64_t match_detail) {
    (void)match_detail;
    copies_t *self = (copies_t *)collector;
    if (score >= collector->score_cutoff && score <= self->highest) {
        list_push(&self->rows, (held_out_t){span, row});
    }
    if (self->rows.count > MOST_COPIES) {
        collector->score_cutoff = INFINITY;
    }
}

/* Adds a stored vector to the queries, unless it is boilerplate. Its copies are held out with it:
 * they would be its best hits, and far easier to find than those of a real query. */
static status_t add_stored_query(profiler_t *self, const float *vector, held_out_t own,
                                 failure_t *err) {
    profile_query_t query = {vector, &own, .held_out_count = 1};
    recall_row_t row = {.k = KS[K_COUNT - 1]};
    ranked_t list;
    TRY(rank(self, &query, MODE_EXACT, &row, &list, err));
    similarity_t similarity = similarity_of(vector, self->field->dimensions, self->field->metric);
    float score = similarity_score(&similarity, vector);
    float last = list.count ? list.hits[list.count - 1].score : INFINITY;
    float margin = COPY_SHARE * score - COPY_SHARE * last;
    copies_t copies = {{score - margin, collector_plain_cutoff, .offer = copies_offer},
                       .highest = score + margin};
    list_push(&copies.rows, own);
    /* Under the dot product, a short vector's copies are not among its hits. */
    status_t status = margin >= 0
                          ? run_search(self, &query, MODE_EXACT, &row, &copies.collector, err)
                          : STATUS_OK;
    if (!status && copies.rows.count <= MOST_COPIES) {
        query.held_out_count = copies.rows.count;
        query.held_out = arena_array(self->arena, held_out_t, copies.rows.count);
        memcpy(query.held_out, copies.rows.items, copies.rows.count * sizeof own);
        list_push(&self->queries, query);
    }
    free(copies.rows.items);
    return status;
}

static void add_recall(recalls_t *recalls, const profile_query_t *query, size_t k_number,
                       const ranked_t *list) {
    size_t found = 0;
    for (size_t i = 0; i < list->count; i++) {
        found += list->hits[i].score >= query->last_scores[k_number];
    }
    size_t hits = query->hits[k_number];
    double recall = found < hits ? (double)found / (double)hits : 1;
    recalls->sum += recall;
    recalls->squares += recall * recall;
    recalls->greatest_loss = MAXIMUM(recalls->greatest_loss, 1 - recall);
}

static float four_places(double share) {
    return (float)(floor(MAXIMUM(share, 0) * 1e4 + 1e-6) / 1e4);
}

/* Adds a row with these settings to the table, and fills in its figures. */
static status_t measure_row(profiler_t *self, vector_mode_t mode, size_t k_number, uint32_t width,
                            float target, failure_t *err) {
    recall_row_t row = {slice_of(MODE_NAMES[mode]), KS[k_number], width, .target = target};
    recalls_t recalls = {0};
    for (size_t i = 0; i < self->queries.count; i++) {
        ranked_t list;
        TRY(rank(self, &self->queries.items[i], mode, &row, &list, err));
        add_recall(&recalls, &self->queries.items[i], k_number, &list);
    }
    double count = (double)self->queries.count;
    double mean = recalls.sum / count;
    row.mean = four_places(mean);
    row.worst = four_places(1 - recalls.greatest_loss);
    row.assured =
        four_places(mean - 3 * sqrt(MAXIMUM(recalls.squares / count - mean * mean, 0) / count));
    arena_push(self->arena, self->table.rows, self->table.rows_count, row);
    return STATUS_OK;
}

static status_t find_exact_answers(profiler_t *self, failure_t *err) {
    for (profile_query_t *query = self->queries.items;
         query < self->queries.items + self->queries.count; query++) {
        ranked_t list;
        TRY(rank(self, query, MODE_EXACT, &(recall_row_t){.k = KS[K_COUNT - 1]}, &list, err));
        for (size_t i = 0; i < K_COUNT && list.count; i++) {
            query->hits[i] = MINIMUM(list.count, (size_t)KS[i]);
            query->last_scores[i] = list.hits[query->hits[i] - 1].score;
        }
    }
    return STATUS_OK;
}

static status_t measure_scans(profiler_t *self, failure_t *err) {
    for (size_t i = 0; i < K_COUNT; i++) {
        TRY(measure_row(self, MODE_QUANTIZED, i, KS[i], 0, err));
    }
    for (size_t i = 0; i < K_COUNT; i++) {
        for (size_t j = 0; j < COUNT_OF(TARGETS); j++) {
            TRY(measure_row(self, MODE_RESCORE, i, KS[i], TARGETS[j], err));
        }
    }
    return STATUS_OK;
}

static status_t measure_walks(profiler_t *self, size_t k_number, failure_t *err) {
    for (size_t j = 0; j < DEPTH_COUNT; j++) {
        if (DEPTHS[j] >= KS[k_number]) {
            TRY(measure_row(self, MODE_GRAPH, k_number, DEPTHS[j], 0, err));
            if (self->table.rows[self->table.rows_count - 1].assured >= AMPLE_RECALL) {
                break;
            }
        }
    }
    return STATUS_OK;
}

static status_t open_spans(profiler_t *self, const snapshot_t *snapshot, failure_t *err) {
    for (uint32_t shard = 0; shard < self->collection->shards_count; shard++) {
        const view_t *views;
        TRY(snapshot_shard(snapshot, self->collection, shard, &views, err));
        for (size_t i = 0; i < self->collection->shards[shard].segments_count; i++) {
            list_push(&self->spans, (span_t){.view = views[i],
                                             .end_row = segment_rows(views[i].segment),
                                             .mask = view_live(&views[i])});
        }
    }
    return STATUS_OK;
}

/* Takes queries that are evenly spaced among the live rows that have a vector. */
static status_t take_stored_queries(profiler_t *self, failure_t *err) {
    uint64_t with_vectors = 0;
    for (size_t i = 0; i < self->spans.count; i++) {
        vectors_t vectors =
            vectors_open(segment_file(self->spans.items[i].view.segment), self->field->name);
        with_vectors += MINIMUM(vectors.count, vectors.rows);
    }
    uint64_t stride =
        divide_up(MINIMUM(with_vectors, collection_documents(self->collection)), STORED_QUERIES);
    uint64_t passed = 0;
    uint64_t due = stride / 2;
    for (const span_t *span = self->spans.items; span < self->spans.items + self->spans.count;
         span++) {
        vectors_t vectors = vectors_open(segment_file(span->view.segment), self->field->name);
        uint32_t rows = vectors.count && vectors_fit(&vectors, self->field) ? span->end_row : 0;
        for (uint32_t row = 0; row < rows; row++) {
            const float *vector;
            vector_range_t own = vectors_of_rows(&vectors, row, row + 1);
            if ((!span->mask || bitset_test(span->mask, row)) && own.first < own.end &&
                passed++ >= due && vectors_of_row(&vectors, row, &vector)) {
                TRY(vector_check(vector, vectors.dimensions, self->field->metric, err));
                TRY(add_stored_query(self, vector, (held_out_t){span, row}, err));
                due += stride;
            }
        }
    }
    TRY(spans_check(self->spans.items, self->spans.count, err));
    if (self->queries.count) {
        return STATUS_OK;
    }
    return failure_set(err, STATUS_INVALID, "field \"%.*s\" has %s", SLICE_ARGS(self->field->name),
                       passed ? "only copies of a few vectors, so its profile needs query vectors"
                              : "no vectors");
}

static status_t take_given_queries(profiler_t *self, const value_t *queries, failure_t *err) {
    if (queries->count > LIMIT_PROFILE_QUERIES) {
        return failure_set(err, STATUS_LIMIT, "there are %zu queries, and the limit is %d",
                           queries->count, LIMIT_PROFILE_QUERIES);
    }
    for (size_t i = 0; i < queries->count; i++) {
        float *vector = arena_array(self->arena, float, self->field->dimensions);
        if (document_vector(&queries->items[i], self->field, vector, err)) {
            return failure_wrap(err, "query %zu", i + 1);
        }
        list_push(&self->queries, (profile_query_t){.vector = vector});
    }
    return STATUS_OK;
}

static status_t measure(profiler_t *self, const snapshot_t *snapshot, const value_t *queries,
                        failure_t *err) {
    if (self->field->codes_only && self->table.codec) {
        return field_lacks_originals(self->field->name,
                                     "there is no exact answer to measure recall against", err);
    }
    TRY(open_spans(self, snapshot, err));
    TRY(queries->count ? take_given_queries(self, queries, err) : take_stored_queries(self, err));
    self->table.queries = (uint32_t)self->queries.count;
    TRY(find_exact_answers(self, err));
    TRY(measure_scans(self, err));
    for (size_t i = 0; self->field->graph && i < K_COUNT; i++) {
        TRY(measure_walks(self, i, err));
    }
    return STATUS_OK;
}

status_t profile_measure(recall_table_t *out, const snapshot_t *snapshot,
                         const collection_entry_t *collection, const field_t *field,
                         const value_t *queries, arena_t *arena, failure_t *err) {
    profiler_t self = {.collection = collection,
                       .field = field,
                       .arena = arena,
                       .table = recall_begin(collection, field->name)};
    status_t status = measure(&self, snapshot, queries, err);
    *out = self.table;
    free(self.spans.items);
    free(self.queries.items);
    shared_scan_free(&self.shared_scan);
    arena_free(&self.scratch);
    return status;
}
