/* Sifts a list of rows by their codes, where each row has a cutoff of its own. */
#pragma once

#include "core/search/vector/span.h"

enum { SIEVE_ROWS = 256 };

/* Takes up to SIEVE_ROWS rows of the span, which ascend, and drops those whose codes prove that
 * rows[i] scores below cutoffs[i]. A row with no code or no vector stays. Returns how many stay. */
size_t vector_span_sieve(const vector_span_t *self, uint32_t *rows, const float *cutoffs,
                         size_t count);
