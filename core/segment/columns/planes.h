/* An array of integers laid out for range filters: comparing a block of them yields a bitset, at a
 * fraction of a cycle per number. Any single element also reads in constant time. */
#pragma once

#include "core/segment/file/file.h"

enum { PLANES_BLOCK = 1024, PLANES_BLOCK_WORDS = PLANES_BLOCK / 64 };

/* A bit for each element of a block. */
typedef struct {
    uint64_t words[PLANES_BLOCK_WORDS];
} block_bits_t;

/* Sets the bits from `first` to `end`, which may lie past the block. */
void block_bits_set(block_bits_t *bits, uint64_t first, uint64_t end);

/* Those of a block's rows that lie from `first` to `end`, which must overlap it. */
static inline block_bits_t block_rows_between(uint32_t block, uint32_t first, uint32_t end) {
    uint64_t base = (uint64_t)block * PLANES_BLOCK;
    block_bits_t rows = {0};
    block_bits_set(&rows, MAXIMUM(first, base) - base, end - base);
    return rows;
}

static inline void block_bits_keep(block_bits_t *bits, const block_bits_t *kept) {
    for (size_t i = 0; i < PLANES_BLOCK_WORDS; i++) {
        bits->words[i] &= kept->words[i];
    }
}

static inline bool block_bits_any(const block_bits_t *bits) {
    uint64_t any = 0;
    for (size_t i = 0; i < PLANES_BLOCK_WORDS; i++) {
        any |= bits->words[i];
    }
    return any;
}

/* Both ends are inclusive. */
typedef struct {
    uint64_t least;
    uint64_t most;
} interval_t;

/* Ascending and disjoint. */
typedef struct {
    const interval_t *items;
    size_t count;
} intervals_t;

/* The intervals that overlap [least, most]. */
intervals_t intervals_overlapping(intervals_t intervals, uint64_t least, uint64_t most);
bool intervals_contain(intervals_t intervals, uint64_t number);

typedef struct {
    section_t section;
    uint64_t count;
    uint64_t table_offset;
} planes_t;

/* An absent section is the empty array. */
planes_t planes_open(const file_t *file, const char *kind, slice_t field);

/* 0 on damage, which includes an index past the end. */
uint64_t planes_get(const planes_t *planes, uint64_t index);

/* Clears the bits of the block's elements that are in no interval. No bit may lie past the end. */
void planes_match(const planes_t *planes, uint64_t block, intervals_t intervals,
                  block_bits_t *bits);

typedef struct {
    uint64_t number;
    uint32_t count; /* at least 1 */
} tally_t;

/* Counts how often each number occurs among the `chosen` elements of a block, and returns how many
 * tallies that takes. They are in no order, and one number may be spread over several. */
size_t planes_tally(const planes_t *planes, uint64_t block, const block_bits_t *chosen,
                    tally_t tallies[PLANES_BLOCK]);

/* Collects numbers in a spool, so that it can fill while another section is being written. */
typedef struct planes_writer planes_writer_t;

planes_writer_t *planes_writer_new(const file_writer_t *file);
void planes_writer_add(planes_writer_t *writer, uint64_t number);
/* Writes the section, and destroys the writer. */
void planes_writer_finish(planes_writer_t **writer, file_writer_t *file, const char *kind,
                          slice_t field);
