/* Decides where a row's vectors in an embedded field come from: the row itself, the document that
 * it replaces, or the sidecar.
 *
 * A vector that tutti made is not the writer's own just because the writer sends it back. So a row
 * that has the stored vectors beside a new text is embedded. The new vectors' placeholder keeps a
 * digest of the old ones, so that the same holds when that row is sent a second time. */
#pragma once

#include "core/embed/texts.h"
#include "core/input/earlier.h"
#include "core/schema/document.h"

typedef enum {
    VERDICT_AS_GIVEN, /* it has vectors of its own, or neither vectors nor text */
    VERDICT_CARRY,    /* its text is unchanged, and so are its vectors */
    VERDICT_EMBED,
    VERDICT_REMOVE, /* its text is gone, and its vectors go too */
} verdict_kind_t;

typedef struct {
    verdict_kind_t kind;
    slice_t text;
    slice_t placeholder; /* for the vectors that are carried or embedded */
    /* What the earlier document had, if the field would make the same of that text today. */
    slice_t earlier_text;
    vector_list_t earlier_vectors;
} verdict_t;

/* `earlier` may be NULL. */
MUST_CHECK status_t verdict_on(verdict_t *out, const document_t *row, const field_t *field,
                               earlier_t *earlier, arena_t *arena, failure_t *err);

/* The field as it was, if tutti made vectors for it then; or NULL. `earlier` may be NULL. */
const field_t *verdict_earlier_field(const earlier_t *earlier, const field_t *field);
/* Whether `field` would give the text of an earlier document the vectors that it has. */
bool verdict_can_reuse(const earlier_document_t *document, const field_t *before,
                       const field_t *field);
