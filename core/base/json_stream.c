#include "core/base/json_stream.h"

#include "core/base/json.h"
#include "core/base/number.h"
#include "core/base/pack_inline.h"

enum { STRING_PIECE_BYTES = 4096 };

/* The bytes that need no escape: printable ASCII, but for the quote and the backslash. */
static const bool PLAIN_BYTES[UINT8_MAX + 1] = {
    [' ' ... '!'] = true, ['#' ... '['] = true, [']' ... '~'] = true};

/* An open array or object. Keys count as elements. */
typedef struct json_level {
    size_t count;
    size_t printed;
    bool is_object;
} level_t;

static bool is_object(slice_t packed) {
    uint8_t tag = (uint8_t)packed.data[0];
    return tag >> 4 == 0x8 || tag == 0xde || tag == 0xdf;
}

static bool is_container(slice_t packed) {
    assert(packed.size);
    uint8_t tag = (uint8_t)packed.data[0];
    return is_object(packed) || tag >> 4 == 0x9 || tag == 0xdc || tag == 0xdd;
}

size_t pack_enter(slice_t *rest) {
    assert(is_container(*rest));
    uint8_t tag = (uint8_t)rest->data[0];
    size_t digits = tag < 0xdc ? 0 : tag % 2 ? 4 : 2;
    size_t count = digits ? 0 : tag % 16;
    assert(rest->size > digits);
    for (size_t i = 1; i <= digits; i++) {
        count = count << 8 | (uint8_t)rest->data[i];
    }
    *rest = slice_from(*rest, 1 + digits);
    return count;
}

static size_t enter_with_keys(slice_t *rest) {
    size_t each = is_object(*rest) ? 2 : 1;
    return each * pack_enter(rest);
}

static value_t take_scalar(slice_t *rest) {
    pack_reader_t reader = pack_reader_of(*rest, NULL);
    value_t value;
    failure_t failure;
    status_t status = pack_read(&reader, &value, &failure);
    assert(status == STATUS_OK);
    *rest = reader.rest;
    return value;
}

value_t pack_scalar(slice_t packed) {
    assert(!is_container(packed));
    return take_scalar(&packed);
}

slice_t pack_take(slice_t *rest) {
    slice_t all = *rest;
    for (size_t left = 1; left; left--) {
        if (pack_take_fixstr(rest, &(slice_t){0}) || pack_take_float32(rest, &(float){0})) {
            continue;
        }
        if (is_container(*rest)) {
            left += enter_with_keys(rest);
        } else {
            take_scalar(rest);
        }
    }
    return (slice_t){all.data, all.size - rest->size};
}

slice_t pack_member(slice_t object, const char *key) {
    for (size_t left = pack_enter(&object); left; left--) {
        bool found = slice_is(take_scalar(&object).text, key);
        slice_t value = pack_take(&object);
        if (found) {
            return value;
        }
    }
    return (slice_t){0};
}

void json_stream_start(json_stream_t *stream, slice_t packed) {
    stream->rest = packed;
}

/* Prints the next piece of a string, without splitting a UTF-8 character. */
static void append_string_piece(json_stream_t *stream, buffer_t *out) {
    enum { LONGEST_CHARACTER = 4 };
    slice_t text = stream->string;
    size_t size = MINIMUM(text.size, (size_t)STRING_PIECE_BYTES);
    while (size < MINIMUM(text.size, (size_t)STRING_PIECE_BYTES + LONGEST_CHARACTER) &&
           (text.data[size] & 0xc0) == 0x80) {
        size++;
    }
    json_append_escaped(out, (slice_t){text.data, size});
    stream->string = size < text.size ? slice_from(text, size) : (slice_t){0};
    if (!stream->string.data) {
        buffer_append_byte(out, '"');
    }
}

static inline void append_short_string(buffer_t *out, slice_t text) {
    char *to = buffer_reserve(out, text.size + 2);
    bool is_plain = true;
    to[0] = '"';
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)(to[1 + i] = text.data[i]);
        is_plain &= PLAIN_BYTES[byte];
    }
    to[1 + text.size] = '"';
    if (is_plain) {
        out->size += text.size + 2;
    } else {
        value_t value = value_text(text);
        json_append(out, &value);
    }
}

/* Prints a short string, a score or a small integer: most of a response. False for all else. */
static inline bool append_common(slice_t *rest, buffer_t *out) {
    slice_t text;
    float score;
    uint8_t integer;
    if (pack_take_fixstr(rest, &text)) {
        append_short_string(out, text);
    } else if (pack_take_float32(rest, &score)) {
        number_append_float32(out, score);
    } else if (pack_take_fixint(rest, &integer)) {
        number_append_int(out, integer);
    } else {
        return false;
    }
    return true;
}

static void begin_value(json_stream_t *stream, buffer_t *out) {
    if (is_container(stream->rest)) {
        level_t level = {.is_object = is_object(stream->rest)};
        level.count = enter_with_keys(&stream->rest);
        list_push(&stream->levels, level);
        buffer_append_byte(out, level.is_object ? '{' : '[');
        return;
    }
    value_t value = take_scalar(&stream->rest);
    if (value.kind == VALUE_TEXT) {
        buffer_append_byte(out, '"');
        stream->string = value.text;
    } else {
        json_append(out, &value);
    }
}

/* Prints the innermost level's common elements, up to its end or the start of another kind. */
static void continue_level(json_stream_t *stream, buffer_t *out, size_t most) {
    level_t *level = &stream->levels.items[stream->levels.count - 1];
    while (level->printed < level->count) {
        if (level->printed) {
            buffer_append_byte(out, level->is_object && level->printed % 2 ? ':' : ',');
        }
        level->printed++;
        if (!append_common(&stream->rest, out)) {
            begin_value(stream, out);
            return;
        }
        if (out->size >= most) {
            return;
        }
    }
    buffer_append_byte(out, level->is_object ? '}' : ']');
    stream->levels.count--;
}

bool json_stream_append(json_stream_t *stream, buffer_t *out, size_t most) {
    while (stream->string.data || stream->levels.count || stream->rest.size) {
        if (out->size >= most) {
            return false;
        }
        if (stream->string.data) {
            append_string_piece(stream, out);
        } else if (stream->levels.count) {
            continue_level(stream, out, most);
        } else {
            begin_value(stream, out);
        }
    }
    return true;
}

void json_append_any(buffer_t *out, const value_t *value) {
    if (!value_is_packed(value)) {
        json_append(out, value);
        return;
    }
    json_stream_t stream = {.rest = value->text};
    buffer_reserve(out, value->text.size + value->text.size / 2);
    json_stream_append(&stream, out, SIZE_MAX);
    json_stream_free(&stream);
}

void json_stream_free(json_stream_t *stream) {
    free(stream->levels.items);
    *stream = (json_stream_t){0};
}
