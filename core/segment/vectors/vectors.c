#include "core/segment/vectors/vectors.h"

#include "core/base/bits.h"
#include "core/base/limits.h"
#include "core/segment/file/read_ahead.h"
#include "core/segment/vectors/format.h"

static uint64_t vector_bytes(const vectors_t *vectors) {
    return vectors->dimensions * sizeof(float);
}

static bool is_valid(const vectors_t *vectors) {
    if (vectors->dimensions < 1 || vectors->dimensions > LIMIT_DIMENSIONS ||
        vectors->count > UINT32_MAX ||
        (vectors->numbers.size != vectors->count * vector_bytes(vectors) &&
         (vectors->numbers.size || !vectors->codec_digest))) {
        return false;
    }
    return vectors_one_per_row(vectors) ? vectors->count == vectors->rows
                                        : vectors->starts.count == (uint64_t)vectors->rows + 1 &&
                                              vectors->owners.count == vectors->count;
}

vectors_t vectors_open(const file_t *file, slice_t field) {
    section_t section = file_section(file, VECTOR_HEADER, field);
    const vector_header_t *header = section.size ? section_read(&section, 0, sizeof *header) : NULL;
    if (!header) {
        return (vectors_t){0};
    }
    vectors_t vectors = {
        .file = file,
        .field = field,
        .rows = header->rows,
        .dimensions = header->dimensions,
        .count = header->count,
        .codec_digest = header->codec_digest,
        .numbers = file_section(file, VECTOR_NUMBERS, field),
        .starts = packed_open(file, VECTOR_STARTS, field),
        .owners = packed_open(file, VECTOR_OWNERS, field),
    };
    if (!is_valid(&vectors)) {
        section_damaged(&section, "the counts of a vector field disagree");
        return (vectors_t){0};
    }
    return vectors;
}

bool vectors_fit(const vectors_t *vectors, const field_t *field) {
    if (vectors->count && vectors->dimensions != field->dimensions) {
        section_damaged(&vectors->numbers, "the vectors do not have their field's dimensions");
        return false;
    }
    return true;
}

vector_range_t vectors_of_rows(const vectors_t *vectors, uint32_t first_row, uint32_t end_row) {
    if (vectors->count == 0) {
        return (vector_range_t){0};
    }
    bool direct = vectors_one_per_row(vectors);
    uint64_t first = direct ? first_row : packed_get(&vectors->starts, first_row);
    uint64_t end = direct ? end_row : packed_get(&vectors->starts, end_row);
    if (first > end || end > vectors->count) {
        section_damaged(&vectors->numbers, "a row's vectors lie outside the field");
        return (vector_range_t){0};
    }
    return (vector_range_t){(uint32_t)first, (uint32_t)end};
}

size_t vectors_of_row(const vectors_t *vectors, uint32_t row, const float **numbers) {
    vector_range_t range = vectors_of_rows(vectors, row, row + 1);
    size_t count = range.end - range.first;
    *numbers = count ? section_read(&vectors->numbers, range.first * vector_bytes(vectors),
                                    count * vector_bytes(vectors))
                     : NULL;
    return *numbers ? count : 0;
}

uint32_t vectors_owner(const vectors_t *vectors, uint32_t vector) {
    if (vectors_one_per_row(vectors)) {
        return vector;
    }
    uint64_t row = packed_get(&vectors->owners, vector);
    if (row < vectors->rows) {
        vector_range_t range = vectors_of_rows(vectors, (uint32_t)row, (uint32_t)row + 1);
        if (range.first <= vector && vector < range.end) {
            return (uint32_t)row;
        }
    }
    section_damaged(&vectors->numbers, "a vector names a row that does not hold it");
    return ROW_NONE;
}

vector_codes_t vector_codes_open(const vectors_t *vectors, const codec_t *codec) {
    const file_t *file = vectors->file;
    vector_codes_t codes = {.codec = codec,
                            .offsets = file_section(file, VECTOR_OFFSETS, vectors->field),
                            .signs = file_section(file, VECTOR_SIGNS, vectors->field)};
    for (size_t stage = 0; stage < codec_stage_count(codec); stage++) {
        codes.stages[stage].codes = file_section(file, VECTOR_STAGES[stage].codes, vectors->field);
        codes.stages[stage].shapes =
            file_section(file, VECTOR_STAGES[stage].shapes, vectors->field);
    }
    return codes;
}

static vector_range_t tiles_of(vector_range_t range) {
    return (vector_range_t){range.first / TILE_VECTORS,
                            (uint32_t)divide_up(range.end, TILE_VECTORS)};
}

const uint8_t *vector_codes_read_signs(const vector_codes_t *codes, vector_range_t range) {
    uint64_t bytes = sign_tile_bytes(codec_sign_bytes(codes->codec));
    vector_range_t tiles = tiles_of(range);
    return section_read(&codes->signs, tiles.first * bytes, (tiles.end - tiles.first) * bytes);
}

static void request_range(const section_t *section, vector_range_t range, uint64_t end,
                          uint64_t bytes_each) {
    section_request_stream(section, range.first * bytes_each,
                           (range.end - range.first) * bytes_each, end * bytes_each);
}

void vector_codes_request(const vector_codes_t *codes, size_t stage, vector_range_t range,
                          uint32_t end) {
    request_range(&codes->stages[stage].codes, range, end, codec_stage_bytes(codes->codec, stage));
    request_range(&codes->stages[stage].shapes, range, end, sizeof(part_shape_t));
    if (stage == 0) {
        request_range(&codes->offsets, range, end, sizeof(float));
    }
}

void vector_codes_request_signs(const vector_codes_t *codes, vector_range_t range, uint32_t end) {
    request_range(&codes->signs, tiles_of(range), divide_up(end, TILE_VECTORS),
                  sign_tile_bytes(codec_sign_bytes(codes->codec)));
}

/* Verifies a range of an array, and returns the array's start. */
static const void *read_range(const section_t *section, vector_range_t range, uint64_t bytes_each) {
    uint64_t offset = range.first * bytes_each;
    const char *first = section_read(section, offset, (range.end - range.first) * bytes_each);
    return first ? first - offset : NULL;
}

bool vector_codes_read(const vector_codes_t *codes, size_t stage, vector_range_t range,
                       part_codes_t *out) {
    *out = (part_codes_t){
        read_range(&codes->stages[stage].codes, range, codec_stage_bytes(codes->codec, stage)),
        read_range(&codes->stages[stage].shapes, range, sizeof(part_shape_t)),
        stage == 0 ? read_range(&codes->offsets, range, sizeof(float)) : NULL,
    };
    return out->codes && out->shapes && (out->offsets || stage > 0);
}

static bool check_each(section_t section, uint64_t bytes_each, const uint32_t *vectors,
                       size_t count) {
    bool valid = true;
    for (size_t i = 0; i < count; i++) {
        valid &= section_read(&section, vectors[i] * bytes_each, bytes_each) != NULL;
    }
    return valid;
}

/* Verifies the listed items of an array, and no chunk between them. Returns the array's start. */
static const void *read_listed(const section_t *section, const uint32_t *vectors, size_t count,
                               uint64_t bytes_each) {
    section_request_items(section, vectors, count, bytes_each);
    uint64_t first = vectors[0] * bytes_each;
    uint64_t end = (vectors[count - 1] + 1ULL) * bytes_each;
    bool is_long = (end - first) / FILE_CHUNK_BYTES > 8 * count;
    return (!is_long && section_is_verified(section, first, end - first)) ||
                   check_each(*section, bytes_each, vectors, count)
               ? section->mapping + section->offset
               : NULL;
}

bool vector_codes_read_listed(const vector_codes_t *codes, size_t stage, const uint32_t *vectors,
                              size_t count, part_codes_t *out) {
    size_t code_bytes = codec_stage_bytes(codes->codec, stage);
    *out = (part_codes_t){
        read_listed(&codes->stages[stage].codes, vectors, count, code_bytes),
        read_listed(&codes->stages[stage].shapes, vectors, count, sizeof(part_shape_t)),
        stage == 0 ? read_listed(&codes->offsets, vectors, count, sizeof(float)) : NULL,
    };
    return out->codes && out->shapes && (out->offsets || stage > 0);
}

coded_t vector_codes_unchecked(const vector_codes_t *codes) {
    const uint8_t *mapping = codes->offsets.mapping;
    coded_t coded = {.codec = codes->codec};
    for (size_t part = 0; part < codec_part_count(codes->codec); part++) {
        coded.parts[part].codes = mapping + codes->stages[part].codes.offset;
        coded.parts[part].shapes =
            (const part_shape_t *)(mapping + codes->stages[part].shapes.offset);
    }
    coded.parts[0].offsets = (const float *)(mapping + codes->offsets.offset);
    return coded;
}

bool vector_codes_check(const vector_codes_t *codes, size_t part_count, const uint32_t *vectors,
                        size_t count) {
    bool valid = check_each(codes->offsets, sizeof(float), vectors, count);
    for (size_t part = 0; valid && part < part_count; part++) {
        valid = check_each(codes->stages[part].codes, codec_stage_bytes(codes->codec, part),
                           vectors, count) &&
                check_each(codes->stages[part].shapes, sizeof(part_shape_t), vectors, count);
    }
    return valid;
}
