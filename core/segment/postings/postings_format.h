/* The bytes that the reader and the writer of postings agree on.
 *
 * A block is up to 128 rows: a block_head_t, a varint that says where its positions start, the
 * rows, and their counts less one. Positions are in a section of their own, so that only phrases
 * read them. Each is its gap from the one before in the row, and those of a block have one width,
 * so that the counts alone lead to any row's.
 *
 * A list is its blocks, padding, and a table: a skip_t for each block, the last row of each block,
 * and the impacts of the whole list if it has several blocks.
 *
 * An address is the number of rows and the offset of the table, as varints. For a short list, as
 * most are, it is the number of rows and the block itself. */
#pragma once

#include "core/segment/postings/postings.h"

#define SECTION_POSTINGS "postings"
#define SECTION_POSITIONS "positions"

enum { SHORT_LIST_ROWS = 6 };

typedef struct {
    uint8_t row_width;
    uint8_t count_width;
    uint8_t position_width;
} block_head_t;
