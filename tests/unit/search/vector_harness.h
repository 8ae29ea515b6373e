/* Runs vector searches over made-up segments, and records what they offer. */
#pragma once

#include "core/base/bits.h"
#include "core/search/vector/shared_scan.h"
#include "tests/fixture/segments.h"
#include "tests/support/vectors.h"

enum { MOST_SPANS = 6 };

typedef struct {
    bool offered;
    float score;
    uint32_t vector;
} offer_t;

/* Keeps every offer, and raises the score cutoff to the k-th best. */
typedef struct {
    collector_t collector;
    const span_t *spans;
    offer_t *offers[MOST_SPANS]; /* by row */
    size_t count;
    size_t k;
    float *best; /* descending */
} recorder_t;

typedef struct {
    const field_t *field;
    span_t spans[MOST_SPANS];
    size_t span_count;
    vector_mode_t mode;
    walk_plan_t walk;
} corpus_t;

extern shared_scan_t shared_scan;

void record(collector_t *collector, const span_t *span, uint32_t row, float score, uint64_t vector);
recorder_t recorder_of(corpus_t *corpus, size_t k);
scan_t *start(corpus_t *corpus, const float *query, bool prune, recorder_t *recorder);
/* After its first step, the scan's score cutoff is raised to `outside_score_cutoff`. */
recorder_t run(corpus_t *corpus, const float *query, size_t k, bool prune,
               float outside_score_cutoff);
/* Every row that reaches the k-th score was offered, and every offer is the twin's. */
void assert_agrees(const corpus_t *corpus, const recorder_t *fast, const recorder_t *twin);
const schema_t *schema_of(size_t dimensions, metric_t metric);
codec_t *train(const field_t *field, random_t *random, cloud_t cloud);
/* In the order of their rows. Each has one vector, or if `uneven` from none to three. */
document_t *random_documents(const field_t *field, random_t *random, cloud_t cloud, uint32_t count,
                             bool uneven);
/* Likewise, with `each` vectors in every one. */
document_t *long_documents(const field_t *field, random_t *random, cloud_t cloud, uint32_t count,
                           size_t each);
const codec_set_t *set_of(const codec_t *codec);
const uint64_t *random_mask(random_t *random, uint32_t rows, double density);
corpus_t one_span(const schema_t *schema, const document_t *documents, uint32_t rows,
                  const codec_t *codec);
/* A segment for each codec, cut into two spans at any row. */
corpus_t random_corpus(const schema_t *schema, random_t *random, cloud_t cloud,
                       codec_t *const codecs[MOST_SPANS / 2]);
