/* Sorts many byte strings, several times sooner than qsort does. */
#pragma once

#include "core/base/slice.h"

typedef slice_t string_at_fn(const void *strings, uint32_t number);

/* Returns the numbers below `count` in the order of their strings, as slice_compare has it. Equal
 * strings keep their order. The caller frees the array. It takes 24 bytes a string meanwhile. */
uint32_t *string_sort(const void *strings, uint32_t count, string_at_fn *string_at);
