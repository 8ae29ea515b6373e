#include "core/input/patching.h"

#include "core/input/ids.h"
#include "core/input/stored_cells.h"
#include "core/schema/document_patch.h"
#include "core/schema/embed_sources.h"

/* Removes the vectors whose source text the patch changed, so that they are embedded again. A
 * vector that the patch itself supplies is kept. */
static void drop_outdated_vectors(value_t *patched, const value_t *before, const value_t *patch,
                                  const schema_t *schema, arena_t *arena) {
    value_t kept = value_object();
    for (size_t i = 0; i < patched->count; i++) {
        member_t member = patched->members[i];
        const field_t *field = schema_field(schema, member.key);
        if (!field || !field->embed.sources.count || value_member(patch, member.key) ||
            slice_equal(embed_text(before, field, arena), embed_text(patched, field, arena))) {
            value_add_member(&kept, member.key, member.value, arena);
        }
    }
    *patched = kept;
}

/* The patch's id only selects the document. The stored id keeps the form in which it was written,
 * such as 7 for "7", or nested in an object. */
static value_t without_id(const value_t *patch, const schema_t *schema, arena_t *arena) {
    value_t changes = value_object();
    for (size_t i = 0; i < patch->count; i++) {
        if (!slice_equal(patch->members[i].key, schema->id_field)) {
            value_add_member(&changes, patch->members[i].key, patch->members[i].value, arena);
        }
    }
    return changes;
}

status_t patch_merge(value_t *document, const value_t *patch, const schema_t *schema,
                     arena_t *arena, failure_t *err) {
    value_t before = *document;
    value_t changes = without_id(patch, schema, arena);
    TRY(document_patch(document, &before, &changes, schema, arena, err));
    if (!ids_is_kept(&before, document, schema->id_field)) {
        return failure_set(err, STATUS_INVALID, "a patch cannot change the id in \"%.*s\"",
                           SLICE_ARGS(schema->id_field));
    }
    cells_forget_patched(document, &before, &changes, arena);
    drop_outdated_vectors(document, &before, &changes, schema, arena);
    return STATUS_OK;
}
