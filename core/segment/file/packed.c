/* The section has the layout of block_table.h, with a block_range_t for each block. */
#include "core/segment/file/packed.h"

#include "core/segment/file/block_table.h"

static uint64_t block_bytes(unsigned width) {
    return (uint64_t)width * PACKED_BLOCK / 8;
}

packed_t packed_open(const file_t *file, const char *kind, slice_t field) {
    packed_t packed = {.section = file_section(file, kind, field)};
    packed.count = block_table_open(&packed.section, PACKED_BLOCK, sizeof(block_range_t),
                                    sizeof(uint64_t), &packed.table_offset);
    return packed;
}

/* Marks the file as damaged, and returns NULL, unless the block has a number at `place`. */
static const block_range_t *block_of(const packed_t *packed, uint64_t block, uint64_t place) {
    if (block > UINT64_MAX / PACKED_BLOCK || block * PACKED_BLOCK + place >= packed->count) {
        section_damaged(&packed->section, "an index is past the end of its array");
        return NULL;
    }
    uint64_t offset = packed->table_offset + block * sizeof(block_range_t);
    return section_read(&packed->section, offset, sizeof(block_range_t));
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
    const block_range_t *block = block_of(packed, index / PACKED_BLOCK, index % PACKED_BLOCK);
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
                     packed->table_offset + index / PACKED_BLOCK * sizeof(block_range_t));
    section_prefetch(&packed->section, (uint64_t)(share * (double)packed->table_offset));
}

size_t packed_block(const packed_t *packed, uint64_t block, uint64_t numbers[PACKED_BLOCK]) {
    const block_range_t *head = block_of(packed, block, 0);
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

struct packed_writer {
    block_spools_t spools;
    uint64_t numbers[PACKED_BLOCK];
};

packed_writer_t *packed_writer_new(const file_writer_t *file) {
    packed_writer_t *writer = zalloc(sizeof *writer);
    writer->spools = block_spools_new(file);
    return writer;
}

void packed_writer_destroy(packed_writer_t **writer) {
    if (*writer) {
        block_spools_free(&(*writer)->spools);
        free(*writer);
        *writer = NULL;
    }
}

static void write_block(packed_writer_t *writer, size_t count) {
    block_range_t block = block_spools_add_range(&writer->spools, writer->numbers, count);
    unsigned width = bit_width(block.most - block.least);
    uint64_t words[PACKED_BLOCK] = {0};
    for (size_t i = 0, bit = 0; i < count; i++, bit += width) {
        uint64_t distance = writer->numbers[i] - block.least;
        words[bit / 64] |= distance << bit % 64;
        if (bit % 64 && bit % 64 + width > 64) {
            words[bit / 64 + 1] |= distance >> (64 - bit % 64);
        }
    }
    spool_append(writer->spools.blocks, words, block_bytes(width));
}

void packed_writer_add(packed_writer_t *writer, uint64_t number) {
    writer->numbers[writer->spools.count++ % PACKED_BLOCK] = number;
    if (writer->spools.count % PACKED_BLOCK == 0) {
        write_block(writer, PACKED_BLOCK);
    }
}

void packed_writer_finish(packed_writer_t **writer, file_writer_t *file, const char *kind,
                          slice_t field) {
    packed_writer_t *self = *writer;
    if (self->spools.count % PACKED_BLOCK) {
        write_block(self, self->spools.count % PACKED_BLOCK);
    }
    block_spools_finish(&self->spools, file, kind, field);
    packed_writer_destroy(writer);
}

void packed_write(file_writer_t *file, const char *kind, const uint32_t *numbers, size_t count) {
    packed_writer_t *writer = packed_writer_new(file);
    for (size_t i = 0; i < count; i++) {
        packed_writer_add(writer, numbers[i]);
    }
    packed_writer_finish(&writer, file, kind, SLICE(""));
}
