/* The bytes that the reader and the writer of postings agree on.
 *
 * A list is its blocks, and then a table. Offsets in it count from the start of the list, or from
 * its first position, so that its bytes do not depend on where it lies.
 *
 * A block is up to 128 postings: a block_head_t, their counts less one, their rows unless the list
 * has a bitmap, and a varint that says where their positions start. Positions are in a section of
 * their own, so that only phrases read them. Each is its gap from the one before in the row, and
 * those of a block have one width, so that the counts alone lead to any row's.
 *
 * An address is varints: the number of rows, and the offset of the first position. A short list, as
 * most are, follows there. For any other, its offset and its size do. */
#pragma once

#include "core/segment/postings/postings.h"

#define SECTION_POSTINGS "postings"
#define SECTION_POSITIONS "positions"

enum { BITMAP_ONE_ROW_IN = 32 };

_Static_assert((int)POSTINGS_BLOCK == NIBBLE_GROUP, "a block's codes are one group");

typedef struct {
    uint8_t row_width;
    uint8_t count_width;
    uint8_t position_width;
} block_head_t;

/* The size of each part of a list's table, in the order that they are stored. */
typedef struct {
    uint64_t codes;     /* a nibble for each posting; the last group ends with its last byte */
    uint64_t last_rows; /* a u32 for each block but the last */
    uint64_t ends;      /* a u64 for each block but the last */
    uint64_t impacts;   /* unless the list is short */
    uint64_t bitmap;    /* for a common word: a bit for each row of the segment */
    uint64_t ranks;     /* a u32 for each word of the bitmap */
} table_sizes_t;

static inline table_sizes_t table_sizes(uint32_t documents, uint32_t segment_rows) {
    uint64_t full_blocks = (documents - 1) / POSTINGS_BLOCK;
    uint64_t in_last = documents - full_blocks * POSTINGS_BLOCK;
    bool is_common = full_blocks && documents >= segment_rows / BITMAP_ONE_ROW_IN;
    uint64_t words = is_common ? bitset_words(segment_rows) : 0;
    return (table_sizes_t){
        .codes = full_blocks * (NIBBLE_GROUP / 2) + MINIMUM(in_last, NIBBLE_GROUP / 2U),
        .last_rows = full_blocks * sizeof(uint32_t),
        .ends = full_blocks * sizeof(uint64_t),
        .impacts = documents > SHORT_LIST_ROWS ? sizeof(impacts_t) : 0,
        .bitmap = words * sizeof(uint64_t),
        .ranks = words * sizeof(uint32_t),
    };
}
