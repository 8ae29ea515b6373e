/* The documents that a collection has before a write. They show which values of a row tutti once
 * derived, spare the work of deriving those again, and are what bulk actions update. */
#pragma once

#include "core/schema/schema.h"

typedef struct {
    value_t stored;       /* with its placeholders; null if there is no such document */
    const float *vectors; /* in the field that was asked for, unless that keeps no originals */
    size_t vector_count;
} earlier_document_t;

typedef status_t earlier_visit_fn(void *context, const earlier_document_t *document, arena_t *arena,
                                  failure_t *err);

/* `field` is one of `schema`'s. Without one, `find` gives a document of a segment to be patched,
 * with its cells, and its vectors in place of the placeholders. A document lasts as long as its
 * arena and the earlier_t. */
typedef struct earlier {
    schema_t schema;
    uint64_t count; /* of the documents that `each` visits */
    status_t (*find)(struct earlier *self, slice_t id, const field_t *field,
                     earlier_document_t *out, arena_t *arena, failure_t *err);
    /* Visits the documents that are in segments, each in an arena of its own. */
    status_t (*each)(struct earlier *self, const field_t *field, earlier_visit_fn *visit,
                     void *context, failure_t *err);
    void (*destroy)(struct earlier *self);
} earlier_t;
