/* A log that never blocks its callers. A thread of its own writes the lines, ten times a second.
 * Lines that find the buffer full are dropped, and a later line says how many. A regular file that
 * reaches LIMIT_LOG_BYTES is renamed to PATH.1, and a new one is started. */
#pragma once

#include "core/base/buffer.h"

enum { LIMIT_LOG_BYTES = 64 << 20, LIMIT_LOG_BUFFER_BYTES = 1 << 20 };

typedef struct log_file log_file_t;

/* "-" is standard error. */
MUST_CHECK status_t log_file_open(log_file_t **out, const char *path, failure_t *err);
/* Writes what is left, unless the reader has stalled. */
void log_file_destroy(log_file_t **log);

/* `line` includes its line feed. */
void log_file_add(log_file_t *log, slice_t line);
/* Counts a line as dropped. */
void log_file_skip(log_file_t *log);
uint64_t log_file_dropped(log_file_t *log);
