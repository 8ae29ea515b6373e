#include "core/search/keyword/scan.h"

#include "core/search/keyword/leaf.h"
#include "core/search/score/scan.h"

status_t keyword_scan_new(scan_t **out, const keyword_plan_t *plan, bool prune, span_t *spans,
                          size_t span_count, collector_t *collector, failure_t *err) {
    TRY(keyword_plan_check(plan, err));
    arena_t arena = {0};
    score_tree_t tree = keyword_plan_tree(plan, &arena);
    *out = score_scan_new(tree, arena, prune, spans, span_count, collector);
    return STATUS_OK;
}
