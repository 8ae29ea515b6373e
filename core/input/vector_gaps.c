#include "core/input/vector_gaps.h"

#include "core/base/limits.h"
#include "core/input/dialects/shapes.h"

static bool is_broken_vector(const value_t *array, const field_t *field) {
    size_t nulls = 0;
    size_t numbers = 0;
    bool has_fractions = false;
    for (size_t i = 0; i < array->count; i++) {
        nulls += array->items[i].kind == VALUE_NULL;
        numbers += value_is_number(&array->items[i]);
        has_fractions |= array->items[i].kind == VALUE_FLOAT;
    }
    return nulls && numbers && nulls + numbers == array->count &&
           (field ? field->type == FIELD_VECTOR : has_fractions && array->count >= SHORTEST_VECTOR);
}

static status_t check(const value_t *value, slice_t name, const schema_t *known, failure_t *err) {
    if (value->kind == VALUE_ARRAY && is_broken_vector(value, schema_field(known, name))) {
        return failure_set(err, STATUS_INVALID,
                           "field \"%.*s\" has a vector whose numbers are not all finite; if it is "
                           "a plain list, declare it a float",
                           SLICE_ARGS(name));
    }
    for (size_t i = 0; value->kind == VALUE_ARRAY && i < value->count; i++) {
        TRY(check(&value->items[i], name, known, err));
    }
    for (size_t i = 0; value->kind == VALUE_OBJECT && i < value->count; i++) {
        const member_t *member = &value->members[i];
        bool may_hold_one = member->value.kind == VALUE_ARRAY || member->value.kind == VALUE_OBJECT;
        if (may_hold_one && name.size + member->key.size <= LIMIT_FIELD_NAME_BYTES) {
            arena_t scratch = {0};
            status_t status =
                check(&member->value, shape_path(name, member->key, &scratch), known, err);
            arena_free(&scratch);
            TRY(status);
        }
    }
    return STATUS_OK;
}

status_t vector_gaps_refuse(const value_t *document, const schema_t *known, failure_t *err) {
    return check(document, (slice_t){0}, known, err);
}
