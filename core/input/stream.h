/* The bytes of a file or of standard input ("-"), decompressed if they are gzip or zstd. The reader
 * looks at a window, takes bytes off its front, and asks for more at its back. */
#pragma once

#include "core/base/failure.h"
#include "core/base/slice.h"
#include "core/input/origin.h"

typedef struct stream stream_t;

MUST_CHECK status_t stream_open(stream_t **out, stream_origin_t origin, failure_t *err);
/* Opens without decompressing. */
MUST_CHECK status_t stream_open_raw(stream_t **out, stream_origin_t origin, failure_t *err);
/* Like stream_open, but converts to UTF-8 and drops a byte order mark. `encoding` is an iconv name,
 * or NULL for UTF-8. Nothing is validated here: a byte that is invalid in `encoding` arrives as
 * broken UTF-8, for the reader to report with its line. */
MUST_CHECK status_t stream_open_text(stream_t **out, stream_origin_t origin, const char *encoding,
                                     failure_t *err);
void stream_destroy(stream_t **stream);

/* What has been read and not yet skipped. Its bytes stay in place until the stream next reads. */
slice_t stream_window(const stream_t *stream);
void stream_skip(stream_t *stream, size_t size);
/* Reads until the window has `size` bytes or the stream ends, and waits for no more than that. */
MUST_CHECK status_t stream_fill(stream_t *stream, size_t size, failure_t *err);
/* From now on, a read that would block fails with `unavailable`, and can be retried. Returns a
 * descriptor that becomes readable when a retry may succeed. */
int stream_set_nonblocking(stream_t *stream);

/* Keeps all bytes from the window on, in a spool in the folder `scratch`, until one stream_rewind
 * goes back to them. So a pipe too can be read twice, in bounded memory. */
void stream_mark(stream_t *stream, const char *scratch);
/* Returns how far it has gone back. */
uint64_t stream_rewind(stream_t *stream);

/* Lets a reader finish the work that it has put off, instead of just waiting. An error ends the
 * read. It must not read from the stream. */
typedef status_t stream_idle_fn(void *context, failure_t *err);
/* From now on, a read calls `idle`, unless that is NULL, when a pipe stays empty for a moment. */
void stream_on_idle(stream_t *stream, stream_idle_fn *idle, void *context);

/* The path, or "standard input". */
const char *stream_name(const stream_t *stream);
/* Bytes of the file itself: read so far, and in all (0 for a pipe). */
uint64_t stream_position(const stream_t *stream);
uint64_t stream_total(const stream_t *stream);
/* The descriptor of a plain, uncompressed file, which may be read at any offset; otherwise -1. */
int stream_plain_file(const stream_t *stream);

/* Whether `path` ends in `extension` (such as ".csv") in any case, before any ".gz" or ".zst". */
bool path_has_extension(const char *path, const char *extension);

/* `invalid`, with the remedy, if `text` is broken UTF-8 or has a NUL (a sign of UTF-16). */
MUST_CHECK status_t utf8_require(slice_t text, failure_t *err);

/* Whether `letter` begins a line end, given the one before it: LF, CRLF and CR each count once. */
static inline bool begins_line_end(char previous, char letter) {
    return letter == '\r' || (letter == '\n' && previous != '\r');
}
