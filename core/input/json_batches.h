/* Parses the rows of a JSON file on several threads, and hands them over in the file's order. */
#pragma once

#include "core/input/json_walk.h"

typedef struct {
    value_t value;
    value_t label;  /* null if it has none */
    slice_t packed; /* the value's msgpack; empty for a long row, to save memory */
    uint64_t line;
    size_t non_finite; /* how many NaN and Infinity became null */
} json_row_t;

/* Called on the reading thread. The row is lent for the call, and its tree may be changed. */
typedef status_t json_row_fn(void *context, const json_row_t *row, failure_t *err);

/* Calls `take` with each row of the walk, until the file's first error or the first of `take`'s
 * own. It catches up whenever a pipe pauses, so that an error does not wait for more input. */
MUST_CHECK status_t json_batches_read(json_walk_t *walk, json_row_fn *take, void *context,
                                      failure_t *err);
