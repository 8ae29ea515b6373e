#include "core/input/stored_documents.h"

#include "core/base/merge_patch.h"

static status_t fetch_none(stored_documents_t *self, slice_t id, value_t *out, arena_t *arena,
                           failure_t *err) {
    (void)self;
    (void)id;
    (void)arena;
    (void)err;
    *out = (value_t){0};
    return STATUS_OK;
}

static status_t patch_plainly(stored_documents_t *self, value_t *document, const value_t *changes,
                              arena_t *arena, failure_t *err) {
    (void)self;
    (void)err;
    *document = merge_patch(document, changes, arena);
    return STATUS_OK;
}

stored_documents_t *stored_documents_none(void) {
    static stored_documents_t none = {fetch_none, patch_plainly};
    return &none;
}
