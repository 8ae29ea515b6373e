/* The title of a schema: the text field that names a document.
 *
 * A segment indexes its title's values as names, so every segment must have been built under the
 * collection's present title. Hence only `alter` gives the title to, or takes it from, a field that
 * documents may already have as text. Inference chooses only among fields that are new or that
 * widen to text, and its choice stays. */
#pragma once

#include "core/schema/schema.h"

/* Whether inference may still give the schema a title. */
static inline bool title_is_open(const schema_t *schema) {
    return !schema->title.size && !schema->title_declared;
}

/* Whether documents that were indexed under `schema` can have no text of this name. A field of
 * another type has none, and becomes text only by a rebuild. */
bool title_is_unused(const schema_t *schema, slice_t name);

/* How strongly a field's name says that it is the title, or 0 if it does not. */
unsigned title_name_rank(const schema_t *schema, slice_t name);

/* Judges a text field, or the ids' member, as a title. The highest wins, and 0 never does. */
typedef uint64_t title_judge_fn(const void *context, const schema_t *schema, slice_t name);

/* If the title is open, infers it from among the fields that are unused in `stored`. Without a
 * `judge`, only their names count. */
MUST_CHECK status_t title_infer(schema_t *schema, const schema_t *stored, title_judge_fn *judge,
                                const void *context, arena_t *arena, failure_t *err);

/* Call once the fields and the title are in place. It is `invalid` if a declared title is not text,
 * and an inferred one is given up if it no longer is. A title that holds the ids gets its field. */
MUST_CHECK status_t title_settle(schema_t *schema, arena_t *arena, failure_t *err);

/* Sets the title of `schema`, which has the fields of the other two. */
MUST_CHECK status_t title_merge(schema_t *schema, const schema_t *stored, const schema_t *incoming,
                                arena_t *arena, failure_t *err);

/* `invalid` if the title is not a field, unless `stored` (which may be NULL) already has it. */
MUST_CHECK status_t title_require(const schema_t *schema, const schema_t *stored, failure_t *err);

/* Whether a segment built under `built` has the names that `schema` would give it. */
bool title_compatible(const schema_t *built, const schema_t *schema);
