/* The layout: a header, the sections, the table of contents and padding (together the body), then
 * a checksum for each chunk of the body, then a trailer. The stamp's checksum covers the trailer.
 * Nothing needs to check the list of checksums: a damaged one fails its own chunk. */
#pragma once

#include "core/segment/file/file.h"
#include "core/segment/file/mapping.h"

typedef struct {
    char magic[8];
    uint64_t format;
} file_header_t;

typedef struct {
    uint64_t contents_offset;
    uint64_t contents_size;
    uint64_t body_size;
    uint64_t body_checksum; /* of the chunks' checksums, so the stamp covers all content */
} trailer_t;

static const file_header_t FILE_HEADER = {"TUTTI\r\n\x1a", FILE_FORMAT};

#define FIELDS_toc_entry(ONE, MANY) \
    ONE(text, kind)                 \
    ONE(text, field)                \
    ONE(uint64, offset)             \
    ONE(uint64, size)
RECORD(toc_entry);

/* Sorted by field, then kind. */
#define FIELDS_contents(ONE, MANY) MANY(toc_entry, sections)
RECORD(contents);

static inline int compare_toc_entries(const void *left, const void *right) {
    const toc_entry_t *a = left;
    const toc_entry_t *b = right;
    int order = slice_compare(a->field, b->field);
    return order ? order : slice_compare(a->kind, b->kind);
}

/* What read_ahead.c has learnt of a section. Threads may lose each other's updates. */
struct residency {
    _Atomic uint32_t doubt;  /* how many more pages must be found in memory before it is trusted */
    _Atomic uint32_t credit; /* pages that may be announced before one is looked for again */
};

struct file {
    arena_t arena;
    const char *name;
    mapping_t mapping;
    uint64_t format;
    trailer_t trailer;
    contents_t contents;
    _Atomic uint8_t *verified;
    struct residency *residencies; /* for each section */
    _Atomic(failure_t *) damage;   /* the first that any reader met */
};

static inline bool chunk_is_verified(const file_t *file, uint64_t chunk) {
    return atomic_load_explicit(&file->verified[chunk / 8], memory_order_relaxed) >> chunk % 8 & 1;
}
