/* The sections of a vector field. Each is an array in the order of the vectors, so a scan streams
 * the leading part of all of them without touching anything else. */
#pragma once

#include "core/vector/codec.h"

#define VECTOR_HEADER "vector"
#define VECTOR_NUMBERS "vector.numbers"
#define VECTOR_STARTS "vector.starts"
#define VECTOR_OWNERS "vector.owners"
#define VECTOR_OFFSETS "vector.offsets"
#define VECTOR_SIGNS "vector.signs"
#define VECTOR_LINKS "vector.links"
#define VECTOR_LEADS "vector.leads"

#define VECTOR_STAGE(number) \
    { "vector.codes." #number, "vector.shapes." #number }
static const struct {
    const char *codes;
    const char *shapes;
} VECTOR_STAGES[CODEC_MOST_STAGES] = {
    VECTOR_STAGE(0),  VECTOR_STAGE(1),  VECTOR_STAGE(2),  VECTOR_STAGE(3),
    VECTOR_STAGE(4),  VECTOR_STAGE(5),  VECTOR_STAGE(6),  VECTOR_STAGE(7),
    VECTOR_STAGE(8),  VECTOR_STAGE(9),  VECTOR_STAGE(10), VECTOR_STAGE(11),
    VECTOR_STAGE(12), VECTOR_STAGE(13), VECTOR_STAGE(14), VECTOR_STAGE(15)};

typedef struct {
    uint32_t rows;
    uint32_t dimensions;
    uint64_t count;
    uint64_t codec_digest; /* the codec says how many parts there are, and how wide */
} vector_header_t;
