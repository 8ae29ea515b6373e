/* Turns the "properties" of an Elasticsearch mapping into the "fields" of a schema. */
#pragma once

#include "core/schema/es_losses.h"

/* `mappings` has the properties, and `settings`, which may be NULL, the index's analyzers. */
MUST_CHECK status_t es_fields(value_t *fields, es_losses_t *losses, const value_t *mappings,
                              const value_t *settings, arena_t *arena, failure_t *err);

/* Whether `value` looks like the definition of one field or object. One with a type that only
 * tutti has does not: that is more likely from a schema that lacks its "fields". */
bool es_is_property(const value_t *value);
