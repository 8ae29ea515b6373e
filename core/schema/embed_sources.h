/* The text that a field with an "embed" takes from a document. */
#pragma once

#include "core/schema/schema.h"

/* The text to embed: each source value on its own line. Empty if all are blank. */
slice_t embed_text(const value_t *document, const field_t *field, arena_t *arena);
/* `invalid` unless each of the field's sources is a text or keyword field of the schema. */
MUST_CHECK status_t embed_check_sources(const field_t *field, const schema_t *schema,
                                        failure_t *err);
