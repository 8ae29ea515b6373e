/* msgpack-c encodes. We decode, because its decoder allocates whatever count a header claims and
 * stops at 32 levels. Ours accepts no more elements than the input has bytes. */
#include "core/base/pack.h"

#include <math.h>
#include <msgpack.h>

#include "core/base/limits.h"
#include "core/base/pack_inline.h"

/* A message adds a few levels around a document or plan, and a plan uses two per nesting level. */
enum { DEEPEST = 4 * LIMIT_NESTING };

static int write_to_buffer(void *buffer, const char *data, size_t size) {
    buffer_append(buffer, data, size);
    return 0;
}

static int add_size(void *total, const char *data, size_t size) {
    (void)data;
    *(size_t *)total += size;
    return 0;
}

static inline void pack_raw(msgpack_packer *packer, slice_t bytes) {
    packer->callback(packer->data, bytes.data, bytes.size);
}

/* Packs a value, but of an array or an object only the header. It is inlined, so that the compiler
 * sees which callback the packer has. */
static inline __attribute__((always_inline)) void pack_head(msgpack_packer *packer,
                                                            const value_t *value) {
    switch (value->kind) {
    case VALUE_NULL:
        msgpack_pack_nil(packer);
        break;
    case VALUE_BOOL:
        (value->flag ? msgpack_pack_true : msgpack_pack_false)(packer);
        break;
    case VALUE_INT:
        msgpack_pack_int64(packer, value->integer);
        break;
    case VALUE_FLOAT:
        msgpack_pack_double(packer, value->real);
        break;
    case VALUE_FLOAT32:
        msgpack_pack_float(packer, (float)value->real);
        break;
    case VALUE_TEXT:
        msgpack_pack_str(packer, value->text.size);
        pack_raw(packer, value->text);
        break;
    case VALUE_BYTES:
        if (!value->is_packed) {
            msgpack_pack_bin(packer, value->text.size);
        }
        pack_raw(packer, value->text);
        break;
    case VALUE_ARRAY:
        msgpack_pack_array(packer, value->count);
        break;
    case VALUE_OBJECT:
        msgpack_pack_map(packer, value->count);
        break;
    }
}

void pack_append(buffer_t *out, const value_t *value) {
    pack_head(&(msgpack_packer){.data = out, .callback = write_to_buffer}, value);
    for (size_t i = 0; value->kind == VALUE_ARRAY && i < value->count; i++) {
        pack_append(out, &value->items[i]);
    }
    for (size_t i = 0; value->kind == VALUE_OBJECT && i < value->count; i++) {
        pack_append_text(out, value->members[i].key);
        pack_append(out, &value->members[i].value);
    }
}

size_t pack_size(const value_t *value) {
    size_t size = 0;
    pack_head(&(msgpack_packer){.data = &size, .callback = add_size}, value);
    for (size_t i = 0; value->kind == VALUE_ARRAY && i < value->count; i++) {
        size += pack_size(&value->items[i]);
    }
    for (size_t i = 0; value->kind == VALUE_OBJECT && i < value->count; i++) {
        value_t key = value_text(value->members[i].key);
        size += pack_size(&key) + pack_size(&value->members[i].value);
    }
    return size;
}

size_t pack_begin_array(buffer_t *out) {
    buffer_append_slice(out, SLICE("\xdd\0\0\0\0"));
    return out->size;
}

void pack_end_array(buffer_t *out, size_t start, uint32_t count) {
    uint32_t big_endian = __builtin_bswap32(count);
    memcpy(out->data + start - sizeof big_endian, &big_endian, sizeof big_endian);
}

void pack_append_array(buffer_t *out, size_t count) {
    msgpack_pack_array(&(msgpack_packer){.data = out, .callback = write_to_buffer}, count);
}

static bool read_value(pack_reader_t *reader, value_t *out, int depth);

static bool read_number(pack_reader_t *reader, size_t size, uint64_t *number) {
    if (reader->rest.size < size) {
        return false;
    }
    *number = 0;
    for (size_t i = 0; i < size; i++) {
        *number = *number << 8 | (uint8_t)reader->rest.data[i];
    }
    reader->rest = slice_from(reader->rest, size);
    return true;
}

static bool read_text(pack_reader_t *reader, value_t *out, value_kind_t kind, uint64_t size) {
    if (reader->rest.size < size) {
        return false;
    }
    *out = (value_t){.kind = kind, .text = {reader->rest.data, size}};
    reader->rest = slice_from(reader->rest, size);
    return true;
}

static bool read_member(pack_reader_t *reader, member_t *member, int depth) {
    if (!pack_take_fixstr(&reader->rest, &member->key)) {
        value_t key;
        if (!read_value(reader, &key, depth) || key.kind != VALUE_TEXT) {
            return false;
        }
        member->key = key.text;
    }
    return read_value(reader, &member->value, depth);
}

static bool skip_elements(pack_reader_t *reader, value_kind_t kind, uint64_t count, int depth) {
    member_t member;
    for (size_t i = 0; i < count; i++) {
        if (!(kind == VALUE_ARRAY ? read_value(reader, &member.value, depth)
                                  : read_member(reader, &member, depth))) {
            return false;
        }
    }
    return true;
}

static bool read_elements(pack_reader_t *reader, value_t *out, value_kind_t kind, uint64_t count,
                          int depth) {
    if (count > reader->elements_left || depth == DEEPEST) {
        return false;
    }
    reader->elements_left -= count;
    if (!reader->arena) {
        *out = (value_t){.kind = kind};
        return skip_elements(reader, kind, count, depth + 1);
    }
    *out = value_sized(kind, count, reader->arena);
    for (size_t i = 0; i < count; i++) {
        if (!(kind == VALUE_ARRAY ? read_value(reader, &out->items[i], depth + 1)
                                  : read_member(reader, &out->members[i], depth + 1))) {
            return false;
        }
    }
    return true;
}

static bool read_float(value_t *out, uint64_t bits, bool is_float32) {
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } number = {bits};
    *out = is_float32 ? value_float32(number.narrow) : value_float(number.wide);
    return isfinite(out->real);
}

/* Reads a value with a tag from 0xc0 to 0xdf. Most are followed by a big-endian number. */
static bool read_tagged(pack_reader_t *reader, value_t *out, uint8_t tag, int depth) {
    static const uint8_t sizes[32] = {[0x04] = 1, 2, 4, [0x0a] = 4, 8, 1, 2, 4, 8, 1,
                                      2,          4, 8, [0x19] = 1, 2, 4, 2, 4, 2, 4};
    unsigned size = sizes[tag - 0xc0];
    uint64_t number;
    if (!read_number(reader, size, &number)) {
        return false;
    }
    switch (tag) {
    case 0xc0:
        *out = (value_t){0};
        return true;
    case 0xc2 ... 0xc3:
        *out = value_bool(tag == 0xc3);
        return true;
    case 0xc4 ... 0xc6:
        reader->has_bytes = true;
        return read_text(reader, out, VALUE_BYTES, number);
    case 0xca ... 0xcb:
        return read_float(out, number, tag == 0xca);
    case 0xcc ... 0xcf:
        *out = value_count(number);
        return number <= INT64_MAX;
    case 0xd0 ... 0xd3: {
        uint64_t sign = (uint64_t)1 << ((8 * size - 1) % 64);
        *out = value_int((int64_t)((number ^ sign) - sign));
        return true;
    }
    case 0xd9 ... 0xdb:
        return read_text(reader, out, VALUE_TEXT, number);
    case 0xdc ... 0xdf:
        return read_elements(reader, out, tag < 0xde ? VALUE_ARRAY : VALUE_OBJECT, number, depth);
    default:
        return false;
    }
}

static bool read_value(pack_reader_t *reader, value_t *out, int depth) {
    uint64_t tag;
    if (!read_number(reader, 1, &tag)) {
        return false;
    }
    switch (tag) {
    case 0x80 ... 0x9f:
        return read_elements(reader, out, tag < 0x90 ? VALUE_OBJECT : VALUE_ARRAY, tag % 16, depth);
    case 0xa0 ... 0xbf:
        return read_text(reader, out, VALUE_TEXT, tag % 32);
    case 0xc0 ... 0xdf:
        return read_tagged(reader, out, (uint8_t)tag, depth);
    default:
        *out = value_int((int8_t)tag);
        return true;
    }
}

pack_reader_t pack_reader_of(slice_t bytes, arena_t *arena) {
    return (pack_reader_t){bytes, bytes.size, bytes.size, arena, false};
}

static status_t broken(const pack_reader_t *reader, failure_t *err) {
    return failure_set(err, STATUS_CORRUPT, "broken msgpack at byte %zu of %zu",
                       reader->size - reader->rest.size, reader->size);
}

status_t pack_read(pack_reader_t *reader, value_t *out, failure_t *err) {
    return read_value(reader, out, 0) ? STATUS_OK : broken(reader, err);
}

status_t pack_read_array(pack_reader_t *reader, int depth, size_t *count, failure_t *err) {
    uint64_t tag = 0;
    bool fits = read_number(reader, 1, &tag) && depth < DEEPEST;
    uint64_t number = tag % 16;
    if (fits && tag / 16 != 0x9) {
        fits = (tag == 0xdc || tag == 0xdd) && read_number(reader, tag == 0xdc ? 2 : 4, &number);
    }
    if (!fits || number > reader->elements_left) {
        return broken(reader, err);
    }
    reader->elements_left -= *count = number;
    return STATUS_OK;
}

status_t pack_finish(const pack_reader_t *reader, failure_t *err) {
    return reader->rest.size ? broken(reader, err) : STATUS_OK;
}

status_t pack_parse(value_t *out, slice_t bytes, arena_t *arena, failure_t *err) {
    pack_reader_t reader = pack_reader_of(bytes, arena);
    TRY(pack_read(&reader, out, err));
    return pack_finish(&reader, err);
}

status_t pack_check(pack_shape_t *out, slice_t bytes, failure_t *err) {
    pack_reader_t reader = pack_reader_of(bytes, NULL);
    value_t empty;
    TRY(pack_read(&reader, &empty, err));
    *out = (pack_shape_t){empty.kind, bytes.size - reader.elements_left, reader.has_bytes};
    return pack_finish(&reader, err);
}

bool pack_find_int(slice_t bytes, slice_t key, int64_t *out) {
    pack_reader_t reader = pack_reader_of(bytes, NULL);
    uint64_t tag = 0;
    uint64_t count = 0;
    if (!read_number(&reader, 1, &tag) ||
        !(tag / 16 == 0x8 ||
          ((tag == 0xde || tag == 0xdf) && read_number(&reader, tag == 0xde ? 2 : 4, &count)))) {
        return false;
    }
    for (member_t member; read_member(&reader, &member, 1);) {
        if (slice_equal(member.key, key) && member.value.kind == VALUE_INT) {
            *out = member.value.integer;
            return true;
        }
    }
    return false;
}

bool pack_read_int(pack_reader_t *reader, int64_t *out) {
    uint8_t small;
    if (pack_take_fixint(&reader->rest, &small)) {
        *out = small;
        return true;
    }
    value_t item = {0};
    bool fits = read_value(reader, &item, DEEPEST) && item.kind == VALUE_INT;
    *out = fits ? item.integer : 0;
    return fits;
}
