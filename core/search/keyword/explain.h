/* Why a row has its BM25 score. */
#pragma once

#include "core/search/keyword/plan.h"
#include "core/segment/view.h"

/* A tree as in collect/explain.h, whose root is the score to the bit; null if the row does not
 * match. The plan is weighed, and has passed keyword_plan_check. Damage is left for view_check. */
value_t keyword_explain(const keyword_plan_t *plan, const view_t *view, uint32_t row,
                        arena_t *arena);
