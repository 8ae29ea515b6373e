/* Compares a schema with the one that a write has made of it, in which inferred fields may have
 * become wider, such as `int` to `text`. Fields that only one of the two has do not count, but
 * for a `location` that is now derived of coordinates which the documents may already have. */
#pragma once

#include "core/schema/alteration.h"

/* Whether it has fields with the names of a latitude and of a longitude. */
bool schema_has_coordinates(const schema_t *schema);

/* Whether a field has widened so that documents indexed under `before` must be indexed again. */
bool widening_needs_rebuild(const schema_t *before, const schema_t *after);

/* `after`, but with each such field as it is in `before`. It can read the segments of `before`. */
schema_t widening_undo(const schema_t *before, const schema_t *after, arena_t *arena);

/* The alteration that gives `before` those fields and the title of `after`. It is only for
 * building segments, since it declares that title. */
alteration_t *widening_alteration(const schema_t *before, const schema_t *after, arena_t *arena);

/* The definition in `before` of an inferred field whose type the write has changed; `field` itself,
 * if it is newly derived; otherwise NULL. */
const field_t *widening_origin(const schema_t *before, const field_t *field);
