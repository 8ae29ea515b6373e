/* The rows of an ingest, each with its id and its place, kept on disk and read back in order. */
#pragma once

#include "core/base/spool.h"
#include "core/input/csv_cell.h"

/* A file, or an array of documents. */
typedef struct {
    const char *name;
    const char *unit; /* what a place in it counts: "line" or "document" */
    notation_t notation;
} row_source_t;

typedef struct {
    const row_source_t *source;
    uint64_t number;
} row_place_t;

/* For messages: "a.csv line 7". */
#define PLACE_FORMAT "%s %s %llu"
#define PLACE_ARGS(place) \
    (place).source->name, (place).source->unit, (unsigned long long)(place).number

typedef struct {
    row_place_t place; /* the spools never leave the process, so they may hold its pointer */
    uint64_t body_offset;
    uint32_t body_size;
    uint32_t id_size;
} row_t;

/* Ids are apart from bodies, so that a pass over the ids reads nothing else. */
typedef struct {
    spool_t *heads; /* each row_t, then its id */
    spool_t *bodies;
    uint64_t count;
    uint64_t next_offset;
    uint64_t visited;
    row_t current;
    slice_t current_id;
} rows_t;

rows_t rows_in(const char *scratch);
void rows_free(rows_t *rows);

void rows_append(rows_t *rows, row_place_t place, slice_t id, slice_t body);

void rows_rewind(rows_t *rows);
/* Moves to the next row, which must exist. */
MUST_CHECK status_t rows_advance(rows_t *rows, failure_t *err);
/* Lends the current row's body until the next call. */
MUST_CHECK status_t rows_body(rows_t *rows, slice_t *body, failure_t *err);
