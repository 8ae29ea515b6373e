/* A document as its leaves: the values in it that a field can hold, each under its dotted name.
 *
 * {"a": {"b": 1}}, {"a.b": 1} and {"a": [{"b": [1]}]} all have a leaf named a.b. Nulls and empty
 * arrays and objects have none, nor has the member that holds the id. */
#pragma once

#include "core/schema/schema.h"
#include "core/values/point.h"

typedef struct {
    slice_t name;         /* lent for the call */
    const field_t *field; /* the schema's field of that name, or NULL */
    /* A scalar; an array of only numbers, which may be a vector; or an object. An object is a leaf
     * if its field is geo, or if it is a point whose members have no fields. */
    const value_t *value;
} leaf_t;

typedef status_t leaf_fn(void *context, const leaf_t *leaf, failure_t *err);

/* Visits the leaves in the order given, until one fails. `schema` may be NULL. */
MUST_CHECK status_t leaves_visit(const value_t *object, const schema_t *schema, leaf_fn *visit,
                                 void *context, failure_t *err);
