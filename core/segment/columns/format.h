/* The sections of a column, which its reader and its writer share. */
#pragma once

#include "core/base/bits.h"

#define SECTION_COLUMN "column"         /* a column_head_t, the pages, and then their words */
#define SECTION_CELLS "cells"           /* planes; of a geo field, the latitudes */
#define SECTION_LONGITUDES "longitudes" /* planes */
#define SECTION_LASTS "lasts"           /* a bit per value, set on a row's last; or absent */
#define SECTION_STRINGS "strings"       /* a dictionary */

/* A row is *present* if it has a value. */
typedef enum {
    LAYOUT_LISTED, /* the values of the present rows, one after another */
    LAYOUT_PADDED, /* value i belongs to row i; an absent row repeats the next value */
} layout_t;

typedef struct {
    uint32_t type; /* of the field, when this was written */
    uint32_t layout;
    uint32_t rows;
    uint32_t rows_with_value; /* if the column is padded and this is `rows`, no pages follow */
} column_head_t;

/* The present rows are a two-level bitset that omits its empty words. In a *page*, `bits` says
 * which of 64 words are stored, and `before` counts the earlier stored words. In a word, `bits`
 * says which of 64 rows are present, and `before` counts the earlier values. */
typedef struct {
    uint64_t bits;
    uint64_t before;
} counted_word_t;

static inline uint64_t page_count(uint32_t rows) {
    return bitset_words(bitset_words(rows));
}
