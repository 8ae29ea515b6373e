/* A change to a schema that schema_merge would refuse, since it may redefine or drop fields. */
#pragma once

#include "core/schema/schema.h"

/* `declared` has the whole definition of each field that is added or changed, the BM25 parameters,
 * title and synonyms that are given, and, if `sets_suggest`, the whole `suggest` block. Since it
 * names only what changes, an alteration still applies after writes have added other fields. */
#define FIELDS_alteration(ONE, MANY) \
    ONE(schema, declared)            \
    MANY(text, dropped)              \
    ONE(flag, sets_suggest)
RECORD(alteration);

/* It is `invalid` if suggestions, a declared title or an embedded field would be left without a
 * field that they use.
 */
MUST_CHECK status_t alteration_apply(schema_t *out, const alteration_t *alteration,
                                     const schema_t *stored, arena_t *arena, failure_t *err);

/* Whether it asks for nothing but BM25 parameters and synonyms. */
static inline bool alteration_keeps_fields(const alteration_t *alteration) {
    return !alteration->declared.field_count && !alteration->dropped_count &&
           !alteration->sets_suggest && !alteration->declared.title_declared;
}

/* What becomes of the vectors that documents have in a field. */
typedef enum {
    VECTORS_KEPT,     /* they stay as they are, with their codes */
    VECTORS_FILLED,   /* they and the codec stay, and the documents that have none are embedded */
    VECTORS_REREAD,   /* the values are read again, and the field needs a new codec */
    VECTORS_REPLACED, /* they are discarded, and every document is embedded */
} vector_fate_t;

/* Either may be NULL, or of another type. */
vector_fate_t vector_fate(const field_t *before, const field_t *after);

/* The next field that `after` embeds and `before` does not, from the start or after `last`. NULL if
 * there is none. */
const field_t *schema_newly_embedded(const schema_t *before, const schema_t *after,
                                     const field_t *last);

/* Whether segments that were built under `before` would give wrong answers under `after`. */
bool schema_needs_rebuild(const schema_t *before, const schema_t *after);
bool field_needs_rebuild(const field_t *before, const field_t *after);
