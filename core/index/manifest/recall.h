/* The tables of measured recall that a collection keeps, one for each vector field. */
#pragma once

#include "core/index/manifest/manifest.h"
#include "core/search/vector/plan.h"

/* A table with no rows yet, of the collection as it is. */
recall_table_t recall_begin(const collection_entry_t *collection, slice_t field);
/* Replaces the field's earlier table. The old list of tables is not written to. */
void recall_store(collection_entry_t *collection, const recall_table_t *table, arena_t *arena);

/* The rows for the least measured k that is at least `k`. A table that is missing or outdated is
 * `invalid`, and the message says what to run. */
MUST_CHECK status_t recall_rows(const collection_entry_t *collection, slice_t field,
                                vector_mode_t mode, uint32_t k, const recall_row_t **rows,
                                size_t *count, failure_t *err);

/* The number of rows, dead ones included. */
uint64_t collection_rows(const collection_entry_t *collection);
