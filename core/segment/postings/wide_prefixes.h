/* What a prefix gives each row, stored for the *wide* prefixes of the title: those that start so
 * many terms that reading all their lists would hold up a search box. It repeats what the postings
 * say, so a reader that finds no entry reads those. */
#pragma once

#include "core/segment/postings/text_index.h"

/* A row's *byte* is the greatest, among the prefix's terms in that row, of the term's count up to
 * 255; or for a prefix of names, of this share. It is 0 if the row has no such term. */
static inline uint8_t prefix_share(size_t prefix_size, size_t term_size) {
    uint32_t share = UINT8_MAX * (uint32_t)prefix_size / MAXIMUM((uint32_t)term_size, 1U);
    return (uint8_t)MINIMUM(MAXIMUM(share, 1U), (uint32_t)UINT8_MAX);
}

typedef struct {
    uint64_t documents; /* the sum of its terms' document frequencies */
    impacts_t impacts;  /* of the rows' bytes, taken as counts */
} wide_prefix_head_t;

typedef struct {
    wide_prefix_head_t head;
    section_t section;
    uint64_t offset; /* of the first row's byte */
} wide_prefix_t;

/* False unless the field stores this prefix. Its figures include deleted rows. */
bool wide_prefix_find(wide_prefix_t *out, const text_index_t *index, slice_t field, slice_t prefix);

/* The bytes of some of the segment's rows, or NULL on damage. */
static inline const uint8_t *wide_prefix_bytes(const wide_prefix_t *prefix, uint32_t first_row,
                                               uint32_t count) {
    return section_read(&prefix->section, prefix->offset + first_row, count);
}

/* Reads the sources of text_write again. */
struct text_sources;
void wide_prefixes_write(file_writer_t *file, const field_t *field, const uint32_t *lengths,
                         uint32_t rows, struct text_sources *sources);
