#include "core/schema/widening.h"

#include "core/values/point.h"

/* NULL unless both schemas use the field. */
static const field_t *earlier_field(const schema_t *before, const field_t *field) {
    return field->vacant ? NULL : schema_field_in_use(before, field->name);
}

/* A write may also give a vector field its `embed`, but that leaves the stored vectors as they are.
 */
static bool is_outgrown(const field_t *known, const field_t *field) {
    return known && (known->type != FIELD_VECTOR || field->type != FIELD_VECTOR) &&
           field_needs_rebuild(known, field);
}

static bool has_field(const schema_t *schema, const char *const *names) {
    for (; *names; names++) {
        for (size_t i = 0; i < schema->field_count; i++) {
            if (slice_is_any_case(schema->fields[i].name, *names)) {
                return true;
            }
        }
    }
    return false;
}

bool schema_has_coordinates(const schema_t *schema) {
    return has_field(schema, LATITUDE_NAMES) && has_field(schema, LONGITUDE_NAMES);
}

/* Whether the documents of `before` may have coordinates of which the field is now to be made. */
static bool is_newly_derived(const schema_t *before, const field_t *field) {
    const field_t *known = earlier_field(before, field);
    return field->derived && !field->vacant && !(known && known->derived) &&
           schema_has_coordinates(before);
}

static bool needs_rebuild(const schema_t *before, const field_t *field) {
    return is_outgrown(earlier_field(before, field), field) || is_newly_derived(before, field);
}

bool widening_needs_rebuild(const schema_t *before, const schema_t *after) {
    for (size_t i = 0; before->fields != after->fields && i < after->field_count; i++) {
        if (needs_rebuild(before, &after->fields[i])) {
            return true;
        }
    }
    return false;
}

schema_t widening_undo(const schema_t *before, const schema_t *after, arena_t *arena) {
    schema_t narrow = *after;
    narrow.fields = arena_array(arena, field_t, after->field_count);
    for (size_t i = 0; i < after->field_count; i++) {
        const field_t *field = &after->fields[i];
        const field_t *known = earlier_field(before, field);
        narrow.fields[i] = is_outgrown(known, field) ? *known : *field;
        narrow.fields[i].derived &= !is_newly_derived(before, field);
    }
    return narrow;
}

alteration_t *widening_alteration(const schema_t *before, const schema_t *after, arena_t *arena) {
    alteration_t *alteration = arena_array(arena, alteration_t, 1);
    schema_t *declared = &alteration->declared;
    *declared = (schema_t){.title = after->title, .title_declared = true};
    for (size_t i = 0; i < after->field_count; i++) {
        const field_t *field = &after->fields[i];
        if (needs_rebuild(before, field)) {
            arena_push(arena, declared->fields, declared->field_count, *field);
        }
    }
    return alteration;
}

const field_t *widening_origin(const schema_t *before, const field_t *field) {
    const field_t *known = earlier_field(before, field);
    bool has_changed = known && (known->type != field->type || is_outgrown(known, field));
    return has_changed && known->inferred ? known : is_newly_derived(before, field) ? field : NULL;
}
