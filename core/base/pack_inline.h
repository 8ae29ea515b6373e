/* The commonest msgpack, written and read in place, for the loops that every query runs. All else
 * goes to pack.h, and the bytes are the same. */
#pragma once

#include "core/base/pack.h"

enum {
    PACK_FIXMAP = 0x80,
    PACK_FIXSTR = 0xa0,
    PACK_NIL = 0xc0,
    PACK_FALSE = 0xc2,
    PACK_TRUE = 0xc3,
    PACK_FLOAT32 = 0xca
};
enum { PACK_FIXINT_MOST = 127, PACK_FIXCOUNT_MOST = 15, PACK_FIXSTR_MOST = 31 };

/* memcpy for up to 32 bytes, without the call. */
static inline void copy_short(char *to, const char *from, size_t size) {
    if (size >= 16) {
        memcpy(to, from, 16);
        memcpy(to + size - 16, from + size - 16, 16);
    } else if (size >= 8) {
        memcpy(to, from, 8);
        memcpy(to + size - 8, from + size - 8, 8);
    } else if (size >= 4) {
        memcpy(to, from, 4);
        memcpy(to + size - 4, from + size - 4, 4);
    } else if (size) {
        to[0] = from[0];
        to[size / 2] = from[size / 2];
        to[size - 1] = from[size - 1];
    }
}

static inline void pack_append_int(buffer_t *out, int64_t number) {
    if ((uint64_t)number <= PACK_FIXINT_MOST) {
        buffer_append_byte(out, (uint8_t)number);
    } else {
        value_t value = value_int(number);
        pack_append(out, &value);
    }
}

static inline void pack_append_float32(buffer_t *out, float number) {
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    bits = __builtin_bswap32(bits);
    buffer_append_byte(out, PACK_FLOAT32);
    buffer_append(out, &bits, sizeof bits);
}

static inline void pack_append_text(buffer_t *out, slice_t text) {
    if (text.size <= PACK_FIXSTR_MOST) {
        char *to = buffer_reserve(out, 1 + text.size);
        out->size += 1 + text.size;
        to[0] = (char)(PACK_FIXSTR | text.size);
        copy_short(to + 1, text.data, text.size);
    } else {
        value_t value = value_text(text);
        pack_append(out, &value);
    }
}

/* These consume nothing and return false, unless such a value is next and is whole. */

static inline bool pack_take_tag(slice_t *rest, uint8_t tag) {
    bool found = rest->size && (uint8_t)rest->data[0] == tag;
    *rest = slice_from(*rest, found);
    return found;
}

static inline bool pack_take_fixint(slice_t *rest, uint8_t *number) {
    if (!rest->size || (uint8_t)rest->data[0] > PACK_FIXINT_MOST) {
        return false;
    }
    *number = (uint8_t)rest->data[0];
    *rest = slice_from(*rest, 1);
    return true;
}

static inline bool pack_take_fixstr(slice_t *rest, slice_t *text) {
    size_t size = rest->size ? (uint8_t)rest->data[0] ^ (size_t)PACK_FIXSTR : SIZE_MAX;
    if (size > PACK_FIXSTR_MOST || size >= rest->size) {
        return false;
    }
    *text = (slice_t){rest->data + 1, size};
    *rest = slice_from(*rest, 1 + size);
    return true;
}

static inline bool pack_take_float32(slice_t *rest, float *number) {
    uint32_t bits;
    if (rest->size <= sizeof bits || (uint8_t)rest->data[0] != PACK_FLOAT32) {
        return false;
    }
    memcpy(&bits, rest->data + 1, sizeof bits);
    bits = __builtin_bswap32(bits);
    memcpy(number, &bits, sizeof bits);
    *rest = slice_from(*rest, 1 + sizeof bits);
    return true;
}
