#include "core/search/vector/plan.h"

RECORD_DEFINE(walk_plan)

const char *const MODE_NAMES[] = {[MODE_EXACT] = "exact",
                                  [MODE_QUANTIZED] = "quantized",
                                  [MODE_RESCORE] = "rescore",
                                  [MODE_GRAPH] = "graph",
                                  NULL};

walk_plan_t walk_plan_of(uint32_t k, uint32_t width, uint64_t rows) {
    return (walk_plan_t){
        .k = k, .width = width, .rows = rows, .quota = true, .greediness = WALK_GREEDINESS};
}
