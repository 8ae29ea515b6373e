/* Reads a text field. text_build.c and text_merge.c write it. */
#include "core/segment/postings/text_index.h"

#include <math.h>

#include "core/base/limits.h"
#include "core/segment/postings/text_format.h"

_Static_assert((int)TEXT_VALUE_GAP > LIMIT_SLOP, "a sloppy phrase could span two values");
_Static_assert(LIMIT_DOCUMENT_BYTES / 2 * (TEXT_VALUE_GAP + UINT64_C(1)) < UINT32_MAX,
               "positions could overflow");

static bool is_valid(const lengths_head_t *head) {
    return head->width <= BITPACK_WIDEST && head->norm.base >= 0 && head->norm.slope >= 0 &&
           isfinite(head->norm.base + head->norm.slope);
}

text_index_t text_index_open(const file_t *file, slice_t field) {
    if (!text_index_is_readable(file)) {
        section_t nothing = file_section(file, "", field);
        return (text_index_t){
            .words.section = nothing, .postings = {nothing, nothing, 0}, .lengths = nothing};
    }
    section_t lengths = file_section(file, SECTION_LENGTHS, field);
    const lengths_head_t *stored = lengths.size ? section_read(&lengths, 0, sizeof *stored) : NULL;
    lengths_head_t head = stored ? *stored : (lengths_head_t){0};
    if (!is_valid(&head)) {
        section_damaged(&lengths, "the lengths of a field are malformed");
        head = (lengths_head_t){0};
    }
    return (text_index_t){
        .documents = head.documents,
        .total_length = head.total_length,
        .words = dictionary_open(file, SECTION_WORDS, field),
        .postings = postings_file_open(file, field, head.rows),
        .lengths = lengths,
        .length_width = head.width,
        .norm = head.norm,
    };
}

uint32_t text_index_length(const text_index_t *index, uint32_t row) {
    if (row >= index->postings.rows) {
        return 0;
    }
    unsigned width = index->length_width;
    const uint8_t *bits =
        section_read(&index->lengths, sizeof(lengths_head_t) + (uint64_t)row / 8 * width,
                     bitpack_bytes(row % 8 + 1, width));
    return bits ? bitpack_get(bits, row % 8, width) : 0;
}

const uint8_t *text_index_lengths(const text_index_t *index) {
    uint32_t rows = index->postings.rows;
    return rows ? section_read(&index->lengths, sizeof(lengths_head_t),
                               bitpack_bytes(rows, index->length_width))
                : NULL;
}

packed_t text_extras_open(const file_t *file, slice_t field) {
    return packed_open(file, SECTION_EXTRAS, field);
}
