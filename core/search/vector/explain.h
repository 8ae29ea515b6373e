#pragma once

#include "core/schema/schema.h"
#include "core/search/vector/plan.h"

/* A node as in collect/explain.h, for a score that a vector scan offered with `match_detail`. */
value_t vector_explain(const field_t *field, vector_mode_t mode, float score, uint32_t match_detail,
                       arena_t *arena);
