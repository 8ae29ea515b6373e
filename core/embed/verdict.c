#include "core/embed/verdict.h"

#include "core/base/hash.h"
#include "core/base/pack.h"
#include "core/schema/alteration.h"
#include "core/schema/embed_sources.h"
#include "core/schema/stored_document.h"

static slice_t bytes_of(const float *vectors, size_t count, const field_t *field) {
    return (slice_t){(const char *)vectors, count * field->dimensions * sizeof *vectors};
}

/* The placeholder of vectors that tutti makes in place of those with these bytes, if any. */
static slice_t placeholder_after(slice_t replaced, arena_t *arena) {
    char placeholder[PLACEHOLDER_LONG_BYTES] = {PLACEHOLDER_MADE};
    uint64_t digest = hash_bytes(replaced);
    memcpy(placeholder + 1, &digest, sizeof placeholder - 1);
    return arena_copy(arena, (slice_t){placeholder, replaced.size ? sizeof placeholder : 1});
}

const field_t *verdict_earlier_field(const earlier_t *earlier, const field_t *field) {
    const field_t *before = earlier ? schema_field_in_use(&earlier->schema, field->name) : NULL;
    return before && before->embed.sources.count ? before : NULL;
}

bool verdict_can_reuse(const earlier_document_t *document, const field_t *before,
                       const field_t *field) {
    slice_t placeholder = stored_placeholder(&document->stored, field->name);
    return document->vector_count && placeholder.size && placeholder.data[0] == PLACEHOLDER_MADE &&
           vector_fate(before, field) != VECTORS_REPLACED;
}

/* The row has `given` as its vectors, and the earlier document had vectors that tutti made, or may
 * have made. */
static void compare(verdict_t *verdict, slice_t given, const earlier_document_t *document,
                    const field_t *before, const field_t *field, arena_t *arena) {
    slice_t placeholder = stored_placeholder(&document->stored, field->name);
    slice_t stored = bytes_of(document->vectors, document->vector_count, before);
    if (given.size && !slice_equal(given, stored) &&
        !slice_equal(placeholder_after(given, arena), placeholder)) {
        return;
    }
    slice_t text = embed_text(&document->stored, before, arena);
    bool can_reuse = verdict_can_reuse(document, before, field);
    bool stays_valid = can_reuse || (given.size && vector_fate(before, field) != VECTORS_REPLACED);
    if (stays_valid && stored.size && slice_equal(text, verdict->text)) {
        verdict->kind = VERDICT_CARRY;
        verdict->placeholder = placeholder;
    } else if (verdict->text.size) {
        verdict->kind = VERDICT_EMBED;
        verdict->placeholder = placeholder_after(given.size ? given : stored, arena);
    } else {
        verdict->kind = given.size ? VERDICT_REMOVE : VERDICT_AS_GIVEN;
    }
    if (can_reuse || verdict->kind == VERDICT_CARRY) {
        verdict->earlier_text = text;
        verdict->earlier_vectors = (vector_list_t){document->vectors, document->vector_count};
    }
}

status_t verdict_on(verdict_t *out, const document_t *row, const field_t *field, earlier_t *earlier,
                    arena_t *arena, failure_t *err) {
    value_t stored;
    TRY(pack_parse(&stored, row->stored, arena, err));
    const field_values_t *own = document_field(row, field->name);
    slice_t given = own ? bytes_of(own->vectors, own->count, field) : (slice_t){0};
    slice_t text = embed_text(&stored, field, arena);
    *out = (verdict_t){text.size && !own ? VERDICT_EMBED : VERDICT_AS_GIVEN, text,
                       .placeholder = placeholder_after((slice_t){0}, arena)};
    const field_t *before = verdict_earlier_field(earlier, field);
    if (!before || (!text.size && !own)) {
        return STATUS_OK;
    }
    earlier_document_t document;
    TRY(earlier->find(earlier, row->id, before, &document, arena, err));
    slice_t placeholder = stored_placeholder(&document.stored, field->name);
    bool may_be_made = placeholder.size && (placeholder.data[0] == PLACEHOLDER_MADE ||
                                            (placeholder.data[0] == PLACEHOLDER_ARRAY &&
                                             embed_text(&document.stored, before, arena).size));
    if (may_be_made) {
        compare(out, given, &document, before, field, arena);
    }
    return STATUS_OK;
}
