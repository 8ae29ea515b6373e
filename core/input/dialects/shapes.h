/* What several dialects ask of a value, or do to one. A list of `names` is joined by spaces. */
#pragma once

#include "core/input/dialects/dialect.h"

bool name_is_among(slice_t name, const char *names);
bool name_is_number(slice_t name);
/* Digits or a date, which label rows far more often than they name members. */
bool name_is_label(slice_t name);

/* The member, if there is one of this kind. */
const value_t *shape_get(const value_t *object, const char *key, value_kind_t kind);
/* Whether this is an object with members, all of this kind. */
bool shape_has_only(const value_t *object, value_kind_t kind);
/* Whether this is an object with no keys but these. */
bool shape_has_no_keys_but(const value_t *object, const char *names);
/* Whether this is one of MongoDB's values in the form of an object, such as {"$oid": "…"}. */
bool shape_is_tagged(const value_t *value);

/* What lies at a layout's path, by way of the first item of each array; or NULL. */
const value_t *shape_at(const value_t *value, slice_t path);
/* Consumes the start of a path, if that is this key. */
bool shape_path_take(slice_t *path, slice_t key);
slice_t shape_path(slice_t path, slice_t key, arena_t *arena);

/* Whether the object has an id that a document may have. */
bool sample_has_id(const json_sample_t *sample, const value_t *object);
/* Whether the collection has fields inside this path, which makes it part of a document. */
bool sample_knows(const json_sample_t *sample, slice_t path);

/* Removes these members in place. */
void shape_remove(value_t *object, const char *names);
/* Adds the members of `inner`, which may be NULL, to the document. Those with a `reserved` name
 * stay together under the key `outer`. */
void shape_lift(value_t *document, const value_t *inner, const char *outer, const char *reserved,
                arena_t *arena);
