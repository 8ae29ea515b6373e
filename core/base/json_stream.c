#include "core/base/json_stream.h"

#include "core/base/json.h"
#include "core/base/pack.h"

enum { STRING_PIECE_BYTES = 4096 };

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

static void continue_level(json_stream_t *stream, buffer_t *out) {
    level_t *level = &stream->levels.items[stream->levels.count - 1];
    if (level->printed == level->count) {
        buffer_append_byte(out, level->is_object ? '}' : ']');
        stream->levels.count--;
        return;
    }
    if (level->printed) {
        buffer_append_byte(out, level->is_object && level->printed % 2 ? ':' : ',');
    }
    level->printed++;
    begin_value(stream, out);
}

bool json_stream_append(json_stream_t *stream, buffer_t *out, size_t most) {
    while (stream->string.data || stream->levels.count || stream->rest.size) {
        if (out->size >= most) {
            return false;
        }
        (stream->string.data    ? append_string_piece
         : stream->levels.count ? continue_level
                                : begin_value)(stream, out);
    }
    return true;
}

void json_stream_free(json_stream_t *stream) {
    free(stream->levels.items);
    *stream = (json_stream_t){0};
}
