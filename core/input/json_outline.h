/* The shape of a JSON file's first rows, in bounded memory however large they are. */
#pragma once

#include "core/input/dialects/dialect.h"
#include "core/input/stream.h"

/* Sets the sample's `first`, `second` and `is_alone`, and leaves the stream where it was. Where the
 * text is broken early on they are null, and the reading of the rows reports it. `scratch` is a
 * folder for a spool. */
MUST_CHECK status_t json_outline(json_sample_t *sample, stream_t *stream, const char *scratch,
                                 arena_t *arena, failure_t *err);
