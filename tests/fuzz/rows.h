/* What must hold of a file of documents, in whichever format. */
#pragma once

#include "core/input/input.h"
#include "tests/fuzz/harness.h"

typedef struct {
    failure_t failure; /* if it was refused */
    schema_t schema;
    const char *how; /* the file was read */
    value_t ids;
    value_t documents; /* as they would be exported */
} reading_t;

/* Reads the file as an ingest does, and checks that
 *   - a refusal is `invalid` or `limit`, and says why;
 *   - it makes no difference in what pieces the bytes arrive;
 *   - each row has an id, and a line that is in the file, in order;
 *   - the documents, exported and read under the inferred schema, come back the same.
 * `schema` may be NULL. */
reading_t rows_check(const char *name, slice_t file, const value_t *schema, arena_t *arena);

bool rows_same(const value_t *a, const value_t *b);
