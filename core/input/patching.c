#include "core/input/patching.h"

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

status_t patch_merge(value_t *document, const value_t *changes, const schema_t *schema,
                     arena_t *arena, failure_t *err) {
    value_t before = *document;
    TRY(document_patch(document, &before, changes, schema, arena, err));
    cells_forget_patched(document, &before, changes, arena);
    drop_outdated_vectors(document, &before, changes, schema, arena);
    return STATUS_OK;
}
