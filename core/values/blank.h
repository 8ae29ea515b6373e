/* The spaces, and the words for "no value", that people and programs write. */
#pragma once

#include "core/base/value.h"

/* Consumes `prefix` if `text` starts with it. */
static inline bool take_prefix(slice_t *text, slice_t prefix) {
    bool found = slice_starts_with(*text, prefix);
    *text = slice_from(*text, found ? prefix.size : 0);
    return found;
}

/* Consumes one space, which may be a no-break or a thin one. */
bool take_space(slice_t *text);
/* Consumes all white space, and returns whether there was any. */
bool take_spaces(slice_t *text);
/* Consumes and returns the ASCII letters at the front of `text`, if any. */
slice_t take_letters(slice_t *text);

/* Whether `text` is empty, spaces, or a word such as NaN, n/a or NULL. Among numbers, dates and the
 * like, that is a missing value. */
bool text_is_blank(slice_t text);

static inline bool value_is_blank_text(const value_t *value) {
    return value->kind == VALUE_TEXT && text_is_blank(value->text);
}
