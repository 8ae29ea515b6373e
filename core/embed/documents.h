/* Gives documents the vectors that their fields make of their text. */
#pragma once

#include "core/input/input.h"

/* Fills in the "type", "model" and "dimensions" that the fields with an "embed" lack in the JSON of
 * a schema: from `stored` (which may be NULL), or else from the sidecar. `schema` is not written
 * to. */
MUST_CHECK status_t embed_complete_schema(value_t *out, const value_t *schema,
                                          const schema_t *stored, arena_t *arena, failure_t *err);

/* Embeds each row of a finished input that has text in such a field's sources, and no vector. */
MUST_CHECK status_t embed_input(input_t *input, const char *scratch, progress_t *progress,
                                failure_t *err);

/* Whether embed_input would ask the sidecar. */
MUST_CHECK status_t embed_is_needed(input_t *input, bool *needed, failure_t *err);

/* Removes from a patched document the vectors whose text the patch has changed and that it does not
 * give itself, so that they are made again. */
void embed_drop_outdated(value_t *patched, const value_t *before, const value_t *patch,
                         const schema_t *schema, arena_t *arena);
