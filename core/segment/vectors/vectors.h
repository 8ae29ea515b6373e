/* One vector field of a segment: the original numbers, and their codes. */
#pragma once

#include "core/segment/file/packed.h"
#include "core/segment/file/writer_inputs.h"
#include "core/vector/estimate.h"

/* `codec` may be NULL. */
void vectors_write(file_writer_t *writer, const field_rows_t *rows, const codec_t *codec);
void vectors_merge(file_writer_t *writer, const field_t *field, const merge_t *merge,
                   const codec_t *codec);

/* Vectors are numbered in the order of their rows. */
typedef struct {
    const file_t *file;
    slice_t field;
    uint32_t rows; /* of the segment */
    uint32_t dimensions;
    uint64_t count;        /* of vectors, which is not the count of rows */
    uint64_t codec_digest; /* 0 if there are no codes */
    section_t numbers;     /* empty if the field keeps only its codes */
    /* Both are empty if each row has one vector, which then has the row's number. */
    packed_t starts; /* the first vector of each row, then `count` */
    packed_t owners; /* the row of each vector */
} vectors_t;

/* Cheap, and nothing to release. It borrows `field`. If the segment lacks it, `count` is 0. */
vectors_t vectors_open(const file_t *file, slice_t field);

/* Lends a row's vectors, one after another, and returns how many it has; 0 on damage. */
size_t vectors_of_row(const vectors_t *vectors, uint32_t row, const float **numbers);

static inline bool vectors_lack_originals(const vectors_t *vectors) {
    return vectors->count && !vectors->numbers.size;
}

static inline bool vectors_one_per_row(const vectors_t *vectors) {
    return vectors->starts.count == 0;
}

/* The vectors from `first` up to `end`. */
typedef struct {
    uint32_t first;
    uint32_t end;
} vector_range_t;

/* The vectors of the rows [first_row, end_row); none on damage. */
vector_range_t vectors_of_rows(const vectors_t *vectors, uint32_t first_row, uint32_t end_row);

/* The row that a vector belongs to; ROW_NONE on damage. */
uint32_t vectors_owner(const vectors_t *vectors, uint32_t vector);

/* Whether the vectors have the field's dimensions. If not, the file is marked as damaged. */
bool vectors_fit(const vectors_t *vectors, const field_t *field);

typedef struct {
    const codec_t *codec;
    section_t offsets;
    section_t signs; /* empty unless codec_has_signs, and in a segment of format 1 */
    struct {
        section_t codes;
        section_t shapes;
    } stages[CODEC_MOST_STAGES];
} vector_codes_t;

/* `codec` is the one that `codec_digest` names. */
vector_codes_t vector_codes_open(const vectors_t *vectors, const codec_t *codec);

/* Lends the tiles of sign codes from that of `range.first` up to `range.end`; NULL on damage. */
const uint8_t *vector_codes_read_signs(const vector_codes_t *codes, vector_range_t range);

/* Tell the disk of a stream that is about to read `range`, and will go on up to `end`. */
void vector_codes_request(const vector_codes_t *codes, size_t stage, vector_range_t range,
                          uint32_t end);
void vector_codes_request_signs(const vector_codes_t *codes, vector_range_t range, uint32_t end);

/* Lends one stage's codes, by vector number. Only those in `range` may be read. False on damage. */
bool vector_codes_read(const vector_codes_t *codes, size_t stage, vector_range_t range,
                       part_codes_t *out);
/* Like vector_codes_read, for an ascending list of at least one vector. It asks the disk for them
 * together. */
bool vector_codes_read_listed(const vector_codes_t *codes, size_t stage, const uint32_t *vectors,
                              size_t count, part_codes_t *out);

/* For random access: lends the codes of all parts, unverified. Read a vector's codes only after
 * vector_codes_check has passed it. */
coded_t vector_codes_unchecked(const vector_codes_t *codes);
bool vector_codes_check(const vector_codes_t *codes, size_t part_count, const uint32_t *vectors,
                        size_t count);
