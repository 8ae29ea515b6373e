/* The section has the layout of block_table.h, with a block_range_t for each block. */
#include "core/segment/file/packed.h"

#include "core/base/bits.h"
#include "core/base/spool.h"

typedef struct {
    uint64_t offset;
    uint64_t least;
    uint64_t most;
} block_t;

static uint64_t block_bytes(unsigned width) {
    return (uint64_t)width * PACKED_BLOCK / 8;
}

packed_t packed_open(const file_t *file, const char *kind, slice_t field) {
    packed_t packed = {.section = file_section(file, kind, field)};
    uint64_t end = packed.section.size - sizeof packed.count;
    const void *stored = packed.section.size ? section_read(&packed.section, end, 8) : NULL;
    if (!stored) {
        return packed;
    }
    uint64_t blocks = divide_up(load_u64(stored), PACKED_BLOCK);
    if (end % sizeof(uint64_t) || blocks > end / sizeof(block_t)) {
        section_damaged(&packed.section, "an array is shorter than its count");
        return packed;
    }
    packed.count = load_u64(stored);
    packed.blocks_offset = end - blocks * sizeof(block_t);
    return packed;
}

/* NULL, and damage, unless the block has a number at `place`. */
static const block_t *block_of(const packed_t *packed, uint64_t block, uint64_t place) {
    if (block > UINT64_MAX / PACKED_BLOCK || block * PACKED_BLOCK + place >= packed->count) {
        section_damaged(&packed->section, "an index is past the end of its array");
        return NULL;
    }
    uint64_t offset = packed->blocks_offset + block * sizeof(block_t);
    return section_read(&packed->section, offset, sizeof(block_t));
}

/* May load nine bytes, whatever the width. */
static uint64_t extract(const uint8_t *bytes, unsigned shift, unsigned width) {
    uint64_t bits = load_u64(bytes) >> shift;
    if (shift + width > 64) {
        bits |= (uint64_t)bytes[8] << (64 - shift);
    }
    return width < 64 ? bits & (((uint64_t)1 << width) - 1) : bits;
}

uint64_t packed_get(const packed_t *packed, uint64_t index) {
    const block_t *block = block_of(packed, index / PACKED_BLOCK, index % PACKED_BLOCK);
    if (!block) {
        return 0;
    }
    unsigned width = bit_width(block->most - block->least);
    unsigned bit = (unsigned)(index % PACKED_BLOCK) * width;
    const uint8_t *bytes =
        section_read(&packed->section, block->offset + bit / 8, (bit % 8 + width + 7) / 8);
    return bytes ? block->least + extract(bytes, bit % 8, width) : 0;
}

void packed_prefetch(const packed_t *packed, uint64_t index) {
    double share = (double)MINIMUM(index, packed->count) /
                   (double)(divide_up(packed->count + 1, PACKED_BLOCK) * PACKED_BLOCK);
    section_prefetch(&packed->section,
                     packed->blocks_offset + index / PACKED_BLOCK * sizeof(block_t));
    section_prefetch(&packed->section, (uint64_t)(share * (double)packed->blocks_offset));
}

size_t packed_block(const packed_t *packed, uint64_t block, uint64_t numbers[PACKED_BLOCK]) {
    const block_t *head = block_of(packed, block, 0);
    if (!head) {
        return 0;
    }
    uint64_t least = head->least;
    unsigned width = bit_width(head->most - least);
    const uint8_t *bytes = section_read(&packed->section, head->offset, block_bytes(width));
    if (!bytes) {
        return 0;
    }
    for (unsigned i = 0, bit = 0; i < PACKED_BLOCK; i++, bit += width) {
        numbers[i] = least + extract(bytes + bit / 8, bit % 8, width);
    }
    return MINIMUM((uint64_t)PACKED_BLOCK, packed->count - block * PACKED_BLOCK);
}

bool packed_range(const packed_t *packed, uint64_t block, uint64_t *least, uint64_t *most) {
    const block_t *head = block_of(packed, block, 0);
    if (head) {
        *least = head->least;
        *most = head->most;
    }
    return head;
}

struct packed_writer {
    spool_t *bits;
    spool_t *blocks;
    uint64_t count;
    uint64_t numbers[PACKED_BLOCK];
};

packed_writer_t *packed_writer_new(const file_writer_t *file) {
    packed_writer_t *writer = zalloc(sizeof *writer);
    writer->bits = spool_new(file_writer_scratch(file));
    writer->blocks = spool_new(file_writer_scratch(file));
    return writer;
}

void packed_writer_destroy(packed_writer_t **writer) {
    if (*writer) {
        spool_destroy(&(*writer)->bits);
        spool_destroy(&(*writer)->blocks);
        free(*writer);
        *writer = NULL;
    }
}

static void write_block(packed_writer_t *writer, size_t count) {
    block_t block = {spool_size(writer->bits), UINT64_MAX, 0};
    for (size_t i = 0; i < count; i++) {
        block.least = MINIMUM(block.least, writer->numbers[i]);
        block.most = MAXIMUM(block.most, writer->numbers[i]);
    }
    unsigned width = bit_width(block.most - block.least);
    uint64_t words[PACKED_BLOCK] = {0};
    for (size_t i = 0, bit = 0; i < count; i++, bit += width) {
        uint64_t distance = writer->numbers[i] - block.least;
        words[bit / 64] |= distance << bit % 64;
        if (bit % 64 && bit % 64 + width > 64) {
            words[bit / 64 + 1] |= distance >> (64 - bit % 64);
        }
    }
    spool_append(writer->bits, words, block_bytes(width));
    spool_append(writer->blocks, &block, sizeof block);
}

void packed_writer_add(packed_writer_t *writer, uint64_t number) {
    writer->numbers[writer->count++ % PACKED_BLOCK] = number;
    if (writer->count % PACKED_BLOCK == 0) {
        write_block(writer, PACKED_BLOCK);
    }
}

void packed_writer_finish(packed_writer_t **writer, file_writer_t *file, const char *kind,
                          slice_t field) {
    packed_writer_t *self = *writer;
    if (self->count % PACKED_BLOCK) {
        write_block(self, self->count % PACKED_BLOCK);
    }
    file_writer_begin(file, kind, field);
    if (self->count) {
        file_writer_append_spool(file, self->bits);
        file_writer_append_spool(file, self->blocks);
        file_writer_append(file, &self->count, sizeof self->count);
    }
    packed_writer_destroy(writer);
}

void packed_write(file_writer_t *file, const char *kind, const uint32_t *numbers, size_t count) {
    packed_writer_t *writer = packed_writer_new(file);
    for (size_t i = 0; i < count; i++) {
        packed_writer_add(writer, numbers[i]);
    }
    packed_writer_finish(&writer, file, kind, SLICE(""));
}
