/* Printing, for programs and for people. */
#pragma once

#include <stdio.h>

#include "core/base/progress.h"
#include "core/base/value.h"

/* Prints one line of JSON. */
void print_json(FILE *out, const value_t *value);

/* Prints text within `columns`, with control characters as spaces. Returns the columns used. */
size_t print_text(FILE *out, slice_t text, size_t columns);
/* Like print_text, with no limit on the width, and then ends the line. */
void print_line(FILE *out, slice_t text);
/* Like print_text, for any value: a string as it is, and the rest as JSON. */
size_t print_value(FILE *out, const value_t *value, size_t columns);

typedef enum { STYLE_PLAIN = 0, STYLE_BOLD = 1, STYLE_DIM = 2 } style_t;
/* Does nothing unless standard output is a terminal. */
void print_style(style_t style);

/* The width of standard output. */
size_t terminal_columns(void);

/* `io` if standard output has failed, so that a truncated result never looks complete. */
MUST_CHECK status_t terminal_flush(failure_t *err);

/* Progress on standard error: a bar on a terminal, and elsewhere a line every few seconds. */
typedef struct {
    progress_t progress;
    int64_t next_ns;
    bool on_terminal;
    bool drawn;
} progress_bar_t;

progress_bar_t progress_bar_start(void);
void progress_bar_clear(progress_bar_t *bar);
