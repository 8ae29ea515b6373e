#include "tests/fuzz/specimen.h"

#include <math.h>

#include "core/base/bits.h"
#include "core/search/vector/shared_scan.h"
#include "tests/support/vectors.h"

enum { DIMENSIONS = 8, TRAINING_VECTORS = 200 };

static const char SCHEMA[] =
    "{'fields':{'title':{'type':'text','keyword':true,'positions':false},'body':{'type':'text'},"
    "'tag':{'type':'keyword'},'year':{'type':'int'},'fee':{'type':'float'},'open':{'type':'bool'},"
    "'filed':{'type':'date'},'place':{'type':'geo'},'v':{'type':'vector','dimensions':8},"
    "'chunks':{'type':'vector','dimensions':2,'metric':'l2'}}}";

static value_t make_object(unsigned row, const float *vector) {
    value_t object =
        row % 9 ? test_json("{'title':'t%u','body':'red w%u red fox','tag':'k%u','year':%u}",
                            row % 4, row % 21, row % 5, 1900 + row)
                : test_json("{'body':['red fox','w%u whale'],'tag':['a','k%u'],'year':[-1,%u],"
                            "'fee':%u.5,'open':%s,'filed':'2024-02-%02uT12:00',"
                            "'place':{'lat':%u,'lon':%u},'chunks':[[1,%u],[0,2]]}",
                            row, row, row, row, row % 2 ? "true" : "false", 1 + row % 29, row / 2,
                            row, row);
    value_t numbers = value_array();
    for (size_t i = 0; i < DIMENSIONS; i++) {
        value_append(&numbers, value_float(vector[i]), test_arena());
    }
    value_add(&object, "v", numbers, test_arena());
    return object;
}

static codec_t *codec;

__attribute__((destructor)) static void destroy_codec(void) {
    codec_destroy(&codec);
}

static const codec_set_t *train(const float *vectors) {
    sample_t *sample = sample_new(DIMENSIONS, METRIC_COSINE);
    sample_add(sample, SLICE("a"), vectors, TRAINING_VECTORS);
    codec = codec_train(sample, CODE_FORM_DEFAULT);
    sample_destroy(&sample);
    static struct field_codec only;
    static const codec_set_t set = {&only, 1};
    only = (struct field_codec){SLICE("v"), codec};
    return &set;
}

const specimen_t *specimen(void) {
    static specimen_t made;
    static document_t documents[SPECIMEN_ROWS];
    if (!made.schema) {
        random_t random = {1};
        const float *vectors = test_vectors(&random, CLOUD_DECAYING, DIMENSIONS, TRAINING_VECTORS);
        made = (specimen_t){.schema = fixture_schema(SCHEMA), .documents = documents};
        for (unsigned row = 0; row < SPECIMEN_ROWS; row++) {
            documents[row] =
                fixture_document(made.schema, arena_printf(test_arena(), "%03u", row).data,
                                 make_object(row, vectors + (size_t)row * DIMENSIONS));
        }
        made.view = fixture_view(made.schema, documents, SPECIMEN_ROWS, train(vectors));
    }
    return &made;
}

status_t specimen_plan(keyword_plan_t *out, const keyword_request_t *request, const view_t *view,
                       arena_t *arena, failure_t *err) {
    keyword_query_t query;
    TRY(keyword_query_parse(&query, request, specimen()->schema, arena, err));
    keyword_plan_compile(out, &query, arena);
    term_stats_t *term_stats = arena_array(arena, term_stats_t, out->terms_count);
    view_add_term_stats(view, out->terms, out->terms_count, term_stats);
    keyword_plan_weigh(out, term_stats);
    return STATUS_OK;
}

static source_t keyword_source(const char *query) {
    source_t source = {.kind = SOURCE_KEYWORDS, .prune = true};
    assert_ok(specimen_plan(&source.keywords, &(keyword_request_t){.query = slice_of(query)},
                            &specimen()->view, test_arena(), &err));
    return source;
}

static source_t vector_source(const char *field, size_t dimensions) {
    static const float query[DIMENSIONS] = {1, 2, -1, 0, 3, 1, 1, -2};
    return (source_t){.kind = SOURCE_VECTOR,
                      .field = slice_of(field),
                      .vector = {(const char *)query, dimensions * sizeof(float)},
                      .prune = true};
}

static source_t filtered(source_t source, const char *expression) {
    value_t text = value_text(slice_of(expression));
    assert_ok(filter_compile(&source.filter, &text, specimen()->schema, test_arena(), &err));
    return source;
}

const source_t *specimen_sources(void) {
    static source_t sources[SPECIMEN_SOURCES];
    if (!sources[0].prune) {
        sources[0] = keyword_source("red w3 t1");
        sources[1] = keyword_source("+body:\"red fox\"~2 body:\"w1 red\" -whale w1*");
        sources[2] = vector_source("v", DIMENSIONS);
        sources[3] = filtered(sources[2], "year < 1950 AND tag IN ['k1', 'k3']");
        sources[4] = vector_source("chunks", 2);
        sources[5] = filtered((source_t){.kind = SOURCE_ALL, .prune = true},
                              "fee > 99 OR open = true OR filed = '2024-02-10' OR "
                              "title STARTS WITH 't1' OR distance(place, 9, 18) <= 900km");
    }
    return sources;
}

status_t specimen_scan(const source_t *source, const view_t *view, collector_t *collector,
                       arena_t *arena, failure_t *err) {
    span_t *span = arena_array(arena, span_t, 1);
    *span =
        (span_t){.view = *view, .end_row = segment_rows(view->segment), .mask = view_live(view)};
    shared_scan_t shared_scan = {0};
    source_run_t run = {.source = source,
                        .schema = specimen()->schema,
                        .spans = span,
                        .span_count = 1,
                        .collector = collector,
                        .shared_scan = &shared_scan,
                        .arena = arena};
    status_t status = STATUS_OK;
    for (const span_t *worked = span; !status && worked;) {
        status = source_run_step(&run, &worked, err);
    }
    source_run_release(&run);
    shared_scan_free(&shared_scan);
    return status;
}

static float row_cutoff(collector_t *collector, const span_t *span, uint32_t row) {
    expect(row < span->end_row, "row %u is outside its span", row);
    return collector->score_cutoff;
}

static void offer(collector_t *collector, const span_t *span, uint32_t row, float score,
                  uint64_t vector) {
    (void)vector;
    expect(row < span->end_row, "row %u is outside its span", row);
    if (row < SPECIMEN_ROWS) { /* a crafted segment may have more */
        ((scores_t *)collector)->scores[row] = score;
    }
}

scores_t scores_above(float score_cutoff) {
    scores_t scores = {
        .collector = {.score_cutoff = score_cutoff, .row_cutoff = row_cutoff, .offer = offer}};
    for (size_t row = 0; row < SPECIMEN_ROWS; row++) {
        scores.scores[row] = NAN;
    }
    return scores;
}

scores_t specimen_scan_both_ways(source_t source, arena_t *arena) {
    failure_t err;
    scores_t slow = scores_above(-INFINITY);
    scores_t fast = slow;
    source.prune = false;
    expect_ok(specimen_scan(&source, &specimen()->view, &slow.collector, arena, &err));
    source.prune = true;
    expect_ok(specimen_scan(&source, &specimen()->view, &fast.collector, arena, &err));
    for (size_t row = 0; row < SPECIMEN_ROWS; row++) {
        expect(load_u32(&fast.scores[row]) == load_u32(&slow.scores[row]),
               "row %zu scores %a, and %a without pruning", row, fast.scores[row],
               slow.scores[row]);
    }
    return slow;
}
