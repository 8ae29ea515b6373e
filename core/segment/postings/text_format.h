/* What the reader and the writer of a text field share. It is a dictionary whose payloads are
 * addresses of postings, and sections of the rows' lengths and extras. */
#pragma once

#include "core/segment/postings/impacts.h"

#define SECTION_WORDS "words"
#define SECTION_LENGTHS "lengths"
#define SECTION_EXTRAS "extras"

/* Comes before the packed lengths. */
typedef struct {
    uint64_t documents;
    uint64_t total_length;
    uint32_t rows;
    uint32_t width;
    length_norm_t norm;
} lengths_head_t;
