/* The rows of an ingest, each with its id and source position, spooled and read back in order. */
#pragma once

#include "core/base/spool.h"
#include "core/input/csv_cell.h"
#include "core/input/dialects/row_action.h"

/* How a CSV column's cells such as 1.234 were read. */
typedef struct {
    slice_t column;
    decimal_mark_t decimal;
    bool has_fractions; /* some of those cells have that mark */
    bool is_open;       /* nothing in the file tells, so the field's other cells may */
    slice_t note;       /* empty unless the reading is a guess */
} column_mark_t;

/* A file, or an array of documents. */
typedef struct {
    const char *name;
    const char *unit; /* what a row's number counts: "line", "row" or "document" */
    notation_t notation;
    column_mark_t *marks; /* of the columns that have such cells, once the file has been read */
    size_t mark_count;
} row_source_t;

notation_t row_source_notation(const row_source_t *source, slice_t column);

typedef struct {
    const row_source_t *source;
    uint64_t number;
} row_place_t;

/* For messages: "a.csv line 7". */
#define PLACE_FORMAT "%s %s %llu"
#define PLACE_ARGS(place) \
    (place).source->name, (place).source->unit, (unsigned long long)(place).number

typedef struct {
    row_place_t place; /* has a pointer, which is safe since spools stay in the process */
    uint64_t body_offset;
    uint32_t body_size;
    uint16_t id_size;
    uint16_t action; /* a row_action_t */
} row_t;

/* Ids are spooled apart from bodies, so that a pass over the ids reads no bodies. */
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

/* `limit` if a body of this size is too large for a document. */
MUST_CHECK status_t rows_check_size(size_t size, failure_t *err);
void rows_append(rows_t *rows, row_place_t place, row_action_t action, slice_t id, slice_t body);
/* Appends a row whose body is in the spool already. */
void rows_append_head(rows_t *rows, row_t row, slice_t id);

void rows_rewind(rows_t *rows);
/* Moves to the next row, which must exist. */
MUST_CHECK status_t rows_advance(rows_t *rows, failure_t *err);
/* Lends the current row's body until the next call. */
MUST_CHECK status_t rows_body(rows_t *rows, slice_t *body, failure_t *err);
