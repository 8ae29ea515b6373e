/* Computes vectors for the fields that have an "embed", from the text of each document. */
#pragma once

#include "core/embed/sidecar.h"
#include "core/input/input.h"

/* Copies the JSON of a schema, and fills in the "type", "model" and "dimensions" that fields with
 * an "embed" lack: from `stored` (which may be NULL), or else from the sidecar. */
MUST_CHECK status_t embed_complete_schema(value_t *out, const value_t *schema,
                                          const schema_t *stored, arena_t *arena, failure_t *err);

/* Embeds each row of a finished input that has text in a field's sources but no vector. */
MUST_CHECK status_t embed_input(input_t *input, const char *scratch, progress_t *progress,
                                failure_t *err);

/* Does the same in place for some documents and one field. `*sidecar` is opened when it is first
 * needed, and the caller destroys it. */
MUST_CHECK status_t embed_documents(value_t *documents, size_t count, const field_t *field,
                                    sidecar_t **sidecar, arena_t *arena, failure_t *err);

/* The text to embed: the prefix, then each source value on its own line. Empty if all are blank. */
slice_t embed_text(const value_t *document, const field_t *field, arena_t *arena);
/* `invalid` unless each of the field's sources is a text or keyword field of the schema. */
MUST_CHECK status_t embed_check_sources(const field_t *field, const schema_t *schema,
                                        failure_t *err);

/* Whether embed_input would ask the sidecar. */
MUST_CHECK status_t embed_is_needed(input_t *input, bool *needed, failure_t *err);

/* Removes a patched document's vectors whose source text the patch changed, so that they are
 * embedded again. A vector that the patch itself supplies is kept. */
void embed_drop_outdated(value_t *patched, const value_t *before, const value_t *patch,
                         const schema_t *schema, arena_t *arena);
