#include "core/input/lines.h"

#include "core/base/limits.h"
#include "core/base/memory.h"
#include "core/input/stream.h"

struct lines {
    stream_t *stream;
    uint64_t number;
    size_t searched; /* bytes of the current line that have been searched for its LF */
    bool too_long;
};

status_t lines_open(lines_t **out, const char *path, failure_t *err) {
    stream_t *stream;
    TRY(stream_open_text(&stream, origin_of(path), NULL, err));
    *out = zalloc(sizeof **out);
    (*out)->stream = stream;
    return STATUS_OK;
}

void lines_destroy(lines_t **lines) {
    if (*lines) {
        stream_destroy(&(*lines)->stream);
        free(*lines);
        *lines = NULL;
    }
}

/* Consumes a line with its LF. If the line is too long, only its end is kept. */
static status_t take_line(lines_t *lines, slice_t *line, failure_t *err) {
    stream_t *stream = lines->stream;
    const char *end = NULL;
    while (!end) {
        if (lines->searched > LIMIT_DOCUMENT_BYTES) {
            stream_skip(stream, lines->searched);
            lines->searched = 0;
            lines->too_long = true;
        }
        TRY(stream_fill(stream, lines->searched + 1, err));
        slice_t window = stream_window(stream);
        if (window.size == lines->searched) {
            break;
        }
        end = memchr(window.data + lines->searched, '\n', window.size - lines->searched);
        lines->searched = end ? (size_t)(end + 1 - window.data) : window.size;
    }
    *line = (slice_t){stream_window(stream).data, lines->searched};
    stream_skip(stream, lines->searched);
    lines->searched = 0;
    return STATUS_OK;
}

status_t lines_next(lines_t *lines, slice_t *line, bool *found, failure_t *err) {
    do {
        TRY(take_line(lines, line, err));
        bool too_long = lines->too_long;
        lines->too_long = false;
        *found = line->size || too_long;
        lines->number += *found;
        while (line->size &&
               (line->data[line->size - 1] == '\n' || line->data[line->size - 1] == '\r')) {
            line->size--;
        }
        if (too_long || line->size > LIMIT_DOCUMENT_BYTES) {
            return failure_set(err, STATUS_LIMIT, "the line is longer than the limit of %d bytes",
                               LIMIT_DOCUMENT_BYTES);
        }
    } while (*found && slice_trim(*line).size == 0);
    return STATUS_OK;
}

uint64_t lines_number(const lines_t *lines) {
    return lines->number;
}

int lines_set_nonblocking(lines_t *lines) {
    return stream_set_nonblocking(lines->stream);
}
