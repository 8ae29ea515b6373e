/* Records to and from msgpack, and deep copies. Every query does several of these, so they walk the
 * fields directly. The commonest kinds of field are handled in place, and any other leaf goes
 * through a value_t. */
#include "core/base/pack_inline.h"
#include "core/base/record.h"

static bool is_leaf(const record_type_t *type) {
    return !type->fields;
}

typedef struct {
    char *items;
    size_t count;
} items_t;

static items_t list_of(const record_field_t *field, const char *record) {
    items_t list = {.count = *(const size_t *)(record + field->count_offset)};
    memcpy(&list.items, record + field->offset, sizeof list.items);
    return list;
}

static char *make_list(const record_field_t *field, char *record, size_t count, arena_t *arena) {
    char *items = arena_alloc(arena, count, field->type()->size);
    memcpy(record + field->offset, &items, sizeof items);
    *(size_t *)(record + field->count_offset) = count;
    return items;
}

/* False unless the field is of a common kind. */
static inline bool pack_common(const record_field_t *field, const void *in, buffer_t *out) {
    if (field->type == uint32_record) {
        pack_append_int(out, *(const uint32_t *)in);
    } else if (field->type == uint64_record || field->type == int64_record) {
        pack_append_int(out, *(const int64_t *)in);
    } else if (field->type == text_record) {
        pack_append_text(out, *(const text_t *)in);
    } else if (field->type == flag_record) {
        buffer_append_byte(out, *(const flag_t *)in ? PACK_TRUE : PACK_FALSE);
    } else if (field->type == failure_record && !((const failure_t *)in)->code) {
        buffer_append_byte(out, PACK_NIL);
    } else {
        return false;
    }
    return true;
}

static void pack(const record_type_t *type, const char *in, buffer_t *out, arena_t *scratch) {
    if (is_leaf(type)) {
        value_t leaf = record_encode(type, in, scratch);
        pack_append(out, &leaf);
        return;
    }
    pack_append_array(out, type->field_count);
    for (const record_field_t *field = type->fields; field < type->fields + type->field_count;
         field++) {
        if (!field->count_offset) {
            if (!pack_common(field, in + field->offset, out)) {
                pack(field->type(), in + field->offset, out, scratch);
            }
            continue;
        }
        items_t list = list_of(field, in);
        pack_append_array(out, list.count);
        for (size_t i = 0; i < list.count; i++) {
            const record_type_t *inner = field->type();
            pack(inner, list.items + i * inner->size, out, scratch);
        }
    }
}

void record_pack(const record_type_t *type, const void *in, buffer_t *out) {
    arena_t scratch = {0};
    pack(type, in, out, &scratch);
    arena_free(&scratch);
}

static status_t unpack(const record_type_t *type, char *out, pack_reader_t *reader, int depth,
                       failure_t *err);

/* False, with nothing consumed, unless the field is of a common kind and has its shortest form. */
static inline bool unpack_common(const record_field_t *field, void *out, slice_t *rest) {
    uint8_t number;
    if (field->type == uint32_record && pack_take_fixint(rest, &number)) {
        *(uint32_t *)out = number;
    } else if (field->type == uint64_record && pack_take_fixint(rest, &number)) {
        *(uint64_t *)out = number;
    } else if (field->type == flag_record) {
        *(flag_t *)out = pack_take_tag(rest, PACK_TRUE);
        return *(flag_t *)out || pack_take_tag(rest, PACK_FALSE);
    } else if (field->type == text_record) {
        return pack_take_fixstr(rest, out);
    } else {
        return field->type == failure_record && pack_take_tag(rest, PACK_NIL);
    }
    return true;
}

static inline status_t unpack_field(const record_field_t *field, char *out, pack_reader_t *reader,
                                    int depth, failure_t *err) {
    if (!field->count_offset) {
        return unpack_common(field, out + field->offset, &reader->rest)
                   ? STATUS_OK
                   : unpack(field->type(), out + field->offset, reader, depth, err);
    }
    const record_type_t *type = field->type();
    size_t count;
    TRY(pack_read_array(reader, depth, &count, err));
    char *items = make_list(field, out, count, reader->arena);
    for (size_t i = 0; i < count; i++) {
        TRY(unpack(type, items + i * type->size, reader, depth + 1, err));
    }
    return STATUS_OK;
}

/* `out` must be zeroed. */
static status_t unpack(const record_type_t *type, char *out, pack_reader_t *reader, int depth,
                       failure_t *err) {
    value_t value;
    if (is_leaf(type)) {
        if (reader->rest.size > DEFERRED_BYTES && type == deferred_record()) {
            *(deferred_t *)out = value_packed(reader->rest);
            reader->rest = slice_from(reader->rest, reader->rest.size);
            return STATUS_OK;
        }
        TRY(pack_read(reader, &value, err));
        return type->decode(type, out, &value, reader->arena, err);
    }
    size_t count;
    TRY(pack_read_array(reader, depth, &count, err));
    for (size_t i = 0; i < count; i++) {
        if (i >= type->field_count) {
            TRY(pack_read(reader, &value, err));
        } else if (unpack_field(&type->fields[i], out, reader, depth + 1, err)) {
            return failure_wrap(err, "%s", type->fields[i].name.data);
        }
    }
    return STATUS_OK;
}

status_t record_read(const record_type_t *type, void *out, pack_reader_t *reader, failure_t *err) {
    TRY(unpack(type, memset(out, 0, type->size), reader, 0, err));
    return pack_finish(reader, err);
}

status_t record_unpack(const record_type_t *type, void *out, slice_t bytes, arena_t *arena,
                       failure_t *err) {
    pack_reader_t reader = pack_reader_of(bytes, arena);
    return record_read(type, out, &reader, err);
}

static bool points_nowhere(const record_field_t *field) {
    return field->type == uint32_record || field->type == uint64_record ||
           field->type == flag_record || field->type == float32_record;
}

/* Turns a shallow copy into a deep one, by copying all that it points to into `arena`. */
static void deepen(const record_type_t *type, char *record, arena_t *arena, arena_t *scratch) {
    if (is_leaf(type)) {
        value_t leaf = record_encode(type, record, scratch);
        if (leaf.kind >= VALUE_TEXT) {
            leaf = value_clone(&leaf, arena);
            failure_t err;
            status_t status = record_decode(type, record, &leaf, arena, &err);
            assert(status == STATUS_OK);
        }
        return;
    }
    for (const record_field_t *field = type->fields; field < type->fields + type->field_count;
         field++) {
        if (!field->count_offset) {
            void *member = record + field->offset;
            if (field->type == text_record || field->type == bytes_record) {
                slice_t *text = member;
                *text = text->size ? arena_copy(arena, *text) : SLICE("");
            } else if (!points_nowhere(field)) {
                deepen(field->type(), member, arena, scratch);
            }
            continue;
        }
        const record_type_t *inner = field->type();
        items_t list = list_of(field, record);
        char *items = make_list(field, record, list.count, arena);
        for (size_t at = 0; at < list.count * inner->size; at += inner->size) {
            deepen(inner, memcpy(items + at, list.items + at, inner->size), arena, scratch);
        }
    }
}

void record_clone(const record_type_t *type, void *out, const void *in, arena_t *arena) {
    arena_t scratch = {0};
    deepen(type, memmove(out, in, type->size), arena, &scratch);
    arena_free(&scratch);
}

bool record_equal(const record_type_t *type, const void *a, const void *b) {
    buffer_t packed[2] = {0};
    record_pack(type, a, &packed[0]);
    record_pack(type, b, &packed[1]);
    bool equal = slice_equal(buffer_slice(&packed[0]), buffer_slice(&packed[1]));
    buffer_free(&packed[0]);
    buffer_free(&packed[1]);
    return equal;
}
