/* The `suggest` block of a schema: which fields make up a document's suggestion. */
#pragma once

#include "core/schema/schema.h"

/* These two set `schema->suggest`. Call them once the fields are in place. `value` may be NULL. */
MUST_CHECK status_t suggest_fields_parse(schema_t *schema, const value_t *value, failure_t *err);
MUST_CHECK status_t suggest_fields_merge(schema_t *schema, const schema_t *stored,
                                         const schema_t *incoming, failure_t *err);

value_t suggest_fields_to_value(const schema_t *schema, arena_t *arena);

/* `invalid` if one of the fields has a type that cannot play its role. */
MUST_CHECK status_t suggest_fields_check(const schema_t *schema, failure_t *err);
/* `invalid` if a name is not a field, unless `stored` (which may be NULL) already has the name. */
MUST_CHECK status_t suggest_fields_require(const schema_t *schema, const schema_t *stored,
                                           failure_t *err);

/* Whether a segment built under `built` has the suggestions that `schema` would give it. */
bool suggest_fields_compatible(const schema_t *built, const schema_t *schema);
