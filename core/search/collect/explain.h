/* The tree that says how a hit got its score. */
#pragma once

#include "core/base/value.h"

/* {value, description, children}, with no children yet. */
value_t explain_node(value_t value, slice_t description, arena_t *arena);
void explain_add(value_t *node, value_t child, arena_t *arena);
