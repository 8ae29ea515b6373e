/* Runs keyword plans over views, for the tests of the plan and of the scan. */
#pragma once

#include "core/search/keyword/query.h"
#include "tests/fixture/keywords.h"
#include "tests/fixture/segments.h"

typedef struct {
    uint32_t row;
    float score;
} keyword_hit_t;

/* Keeps the best `k` rows of one segment. Earlier rows win ties, as earlier ids do. */
typedef struct {
    collector_t collector;
    keyword_hit_t *hits; /* best first */
    size_t count;
    size_t k;
    const float *scores;     /* if set, what each row must be offered with; negative for no offer */
    float late_score_cutoff; /* a score cutoff that arrives from elsewhere, after a few offers */
    size_t offers;
} keyword_top_t;

/* Release `hits` with free(). */
keyword_top_t keyword_top(size_t k);

/* Takes the matching rows of one segment in bulk. */
typedef struct {
    collector_t collector;
    uint32_t rows;
    uint64_t *bits;
} keyword_matches_t;

keyword_matches_t keyword_matches(uint32_t rows);
/* Fails unless it got exactly the rows whose score is not negative. Releases it. */
void keyword_matches_check(keyword_matches_t *matches, const float *scores);

/* Parses and compiles. */
MUST_CHECK status_t keyword_compile(keyword_plan_t *plan, const keyword_request_t *request,
                                    const schema_t *schema, failure_t *err);

void keyword_weigh(keyword_plan_t *plan, const view_t *view);
void keyword_run(const keyword_plan_t *plan, bool prune, span_t *spans, size_t span_count,
                 collector_t *collector);

/* The best ten, such as "b=0.69315 a=0.28768", once the plan has been through a message. */
const char *keyword_hits(keyword_plan_t *plan, view_t view);
