#include "tests/unit/search/keyword_harness.h"

#include <math.h>

#include "core/base/bits.h"

static bool beats(keyword_hit_t a, keyword_hit_t b) {
    return a.score > b.score || (a.score == b.score && a.row < b.row);
}

static float row_cutoff(collector_t *collector, const span_t *span, uint32_t row) {
    const keyword_top_t *top = (keyword_top_t *)collector;
    assert_in_range(row, span->first_row, span->end_row - 1);
    bool loses = top->count == top->k &&
                 beats(top->hits[top->k - 1], (keyword_hit_t){row, collector->score_cutoff});
    return loses ? nextafterf(collector->score_cutoff, INFINITY) : collector->score_cutoff;
}

static void offer(collector_t *collector, const span_t *span, uint32_t row, float score,
                  uint64_t vector) {
    keyword_top_t *top = (keyword_top_t *)collector;
    assert_int_equal(vector, 0);
    assert_in_range(row, span->first_row, span->end_row - 1);
    require(!top->scores || top->scores[row] == score, "row %u is offered with %a", row, score);
    keyword_hit_t hit = {row, score};
    size_t at = top->count;
    for (; at && beats(hit, top->hits[at - 1]); at--) {
        top->hits[at] = top->hits[at - 1];
    }
    top->hits[at] = hit;
    top->count = MINIMUM(top->count + 1, top->k);
    if (top->count == top->k) {
        collector->score_cutoff = MAXIMUM(collector->score_cutoff, top->hits[top->k - 1].score);
    }
    if (++top->offers == 3) {
        collector->score_cutoff = MAXIMUM(collector->score_cutoff, top->late_score_cutoff);
    }
}

keyword_top_t keyword_top(size_t k) {
    return (keyword_top_t){
        .collector = {.score_cutoff = -INFINITY, .row_cutoff = row_cutoff, .offer = offer},
        .hits = zalloc_array(k + 1, sizeof(keyword_hit_t)),
        .k = k,
        .late_score_cutoff = -INFINITY,
    };
}

static void offer_rows(collector_t *collector, const span_t *span, uint32_t first_row,
                       const uint64_t *bits, size_t words) {
    assert_true(first_row % 64 == 0 && first_row / 64 + words <= bitset_words(span->end_row));
    for (size_t i = 0; i < words; i++) {
        uint64_t *word = &((keyword_matches_t *)collector)->bits[first_row / 64 + i];
        assert_false(*word & bits[i]);
        *word |= bits[i];
    }
}

keyword_matches_t keyword_matches(uint32_t rows) {
    return (keyword_matches_t){{.score_cutoff = -INFINITY, .offer_rows = offer_rows},
                               rows,
                               zalloc_array(bitset_words(rows), sizeof(uint64_t))};
}

void keyword_matches_check(keyword_matches_t *matches, const float *scores) {
    for (uint32_t row = 0; row < matches->rows; row++) {
        require(bitset_test(matches->bits, row) == (scores[row] >= 0), "row %u", row);
    }
    free(matches->bits);
}

status_t keyword_compile(keyword_plan_t *plan, const keyword_request_t *request,
                         const schema_t *schema, failure_t *err) {
    keyword_query_t query;
    TRY(keyword_query_parse(&query, request, schema, test_arena(), err));
    keyword_plan_compile(plan, &query, test_arena());
    return STATUS_OK;
}

void keyword_weigh(keyword_plan_t *plan, const view_t *view) {
    term_stats_t *term_stats = arena_array(test_arena(), term_stats_t, plan->terms_count);
    view_add_term_stats(view, plan->terms, plan->terms_count, term_stats);
    keyword_plan_weigh(plan, term_stats);
}

void keyword_run(const keyword_plan_t *plan, bool prune, span_t *spans, size_t span_count,
                 collector_t *collector) {
    scan_t *scan;
    assert_ok(keyword_scan_new(&scan, plan, prune, spans, span_count, collector, &err));
    for (const span_t *span; (span = scan->step(scan));) {
        assert_ok(view_check(&span->view, &err));
    }
    scan->destroy(scan);
}

const char *keyword_hits(keyword_plan_t *plan, view_t view) {
    keyword_weigh(plan, &view);
    keyword_plan_t received;
    record_clone(keyword_plan_record(), &received, plan, test_arena());
    span_t span = {.view = view, .end_row = segment_rows(view.segment), .mask = view_live(&view)};
    keyword_top_t top = keyword_top(10);
    keyword_run(&received, true, &span, 1, &top.collector);
    const char *text = "";
    for (size_t i = 0; i < top.count; i++) {
        slice_t id = segment_id(view.segment, top.hits[i].row);
        text = arena_printf(test_arena(), "%s%s%.*s=%.5f", text, i ? " " : "", SLICE_ARGS(id),
                            top.hits[i].score)
                   .data;
    }
    free(top.hits);
    return text;
}
