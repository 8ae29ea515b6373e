/* Finds the text of each row that a layout names, in bounded memory. */
#pragma once

#include "core/input/dialects/dialect.h"
#include "core/input/json_rows.h"

typedef struct {
    slice_t text;
    slice_t label; /* as JSON; empty if the row has none */
    uint64_t line;
} json_text_t;

/* The texts are lent for the call. */
typedef status_t json_text_fn(void *context, const json_text_t *row, failure_t *err);

typedef struct {
    json_rows_t rows;
    json_layout_t layout;
    const char *scratch; /* a folder for spools */
    uint64_t wrappers;   /* how many of the file's objects have held rows */

    json_text_fn *take;
    void *context;
} json_walk_t;

/* Calls `take` with each row, in order, until one fails. */
MUST_CHECK status_t json_walk(json_walk_t *walk, failure_t *err);
