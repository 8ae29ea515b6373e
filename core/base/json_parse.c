/* A recursive descent over RFC 8259's grammar, straight into the arena. The packaged parsers build
 * a tree of their own first, at up to 250 bytes a value, and cannot be stopped at a budget.
 *
 * The elements of the open containers wait on a stack, so that each container is allocated once, at
 * its final size. tests/unit/base/test_json_parse.c compares values and errors with jansson's. */
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <unistr.h>

#include "core/base/json.h"
#include "core/base/limits.h"
#include "core/base/number.h"
#include "core/base/pack.h"

/* A punctuation token, such as '{', is represented by its own character. */
enum { TOKEN_END = 256, TOKEN_INVALID, TOKEN_SCALAR };
enum { LONGEST_QUOTED = 20 }; /* the longest token that an error quotes */

typedef struct {
    member_t member;
    const char *key_start;
} open_member_t;

typedef struct {
    slice_t text;
    const char *start; /* of the current token */
    const char *at;    /* just after it */
    const char *end;
    int token;
    value_t scalar;

    json_options_t options;
    size_t values;
    LIST(value_t) items;
    LIST(open_member_t) members;
    arena_t *arena;
    failure_t *err;
} json_parser_t;

/* Fails with the line and column, in characters, at which the current token ends. */
static status_t refuse(const json_parser_t *parser, const char *problem) {
    size_t line = 1;
    size_t column = 0;
    for (const char *at = parser->text.data; at < parser->at; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 0 : column + ((*at & 0xc0) != 0x80);
    }
    char near[LONGEST_QUOTED + sizeof " near end of file"] = "";
    size_t size = (size_t)(parser->at - parser->start);
    if (size && size <= LONGEST_QUOTED) {
        snprintf(near, sizeof near, " near '%.*s'", (int)size, parser->start);
    } else if (!size && parser->at == parser->end) {
        snprintf(near, sizeof near, " near end of file");
    }
    return line > 1 ? failure_set(parser->err, STATUS_INVALID,
                                  "broken JSON in its line %zu, column %zu: %s%s", line, column,
                                  problem, near)
                    : failure_set(parser->err, STATUS_INVALID, "broken JSON at column %zu: %s%s",
                                  column, problem, near);
}

static status_t refuse_byte(const json_parser_t *parser, const char *problem) {
    char text[40];
    snprintf(text, sizeof text, "%s 0x%x", problem, (uint8_t)*parser->at);
    return refuse(parser, text);
}

/* The next byte, or -1 at the end of the text. */
static int peek(const json_parser_t *parser) {
    return parser->at < parser->end ? (uint8_t)*parser->at : -1;
}

static bool skip(json_parser_t *parser, char expected) {
    bool found = peek(parser) == expected;
    parser->at += found;
    return found;
}

static size_t skip_digits(json_parser_t *parser) {
    const char *first = parser->at;
    while (peek(parser) >= '0' && peek(parser) <= '9') {
        parser->at++;
    }
    return (size_t)(parser->at - first);
}

static status_t skip_character(json_parser_t *parser) {
    int size = peek(parser) > 0
                   ? u8_mblen((const uint8_t *)parser->at, (size_t)(parser->end - parser->at))
                   : peek(parser) == 0;
    if (size < 0) {
        return refuse_byte(parser, "unable to decode byte");
    }
    parser->at += size;
    return STATUS_OK;
}

static slice_t token_text(const json_parser_t *parser) {
    return (slice_t){parser->start, (size_t)(parser->at - parser->start)};
}

static int hex_digit(int letter) {
    int lower = letter | 0x20;
    return letter >= '0' && letter <= '9' ? letter - '0'
           : lower >= 'a' && lower <= 'f' ? lower - 'a' + 10
                                          : -1;
}

static const char ESCAPES[] = "\"\\/bfnrt";

/* Checks and skips an escape, whose backslash has been consumed. */
static status_t skip_escape(json_parser_t *parser) {
    bool is_unicode = skip(parser, 'u');
    for (int i = 0; i < (is_unicode ? 4 : 1); i++) {
        int letter = peek(parser);
        TRY(skip_character(parser));
        if (is_unicode ? hex_digit(letter) < 0 : letter <= 0 || !strchr(ESCAPES, letter)) {
            return refuse(parser, "invalid escape");
        }
    }
    return STATUS_OK;
}

/* Decodes and consumes the \uXXXX at `at`. */
static ucs4_t take_code_unit(const char **at) {
    ucs4_t unit = 0;
    for (int i = 2; i < 6; i++) {
        unit = unit << 4 | (ucs4_t)hex_digit((*at)[i]);
    }
    *at += 6;
    return unit;
}

static status_t take_code_point(const json_parser_t *parser, const char **at, ucs4_t *letter) {
    char problem[40];
    ucs4_t first = *letter = take_code_unit(at);
    if (first < 0xd800 || first > 0xdfff) {
        return STATUS_OK;
    }
    if (first >= 0xdc00 || (*at)[0] != '\\' || (*at)[1] != 'u') {
        snprintf(problem, sizeof problem, "invalid Unicode '\\u%04X'", first);
        return refuse(parser, problem);
    }
    ucs4_t second = take_code_unit(at);
    if (second < 0xdc00 || second > 0xdfff) {
        snprintf(problem, sizeof problem, "invalid Unicode '\\u%04X\\u%04X'", first, second);
        return refuse(parser, problem);
    }
    *letter = 0x10000 + ((first - 0xd800) << 10) + (second - 0xdc00);
    return STATUS_OK;
}

/* No escape decodes to more bytes than it has, so the input's size is room enough. */
static status_t unescape(json_parser_t *parser, slice_t inside) {
    char *text = arena_alloc(parser->arena, inside.size + 1, 1);
    size_t size = 0;
    for (const char *at = inside.data; at < inside.data + inside.size;) {
        if (*at != '\\') {
            text[size++] = *at++;
        } else if (at[1] != 'u') {
            text[size++] = "\"\\/\b\f\n\r\t"[strchr(ESCAPES, at[1]) - ESCAPES];
            at += 2;
        } else {
            ucs4_t letter;
            TRY(take_code_point(parser, &at, &letter));
            size += (size_t)u8_uctomb((uint8_t *)text + size, letter, 4);
        }
    }
    parser->scalar = value_text((slice_t){text, size});
    return STATUS_OK;
}

static status_t scan_string(json_parser_t *parser) {
    bool has_escapes = false;
    parser->at++;
    for (int byte; (byte = peek(parser)) != '"';) {
        if (byte == '\\') {
            has_escapes = true;
            parser->at++;
            TRY(skip_escape(parser));
        } else if (byte >= 0x80) {
            TRY(skip_character(parser));
        } else if (byte >= ' ') {
            parser->at++;
            parser->at +=
                json_plain_size((slice_t){parser->at, (size_t)(parser->end - parser->at)});
        } else {
            return byte < 0       ? refuse(parser, "premature end of input")
                   : byte == '\n' ? refuse(parser, "unexpected newline")
                                  : refuse_byte(parser, "control character");
        }
    }
    slice_t inside = slice_from(token_text(parser), 1);
    parser->at++;
    if (has_escapes) {
        return unescape(parser, inside);
    }
    parser->scalar = value_text(arena_copy(parser->arena, inside));
    return STATUS_OK;
}

static bool read_float(slice_t text, double *number) {
    if (number_parse_float(text, number)) {
        return true;
    }
    /* The number is out of range, or has more digits than number_parse_float accepts. */
    buffer_t copy = {0};
    buffer_append_slice(&copy, text);
    buffer_append_byte(&copy, '\0');
    *number = strtod_l(copy.data, NULL, newlocale(LC_ALL_MASK, "C", (locale_t)0));
    buffer_free(&copy);
    return isfinite(*number);
}

static status_t scan_word(json_parser_t *parser);

static status_t scan_number(json_parser_t *parser) {
    bool negative = skip(parser, '-');
    if (parser->options.non_finite && peek(parser) == 'I') {
        return scan_word(parser);
    }
    bool valid = skip(parser, '0') ? peek(parser) < '0' || peek(parser) > '9' : skip_digits(parser);
    const char *whole_end = parser->at;
    if (valid && skip(parser, '.')) {
        valid = skip_digits(parser);
    }
    if (valid && (skip(parser, 'e') || skip(parser, 'E'))) {
        parser->at += peek(parser) == '+' || peek(parser) == '-';
        valid = skip_digits(parser);
    }
    if (!valid) {
        parser->token = TOKEN_INVALID;
        return STATUS_OK;
    }
    if (parser->at == whole_end) {
        parser->scalar = value_int(0);
        return number_parse_int(token_text(parser), &parser->scalar.integer)
                   ? STATUS_OK
                   : refuse(parser, negative ? "too big negative integer" : "too big integer");
    }
    parser->scalar = value_float(0);
    return read_float(token_text(parser), &parser->scalar.real)
               ? STATUS_OK
               : refuse(parser, "real number overflow");
}

static status_t scan_word(json_parser_t *parser) {
    while ((peek(parser) | 0x20) >= 'a' && (peek(parser) | 0x20) <= 'z') {
        parser->at++;
    }
    slice_t word = token_text(parser);
    if (slice_is(word, "true") || slice_is(word, "false")) {
        parser->scalar = value_bool(word.data[0] == 't');
    } else if (slice_is(word, "null")) {
        parser->scalar = (value_t){0};
    } else if (parser->options.non_finite && (slice_is(word, "NaN") || slice_is(word, "Infinity") ||
                                              slice_is(word, "-Infinity"))) {
        parser->scalar = (value_t){0};
        ++*parser->options.non_finite;
    } else {
        parser->token = TOKEN_INVALID;
    }
    return word.size ? STATUS_OK : skip_character(parser);
}

/* Moves to the next token. */
static status_t scan(json_parser_t *parser) {
    const char *at = parser->at;
    while (at < parser->end && (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r')) {
        at++;
    }
    parser->start = parser->at = at;
    int byte = peek(parser);
    parser->token = TOKEN_SCALAR;
    switch (byte) {
    case -1:
        parser->token = TOKEN_END;
        return STATUS_OK;
    case '{':
    case '}':
    case '[':
    case ']':
    case ':':
    case ',':
        parser->token = byte;
        parser->at++;
        return STATUS_OK;
    case '"':
        return scan_string(parser);
    case '-':
    case '0' ... '9':
        return scan_number(parser);
    default:
        return scan_word(parser);
    }
}

static status_t count_value(json_parser_t *parser) {
    return ++parser->values <= parser->options.values
               ? STATUS_OK
               : failure_set(parser->err, STATUS_LIMIT,
                             "JSON has more than the limit of %zu values and keys",
                             parser->options.values);
}

/* Each parse_ function starts on the first token of its value, and ends on the last. */
static status_t parse_value(json_parser_t *parser, value_t *out, int depth);

/* Moves past the comma before an item. `more` is false at the array's end. */
static status_t find_item(json_parser_t *parser, bool is_first, bool *more) {
    TRY(scan(parser));
    *more = parser->token != ']';
    if (*more && !is_first) {
        TRY(parser->token == ',' ? scan(parser) : refuse(parser, "']' expected"));
    }
    return parser->token == TOKEN_END ? refuse(parser, "']' expected") : STATUS_OK;
}

static status_t parse_array(json_parser_t *parser, value_t *out, int depth) {
    size_t first = parser->items.count;
    for (bool more;;) {
        TRY(find_item(parser, parser->items.count == first, &more));
        if (!more) {
            break;
        }
        value_t item;
        TRY(parse_value(parser, &item, depth + 1));
        list_push(&parser->items, item);
    }
    *out = value_array();
    if (parser->items.count > first) {
        *out = value_sized(VALUE_ARRAY, parser->items.count - first, parser->arena);
        memcpy(out->items, parser->items.items + first, out->count * sizeof(value_t));
    }
    parser->items.count = first;
    return STATUS_OK;
}

static status_t pack_items(json_parser_t *parser, buffer_t *packed, size_t *count, int depth) {
    size_t values = parser->values;
    for (bool more;; ++*count) {
        TRY(find_item(parser, !*count, &more));
        if (!more) {
            return STATUS_OK;
        }
        value_t item;
        TRY(parse_value(parser, &item, depth + 1));
        pack_append(packed, &item);
        arena_reset(parser->arena);
        parser->values = values;
    }
}

static status_t parse_packed_array(json_parser_t *parser, value_t *out, int depth) {
    arena_t *arena = parser->arena;
    arena_t scratch = {0};
    buffer_t items = {0};
    size_t count = 0;
    parser->arena = &scratch;
    status_t status = pack_items(parser, &items, &count, depth);
    parser->arena = arena;
    arena_free(&scratch);
    if (!status) {
        buffer_t head = {0};
        pack_append_array(&head, count);
        char *bytes = memcpy(arena_alloc(arena, head.size + items.size, 1), head.data, head.size);
        if (items.size) {
            memcpy(bytes + head.size, items.data, items.size);
        }
        *out = value_bytes((slice_t){bytes, head.size + items.size});
        buffer_free(&head);
    }
    buffer_free(&items);
    return status;
}

static int compare_members(const void *a, const void *b) {
    const open_member_t *left = a;
    const open_member_t *right = b;
    int order = slice_compare(left->member.key, right->member.key);
    return order ? order : COMPARE(left->key_start, right->key_start);
}

/* Finds duplicate keys by sorting. Unlike hashing, no choice of keys can make that slow. */
static status_t check_keys(json_parser_t *parser, open_member_t *members, size_t count) {
    sort_array(members, count, sizeof *members, compare_members);
    const char *repeated = parser->end;
    for (size_t i = 1; i < count; i++) {
        if (slice_equal(members[i - 1].member.key, members[i].member.key)) {
            repeated = MINIMUM(repeated, members[i].key_start);
        }
    }
    if (repeated == parser->end) {
        return STATUS_OK;
    }
    parser->at = repeated;
    TRY(scan(parser));
    return refuse(parser, "duplicate object key");
}

static bool is_packed_key(const json_parser_t *parser, slice_t key) {
    for (const char *const *each = parser->options.packed_keys; each && *each; each++) {
        if (slice_is(key, *each)) {
            return true;
        }
    }
    return false;
}

static status_t parse_member(json_parser_t *parser, int depth) {
    if (parser->token != TOKEN_SCALAR || parser->scalar.kind != VALUE_TEXT) {
        return refuse(parser, "string or '}' expected");
    }
    open_member_t open = {.member.key = parser->scalar.text, .key_start = parser->start};
    if (memchr(open.member.key.data, '\0', open.member.key.size)) {
        return refuse(parser, "NUL byte in object key not supported");
    }
    TRY(count_value(parser));
    TRY(scan(parser));
    TRY(parser->token == ':' ? scan(parser) : refuse(parser, "':' expected"));
    bool packs = depth == 0 && parser->token == '[' && is_packed_key(parser, open.member.key);
    TRY((packs ? parse_packed_array : parse_value)(parser, &open.member.value, depth + 1));
    list_push(&parser->members, open);
    return scan(parser);
}

static status_t parse_object(json_parser_t *parser, value_t *out, int depth) {
    size_t first = parser->members.count;
    *out = value_object();
    TRY(scan(parser));
    if (parser->token == '}') {
        return STATUS_OK;
    }
    TRY(parse_member(parser, depth));
    while (parser->token == ',') {
        TRY(scan(parser));
        TRY(parse_member(parser, depth));
    }
    if (parser->token != '}') {
        return refuse(parser, "'}' expected");
    }
    open_member_t *members = parser->members.items + first;
    *out = value_sized(VALUE_OBJECT, parser->members.count - first, parser->arena);
    for (size_t i = 0; i < out->count; i++) {
        out->members[i] = members[i].member;
    }
    parser->members.count = first;
    return check_keys(parser, members, out->count);
}

static status_t parse_value(json_parser_t *parser, value_t *out, int depth) {
    if (depth > parser->options.levels) {
        return failure_set(parser->err, STATUS_LIMIT,
                           "JSON is nested deeper than the limit of %d levels", LIMIT_NESTING);
    }
    TRY(count_value(parser));
    switch (parser->token) {
    case TOKEN_SCALAR:
        *out = parser->scalar;
        return STATUS_OK;
    case '[':
        return parse_array(parser, out, depth);
    case '{':
        return parse_object(parser, out, depth);
    default:
        return refuse(parser,
                      parser->token == TOKEN_INVALID ? "invalid token" : "unexpected token");
    }
}

static status_t parse_text(json_parser_t *parser, value_t *out) {
    TRY(scan(parser));
    TRY(parse_value(parser, out, 0));
    TRY(scan(parser));
    return parser->token == TOKEN_END ? STATUS_OK : refuse(parser, "end of file expected");
}

status_t json_parse_with(value_t *out, slice_t text, json_options_t options, arena_t *arena,
                         failure_t *err) {
    options.levels = options.levels ? options.levels : LIMIT_NESTING;
    options.values = options.values ? options.values : LIMIT_JSON_VALUES;
    text = text.size ? text : SLICE("");
    json_parser_t parser = {.text = text,
                            .at = text.data,
                            .end = text.data + text.size,
                            .options = options,
                            .arena = arena,
                            .err = err};
    value_t value;
    status_t status = parse_text(&parser, &value);
    if (!status) {
        *out = value;
    }
    free(parser.items.items);
    free(parser.members.items);
    return status;
}

status_t json_parse(value_t *out, slice_t text, arena_t *arena, failure_t *err) {
    return json_parse_with(out, text, (json_options_t){0}, arena, err);
}
