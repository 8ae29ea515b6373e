/* The documents of a JSON file, whichever tool wrote it. */
#pragma once

#include "core/input/dialects/dialect.h"
#include "core/input/ids.h"
#include "core/input/stream.h"

/* The document is lent for the call. `packed` is its msgpack, or else empty. */
typedef status_t json_document_fn(void *context, const json_document_t *row, slice_t packed,
                                  row_place_t place, failure_t *err);

typedef struct {
    stream_t *stream;
    row_source_t *source;
    const char *rows; /* the user's --rows, or NULL */
    const char *scratch;
    const schema_t *known;
    const ids_t *ids;
    bool may_replace; /* the ingest adds to a collection that exists */
    json_document_fn *take;
    void *context;
} json_file_t;

/* Whether a file with this name and this start is JSON. */
bool json_file_is(const char *path, slice_t start);

/* Calls `take` with each document, in order. Then appends to `how` the way that it read the file,
 * such as `the objects in "data"`, and to the array `notes` any warnings. */
MUST_CHECK status_t json_file_read(const json_file_t *file, buffer_t *how, value_t *notes,
                                   arena_t *arena, failure_t *err);
