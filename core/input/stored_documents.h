/* How an input reaches the documents that its collection has already. */
#pragma once

#include "core/base/value.h"

typedef struct stored_documents stored_documents_t;

struct stored_documents {
    /* `out` is null if there is no document with this id. */
    status_t (*fetch)(stored_documents_t *self, slice_t id, value_t *out, arena_t *arena,
                      failure_t *err);
    /* Applies a merge patch, as a write does. */
    status_t (*patch)(stored_documents_t *self, value_t *document, const value_t *changes,
                      arena_t *arena, failure_t *err);
};

/* Those of a collection that has none. */
stored_documents_t *stored_documents_none(void);
