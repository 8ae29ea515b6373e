/* A scan of quotes and brackets finds where each object ends, and json_parse reads it. The scan
 * also stops where the object cannot go on, so a line that lacks a quote or a brace is reported as
 * that, and does not swallow the rest of the file. */
#include "core/input/json_rows.h"

#include <inttypes.h>

#include "core/base/json.h"
#include "core/base/limits.h"

typedef enum { OUTSIDE_ARRAY, AFTER_BRACKET, AFTER_ELEMENT, AFTER_COMMA } position_t;

struct json_rows {
    stream_t *stream;
    position_t position;
    char previous;
    uint64_t line;
    uint64_t row_line;
};

typedef struct {
    size_t size;
    size_t line_ends;
    bool in_string;
    bool escaped;
    char last; /* the last character outside strings that was not white space */
    size_t depth;
    char brackets[LIMIT_NESTING + 1]; /* the stack of open ones */
} json_scan_t;

json_rows_t *json_rows_new(stream_t **stream) {
    json_rows_t *rows = zalloc(sizeof *rows);
    *rows = (json_rows_t){.stream = *stream, .line = 1};
    *stream = NULL;
    return rows;
}

status_t json_rows_open(json_rows_t **out, const char *path, failure_t *err) {
    stream_t *stream;
    TRY(stream_open_text(&stream, origin_of(path), NULL, err));
    *out = json_rows_new(&stream);
    return STATUS_OK;
}

void json_rows_destroy(json_rows_t **rows) {
    if (*rows) {
        stream_destroy(&(*rows)->stream);
        free(*rows);
        *rows = NULL;
    }
}

static bool is_space(char letter) {
    return letter == ' ' || letter == '\n' || letter == '\r' || letter == '\t';
}

/* The three scan_ functions return true once the object has ended, or is certainly malformed. */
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

static bool scan_window(json_scan_t *scan, slice_t window) {
    while (scan->size < window.size) {
        if (scan->in_string ? scan_string(scan, window) : scan_structure(scan, window)) {
            return true;
        }
    }
    return false;
}

static status_t fail_at_line(const json_rows_t *rows, uint64_t line, failure_t *err) {
    return failure_wrap(err, "%s line %" PRIu64, stream_name(rows->stream), line);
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

static status_t parse_text(value_t *row, slice_t text, arena_t *arena, failure_t *err) {
    status_t status = json_parse(row, text, arena, err);
    if (status) {
        TRY(utf8_require(text, err));
    }
    return status;
}

status_t json_rows_parse(const json_rows_t *rows, slice_t text, uint64_t line, value_t *row,
                         arena_t *arena, failure_t *err) {
    return parse_text(row, text, arena, err) ? fail_at_line(rows, line, err) : STATUS_OK;
}

static status_t read_object(json_rows_t *rows, slice_t *text, failure_t *err) {
    json_scan_t scan = {0};
    while (!scan_window(&scan, stream_window(rows->stream)) && scan.size <= LIMIT_DOCUMENT_BYTES) {
        TRY(stream_fill(rows->stream, scan.size + 1, err));
        if (stream_window(rows->stream).size == scan.size) {
            break;
        }
    }
    *text = (slice_t){stream_window(rows->stream).data, scan.size};
    if (check_limits(&scan, err)) {
        return fail_at_line(rows, rows->line, err);
    }
    stream_skip(rows->stream, scan.size);
    rows->row_line = rows->line;
    rows->line += scan.line_ends;
    rows->previous = '}';
    rows->position = rows->position == OUTSIDE_ARRAY ? OUTSIDE_ARRAY : AFTER_ELEMENT;
    return STATUS_OK;
}

/* Consumes a character between two documents; false if it is not allowed there. */
static bool pass_separator(json_rows_t *rows, char letter) {
    position_t position = rows->position;
    if (letter == '[' && position == OUTSIDE_ARRAY) {
        rows->position = AFTER_BRACKET;
    } else if (letter == ',' && position == AFTER_ELEMENT) {
        rows->position = AFTER_COMMA;
    } else if (letter == ']' && (position == AFTER_BRACKET || position == AFTER_ELEMENT)) {
        rows->position = OUTSIDE_ARRAY;
    } else if (!is_space(letter)) {
        return false;
    }
    rows->line += begins_line_end(rows->previous, letter);
    rows->previous = letter;
    stream_skip(rows->stream, 1);
    return true;
}

/* Fails on unexpected text. Quotes only printable ASCII, to keep the message valid. */
static status_t refuse_text(const json_rows_t *rows, slice_t window, failure_t *err) {
    size_t shown = 0;
    while (shown < MINIMUM(window.size, 30U) && window.data[shown] >= ' ' &&
           window.data[shown] <= '~') {
        shown++;
    }
    if (shown || !utf8_require((slice_t){window.data, MINIMUM(window.size, 3U)}, err)) {
        failure_format(err, STATUS_INVALID, "broken JSON: expected %s, not `%.*s`",
                       rows->position == AFTER_ELEMENT ? "a comma or ]" : "a document, in { }",
                       (int)shown, window.data);
    }
    return fail_at_line(rows, rows->line, err);
}

status_t json_rows_next_text(json_rows_t *rows, slice_t *text, failure_t *err) {
    *text = (slice_t){0};
    for (;;) {
        TRY(stream_fill(rows->stream, 1, err));
        slice_t window = stream_window(rows->stream);
        if (!window.size) {
            break;
        }
        if (window.data[0] == '{' && rows->position != AFTER_ELEMENT) {
            return read_object(rows, text, err);
        }
        if (!pass_separator(rows, window.data[0])) {
            return refuse_text(rows, window, err);
        }
    }
    if (rows->position != OUTSIDE_ARRAY) {
        failure_format(err, STATUS_INVALID, "broken JSON: the file ends before its array does");
        return fail_at_line(rows, rows->line, err);
    }
    return STATUS_OK;
}

status_t json_rows_next(json_rows_t *rows, value_t *row, bool *found, arena_t *arena,
                        failure_t *err) {
    slice_t text;
    TRY(json_rows_next_text(rows, &text, err));
    *found = text.size > 0;
    return *found ? json_rows_parse(rows, text, rows->row_line, row, arena, err) : STATUS_OK;
}

stream_t *json_rows_stream(const json_rows_t *rows) {
    return rows->stream;
}

uint64_t json_rows_line(const json_rows_t *rows) {
    return rows->row_line;
}
