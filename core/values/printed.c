/* What is not JSON is read as Python's repr, in which NumPy leaves out the commas. */
#include "core/values/printed.h"

#include <unistr.h>

#include "core/base/json.h"
#include "core/base/number.h"
#include "core/values/blank.h"

enum { MOST_DEPTH = 8 };

typedef struct {
    slice_t rest;
    arena_t *arena;
    int depth;
    bool is_cut;
} reader_t;

static bool read_value(reader_t *reader, value_t *out);

static slice_t take_all_of(slice_t *text, const char *choices) {
    slice_t taken = *text;
    while (slice_take_any(text, choices)) {
    }
    taken.size -= text->size;
    return taken;
}

static bool read_code_point(slice_t *text, size_t digits, buffer_t *out) {
    static const char hex[] = "0123456789abcdef";
    ucs4_t letter = 0;
    for (size_t i = 0; i < digits; i++) {
        const char *digit =
            i < text->size ? memchr(hex, ascii_lower(text->data[i]), sizeof hex - 1) : NULL;
        if (!digit) {
            return false;
        }
        letter = letter << 4 | (ucs4_t)(digit - hex);
    }
    *text = slice_from(*text, digits);
    uint8_t bytes[4];
    int size = u8_uctomb(bytes, letter, sizeof bytes);
    buffer_append(out, bytes, size > 0 ? (size_t)size : 0);
    return size > 0;
}

static bool read_escape(slice_t *text, buffer_t *out) {
    static const char escapes[] = "\\'\"nrt";
    static const char meanings[] = "\\'\"\n\r\t";
    const char *letter = text->data;
    if (slice_take_any(text, escapes)) {
        buffer_append_byte(out, (uint8_t)meanings[strchr(escapes, *letter) - escapes]);
        return true;
    }
    return slice_take_any(text, "xuU") && read_code_point(text,
                                                          *letter == 'x'   ? 2
                                                          : *letter == 'u' ? 4
                                                                           : 8,
                                                          out);
}

static bool read_string(reader_t *reader, value_t *out) {
    slice_t *rest = &reader->rest;
    const char quote[] = {rest->data[0], '\0'};
    *rest = slice_from(*rest, 1);
    buffer_t text = {0};
    bool is_valid = true;
    while (is_valid && rest->size && rest->data[0] != *quote) {
        if (slice_take_any(rest, "\\")) {
            is_valid = read_escape(rest, &text);
        } else {
            buffer_append_byte(&text, (uint8_t)rest->data[0]);
            *rest = slice_from(*rest, 1);
        }
    }
    *out = value_text(arena_copy(reader->arena, buffer_slice(&text)));
    buffer_free(&text);
    return is_valid && slice_take_any(rest, quote);
}

static bool read_number(reader_t *reader, value_t *out) {
    slice_t text = take_all_of(&reader->rest, "0123456789+-.eE");
    slice_t rest = text;
    slice_take_any(&rest, "-");
    slice_t whole = number_take_digits(&rest);
    if (!whole.size || (whole.size > 1 && whole.data[0] == '0')) {
        return false;
    }
    *out = rest.size ? value_float(0) : value_int(0);
    return rest.size ? number_parse_float(text, &out->real) : number_parse_int(text, &out->integer);
}

/* After an item comes a comma, white space, or the end of the list. */
static bool take_separator(slice_t *text, char close) {
    bool found = take_spaces(text);
    found |= slice_take_any(text, ",");
    take_spaces(text);
    return found || (text->size && text->data[0] == close);
}

static bool read_list(reader_t *reader, value_t *out) {
    *out = value_array();
    take_spaces(&reader->rest);
    while (!slice_take_any(&reader->rest, "]")) {
        value_t item;
        if (out->count && take_prefix(&reader->rest, SLICE("..."))) {
            reader->is_cut = true;
        } else if (read_value(reader, &item)) {
            value_append(out, item, reader->arena);
        } else {
            return false;
        }
        if (!take_separator(&reader->rest, ']')) {
            return false;
        }
    }
    return true;
}

static bool read_object(reader_t *reader, value_t *out) {
    *out = value_object();
    while (!slice_take_any(&reader->rest, "}")) {
        value_t key;
        value_t value;
        if (!read_value(reader, &key) || key.kind != VALUE_TEXT ||
            !slice_take_any(&reader->rest, ":") || !read_value(reader, &value) ||
            !take_separator(&reader->rest, '}')) {
            return false;
        }
        value_add_member(out, key.text, value, reader->arena);
    }
    return true;
}

/* After the name of np.float32(0.5), or of array([0.5], dtype=float32). */
static bool read_argument(reader_t *reader, value_t *out) {
    slice_t *rest = &reader->rest;
    if (!slice_take_any(rest, "(") || !read_value(reader, out)) {
        return false;
    }
    const char *close = rest->size ? memchr(rest->data, ')', rest->size) : NULL;
    if (!close || (close != rest->data && rest->data[0] != ',')) {
        return false;
    }
    *rest = slice_from(*rest, (size_t)(close - rest->data) + 1);
    return true;
}

static bool read_word(reader_t *reader, value_t *out) {
    slice_t word = take_letters(&reader->rest);
    if (slice_is(word, "np") && slice_take_any(&reader->rest, ".")) {
        take_letters(&reader->rest);
        take_all_of(&reader->rest, "0123456789_");
        return read_argument(reader, out);
    }
    if (slice_is(word, "array")) {
        return read_argument(reader, out);
    }
    bool is_true = slice_is(word, "True");
    bool is_null = slice_is(word, "None") || slice_is(word, "nan");
    *out = is_null ? (value_t){0} : value_bool(is_true);
    return is_null || is_true || slice_is(word, "False");
}

static bool read_value(reader_t *reader, value_t *out) {
    slice_t *rest = &reader->rest;
    take_spaces(rest);
    if (!rest->size || reader->depth == MOST_DEPTH) {
        return false;
    }
    char first = rest->data[0];
    reader->depth++;
    bool is_read = slice_take_any(rest, "[")       ? read_list(reader, out)
                   : slice_take_any(rest, "{")     ? read_object(reader, out)
                   : first == '\'' || first == '"' ? read_string(reader, out)
                   : first >= 'A'                  ? read_word(reader, out)
                                                   : read_number(reader, out);
    reader->depth--;
    return is_read;
}

printed_t printed_parse(slice_t text, value_t *out, arena_t *arena) {
    text = slice_trim(text);
    if (!text.size || (text.data[0] != '[' && text.data[0] != '{' &&
                       !slice_starts_with(text, SLICE("array([")))) {
        return PRINTED_NOTHING;
    }
    failure_t ignored;
    if (json_parse(out, text, arena, &ignored) == STATUS_OK) {
        return PRINTED_VALUE;
    }
    reader_t reader = {.rest = text, .arena = arena};
    if (!read_value(&reader, out) || reader.rest.size) {
        return PRINTED_NOTHING;
    }
    return reader.is_cut ? PRINTED_IN_PART : PRINTED_VALUE;
}
