/* A JSON merge patch of a document, in which {"a": {"b": 1}} and {"a.b": 1} name the same field. */
#pragma once

#include "core/schema/schema.h"

/* As merge_patch, except that a value replaces the one of the same dotted name however either is
 * nested, and takes its place. It is `invalid` if the patch has one name twice, or names something
 * inside a list of objects. Both arguments are objects. */
MUST_CHECK status_t document_patch(value_t *out, const value_t *document, const value_t *patch,
                                   const schema_t *schema, arena_t *arena, failure_t *err);
