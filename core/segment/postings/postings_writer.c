/* Writes the lists of postings_format.h, holding one list at a time. */
#include "core/base/spool.h"
#include "core/segment/postings/postings_format.h"

typedef struct {
    uint64_t offset;
    unsigned width;
} block_positions_t;

struct postings_writer {
    file_writer_t *file;
    const field_t *field;
    uint32_t segment_rows;
    impact_coder_t coder;
    spool_t *positions;
    buffer_t bytes;
    buffer_t address;

    /* The list. Whether it gets a bitmap is known only at its end, so its rows wait until then. */
    LIST(uint32_t) rows;
    LIST(uint32_t) counts; /* less one */
    LIST(uint8_t) codes;
    LIST(block_positions_t) blocks;
    LIST(uint64_t) ends;
    impacts_builder_t impacts;
    uint64_t positions_start;

    LIST(uint32_t) gaps; /* between the positions of the last block */
    uint32_t next_position;
};

postings_writer_t *postings_writer_new(file_writer_t *file, const field_t *field, uint32_t rows,
                                       length_norm_t norm) {
    postings_writer_t *writer = zalloc(sizeof *writer);
    writer->file = file;
    writer->field = field;
    writer->segment_rows = rows;
    writer->coder = impact_coder(norm);
    writer->positions = spool_new(file_writer_scratch(file));
    file_writer_begin(file, SECTION_POSTINGS, field->name);
    return writer;
}

static void write_positions_of_block(postings_writer_t *writer) {
    block_positions_t block = {spool_size(writer->positions) - writer->positions_start, 0};
    if (writer->field->positions) {
        writer->bytes.size = 0;
        block.width = bitpack_append(&writer->bytes, writer->gaps.items, writer->gaps.count, 1);
        spool_append(writer->positions, writer->bytes.data, writer->bytes.size);
    }
    list_push(&writer->blocks, block);
    writer->gaps.count = 0;
}

void postings_writer_add_row(postings_writer_t *writer, uint32_t row, uint32_t count,
                             uint32_t length) {
    if (writer->rows.count % POSTINGS_BLOCK == 0 && writer->rows.count) {
        write_positions_of_block(writer);
    }
    list_push(&writer->rows, row);
    list_push(&writer->counts, count - 1);
    list_push(&writer->codes, impact_code(&writer->coder, count, length));
    impacts_add(&writer->impacts, count, length);
    writer->next_position = 0;
}

void postings_writer_add_position(postings_writer_t *writer, uint32_t position) {
    list_push(&writer->gaps, position - writer->next_position);
    writer->next_position = position + 1;
}

/* Counts that need three bits get four, which bitpack_sum adds up faster. */
static unsigned append_counts(buffer_t *out, const uint32_t *counts, size_t size) {
    uint32_t all = 0;
    for (size_t i = 0; i < size; i++) {
        all |= counts[i];
    }
    return bitpack_append(out, counts, size, bit_width(all) == 3 ? 4 : 0);
}

static void append_block(postings_writer_t *writer, size_t block, bool with_rows) {
    buffer_t *out = &writer->bytes;
    size_t first = block * POSTINGS_BLOCK;
    size_t size = MINIMUM(writer->rows.count - first, (size_t)POSTINGS_BLOCK);
    const uint32_t *rows = writer->rows.items + first;
    size_t start = out->size;
    block_head_t head = {.position_width = (uint8_t)writer->blocks.items[block].width};
    buffer_append(out, &head, sizeof head);
    head.count_width = (uint8_t)append_counts(out, writer->counts.items + first, size);
    if (with_rows) {
        head.row_width =
            (uint8_t)bitpack_append_ascending(out, rows, size, block ? rows[-1] + 1 : 0);
    }
    varint_append(out, writer->blocks.items[block].offset);
    memcpy(out->data + start, &head, sizeof head);
    list_push(&writer->ends, out->size);
}

static uint8_t *append_zeros(buffer_t *out, size_t size) {
    uint8_t *zeros = memset(buffer_reserve(out, size), 0, size);
    out->size += size;
    return zeros;
}

static void append_codes(postings_writer_t *writer, size_t size) {
    enum { HALF = NIBBLE_GROUP / 2 };
    uint8_t *out = append_zeros(&writer->bytes, size);
    for (size_t first = 0; first < writer->codes.count; first += HALF) {
        uint8_t *group = out + first / NIBBLE_GROUP * HALF;
        const uint8_t *codes = writer->codes.items + first;
        size_t count = MINIMUM(writer->codes.count - first, (size_t)HALF);
        for (size_t i = 0; i < count; i++) {
            group[i] |= (uint8_t)(codes[i] << first / HALF % 2 * 4);
        }
    }
}

static void append_bitmap(postings_writer_t *writer, table_sizes_t sizes) {
    uint8_t *bits = append_zeros(&writer->bytes, sizes.bitmap + sizes.ranks);
    const uint32_t *rows = writer->rows.items;
    for (size_t i = 0, count = writer->rows.count; i < count; i++) {
        bits[rows[i] / 8] |= (uint8_t)(1 << rows[i] % 8);
    }
    uint32_t rank = 0;
    for (size_t word = 0; word < sizes.bitmap / sizeof(uint64_t); word++) {
        memcpy(bits + sizes.bitmap + word * sizeof rank, &rank, sizeof rank);
        rank += (uint32_t)__builtin_popcountll(load_u64(bits + word * sizeof(uint64_t)));
    }
}

/* Leaves the list in `bytes`. */
static void pack_list(postings_writer_t *writer) {
    buffer_t *out = &writer->bytes;
    table_sizes_t sizes = table_sizes((uint32_t)writer->rows.count, writer->segment_rows);
    out->size = 0;
    for (size_t block = 0; block < writer->blocks.count; block++) {
        append_block(writer, block, !sizes.bitmap);
    }
    append_codes(writer, sizes.codes);
    for (size_t block = 1; block < writer->blocks.count; block++) {
        buffer_append(out, &writer->rows.items[block * POSTINGS_BLOCK - 1], sizeof(uint32_t));
    }
    buffer_append(out, writer->ends.items, sizes.ends);
    if (sizes.impacts) {
        impacts_t impacts = impacts_take(&writer->impacts);
        buffer_append(out, &impacts, sizeof impacts);
    }
    if (sizes.bitmap) {
        append_bitmap(writer, sizes);
    }
}

slice_t postings_writer_end_word(postings_writer_t *writer) {
    if (!writer->rows.count) {
        return (slice_t){0};
    }
    write_positions_of_block(writer);
    pack_list(writer);
    writer->address.size = 0;
    varint_append(&writer->address, writer->rows.count);
    varint_append(&writer->address, writer->positions_start);
    if (writer->rows.count <= SHORT_LIST_ROWS) {
        buffer_append_slice(&writer->address, buffer_slice(&writer->bytes));
    } else {
        varint_append(&writer->address, file_writer_offset(writer->file));
        varint_append(&writer->address, writer->bytes.size);
        file_writer_append(writer->file, writer->bytes.data, writer->bytes.size);
    }
    writer->rows.count = writer->counts.count = writer->codes.count = 0;
    writer->blocks.count = writer->ends.count = 0;
    writer->impacts.top_count = 0;
    writer->positions_start = spool_size(writer->positions);
    return buffer_slice(&writer->address);
}

void postings_writer_finish(postings_writer_t **writer) {
    postings_writer_t *self = *writer;
    file_writer_begin(self->file, SECTION_POSITIONS, self->field->name);
    file_writer_append_spool(self->file, self->positions);
    spool_destroy(&self->positions);
    buffer_free(&self->bytes);
    buffer_free(&self->address);
    free(self->rows.items);
    free(self->counts.items);
    free(self->codes.items);
    free(self->blocks.items);
    free(self->ends.items);
    free(self->gaps.items);
    free(self);
    *writer = NULL;
}
