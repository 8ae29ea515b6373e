/* The lines of a file or of standard input ("-"). It never blocks for input beyond the line that it
 * returns, so a program at the other end of a pipe can wait for the answer to each line. */
#pragma once

#include "core/base/failure.h"
#include "core/base/slice.h"

typedef struct lines lines_t;

MUST_CHECK status_t lines_open(lines_t **out, const char *path, failure_t *err);
void lines_destroy(lines_t **lines);

/* Lends the next line that is not blank, without its line end, until the next call; at the end,
 * `found` is false. A line over LIMIT_DOCUMENT_BYTES is `limit`, and the next call goes on after
 * it. Any other failure is final. */
MUST_CHECK status_t lines_next(lines_t *lines, slice_t *line, bool *found, failure_t *err);
/* The number of the line last given or refused, from 1. */
uint64_t lines_number(const lines_t *lines);
/* As stream_set_nonblocking: `unavailable` then means that the next line is not whole yet. */
int lines_set_nonblocking(lines_t *lines);
