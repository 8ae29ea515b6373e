#include "core/search/suggest/plan.h"

#include <unistr.h>

#include "core/base/limits.h"

RECORD_DEFINE(suggest_plan)

status_t suggest_plan_check(const suggest_plan_t *plan, failure_t *err) {
    bool valid = plan->words_count <= LIMIT_SUGGEST_WORDS && plan->popularity_weight >= 0 &&
                 plan->popularity_weight <= LIMIT_POPULARITY_WEIGHT;
    for (size_t i = 0; valid && i < plan->words_count; i++) {
        valid = plan->words[i].size &&
                !u8_check((const uint8_t *)plan->words[i].data, plan->words[i].size);
    }
    return valid ? STATUS_OK
                 : failure_set(err, STATUS_CORRUPT, "the plan of a suggestion is malformed");
}
