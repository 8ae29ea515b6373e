/* A scan of quotes and brackets finds where a value ends. The scan also stops where the value
 * cannot go on, so a line that lacks a quote or a brace is reported as that, and does not swallow
 * the rest of the file. */
#include "core/input/json_cursor.h"

#include <inttypes.h>

#include "core/base/json.h"
#include "core/base/limits.h"

typedef struct {
    size_t size;
    size_t line_ends;
    bool in_string;
    bool escaped;
    char last; /* the last character outside strings that was not white space */
    size_t depth;
    char brackets[LIMIT_NESTING + 1]; /* the stack of open ones */
} json_scan_t;

static bool is_space(char letter) {
    return letter == ' ' || letter == '\n' || letter == '\r' || letter == '\t';
}

/* The scan_ functions return true once the value has ended, or is certainly malformed. */
static bool scan_string(json_scan_t *scan, slice_t window) {
    size_t at = scan->size + scan->escaped;
    scan->escaped = false;
    at += json_plain_size(slice_from(window, at));
    while (at < window.size && window.data[at] != '"' && window.data[at] != '\\' &&
           (uint8_t)window.data[at] >= ' ') {
        at++;
    }
    scan->size = MINIMUM(at + 1, window.size);
    if (at == window.size) {
        return false;
    }
    scan->escaped = window.data[at] == '\\';
    scan->in_string = scan->escaped;
    return (uint8_t)window.data[at] < ' ';
}

static bool scan_structure(json_scan_t *scan, slice_t window) {
    char letter = window.data[scan->size++];
    if (is_space(letter)) {
        scan->line_ends += begins_line_end(window.data[scan->size - 2], letter);
        return false;
    }
    char last = scan->last;
    scan->last = letter;
    scan->in_string = letter == '"';
    if (letter == '{' || letter == '[') {
        bool misplaced = scan->depth && scan->brackets[scan->depth - 1] == '{' && last != ':';
        scan->brackets[scan->depth++] = letter;
        return misplaced || scan->depth > LIMIT_NESTING;
    }
    return (letter == '}' || letter == ']') && --scan->depth == 0;
}

static bool scan_container(json_scan_t *scan, slice_t window) {
    while (scan->size < window.size) {
        if (scan->in_string ? scan_string(scan, window) : scan_structure(scan, window)) {
            return true;
        }
    }
    return false;
}

static bool scan_lone_string(json_scan_t *scan, slice_t window) {
    while (scan->in_string && scan->size < window.size && !scan_string(scan, window)) {
    }
    return !scan->in_string;
}

static bool scan_word(json_scan_t *scan, slice_t window) {
    for (; scan->size < window.size; scan->size++) {
        char letter = window.data[scan->size];
        if (is_space(letter) || letter == ',' || letter == ']' || letter == '}') {
            return true;
        }
    }
    return false;
}

static status_t fail_at_line(const stream_t *stream, uint64_t line, failure_t *err) {
    return failure_wrap(err, "%s line %" PRIu64, stream_name(stream), line);
}

static status_t fail_in_text(json_cursor_t *cursor, failure_t *err) {
    cursor->is_broken = true;
    return fail_at_line(cursor->stream, cursor->line, err);
}

static status_t check_limits(const json_scan_t *scan, failure_t *err) {
    if (scan->size > LIMIT_DOCUMENT_BYTES) {
        return failure_set(err, STATUS_LIMIT, "the document is larger than the limit of %d bytes",
                           LIMIT_DOCUMENT_BYTES);
    }
    if (scan->depth > LIMIT_NESTING) {
        return failure_set(err, STATUS_LIMIT,
                           "the document is nested deeper than the limit of %d levels",
                           LIMIT_NESTING);
    }
    return STATUS_OK;
}

status_t json_text_parse(const stream_t *stream, slice_t text, uint64_t line, size_t *non_finite,
                         value_t *out, arena_t *arena, failure_t *err) {
    if (json_parse_with(out, text, (json_options_t){.non_finite = non_finite}, arena, err) ==
        STATUS_OK) {
        return STATUS_OK;
    }
    failure_t encoding;
    if (utf8_require(text, &encoding)) {
        *err = encoding;
    }
    return fail_at_line(stream, line, err);
}

void json_cursor_pass(json_cursor_t *cursor) {
    char letter = stream_window(cursor->stream).data[0];
    cursor->line += begins_line_end(cursor->previous, letter);
    cursor->previous = letter;
    stream_skip(cursor->stream, 1);
}

status_t json_cursor_peek(json_cursor_t *cursor, int *letter, failure_t *err) {
    for (;;) {
        TRY(stream_fill(cursor->stream, 1, err));
        slice_t window = stream_window(cursor->stream);
        if (!window.size || !is_space(window.data[0])) {
            *letter = window.size ? (uint8_t)window.data[0] : JSON_END;
            return STATUS_OK;
        }
        json_cursor_pass(cursor);
    }
}

/* Quotes only printable ASCII, to keep the message valid. */
status_t json_cursor_refuse(json_cursor_t *cursor, const char *expected, failure_t *err) {
    slice_t window = stream_window(cursor->stream);
    size_t shown = 0;
    while (shown < MINIMUM(window.size, 30U) && window.data[shown] >= ' ' &&
           window.data[shown] <= '~') {
        shown++;
    }
    if (shown || !utf8_require((slice_t){window.data, MINIMUM(window.size, 3U)}, err)) {
        failure_format(err, STATUS_INVALID, "broken JSON: expected %s, not `%.*s`", expected,
                       (int)shown, window.data ? window.data : "");
    }
    return fail_in_text(cursor, err);
}

static void move_past(json_cursor_t *cursor, const json_scan_t *scan) {
    stream_skip(cursor->stream, scan->size);
    cursor->line += scan->line_ends;
    cursor->previous = '}';
}

status_t json_cursor_take(json_cursor_t *cursor, slice_t *text, failure_t *err) {
    char first = stream_window(cursor->stream).data[0];
    bool is_container = first == '{' || first == '[';
    bool (*scan_more)(json_scan_t *, slice_t) = is_container   ? scan_container
                                                : first == '"' ? scan_lone_string
                                                               : scan_word;
    json_scan_t scan = {.size = !is_container, .in_string = first == '"'};
    while (!scan_more(&scan, stream_window(cursor->stream)) && scan.size <= LIMIT_DOCUMENT_BYTES) {
        TRY(stream_fill(cursor->stream, scan.size + 1, err));
        if (stream_window(cursor->stream).size == scan.size) {
            break;
        }
    }
    *text = (slice_t){stream_window(cursor->stream).data, scan.size};
    if (check_limits(&scan, err)) {
        return fail_in_text(cursor, err);
    }
    move_past(cursor, &scan);
    return STATUS_OK;
}

status_t json_cursor_skip(json_cursor_t *cursor, failure_t *err) {
    char first = stream_window(cursor->stream).data[0];
    if (first != '{' && first != '[') {
        return json_cursor_take(cursor, &(slice_t){0}, err);
    }
    json_scan_t scan = {0};
    bool has_ended;
    while (!(has_ended = scan_container(&scan, stream_window(cursor->stream)))) {
        stream_skip(cursor->stream, scan.size - 1); /* the scan looks one character back */
        scan.size = 1;
        TRY(stream_fill(cursor->stream, 2, err));
        if (stream_window(cursor->stream).size == 1) {
            break;
        }
    }
    move_past(cursor, &scan);
    if (has_ended && !scan.depth) {
        return STATUS_OK;
    }
    if (!check_limits(&(json_scan_t){.depth = scan.depth}, err)) {
        failure_format(err, STATUS_INVALID, "broken JSON: %s",
                       has_ended ? "a quote or a bracket is missing" : "the file is cut short");
    }
    return fail_in_text(cursor, err);
}

json_container_t json_cursor_enter(json_cursor_t *cursor) {
    char opener = stream_window(cursor->stream).data[0];
    json_cursor_pass(cursor);
    return (json_container_t){.closer = opener == '[' ? ']' : '}'};
}

static status_t peek_inside(json_cursor_t *cursor, json_container_t *container, failure_t *err) {
    TRY(json_cursor_peek(cursor, &container->letter, err));
    if (container->letter != JSON_END) {
        return STATUS_OK;
    }
    failure_format(err, STATUS_INVALID, "broken JSON: the file ends before its %s does",
                   container->closer == ']' ? "array" : "object");
    return fail_in_text(cursor, err);
}

static status_t pass_mark(json_cursor_t *cursor, json_container_t *container, char mark,
                          const char *expected, failure_t *err) {
    if (container->letter != mark) {
        return json_cursor_refuse(cursor, expected, err);
    }
    json_cursor_pass(cursor);
    return peek_inside(cursor, container, err);
}

static status_t read_key(json_cursor_t *cursor, json_container_t *container, failure_t *err) {
    if (container->letter != '"') {
        return json_cursor_refuse(cursor, "a key in quotes", err);
    }
    slice_t text;
    value_t key;
    arena_reset(&container->arena);
    TRY(json_cursor_take(cursor, &text, err));
    if (json_text_parse(cursor->stream, text, cursor->line, NULL, &key, &container->arena, err)) {
        cursor->is_broken = true;
        return failure_code(err);
    }
    container->key = key.text;
    TRY(peek_inside(cursor, container, err));
    return pass_mark(cursor, container, ':', "a colon", err);
}

status_t json_cursor_next(json_cursor_t *cursor, json_container_t *container, failure_t *err) {
    bool is_array = container->closer == ']';
    TRY(peek_inside(cursor, container, err));
    if (container->letter == container->closer) {
        json_cursor_pass(cursor);
        container->letter = JSON_END;
        return STATUS_OK;
    }
    if (container->count++) {
        TRY(pass_mark(cursor, container, ',', is_array ? "a comma or ]" : "a comma or }", err));
    }
    return is_array ? STATUS_OK : read_key(cursor, container, err);
}
