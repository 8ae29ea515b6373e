/* Measures the recall of the approximate modes against the exact one. */
#pragma once

#include "core/index/manifest/snapshot.h"

/* `queries` is an array of vectors as a request has them. If it is empty, the queries are stored
 * vectors, each held out of its own search. The table borrows from `field`. */
MUST_CHECK status_t profile_measure(recall_table_t *out, const snapshot_t *snapshot,
                                    const collection_entry_t *collection, const field_t *field,
                                    const value_t *queries, arena_t *arena, failure_t *err);
