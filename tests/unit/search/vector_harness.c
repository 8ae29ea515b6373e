#include "tests/unit/search/vector_harness.h"

#include <math.h>

#include "core/kernels/dispatch.h"

void record(collector_t *collector, const span_t *span, uint32_t row, float score,
            uint64_t vector) {
    recorder_t *self = (recorder_t *)collector;
    require(row >= span->first_row && row < span->end_row, "row %u is outside its span", row);
    require(!span->mask || bitset_test(span->mask, row), "row %u is masked", row);
    offer_t *offer = &self->offers[span - self->spans][row];
    require(!offer->offered, "row %u is offered twice", row);
    *offer = (offer_t){true, score, (uint32_t)vector};
    self->count++;

    size_t at = self->k;
    for (; at > 0 && self->best[at - 1] < score; at--) {
        self->best[at] = self->best[at - 1];
    }
    self->best[at] = score;
    collector->score_cutoff = MAXIMUM(collector->score_cutoff, self->best[self->k - 1]);
}

shared_scan_t shared_scan;

recorder_t recorder_of(corpus_t *corpus, size_t k) {
    recorder_t self = {.collector = {.score_cutoff = -INFINITY, .offer = record, .wanted = k},
                       .spans = corpus->spans,
                       .k = k,
                       .best = arena_array(test_arena(), float, k + 1)};
    for (size_t i = 0; i < k; i++) {
        self.best[i] = -INFINITY;
    }
    for (size_t i = 0; i < corpus->span_count; i++) {
        self.offers[i] = arena_array(test_arena(), offer_t, corpus->spans[i].end_row);
        corpus->spans[i].work = (work_t){0};
    }
    return self;
}

scan_t *start(corpus_t *corpus, const float *query, bool prune, recorder_t *recorder) {
    scan_t *scan;
    vector_search_t search = {corpus->field,
                              query,
                              prune,
                              corpus->spans,
                              corpus->span_count,
                              &recorder->collector,
                              &shared_scan,
                              .mode = corpus->mode,
                              .recall = 0.6,
                              .walk = corpus->walk};
    assert_ok(vector_scan_new(&scan, &search, &err));
    return scan;
}

recorder_t run(corpus_t *corpus, const float *query, size_t k, bool prune,
               float outside_score_cutoff) {
    recorder_t self = recorder_of(corpus, k);
    scan_t *scan = start(corpus, query, prune, &self);
    while (scan->step(scan)) {
        self.collector.score_cutoff = MAXIMUM(self.collector.score_cutoff, outside_score_cutoff);
    }
    scan->destroy(scan);
    return self;
}

void assert_agrees(const corpus_t *corpus, const recorder_t *fast, const recorder_t *twin) {
    for (size_t i = 0; i < corpus->span_count; i++) {
        assert_ok(view_check(&corpus->spans[i].view, &err));
        for (uint32_t row = 0; row < corpus->spans[i].end_row; row++) {
            offer_t found = fast->offers[i][row];
            offer_t expected = twin->offers[i][row];
            if (found.offered ||
                (expected.offered && expected.score >= twin->collector.score_cutoff)) {
                require(found.offered == expected.offered && found.vector == expected.vector &&
                            load_u32(&found.score) == load_u32(&expected.score),
                        "%s: row %u of span %zu has %a, not %a", kernels_name(), row, i,
                        found.score, expected.score);
            }
        }
    }
}

const schema_t *schema_of(size_t dimensions, metric_t metric) {
    schema_t *schema = arena_array(test_arena(), schema_t, 1);
    *schema = schema_default();
    schema->fields = arena_array(test_arena(), field_t, 1);
    schema->fields[schema->field_count++] = (field_t){.name = SLICE("v"),
                                                      .type = FIELD_VECTOR,
                                                      .dimensions = (uint32_t)dimensions,
                                                      .metric = metric,
                                                      .bits = CODE_MOST_BITS};
    return schema;
}

codec_t *train(const field_t *field, random_t *random, cloud_t cloud) {
    sample_t *sample = sample_new(field->dimensions, field->metric);
    sample_add(sample, SLICE("a"), test_vectors(random, cloud, field->dimensions, 200), 200);
    codec_t *codec = codec_train(sample, (code_form_t){field->bits, !field->codes_only});
    sample_destroy(&sample);
    return codec;
}

document_t *random_documents(const field_t *field, random_t *random, cloud_t cloud, uint32_t count,
                             bool uneven) {
    document_t *documents = arena_array(test_arena(), document_t, count);
    field_values_t *values = arena_array(test_arena(), field_values_t, count);
    for (uint32_t i = 0; i < count; i++) {
        size_t vectors = uneven ? random_below(random, 4) : 1;
        values[i] = (field_values_t){
            field, vectors, .vectors = test_vectors(random, cloud, field->dimensions, vectors)};
        documents[i] = (document_t){arena_printf(test_arena(), "%07u", i), SLICE("\x80"),
                                    &values[i], vectors > 0};
    }
    return documents;
}

document_t *long_documents(const field_t *field, random_t *random, cloud_t cloud, uint32_t count,
                           size_t each) {
    document_t *documents = random_documents(field, random, cloud, count, false);
    for (size_t row = 0; row < count; row++) {
        field_values_t *values = (field_values_t *)documents[row].fields;
        values->count = each;
        values->vectors = test_vectors(random, cloud, field->dimensions, each);
    }
    return documents;
}

const codec_set_t *set_of(const codec_t *codec) {
    codec_set_t *set = arena_array(test_arena(), codec_set_t, 1);
    set->items = arena_array(test_arena(), struct field_codec, 1);
    set->items[0] = (struct field_codec){SLICE("v"), codec};
    set->count = codec != NULL;
    return set;
}

const uint64_t *random_mask(random_t *random, uint32_t rows, double density) {
    uint64_t *mask = arena_array(test_arena(), uint64_t, bitset_words(rows));
    for (uint32_t row = 0; row < rows; row++) {
        if (random_unit(random) < density) {
            bitset_set(mask, row);
        }
    }
    return mask;
}

corpus_t one_span(const schema_t *schema, const document_t *documents, uint32_t rows,
                  const codec_t *codec) {
    view_t view = fixture_view(schema, documents, rows, set_of(codec));
    return (corpus_t){schema->fields, {{.view = view, .end_row = rows}}, 1, .mode = MODE_EXACT};
}

corpus_t random_corpus(const schema_t *schema, random_t *random, cloud_t cloud,
                       codec_t *const codecs[MOST_SPANS / 2]) {
    static const double DENSITIES[] = {0, 0.03, 0.5, 0.98, 1};
    corpus_t corpus = {.field = schema->fields};
    for (size_t i = 0; i < MOST_SPANS / 2; i++) {
        uint32_t rows = 1 + random_below(random, i == 0 ? 700 : 150);
        const document_t *documents =
            random_documents(schema->fields, random, cloud, rows, random_below(random, 3) == 0);
        view_t view = fixture_view(schema, documents, rows, set_of(codecs[i]));
        double density = DENSITIES[random_below(random, COUNT_OF(DENSITIES))];
        const uint64_t *mask = random_below(random, 2) ? random_mask(random, rows, density) : NULL;
        uint32_t cut = random_below(random, rows + 1);
        corpus.spans[corpus.span_count++] = (span_t){view, 0, cut, .mask = mask};
        corpus.spans[corpus.span_count++] = (span_t){view, cut, rows, .mask = mask};
    }
    return corpus;
}
