/* What a patch does to one document, whether a write or a bulk file brings it. */
#pragma once

#include "core/schema/schema.h"

/* Applies the patch, and drops what was derived from the values that it replaces. The id stays. */
MUST_CHECK status_t patch_merge(value_t *document, const value_t *patch, const schema_t *schema,
                                arena_t *arena, failure_t *err);
