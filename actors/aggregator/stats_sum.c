#include "actors/aggregator/stats_sum.h"

status_t fold_start(fold_t *fold, const inquiry_t *inquiry, arena_t *arena, failure_t *err) {
    *fold = (fold_t){.inquiry = inquiry,
                     .tallies = arena_array(arena, tally_t, inquiry->terms_count),
                     .expansion = expansion_new(inquiry->prefixes, inquiry->prefixes_count)};
    expansion_set_bound(fold->expansion, inquiry->most_words);
    return inquiry->summarises ? summary_new(&fold->summary, &inquiry->summary, err) : STATUS_OK;
}

void fold_release(fold_t *fold) {
    expansion_destroy(&fold->expansion);
    summary_destroy(&fold->summary);
}

status_t fold_add(fold_t *fold, const findings_t *findings, failure_t *err) {
    const inquiry_t *inquiry = fold->inquiry;
    if (findings->continues && fold->summary) {
        return summary_fold(fold->summary, findings->summary, err);
    }
    if (findings->tallies_count != inquiry->terms_count ||
        findings->expansions_count != inquiry->prefixes_count) {
        return failure_set(err, STATUS_MISMATCH, "a shard's findings do not match the inquiry");
    }
    for (size_t i = 0; i < inquiry->terms_count; i++) {
        fold->tallies[i].documents += findings->tallies[i].documents;
        fold->tallies[i].length += findings->tallies[i].length;
    }
    expansion_add_lists(fold->expansion, findings->expansions);
    return fold->summary ? summary_fold(fold->summary, findings->summary, err) : STATUS_OK;
}

status_t fold_finish(fold_t *fold, gathered_t *out, arena_t *arena, failure_t *err) {
    TRY(expansion_check(fold->expansion, err));
    if (fold->summary) {
        TRY(summary_result(fold->summary, &out->aggregations, arena, err));
        out->total = summary_total(fold->summary);
        summary_destroy(&fold->summary); /* to make room for the encoded result */
        if (pack_size(&out->aggregations) > fold->inquiry->response_bytes) {
            return response_too_large(err);
        }
    }
    out->tallies = fold->tallies;
    out->tallies_count = fold->inquiry->terms_count;
    out->expansions = expansion_lists(fold->expansion, arena);
    out->expansions_count = fold->inquiry->prefixes_count;
    return STATUS_OK;
}
