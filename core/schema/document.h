/* A document parsed under a schema: the typed values to index, and the bytes to store. */
#pragma once

#include "core/schema/leaves.h"

/* All the values that a document has in one field, in the order given. There is at least one. */
typedef struct {
    const field_t *field;
    size_t count;
    union {
        const slice_t *texts;    /* text, keyword */
        const int64_t *integers; /* int; bool as 0 or 1; date as microseconds since 1970, UTC */
        const double *reals;     /* float */
        const point_t *points;   /* geo */
        const float *vectors;    /* vector: `count` times its dimensions */
    };
} field_values_t;

typedef struct {
    slice_t id;
    /* The document as given, in msgpack, but with stored_document.h's placeholders for vectors. */
    slice_t stored;
    const field_values_t *fields; /* in the schema's order */
    size_t field_count;
} document_t;

/* A value that does not fit its field, or has no field in the schema, is `invalid` and the error
 * names the field. The document borrows from `schema`, but nothing from `id` or `object`. */
MUST_CHECK status_t document_parse(document_t *out, slice_t id, const value_t *object,
                                   const schema_t *schema, arena_t *arena, failure_t *err);

/* Like document_parse, for a stored document in which some vectors are still placeholders. Those
 * stay in `stored`, and are missing from `fields`. */
MUST_CHECK status_t document_parse_stored(document_t *out, slice_t id, const value_t *object,
                                          const schema_t *schema, arena_t *arena, failure_t *err);

/* NULL if the document has no value in that field. */
const field_values_t *document_field(const document_t *document, slice_t name);
/* One value of an int or float field. */
double document_number(const field_values_t *values, size_t position);

/* Reads one checked vector of `field` into `out`, which has room for its dimensions: from an array
 * of numbers, from base64 of little-endian float32, or from such bytes. */
MUST_CHECK status_t document_vector(const value_t *value, const field_t *field, float *out,
                                    failure_t *err);

/* A stored document's strings in a text or keyword field, as document_parse found them. */
size_t document_texts(const value_t *stored, slice_t field, const slice_t **texts, arena_t *arena);
