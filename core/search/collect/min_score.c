#include "core/search/collect/min_score.h"

void min_score_update(min_score_t *min_score) {
    min_score->collector.score_cutoff = MAXIMUM(min_score->least, min_score->inner->score_cutoff);
}

static float row_cutoff(collector_t *collector, const span_t *span, uint32_t row) {
    min_score_t *self = (min_score_t *)collector;
    float inner = self->inner->row_cutoff(self->inner, span, row);
    return MAXIMUM(self->least, inner);
}

static void offer(collector_t *collector, const span_t *span, uint32_t row, float score,
                  uint64_t match_detail) {
    min_score_t *self = (min_score_t *)collector;
    if (score >= self->least) {
        self->inner->offer(self->inner, span, row, score, match_detail);
        min_score_update(self);
    }
}

min_score_t min_score_of(collector_t *inner, float least) {
    return (min_score_t){{.score_cutoff = MAXIMUM(least, inner->score_cutoff),
                          .row_cutoff = row_cutoff,
                          .offer = offer,
                          .wanted = inner->wanted},
                         inner,
                         least};
}
