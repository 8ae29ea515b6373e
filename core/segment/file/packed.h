/* An array of integers in blocks of 128, each bit-packed as distances from its own minimum.
 * Any element reads in constant time. For offsets, counts and columns. */
#pragma once

#include "core/segment/file/file.h"

enum { PACKED_BLOCK = 128 };

typedef struct {
    section_t section;
    uint64_t count;
    uint64_t table_offset;
} packed_t;

/* An absent section is the empty array. */
packed_t packed_open(const file_t *file, const char *kind, slice_t field);

/* 0 on damage, which includes an index past the end. */
uint64_t packed_get(const packed_t *packed, uint64_t index);

/* Prefetches what packed_get will read, assuming blocks of equal width. Any index is safe. */
void packed_prefetch(const packed_t *packed, uint64_t index);

/* Unpacks a block and returns its count; 0 on damage. */
size_t packed_block(const packed_t *packed, uint64_t block, uint64_t numbers[PACKED_BLOCK]);

/* Collects numbers in a spool, so that it can fill while another section is being written. */
typedef struct packed_writer packed_writer_t;

packed_writer_t *packed_writer_new(const file_writer_t *file);
void packed_writer_add(packed_writer_t *writer, uint64_t number);
/* Writes the section, and destroys the writer. */
void packed_writer_finish(packed_writer_t **writer, file_writer_t *file, const char *kind,
                          slice_t field);
void packed_writer_destroy(packed_writer_t **writer);

/* Writes a whole array that belongs to no field. */
void packed_write(file_writer_t *file, const char *kind, const uint32_t *numbers, size_t count);
