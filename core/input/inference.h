/* Infers the types of an ingest's new fields, how the inferred ones widen, and the title. The
 * result does not depend on the order of the rows. */
#pragma once

#include "core/input/rows.h"

typedef struct inference inference_t;

/* `known` is lent for the inference's lifetime, and its id field is read at each row. The other
 * two are the ingest's options. */
inference_t *inference_new(const schema_t *known, date_order_t date_order, decimal_mark_t decimal);
void inference_destroy(inference_t **inference);

/* `arena` is for scratch. */
MUST_CHECK status_t inference_observe(inference_t *inference, const value_t *row, row_place_t place,
                                      arena_t *arena, failure_t *err);
/* Declares a field that the file `path` fills with vectors. Call it after the last row. */
MUST_CHECK status_t inference_add_vectors(inference_t *inference, slice_t name, uint32_t dimensions,
                                          const char *path, failure_t *err);

/* The known schema with what was inferred. Values that do not fit a known field, and cannot widen
 * it, are left for document_parse to refuse. */
MUST_CHECK status_t inference_schema(const inference_t *inference, schema_t *out, arena_t *arena,
                                     failure_t *err);
/* Gives the result of inference_schema a title, if it is open and a field is fit that the documents
 * under `stored` cannot have. Values alone choose one only among a collection's first text fields.
 */
MUST_CHECK status_t inference_title(const inference_t *inference, schema_t *schema,
                                    const schema_t *stored, arena_t *arena, failure_t *err);
/* The first value that a known field's type did not take, such as `"iv" at a.csv line 7`; or empty.
 */
slice_t inference_widening_cause(const inference_t *inference, slice_t name, arena_t *arena);
/* The notes of warnings.h, as an array of strings. `schema` is the result of inference_schema. */
value_t inference_notes(const inference_t *inference, const schema_t *schema, arena_t *arena);
