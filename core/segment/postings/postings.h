/* A word's postings: the rows that have it, how often, and at which positions. */
#pragma once

#include "core/segment/file/bitpack.h"
#include "core/segment/file/writer_inputs.h"

enum { POSTINGS_BLOCK = BITPACK_BLOCK, IMPACT_COUNT = 8, IMPACT_UNBOUNDED = UINT8_MAX };

/* Lucene's impacts: (count, length) pairs that bound the scores of some postings under any
 * collection statistics. For each posting, some pair has a count that is no lower (or is
 * IMPACT_UNBOUNDED) and a length that is no higher. Unused pairs come last, with count 0. */
typedef struct {
    uint16_t lengths[IMPACT_COUNT];
    uint8_t counts[IMPACT_COUNT];
} impacts_t;

typedef struct {
    uint64_t offset; /* of the block */
    impacts_t impacts;
} skip_t;

/* The postings of all the words of a field. */
typedef struct {
    section_t blocks;
    section_t positions;
    uint32_t rows; /* of the segment */
} postings_file_t;

/* A cursor that only moves forward. Its rows ascend and lie in the segment even if the file was
 * crafted. On damage it jumps to the end. */
typedef struct {
    uint32_t row;       /* the current one, or ROW_NONE past the last */
    uint32_t documents; /* how many rows the list has, including deleted ones */
    const postings_file_t *file;

    /* The skip table, which describes each block without unpacking it. A very short list has none:
     * its `block_count` is 0, and all its rows are in `rows`. */
    uint32_t block_count;
    const uint32_t *last_rows;
    const skip_t *skips;
    const impacts_t *impacts; /* of the whole list */
    uint64_t table_offset;
    uint64_t bytes_read;

    uint32_t block; /* the block that is unpacked in `rows` */
    uint32_t size;
    uint32_t at; /* where `row` is in `rows` */
    unsigned count_width;
    unsigned position_width;
    const uint8_t *counts;
    uint64_t positions_offset;
    uint32_t summed;                   /* this many postings of the block... */
    uint64_t summed_counts;            /* ...have this many positions */
    uint32_t rows[POSTINGS_BLOCK + 1]; /* ROW_NONE from `size` on */
} postings_t;

/* `address` is the bytes from postings_writer_end_word, and must point into the mapped file. An
 * empty one has no rows. The cursor borrows `file`, and starts on its first row. */
void postings_open(postings_t *postings, const postings_file_t *file, slice_t address);
/* The list's document frequency, without opening a cursor. */
uint32_t postings_documents(const postings_file_t *file, slice_t address);

/* The first block from `block` on that ends at `row` or later; `block_count` if there is none. */
uint32_t postings_find_block(const postings_t *postings, uint32_t block, uint32_t row);
/* Moves to the first row of a later block, or past the last row. */
void postings_load_block(postings_t *postings, uint32_t block);

/* Moves on by `count` rows, which the block must have left. Returns the new row. */
static inline uint32_t postings_skip(postings_t *postings, uint32_t count) {
    postings->at += count;
    postings->row = postings->rows[postings->at];
    if (postings->row == ROW_NONE) {
        postings_load_block(postings, postings->block + 1);
    }
    return postings->row;
}

/* The cursor must be on a row. */
static inline uint32_t postings_next(postings_t *postings) {
    return postings_skip(postings, 1);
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

/* Moves forward, if need be, to a block that ends at `row` or later; false if there is none. */
static inline bool postings_seek_block(postings_t *postings, uint32_t row) {
    if (postings->size && postings->rows[postings->size - 1] < row) {
        postings_load_block(postings, postings_find_block(postings, postings->block + 1, row));
    }
    return postings->size;
}

/* Moves to the first row that is `row` or later, and returns it. */
static inline uint32_t postings_seek(postings_t *postings, uint32_t row) {
    if (postings->row >= row) {
        return postings->row;
    }
    postings_seek_block(postings, row);
    postings->at = postings_rank(postings, row);
    return postings->row = postings->rows[postings->at];
}

/* How often the word is in rows[at]: at least once. */
static inline uint32_t postings_count_at(const postings_t *postings, uint32_t at) {
    return bitpack_get(postings->counts, at, postings->count_width) + 1;
}

static inline uint32_t postings_count(const postings_t *postings) {
    return postings_count_at(postings, postings->at);
}

/* The positions of a word in one row, read one at a time. */
typedef struct {
    const uint8_t *bits;
    uint64_t index;
    uint64_t end;
    unsigned width;
    uint32_t position; /* the last one read */
} positions_t;

/* The current row's positions, in a field that keeps them. There are none on damage. */
positions_t postings_positions(postings_t *postings);

static inline bool positions_next(positions_t *positions) {
    if (positions->index == positions->end) {
        return false;
    }
    positions->position += bitpack_get(positions->bits, positions->index++, positions->width) + 1;
    return true;
}

postings_file_t postings_file_open(const file_t *file, slice_t field, uint32_t rows);

/* Writes the lists of a field, one after another. No other section may begin in the meantime. */
typedef struct postings_writer postings_writer_t;

postings_writer_t *postings_writer_new(file_writer_t *file, const field_t *field);
/* Rows must ascend. `length` is the row's number of words, and `count` is at least 1. */
void postings_writer_add_row(postings_writer_t *writer, uint32_t row, uint32_t count,
                             uint32_t length);
/* Call for each position in that row, ascending, if the field keeps positions. */
void postings_writer_add_position(postings_writer_t *writer, uint32_t position);
/* The list's address, lent until the next call. It is empty if no row was added. */
slice_t postings_writer_end_word(postings_writer_t *writer);
/* Writes what is left, and destroys the writer. */
void postings_writer_finish(postings_writer_t **writer);
