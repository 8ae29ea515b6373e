/* A word's postings: the rows that have it, how often, and at which positions.
 *
 * They can be read in order, with a cursor, or at random by their *ordinals*: their places in the
 * list. Rows lie in the segment, and ascend within a block, even if the file was crafted. Damage
 * ends the cursor, and is left for file_check. */
#pragma once

#include "core/kernels/kernels.h"
#include "core/segment/file/bitpack.h"
#include "core/segment/file/writer_inputs.h"
#include "core/segment/postings/impacts.h"

enum { POSTINGS_BLOCK = BITPACK_BLOCK, SHORT_LIST_ROWS = 6 };

#define ORDINAL_NONE UINT32_MAX

/* The postings of all the words of a field. */
typedef struct {
    section_t lists;
    section_t positions;
    uint32_t rows; /* of the segment */
} postings_file_t;

/* Where the parts of a block lie. */
typedef struct {
    uint32_t size;
    unsigned count_width;
    unsigned row_width;
    unsigned position_width;
    const uint8_t *counts;
    slice_t rest; /* the rows, and what follows them */
} postings_block_t;

/* The block whose positions were last read. */
typedef struct {
    uint32_t block;
    postings_block_t parts; /* of size 0 at first */
    uint64_t offset;
    uint32_t summed;        /* this many of its postings... */
    uint64_t summed_counts; /* ...have this many positions */
} positions_block_t;

typedef struct {
    uint32_t row;       /* the cursor's, or ROW_NONE past the last */
    uint32_t documents; /* how many rows the list has, including deleted ones */
    const postings_file_t *file;
    uint64_t bytes_read;

    uint32_t block_count;
    slice_t blocks;
    const uint8_t *last_rows;
    const uint8_t *ends;
    uint64_t positions_start;
    const uint8_t *codes; /* of impacts.h: a nibble for each ordinal, in whole groups */
    impacts_t impacts;
    ranked_bits_t bitmap; /* the rows of a common word; for any other, `words` is NULL */

    /* One block is unpacked. It holds all of the list's rows from `least_row` to `most_row`. */
    uint32_t block;
    uint32_t least_row;
    uint32_t most_row;
    postings_block_t parts;
    uint32_t at; /* where `row` is in `rows` */

    positions_block_t positions;
    uint32_t rows[POSTINGS_BLOCK + 1]; /* ROW_NONE past the block's size */
} postings_t;

postings_file_t postings_file_open(const file_t *file, slice_t field, uint32_t rows);

/* `address` is the word's payload in its dictionary, and must point into the mapped file. An
 * empty one has no rows. The list borrows `file`, and its cursor starts on its first row. */
void postings_open(postings_t *postings, const postings_file_t *file, slice_t address);
/* The list's document frequency, without opening it. */
uint32_t postings_documents(const postings_file_t *file, slice_t address);

typedef struct {
    uint32_t size;
    uint32_t rows[SHORT_LIST_ROWS];
    uint32_t counts[SHORT_LIST_ROWS];
} short_list_t;

/* Reads a list of 1 to SHORT_LIST_ROWS rows, as most are, in a fraction of the time that opening it
 * takes. False for any other list, and for a damaged one, which postings_open then reports. */
bool postings_read_short(const postings_file_t *file, slice_t address, short_list_t *out);

/* Blocks. Unpacking one moves the cursor to its first row. */

/* The only block that can have `row`. */
uint32_t postings_find_block(const postings_t *postings, uint32_t row);
/* Unpacks a block; past the last, an empty one. */
void postings_load_block(postings_t *postings, uint32_t block);

static inline void postings_load_block_of(postings_t *postings, uint32_t row) {
    if (row < postings->least_row || row > postings->most_row) {
        postings_load_block(postings, postings_find_block(postings, row));
    }
}

/* How many rows of the unpacked block are below `row`. Searches without a branch. */
static inline uint32_t postings_rank(const postings_t *postings, uint32_t row) {
    uint32_t rank = 0;
    for (uint32_t step = POSTINGS_BLOCK / 4; step > 1; step /= 4) {
        const uint32_t *rows = postings->rows + rank;
        rank += step * ((uint32_t)(rows[step - 1] < row) + (uint32_t)(rows[2 * step - 1] < row) +
                        (uint32_t)(rows[3 * step - 1] < row));
    }
    return rank + (uint32_t)(postings->rows[rank] < row) +
           (uint32_t)(postings->rows[rank + 1] < row);
}

/* The cursor. */

/* It must be on a row. Returns the next one. */
static inline uint32_t postings_next(postings_t *postings) {
    postings->row = postings->rows[++postings->at];
    if (postings->row == ROW_NONE) {
        postings_load_block(postings, postings->block + 1);
    }
    return postings->row;
}

/* Moves, forward or back, to the first row that is `row` or later, and returns it. */
static inline uint32_t postings_seek(postings_t *postings, uint32_t row) {
    postings_load_block_of(postings, row);
    postings->at = postings_rank(postings, row);
    return postings->row = postings->rows[postings->at];
}

/* How often the word is in the cursor's row: at least once. */
static inline uint32_t postings_count(const postings_t *postings) {
    return bitpack_get(postings->parts.counts, postings->at, postings->parts.count_width) + 1;
}

/* The positions of a word in one row, read one at a time. */
typedef struct {
    const uint8_t *bits;
    uint64_t index;
    uint64_t end;
    unsigned width;
    uint32_t position; /* the last one read */
} positions_t;

static inline bool positions_next(positions_t *positions) {
    if (positions->index == positions->end) {
        return false;
    }
    positions->position += bitpack_get(positions->bits, positions->index++, positions->width) + 1;
    return true;
}

/* Ordinals. */

/* Gives the ordinal of each row, or ORDINAL_NONE if the list lacks it. The rows ascend, and lie in
 * the segment. It may move the cursor. */
void postings_locate(postings_t *postings, const uint32_t *rows, size_t count, uint32_t *ordinals);
/* As postings_count, for ordinals that postings_locate gave. `counts` may be `ordinals`. */
void postings_counts_of(postings_t *postings, const uint32_t *ordinals, size_t count,
                        uint32_t *counts);
/* A posting's positions, in a field that keeps them. There are none on damage. */
positions_t postings_positions_of(postings_t *postings, uint32_t ordinal);

/* The gaps of all the `count` positions in the unpacked block, from index 0, for bitpack_get. */
positions_t postings_block_positions(postings_t *postings, uint64_t count);

/* The positions in the cursor's row. */
static inline positions_t postings_positions(postings_t *postings) {
    return postings_positions_of(postings, postings->block * POSTINGS_BLOCK + postings->at);
}
