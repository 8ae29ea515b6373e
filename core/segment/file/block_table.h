/* The layout that packed arrays, planes and dictionaries share: the blocks, then a table with one
 * fixed-size entry for each block, then the count of items as a u64. */
#pragma once

#include "core/base/bits.h"
#include "core/base/spool.h"
#include "core/segment/file/file.h"

/* Returns the count of items, and locates the table; 0 if the section is absent or damaged. */
static inline uint64_t block_table_open(const section_t *section, uint64_t block_items,
                                        size_t entry_bytes, size_t alignment, uint64_t *offset) {
    uint64_t end = section->size - sizeof(uint64_t);
    const void *count = section->size ? section_read(section, end, sizeof(uint64_t)) : NULL;
    if (!count) {
        return 0;
    }
    uint64_t blocks = divide_up(load_u64(count), block_items);
    if (end % alignment || blocks > end / entry_bytes) {
        section_damaged(section, "an array is shorter than its count");
        return 0;
    }
    *offset = end - blocks * entry_bytes;
    return load_u64(count);
}

typedef struct {
    spool_t *blocks;
    spool_t *table;
    uint64_t count; /* of items */
} block_spools_t;

static inline block_spools_t block_spools_new(const file_writer_t *file) {
    const char *scratch = file_writer_scratch(file);
    return (block_spools_t){spool_new(scratch), spool_new(scratch), 0};
}

static inline void block_spools_free(block_spools_t *spools) {
    spool_destroy(&spools->blocks);
    spool_destroy(&spools->table);
}

/* Writes the section, unless there is no item, and frees the spools. */
static inline void block_spools_finish(block_spools_t *spools, file_writer_t *file,
                                       const char *kind, slice_t field) {
    file_writer_begin(file, kind, field);
    if (spools->count) {
        file_writer_append_spool(file, spools->blocks);
        file_writer_append_spool(file, spools->table);
        file_writer_append(file, &spools->count, sizeof spools->count);
    }
    block_spools_free(spools);
}

/* The table entry of a block of numbers. */
typedef struct {
    uint64_t offset;
    uint64_t least;
    uint64_t most;
} block_range_t;

/* Adds the entry of the block that is about to be appended, and returns it. */
static inline block_range_t block_spools_add_range(block_spools_t *spools, const uint64_t *numbers,
                                                   size_t count) {
    block_range_t range = {spool_size(spools->blocks), UINT64_MAX, 0};
    for (size_t i = 0; i < count; i++) {
        range.least = MINIMUM(range.least, numbers[i]);
        range.most = MAXIMUM(range.most, numbers[i]);
    }
    spool_append(spools->table, &range, sizeof range);
    return range;
}
