/* A bare lexeme runs up to a space, a sign or a quote, so dates and names need no rules here. */
#include "core/search/filter/lexer.h"

#include "core/base/json.h"

static bool is_among(char byte, const char *bytes) {
    return byte && strchr(bytes, byte);
}

#define SPACES " \t\n\v\f\r"
#define SIGNS "()[],=!<>&|"
#define QUOTES "'\"`"

static size_t sign_size(slice_t text) {
    static const char *const pairs[] = {"==", "!=", "<>", "<=", ">=", "&&", "||"};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (slice_starts_with(text, slice_of(pairs[i]))) {
            return 2;
        }
    }
    return 1;
}

/* The size of the quoted lexeme that starts `text`; 0 if it never ends. */
static size_t quoted_size(slice_t text) {
    char quote = text.data[0];
    for (size_t at = 1; at < text.size; at++) {
        bool doubled = text.data[at] == quote && at + 1 < text.size && text.data[at + 1] == quote;
        if (text.data[at] == '\\' || doubled) {
            at++;
        } else if (text.data[at] == quote) {
            return at + 1;
        }
    }
    return 0;
}

/* The escapes are JSON's, plus \' and \`, so the lexeme is rewritten for the JSON parser. */
static void respell(slice_t inside, char quote, buffer_t *json) {
    buffer_append_byte(json, '"');
    for (size_t at = 0; at < inside.size; at++) {
        char byte = inside.data[at];
        if (byte == '\\' && !is_among(inside.data[at + 1], QUOTES)) {
            buffer_append(json, inside.data + at++, 2);
            continue;
        }
        if (byte == '\\' || byte == quote) {
            byte = inside.data[++at];
        }
        if (byte == '"' || (uint8_t)byte < ' ') {
            buffer_printf(json, "\\u%04x", byte);
        } else {
            buffer_append_byte(json, (uint8_t)byte);
        }
    }
    buffer_append_byte(json, '"');
}

static status_t unquote(lexeme_t *lexeme, arena_t *arena, failure_t *err) {
    char quote = lexeme->typed.data[0];
    slice_t inside = {lexeme->typed.data + 1, lexeme->typed.size - 2};
    lexeme->text = inside;
    if (!memchr(inside.data, '\\', inside.size) && !memchr(inside.data, quote, inside.size)) {
        return STATUS_OK;
    }
    buffer_t json = {0};
    respell(inside, quote, &json);
    value_t string;
    status_t status = json_parse(&string, buffer_slice(&json), arena, err);
    buffer_free(&json);
    if (status) {
        return failure_set(
            err, STATUS_INVALID,
            "%.*s has an unknown escape or broken UTF-8; a backslash is written \\\\",
            SLICE_ARGS(lexeme->typed));
    }
    lexeme->text = string.text;
    return STATUS_OK;
}

status_t lexeme_take(slice_t *rest, lexeme_t *lexeme, arena_t *arena, failure_t *err) {
    while (rest->size && is_among(rest->data[0], SPACES)) {
        *rest = slice_from(*rest, 1);
    }
    *lexeme = (lexeme_t){.kind = LEXEME_END, .typed = {rest->data, 0}};
    if (rest->size == 0) {
        return STATUS_OK;
    }
    char first = rest->data[0];
    size_t *size = &lexeme->typed.size;
    if (is_among(first, QUOTES)) {
        lexeme->kind = first == '`' ? LEXEME_NAME : LEXEME_STRING;
        *size = quoted_size(*rest);
        *rest = slice_from(*rest, *size);
        return *size ? unquote(lexeme, arena, err)
                     : failure_set(err, STATUS_INVALID, "this %c is never closed", first);
    }
    if (is_among(first, SIGNS)) {
        lexeme->kind = LEXEME_SIGN;
        *size = sign_size(*rest);
    } else {
        lexeme->kind = LEXEME_BARE;
        while (*size < rest->size && !is_among(rest->data[*size], SPACES SIGNS QUOTES)) {
            ++*size;
        }
    }
    lexeme->text = lexeme->typed;
    *rest = slice_from(*rest, *size);
    return STATUS_OK;
}
