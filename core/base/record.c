#include "core/base/record.h"

#include <inttypes.h>
#include <math.h>

static status_t expect(const value_t *value, value_kind_t kind, failure_t *err) {
    if (value->kind != kind) {
        return failure_set(err, STATUS_CORRUPT, "expected %s, found %s", value_kind_name(kind),
                           value_kind_name(value->kind));
    }
    return STATUS_OK;
}

value_t record_encode(const record_type_t *type, const void *in, arena_t *arena) {
    return type->encode(type, in, arena);
}

status_t record_decode(const record_type_t *type, void *out, const value_t *value, arena_t *arena,
                       failure_t *err) {
    memset(out, 0, type->size);
    return type->decode(type, out, value, arena, err);
}

static value_t encode_field(const record_field_t *field, const char *in, arena_t *arena) {
    const record_type_t *type = field->type();
    if (!field->count_offset) {
        return record_encode(type, in + field->offset, arena);
    }
    const char *items;
    memcpy(&items, in + field->offset, sizeof items);
    value_t list = value_sized(VALUE_ARRAY, *(const size_t *)(in + field->count_offset), arena);
    for (size_t i = 0; i < list.count; i++) {
        list.items[i] = record_encode(type, items + i * type->size, arena);
    }
    return list;
}

static status_t decode_field(const record_field_t *field, char *out, const value_t *value,
                             arena_t *arena, failure_t *err) {
    const record_type_t *type = field->type();
    if (!field->count_offset) {
        return record_decode(type, out + field->offset, value, arena, err);
    }
    TRY(expect(value, VALUE_ARRAY, err));
    char *items = arena_alloc(arena, value->count, type->size);
    for (size_t i = 0; i < value->count; i++) {
        TRY(record_decode(type, items + i * type->size, &value->items[i], arena, err));
    }
    memcpy(out + field->offset, &items, sizeof items);
    *(size_t *)(out + field->count_offset) = value->count;
    return STATUS_OK;
}

value_t record_encode_fields(const record_type_t *type, const void *in, arena_t *arena) {
    value_t object = value_sized(VALUE_OBJECT, type->field_count, arena);
    for (size_t i = 0; i < type->field_count; i++) {
        const record_field_t *field = &type->fields[i];
        object.members[i] = (member_t){field->name, encode_field(field, in, arena)};
    }
    return object;
}

status_t record_decode_fields(const record_type_t *type, void *out, const value_t *value,
                              arena_t *arena, failure_t *err) {
    TRY(expect(value, VALUE_OBJECT, err));
    for (size_t i = 0; i < type->field_count; i++) {
        const record_field_t *field = &type->fields[i];
        bool in_place = i < value->count && slice_equal(value->members[i].key, field->name);
        const value_t *member =
            in_place ? &value->members[i].value : value_member(value, field->name);
        if (member && decode_field(field, out, member, arena, err)) {
            return failure_wrap(err, "%s", field->name.data);
        }
    }
    return STATUS_OK;
}

/* Defines a type whose encoding is the expression `encoded` of `item`, and whose decoding is the
 * expression `decoded` of `value`, where `fits` holds. */
#define SIMPLE_RECORD(name, fits, encoded, decoded)                                               \
    static value_t encode_##name(const record_type_t *type, const void *in, arena_t *arena) {     \
        (void)type, (void)arena;                                                                  \
        name##_t item = *(const name##_t *)in;                                                    \
        return encoded;                                                                           \
    }                                                                                             \
    static status_t decode_##name(const record_type_t *type, void *out, const value_t *value,     \
                                  arena_t *arena, failure_t *err) {                               \
        (void)type, (void)arena;                                                                  \
        if (!(fits)) {                                                                            \
            return failure_set(err, STATUS_CORRUPT, "expected " #name ", found %s",               \
                               value_kind_name(value->kind));                                     \
        }                                                                                         \
        *(name##_t *)out = decoded;                                                               \
        return STATUS_OK;                                                                         \
    }                                                                                             \
    const record_type_t *name##_record(void) {                                                    \
        static const record_type_t type = {sizeof(name##_t), encode_##name, decode_##name, 0, 0}; \
        return &type;                                                                             \
    }

static bool is_digest(const value_t *value) {
    bool digits = value->kind == VALUE_TEXT && value->text.size == 16;
    for (size_t i = 0; digits && i < 16; i++) {
        digits = value->text.data[i] && strchr("0123456789abcdef", value->text.data[i]);
    }
    return digits;
}

/* A failure_t with STATUS_OK encodes as null, and any other as [code, message]. */
static value_t failure_to_value(const failure_t *failure, arena_t *arena) {
    if (failure->code == STATUS_OK) {
        return (value_t){0};
    }
    value_t pair = value_sized(VALUE_ARRAY, 2, arena);
    pair.items[0] = value_int(failure->code);
    pair.items[1] = value_text(arena_copy(arena, slice_of(failure->message)));
    return pair;
}

static bool is_failure(const value_t *value) {
    return value->kind == VALUE_NULL ||
           (value->kind == VALUE_ARRAY && value->count == 2 && value->items[0].kind == VALUE_INT &&
            value->items[0].integer > 0 && value->items[0].integer < STATUS_COUNT &&
            value->items[1].kind == VALUE_TEXT);
}

static failure_t failure_from_value(const value_t *value) {
    failure_t failure = {0};
    if (value->kind == VALUE_ARRAY) {
        slice_t message = value->items[1].text;
        failure_format(&failure, (status_t)value->items[0].integer, "%.*s",
                       (int)MINIMUM(message.size, sizeof failure.message), message.data);
    }
    return failure;
}

SIMPLE_RECORD(flag, value->kind == VALUE_BOOL, value_bool(item), value->flag)
SIMPLE_RECORD(uint32, value->kind == VALUE_INT && (uint64_t)value->integer <= UINT32_MAX,
              value_int(item), (uint32_t)value->integer)
SIMPLE_RECORD(uint64, value->kind == VALUE_INT, value_count(item), (uint64_t)value->integer)
SIMPLE_RECORD(int64, value->kind == VALUE_INT, value_int(item), value->integer)
SIMPLE_RECORD(float32, value_is_number(value) && isfinite((float)value_number(value)),
              value_float32(item), (float)value_number(value))
SIMPLE_RECORD(float64, value_is_number(value), value_float(item), value_number(value))
SIMPLE_RECORD(text, value->kind == VALUE_TEXT, value_text(item), value->text)
SIMPLE_RECORD(bytes, value->kind == VALUE_BYTES, value_bytes(item), value->text)
SIMPLE_RECORD(digest, is_digest(value), value_text(arena_printf(arena, "%016" PRIx64, item)),
              strtoull(arena_copy(arena, value->text).data, NULL, 16))
SIMPLE_RECORD(value, true, item, *value)
SIMPLE_RECORD(deferred, true, item, *value)
SIMPLE_RECORD(failure, is_failure(value), failure_to_value(&item, arena), failure_from_value(value))
