/* Encoding and decoding add optional keys to what any record does. json_request.c parses. */
#include "core/base/json_record.h"

#include "core/base/json_record_pack.h"
#include "core/base/pack_inline.h"

const record_type_t *texts_record(void) {
    return value_record();
}

const json_record_t *json_record_of(const record_type_t *type) {
    return type->encode == json_record_encode ? (const json_record_t *)type : NULL;
}

value_kind_t json_record_kind(const json_record_t *record, size_t field) {
    const record_type_t *(*type)(void) = record->type.fields[field].type;
    if (type == value_record) {
        return record->keys[field].kind;
    }
    return type == text_record || record->keys[field].choices ? VALUE_TEXT
           : type == flag_record                              ? VALUE_BOOL
           : type == texts_record                             ? VALUE_ARRAY
           : type == float32_record || type == float64_record ? VALUE_FLOAT
           : type()->fields                                   ? VALUE_OBJECT
                                                              : VALUE_INT;
}

/* A key of type `value` may be 0 or false on purpose, so only null leaves it out. */
static bool is_unset(const record_field_t *field, const value_t *value) {
    if (field->type == value_record || value->kind == VALUE_NULL) {
        return value->kind == VALUE_NULL;
    }
    return value->kind == VALUE_BOOL   ? !value->flag
           : value->kind == VALUE_TEXT ? !value->text.size
           : value_is_number(value)    ? value_number(value) == 0
                                       : !value->count;
}

value_t json_record_encode(const record_type_t *type, const void *in, arena_t *arena) {
    const json_record_t *record = json_record_of(type);
    value_t object = record_encode_fields(type, in, arena);
    object.count = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        bool is_optional = record->is_request || record->keys[i].optional;
        if (!is_optional || !is_unset(&type->fields[i], &object.members[i].value)) {
            object.members[object.count++] = object.members[i];
        }
    }
    return object;
}

static void pack_field(const record_field_t *field, const char *in, buffer_t *out,
                       arena_t *scratch) {
    const void *member = in + field->offset;
    if (field->count_offset) {
        const char *items;
        memcpy(&items, member, sizeof items);
        size_t count = *(const size_t *)(in + field->count_offset);
        pack_append_array(out, count);
        for (size_t i = 0; i < count; i++) {
            json_record_pack(field->type(), items + i * field->type()->size, out, scratch);
        }
    } else if (field->type == text_record) {
        pack_append_text(out, *(const text_t *)member);
    } else if (field->type == float32_record) {
        pack_append_float32(out, *(const float32_t *)member);
    } else if (field->type == uint64_record) {
        pack_append_int(out, *(const int64_t *)member);
    } else {
        json_record_pack(field->type(), member, out, scratch);
    }
}

static bool has_key(const json_record_t *record, size_t index, const char *in, arena_t *scratch) {
    const record_field_t *field = &record->type.fields[index];
    if (!record->is_request && !record->keys[index].optional) {
        return true;
    }
    if (field->count_offset) {
        return *(const size_t *)(in + field->count_offset);
    }
    if (field->type == value_record) {
        return ((const value_t *)(in + field->offset))->kind != VALUE_NULL;
    }
    value_t value = record_encode(field->type(), in + field->offset, scratch);
    return !is_unset(field, &value);
}

void json_record_pack(const record_type_t *type, const void *in, buffer_t *out, arena_t *scratch) {
    const json_record_t *record = json_record_of(type);
    if (!record || type->field_count > PACK_FIXCOUNT_MOST) {
        value_t value = record_encode(type, in, scratch);
        pack_append(out, &value);
        return;
    }
    size_t header = out->size;
    uint8_t count = 0;
    buffer_append_byte(out, PACK_FIXMAP);
    for (size_t i = 0; i < type->field_count; i++) {
        if (has_key(record, i, in, scratch)) {
            pack_append_text(out, type->fields[i].name);
            pack_field(&type->fields[i], in, out, scratch);
            count++;
        }
    }
    out->data[header] = (char)(PACK_FIXMAP | count);
}

static status_t expect_kind(value_kind_t kind, const value_t *value, failure_t *err) {
    if (!kind || value->kind == kind || (kind == VALUE_FLOAT && value_is_number(value))) {
        return STATUS_OK;
    }
    return failure_set(err, STATUS_CORRUPT, "expected %s, found %s", value_kind_name(kind),
                       value_kind_name(value->kind));
}

/* Checks what a key of type `value` holds. */
static status_t check_value(const json_key_t *key, const value_t *value, arena_t *arena,
                            failure_t *err) {
    TRY(expect_kind(key->kind, value, err));
    const record_type_t *of = key->of && !json_record_of(key->of())->is_request ? key->of() : NULL;
    void *scratch = of ? arena_alloc(arena, 1, of->size) : NULL;
    for (size_t i = 0; (of || key->item_kind) && i < (key->kind ? value->count : 1); i++) {
        const value_t *item = key->kind == VALUE_ARRAY    ? &value->items[i]
                              : key->kind == VALUE_OBJECT ? &value->members[i].value
                                                          : value;
        TRY(of ? record_decode(of, scratch, item, arena, err)
               : expect_kind(item->kind ? key->item_kind : VALUE_NULL, item, err));
    }
    return STATUS_OK;
}

status_t json_record_decode(const record_type_t *type, void *out, const value_t *value,
                            arena_t *arena, failure_t *err) {
    const json_key_t *keys = json_record_of(type)->keys;
    TRY(record_decode_fields(type, out, value, arena, err));
    for (size_t i = 0; i < type->field_count; i++) {
        const record_field_t *field = &type->fields[i];
        const value_t *member = value_member(value, field->name);
        if (!member && !keys[i].optional && !keys[i].is_recent) {
            return failure_set(err, STATUS_CORRUPT, "\"%s\" is missing", field->name.data);
        }
        if (member && check_value(&keys[i], member, arena, err)) {
            return failure_wrap(err, "%s", field->name.data);
        }
    }
    return STATUS_OK;
}
