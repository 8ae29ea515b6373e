/* The point that tutti makes of a row's latitude and longitude, and keeps in step with them. */
#pragma once

#include "core/input/earlier.h"

#define LOCATION "location"

/* Null unless both are numbers, or text that spells them. Degrees out of range are `invalid`. */
MUST_CHECK status_t location_of(value_t *out, member_t latitude, member_t longitude, arena_t *arena,
                                failure_t *err);

/* Whether location_follow can change any row of a collection. */
bool location_may_follow(const schema_t *stored);

/* Gives a JSON row the location of its coordinates, if it lacks one and that field of `known` is
 * `derived`; or if it has that of `before`, the document it replaces, whose coordinates made it.
 * The row remembers the point that it had, so that it moves again if it is sent again. The row's
 * members are copied if they change. */
MUST_CHECK status_t location_follow_from(value_t *row, const value_t *before, const schema_t *known,
                                         arena_t *arena, failure_t *err);
/* The same for a row that replaces a stored document, which is read only if it matters. */
MUST_CHECK status_t location_follow(value_t *row, slice_t id, const schema_t *known,
                                    earlier_t *earlier, arena_t *arena, failure_t *err);
/* The first of those alone, for a document that was read before the field became `derived`. */
void location_complete(value_t *document, const schema_t *schema, arena_t *arena);
