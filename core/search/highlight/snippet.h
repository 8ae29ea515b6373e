/* Renders part of a text as escaped HTML with <mark> tags, and gives the marks in code points. */
#pragma once

#include "core/base/value.h"

typedef struct {
    uint32_t start;
    uint32_t end;
} text_range_t;

/* Returns {snippet, ranges}, with `span` unless it shows the whole text. It shows the whole words
 * within `room`, and the `marks`. Those lie within `room`: at least one, in order, and with no
 * overlap. */
value_t highlight_snippet(slice_t text, text_range_t room, const text_range_t *marks, size_t count,
                          arena_t *arena);
