/* Prints JSON. json_parse.c reads it. */
#include "core/base/json.h"

#include <unistr.h>

#include "core/base/hex.h"
#include "core/base/number.h"

static bool is_plain(char letter) {
    return (uint8_t)letter >= ' ' && (uint8_t)letter < 0x7f && letter != '"' && letter != '\\';
}

/* Tests sixteen bytes at a time. They are signed, so `< ' '` also catches those past 0x7f. */
size_t json_plain_size(slice_t text) {
    enum { BLOCK = 16 };
    size_t size = 0;
    for (; size + BLOCK <= text.size; size += BLOCK) {
        typedef int8_t block_t __attribute__((vector_size(BLOCK)));
        block_t bytes;
        uint64_t special[2];
        memcpy(&bytes, text.data + size, BLOCK);
        bytes = (bytes < ' ') | (bytes == 0x7f) | (bytes == '"') | (bytes == '\\');
        memcpy(special, &bytes, BLOCK);
        if (special[0] | special[1]) {
            return size + (special[0] ? 0 : BLOCK / 2) +
                   (size_t)__builtin_ctzll(special[0] ? special[0] : special[1]) / 8;
        }
    }
    while (size < text.size && is_plain(text.data[size])) {
        size++;
    }
    return size;
}

/* Appends the first character of `text`, which is not plain, and returns its size. The C1 controls
 * are escaped too, since terminals obey them. */
static size_t append_special(buffer_t *out, slice_t text) {
    static const char specials[] = "\"\\\n\r\t";
    ucs4_t letter;
    size_t size = (size_t)u8_mbtouc(&letter, (const uint8_t *)text.data, text.size);
    const char *special = letter && letter < 0x80 ? strchr(specials, (int)letter) : NULL;
    if (special) {
        buffer_append(out, (char[]){'\\', "\"\\nrt"[special - specials]}, 2);
    } else if (letter < 0xa0 || letter == 0xfffd) {
        buffer_printf(out, "\\u%04x", letter);
    } else {
        buffer_append(out, text.data, size);
    }
    return size;
}

void json_append_escaped(buffer_t *out, slice_t text) {
    while (text.size) {
        size_t plain = json_plain_size(text);
        buffer_append(out, text.data, plain);
        text = slice_from(text, plain ? plain : append_special(out, text));
    }
}

static void append_string(buffer_t *out, slice_t text) {
    buffer_append_byte(out, '"');
    json_append_escaped(out, text);
    buffer_append_byte(out, '"');
}

static void append_hex(buffer_t *out, slice_t bytes) {
    buffer_append_byte(out, '"');
    hex_write(buffer_reserve(out, 2 * bytes.size), bytes.data, bytes.size);
    out->size += 2 * bytes.size;
    buffer_append_byte(out, '"');
}

static void append_elements(buffer_t *out, const value_t *value) {
    bool object = value->kind == VALUE_OBJECT;
    buffer_append_byte(out, object ? '{' : '[');
    for (size_t i = 0; i < value->count; i++) {
        if (i) {
            buffer_append_byte(out, ',');
        }
        if (object) {
            append_string(out, value->members[i].key);
            buffer_append_byte(out, ':');
        }
        json_append(out, object ? &value->members[i].value : &value->items[i]);
    }
    buffer_append_byte(out, object ? '}' : ']');
}

void json_append(buffer_t *out, const value_t *value) {
    switch (value->kind) {
    case VALUE_NULL:
        buffer_append_slice(out, SLICE("null"));
        break;
    case VALUE_BOOL:
        buffer_append_slice(out, value->flag ? SLICE("true") : SLICE("false"));
        break;
    case VALUE_INT:
        number_append_int(out, value->integer);
        break;
    case VALUE_FLOAT:
        number_append_float(out, value->real);
        break;
    case VALUE_FLOAT32:
        number_append_float32(out, (float)value->real);
        break;
    case VALUE_TEXT:
        append_string(out, value->text);
        break;
    case VALUE_BYTES:
        append_hex(out, value->text);
        break;
    case VALUE_ARRAY:
    case VALUE_OBJECT:
        append_elements(out, value);
        break;
    }
}
