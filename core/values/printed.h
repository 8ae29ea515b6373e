/* Lists and objects in a string, as JSON, Python, pandas, NumPy and pgvector print them. */
#pragma once

#include "core/base/value.h"

typedef enum {
    PRINTED_NOTHING,
    PRINTED_VALUE,
    PRINTED_IN_PART, /* a list with "..." in place of most of its items */
} printed_t;

/* Parses all of `text`, such as ['a', 'b'], [0.1 0.2] or {'lat': 1, 'lon': 2}. Python's None and
 * nan are null. */
printed_t printed_parse(slice_t text, value_t *out, arena_t *arena);

/* The cause and the remedy, for a message about PRINTED_IN_PART. */
#define PRINTED_IN_PART_CAUSE                                                                    \
    "NumPy printed \"...\" in place of most of this list; save it again after .tolist(), or as " \
    "a .npy file"
