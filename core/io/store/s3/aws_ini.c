/* The syntax is that of Python's configparser, which the AWS CLI and botocore use. A few things
 * that only AWS's other SDKs take are read too: a comment after a value, spaces inside a header's
 * brackets, and a section that is repeated without contradicting itself. */
#include "core/io/store/s3/aws_ini.h"

#include <ctype.h>

#include "core/base/memory.h"

typedef struct {
    slice_t text; /* trimmed; empty at the end of the file */
    size_t indent;
    size_t number;
} ini_line_t;

typedef struct {
    slice_t rest;
    ini_line_t line;
    arena_t *arena;
} ini_reader_t;

/* Moves to the next line that is neither blank nor a comment. */
static void advance(ini_reader_t *reader) {
    ini_line_t *line = &reader->line;
    line->text = (slice_t){0};
    while (reader->rest.size && !line->text.size) {
        slice_t whole = {reader->rest.data, 0};
        while (whole.size < reader->rest.size && whole.data[whole.size] != '\n' &&
               whole.data[whole.size] != '\r') {
            whole.size++;
        }
        slice_t after = slice_from(reader->rest, whole.size);
        reader->rest = slice_from(
            after, slice_starts_with(after, SLICE("\r\n")) ? 2 : MINIMUM(after.size, 1U));
        slice_t text = slice_trim(whole);
        line->number++;
        if (text.size && text.data[0] != '#' && text.data[0] != ';') {
            *line = (ini_line_t){text, (size_t)(text.data - whole.data), line->number};
        }
    }
}

static status_t refuse(ini_line_t line, const char *why, failure_t *err) {
    return failure_set(err, STATUS_INVALID, "line %zu %s", line.number, why);
}

static slice_t without_comment(slice_t value) {
    for (size_t i = 1; i < value.size; i++) {
        if (isblank((uint8_t)value.data[i - 1]) && (value.data[i] == '#' || value.data[i] == ';')) {
            return (slice_t){value.data, i};
        }
    }
    return value;
}

static status_t split_setting(ini_line_t line, slice_t *key, slice_t *value, arena_t *arena,
                              failure_t *err) {
    char *text = (char *)arena_copy(arena, line.text).data;
    size_t size = strcspn(text, "=:");
    if (size == 0 || !text[size]) {
        return refuse(line, "is not of the form `key = value`", err);
    }
    for (size_t i = 0; i < size; i++) {
        text[i] = (char)tolower((uint8_t)text[i]);
    }
    *key = slice_trim((slice_t){text, size});
    *value = slice_of(text + size + 1);
    /* In a command, # and ; may stand inside quotes. */
    *value = slice_trim(slice_is(*key, "credential_process") ? *value : without_comment(*value));
    return STATUS_OK;
}

static status_t add_setting(value_t *settings, slice_t key, value_t value, ini_line_t line,
                            arena_t *arena, failure_t *err) {
    const value_t *earlier = value_member(settings, key);
    if (earlier && (earlier->kind != VALUE_TEXT || value.kind != VALUE_TEXT ||
                    !slice_equal(earlier->text, value.text))) {
        return refuse(line, "gives a setting a second value", err);
    }
    value_add_member(settings, key, value, arena);
    return STATUS_OK;
}

static bool continues(const ini_reader_t *reader, ini_line_t first) {
    return reader->line.text.size && reader->line.indent > first.indent;
}

static status_t read_nested(ini_reader_t *reader, ini_line_t first, value_t *nested,
                            failure_t *err) {
    *nested = value_object();
    for (; continues(reader, first); advance(reader)) {
        slice_t key;
        slice_t value;
        TRY(split_setting(reader->line, &key, &value, reader->arena, err));
        TRY(add_setting(nested, key, value_text(arena_copy(reader->arena, value)), reader->line,
                        reader->arena, err));
    }
    return STATUS_OK;
}

/* Lines that are indented further continue the value, or if that is empty, are nested settings. */
static status_t read_setting(ini_reader_t *reader, value_t *settings, failure_t *err) {
    ini_line_t first = reader->line;
    slice_t key;
    slice_t text;
    TRY(split_setting(first, &key, &text, reader->arena, err));
    advance(reader);
    value_t value = value_text(arena_copy(reader->arena, text));
    if (!text.size && continues(reader, first)) {
        TRY(read_nested(reader, first, &value, err));
    }
    for (; continues(reader, first); advance(reader)) {
        value.text =
            arena_printf(reader->arena, "%s %.*s", value.text.data, SLICE_ARGS(reader->line.text));
    }
    return add_setting(settings, key, value, first, reader->arena, err);
}

static void skip_setting(ini_reader_t *reader) {
    ini_line_t first = reader->line;
    do {
        advance(reader);
    } while (continues(reader, first));
}

/* Removes quotes and backslashes as a shell would. */
static slice_t unquote(slice_t text, arena_t *arena) {
    char *plain = arena_array(arena, char, text.size + 1);
    size_t size = 0;
    char quote = 0;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c == '\\' && quote != '\'' && i + 1 < text.size &&
            (!quote || text.data[i + 1] == '"' || text.data[i + 1] == '\\')) {
            plain[size++] = text.data[++i];
        } else if (quote ? c == quote : c == '"' || c == '\'') {
            quote = (char)(quote ? 0 : c);
        } else {
            plain[size++] = c;
        }
    }
    return (slice_t){plain, size};
}

static bool is_wanted(slice_t title, const char *kind, const char *name, arena_t *arena) {
    size_t size = kind ? strlen(kind) : 0;
    if (kind && title.size > size && slice_starts_with(title, slice_of(kind)) &&
        isblank((uint8_t)title.data[size])) {
        return slice_is(unquote(slice_trim(slice_from(title, size)), arena), name);
    }
    bool is_bare = !kind || (strcmp(kind, "profile") == 0 && strcmp(name, "default") == 0);
    return is_bare && slice_is(title, name);
}

/* A section's title ends at the last bracket outside a comment. */
static status_t read_title(ini_line_t line, slice_t *title, failure_t *err) {
    slice_t text = without_comment(line.text);
    const char *end = memrchr(text.data, ']', text.size);
    end = end ? end : memrchr(line.text.data, ']', line.text.size);
    if (!end) {
        return refuse(line, "has a [ without its ]", err);
    }
    *title = slice_trim((slice_t){text.data + 1, (size_t)(end - text.data - 1)});
    return STATUS_OK;
}

status_t aws_ini_section(value_t *out, slice_t text, const char *kind, const char *name,
                         arena_t *arena, failure_t *err) {
    slice_t mark = SLICE("\xef\xbb\xbf");
    ini_reader_t reader = {.rest = slice_from(text, slice_starts_with(text, mark) ? mark.size : 0),
                           .arena = arena};
    value_t inherited = value_object(); /* every section has the settings of [DEFAULT] */
    value_t *settings = NULL;
    slice_t found = {0};
    *out = (value_t){0};
    advance(&reader);
    if (reader.line.text.size && reader.line.text.data[0] != '[') {
        return refuse(reader.line, "comes before any [section]", err);
    }
    while (reader.line.text.size) {
        if (reader.line.text.data[0] == '[') {
            slice_t title;
            TRY(read_title(reader.line, &title, err));
            settings = is_wanted(title, kind, name, arena) ? out
                       : slice_is(title, "DEFAULT")        ? &inherited
                                                           : NULL;
            /* Of two spellings, such as [default] and [profile default], the later counts. */
            if (settings == out && !slice_equal(title, found)) {
                *out = value_object();
                found = title;
            }
            advance(&reader);
        } else if (settings) {
            TRY(read_setting(&reader, settings, err));
        } else {
            skip_setting(&reader);
        }
    }
    for (size_t i = 0; found.size && i < inherited.count; i++) {
        value_add_member(out, inherited.members[i].key, inherited.members[i].value, arena);
    }
    return STATUS_OK;
}
