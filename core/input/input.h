/* The documents of one write, read once into a spool while their fields are inferred, and then
 * visited as often as needed. Memory does not grow with their number. */
#pragma once

#include "core/base/progress.h"
#include "core/base/spool.h"
#include "core/input/earlier.h"
#include "core/input/origin.h"
#include "core/input/rows.h"
#include "core/schema/document.h"

typedef struct input input_t;

/* Everything that these point to must outlive the input. */
typedef struct {
    const schema_t *stored;  /* the collection's schema, or NULL for a new one */
    earlier_t *earlier;      /* its documents, or NULL; the input destroys it */
    const value_t *schema;   /* the JSON of a schema file, or NULL */
    const char *id_field;    /* or NULL */
    const char *rows;        /* their path in a JSON file, or NULL to find them */
    const char *encoding;    /* of text files; NULL is UTF-8 */
    const char *scratch;     /* a folder for spools */
    date_order_t date_order; /* of dates such as 01/02/2024, if the user has said */
    decimal_mark_t decimal;  /* likewise, of numbers such as 1.234 */
    bool replaces;           /* all stored documents: see schema_after_replace */
    bool needs_ids;          /* a row without an id is an error */
    bool short_rows;         /* a CSV row may lack its last cells */
    bool keep_last;          /* of the rows that share an id, where bulk actions have to know */
    progress_t *progress;
} input_options_t;

MUST_CHECK status_t input_new(input_t **out, const input_options_t *options, failure_t *err);
void input_destroy(input_t **input);

/* A bad row is an error that names its file, line, field and cause. "-" is standard input. */
MUST_CHECK status_t input_add_file(input_t *input, stream_origin_t origin, failure_t *err);
/* Yields the next document in `arena`, which is reset before the one after. */
typedef status_t input_next_fn(void *context, value_t *document, arena_t *arena, failure_t *err);
/* Adds `count` documents that `next` yields. Errors call their source `name`. */
MUST_CHECK status_t input_add_each(input_t *input, size_t count, input_next_fn *next, void *context,
                                   const char *name, failure_t *err);
/* A file with one vector for each row of the whole input, in order. */
MUST_CHECK status_t input_add_vectors(input_t *input, slice_t field, stream_origin_t origin,
                                      failure_t *err);

/* Call after the last add. Combines the stored, given and inferred schemas into input_schema. */
MUST_CHECK status_t input_finish(input_t *input, failure_t *err);
const schema_t *input_schema(const input_t *input);
uint64_t input_rows(const input_t *input);
/* The ids that the input's actions delete, none of which is among its rows. */
const slice_t *input_deleted_ids(const input_t *input, size_t *count);
/* An array with a line for each file of documents, which says how it was read. */
value_t input_readings(const input_t *input);
/* Whether its actions looked at stored documents, and so hold only while those stay as they are. */
bool input_depends_on_stored(const input_t *input);
earlier_t *input_earlier(const input_t *input);
/* Replaces what a row has in a field of input_schema; null removes it. Rows count from 0, and come
 * in order, for one field after another. */
void input_supply_vectors(input_t *input, const field_t *field, uint64_t row,
                          const value_t *vectors);
/* An array of warnings for the user, about values that may not have been read as meant. */
value_t input_notes(const input_t *input, arena_t *arena);
/* The first value that a stored field's type did not take, and its place; empty if there is none.
 */
slice_t input_widening_cause(const input_t *input, slice_t field, arena_t *arena);

/* To visit the rows: rewind, then advance input_rows times. `id` is lent until the next advance. */
void input_rewind(input_t *input);
MUST_CHECK status_t input_advance(input_t *input, slice_t *id, failure_t *err);
/* The size of the current row, in msgpack. */
size_t input_row_bytes(const input_t *input);
/* Parses the current row. The document borrows only from the schema. */
MUST_CHECK status_t input_document(input_t *input, document_t *out, arena_t *arena, failure_t *err);

typedef struct {
    row_place_t place;
    slice_t id;        /* this and `body` are lent until the input next advances */
    slice_t body;      /* in msgpack */
    member_t *vectors; /* that are attached to it, by field */
    size_t vector_count;
    size_t bytes; /* of the body and the vectors */
} input_row_t;

/* input_document in two steps, so that any thread can take the second. `schema` is input_schema. */
MUST_CHECK status_t input_read_row(input_t *input, input_row_t *out, arena_t *arena,
                                   failure_t *err);
MUST_CHECK status_t input_parse_row(const schema_t *schema, const input_row_t *row, document_t *out,
                                    arena_t *arena, arena_t *scratch, failure_t *err);

/* Where the current row came from, such as "a.csv line 7". Lent until the next call. */
const char *input_place(input_t *input);
