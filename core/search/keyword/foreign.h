/* Recognises operators that other engines have and tutti lacks, so that a query with one is refused
 * rather than read as words. Each takes the query as it was typed, backslashes included. */
#pragma once

#include "core/base/slice.h"

/* Whether the * or ? at `at`, which is not escaped, stands for letters of a word. */
bool is_wildcard(slice_t query, size_t at);

/* Whether the term at the start of `rest` is a range, such as [a TO b] or >=5. */
bool starts_with_range(slice_t rest);

/* Whether the term at the start of `rest`, which has `size` bytes, is an operator such as NEAR/5.
 */
bool starts_with_proximity(slice_t rest, size_t size);
