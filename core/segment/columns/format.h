/* The sections of a column, which its reader and its writer share. */
#pragma once

#include "core/base/bits.h"

#define SECTION_COLUMN "column"         /* a column_head_t, the pages, and then their words */
#define SECTION_CELLS "cells"           /* planes; of a geo field, the latitudes */
#define SECTION_LONGITUDES "longitudes" /* planes */
#define SECTION_LASTS "lasts"           /* bits: the values that end a row; absent if all do */
#define SECTION_STRINGS "strings"       /* a dictionary */

/* A holder is a row that has a value. */
typedef enum {
    LAYOUT_LISTED, /* the holders' values, one after another */
    LAYOUT_PADDED, /* a value's number is its row's, and a row that has none repeats the next */
} layout_t;

typedef struct {
    uint32_t type; /* of the field, when this was written */
    uint32_t layout;
    uint32_t rows;
    uint32_t rows_with_value; /* if every row of a padded column is one, no pages follow */
} column_head_t;

/* The holders are a bitset from which the empty words are left out. A page tells which of 64 words
 * are there, and a word which of 64 rows. Both also count what came before: words, and
 * values. */
typedef struct {
    uint64_t bits;
    uint64_t before;
} counted_word_t;

static inline uint64_t page_count(uint32_t rows) {
    return bitset_words(bitset_words(rows));
}
