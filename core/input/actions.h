/* Plays the actions of an ingest's rows in order, which leaves plain rows to add and ids to delete.
 */
#pragma once

#include "core/input/earlier.h"
#include "core/input/inference.h"
#include "core/input/rows.h"

typedef struct {
    bool keep_last; /* of the plain rows that share an id */
    const schema_t *schema;
    inference_t *inference; /* is shown the documents that conditional actions make */
    earlier_t *earlier;     /* NULL if no document is stored */
    const char *scratch;
    size_t memory_bytes; /* for the ids that are played at once; 0 for the default */
} actions_options_t;

typedef struct {
    slice_t *deleted; /* the ids whose last action is a delete */
    size_t deleted_count;
    bool has_moved_rows; /* they are no longer the files' rows, one for one */
    bool has_read_stored;
} actions_outcome_t;

/* Replaces `rows` by what is left of them. An error names the row whose action cannot apply. */
MUST_CHECK status_t actions_play(rows_t *rows, const actions_options_t *options,
                                 actions_outcome_t *outcome, arena_t *arena, failure_t *err);
