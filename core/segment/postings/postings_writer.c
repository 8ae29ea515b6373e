/* Writes the lists of postings_format.h. */
#include "core/segment/postings/postings_writer.h"

#include "core/base/spool.h"
#include "core/segment/postings/postings_format.h"

/* After a list that needed room for more rows or gaps than this, a batch frees that room. */
enum { KEPT_ROWS = 1 << 16, KEPT_GAPS = 1 << 18 };

typedef struct {
    uint64_t offset;
    unsigned width;
} block_positions_t;

/* A word of a batch. Its letters, and then its list if that is short, are in the batch's `inlined`.
 */
typedef struct {
    uint64_t positions_start; /* in the batch */
    uint64_t list_size;
    uint32_t documents;
    uint32_t word_size;
} packed_word_t;

/* The list that is being added. Whether it gets a bitmap is known only at its end, so its rows wait
 * until then. */
typedef struct {
    uint32_t size;
    size_t capacity; /* of the next three */
    uint32_t *rows;
    uint32_t *counts; /* less one */
    uint8_t *codes;
    LIST(block_positions_t) blocks;
    LIST(uint64_t) ends;
    LIST(uint32_t) gaps; /* between the positions of the last block */
    buffer_t bytes;
} open_list_t;

struct postings_batch {
    bool field_has_positions;
    bool has_positions; /* of the list */
    uint32_t segment_rows;
    impact_coder_t coder;
    open_list_t list;
    impacts_builder_t impacts;
    uint64_t positions_start; /* of the list */

    LIST(packed_word_t) words;
    buffer_t inlined;
    spool_t *lists;
    spool_t *positions;

    list_visitor_t visit; /* if set, the batch has no spools */
    void *context;
};

postings_batch_t *postings_batch_new(const field_t *field, uint32_t rows, length_norm_t norm,
                                     const char *scratch) {
    postings_batch_t *batch = zalloc(sizeof *batch);
    batch->has_positions = batch->field_has_positions = field->positions;
    batch->segment_rows = rows;
    batch->coder = impact_coder(norm);
    batch->lists = spool_new(scratch);
    batch->positions = spool_new(scratch);
    return batch;
}

postings_batch_t *postings_batch_new_visiting(list_visitor_t visit, void *context) {
    postings_batch_t *batch = zalloc(sizeof *batch);
    batch->visit = visit;
    batch->context = context;
    return batch;
}

void postings_batch_keep_positions(postings_batch_t *batch, bool keeps) {
    batch->has_positions = batch->field_has_positions && keeps;
}

void postings_batch_close(postings_batch_t *batch) {
    open_list_t *list = &batch->list;
    free(list->rows);
    free(list->counts);
    free(list->codes);
    free(list->blocks.items);
    free(list->ends.items);
    free(list->gaps.items);
    buffer_free(&list->bytes);
    *list = (open_list_t){0};
}

void postings_batch_destroy(postings_batch_t **batch) {
    postings_batch_t *self = *batch;
    postings_batch_close(self);
    spool_destroy(&self->lists);
    spool_destroy(&self->positions);
    buffer_free(&self->inlined);
    free(self->words.items);
    free(self);
    *batch = NULL;
}

static void end_block(postings_batch_t *batch) {
    open_list_t *list = &batch->list;
    block_positions_t block = {spool_size(batch->positions) - batch->positions_start, 0};
    if (batch->has_positions) {
        list->bytes.size = 0;
        block.width = bitpack_append(&list->bytes, list->gaps.items, list->gaps.count, 1);
        spool_append(batch->positions, list->bytes.data, list->bytes.size);
    }
    list_push(&list->blocks, block);
    list->gaps.count = 0;
}

static void begin_block(postings_batch_t *batch) {
    open_list_t *list = &batch->list;
    if (list->size && !batch->visit) {
        end_block(batch);
    }
    if (list->size + POSTINGS_BLOCK > list->capacity) {
        size_t total = list->size + list->size / 4 + 8 * POSTINGS_BLOCK;
        list->rows = list_reallocate(list->rows, &(size_t){0}, total, sizeof *list->rows);
        list->counts = list_reallocate(list->counts, &(size_t){0}, total, sizeof *list->counts);
        list->codes = list_reallocate(list->codes, &(size_t){0}, total, sizeof *list->codes);
        list->capacity = total;
    }
}

uint32_t *postings_batch_add_row(postings_batch_t *batch, uint32_t row, uint32_t count,
                                 uint32_t length) {
    open_list_t *list = &batch->list;
    if (list->size % POSTINGS_BLOCK == 0) {
        begin_block(batch);
    }
    uint32_t at = list->size++;
    list->rows[at] = row;
    list->counts[at] = count - 1;
    list->codes[at] = impact_code(&batch->coder, count, length);
    impacts_add(&batch->impacts, count, length);
    if (!batch->has_positions) {
        return NULL;
    }
    list_reserve(&list->gaps, list->gaps.count + count);
    list->gaps.count += count;
    return list->gaps.items + list->gaps.count - count;
}

/* Counts that need three bits get four, which bitpack_sum adds up faster. */
static unsigned append_counts(buffer_t *out, const uint32_t *counts, size_t size) {
    uint32_t all = 0;
    for (size_t i = 0; i < size; i++) {
        all |= counts[i];
    }
    return bitpack_append(out, counts, size, bit_width(all) == 3 ? 4 : 0);
}

static void append_block(open_list_t *list, size_t block, bool with_rows) {
    buffer_t *out = &list->bytes;
    size_t first = block * POSTINGS_BLOCK;
    size_t size = MINIMUM(list->size - first, (size_t)POSTINGS_BLOCK);
    const uint32_t *rows = list->rows + first;
    size_t start = out->size;
    block_head_t head = {.position_width = (uint8_t)list->blocks.items[block].width};
    buffer_append(out, &head, sizeof head);
    head.count_width = (uint8_t)append_counts(out, list->counts + first, size);
    if (with_rows) {
        head.row_width =
            (uint8_t)bitpack_append_ascending(out, rows, size, block ? rows[-1] + 1 : 0);
    }
    varint_append(out, list->blocks.items[block].offset);
    memcpy(out->data + start, &head, sizeof head);
    list_push(&list->ends, out->size);
}

static uint8_t *append_zeros(buffer_t *out, size_t size) {
    uint8_t *zeros = memset(buffer_reserve(out, size), 0, size);
    out->size += size;
    return zeros;
}

static void append_codes(open_list_t *list, size_t size) {
    enum { HALF = NIBBLE_GROUP / 2 };
    uint8_t *out = append_zeros(&list->bytes, size);
    for (size_t first = 0; first < list->size; first += HALF) {
        uint8_t *group = out + first / NIBBLE_GROUP * HALF;
        const uint8_t *codes = list->codes + first;
        size_t count = MINIMUM(list->size - first, (size_t)HALF);
        for (size_t i = 0; i < count; i++) {
            group[i] |= (uint8_t)(codes[i] << first / HALF % 2 * 4);
        }
    }
}

static void append_bitmap(open_list_t *list, table_sizes_t sizes) {
    uint8_t *bits = append_zeros(&list->bytes, sizes.bitmap + sizes.ranks);
    const uint32_t *rows = list->rows;
    for (size_t i = 0, count = list->size; i < count; i++) {
        bits[rows[i] / 8] |= (uint8_t)(1 << rows[i] % 8);
    }
    uint32_t rank = 0;
    for (size_t word = 0; word < sizes.bitmap / sizeof(uint64_t); word++) {
        memcpy(bits + sizes.bitmap + word * sizeof rank, &rank, sizeof rank);
        rank += (uint32_t)__builtin_popcountll(load_u64(bits + word * sizeof(uint64_t)));
    }
}

/* Leaves the list in its `bytes`. */
static void pack_list(postings_batch_t *batch) {
    open_list_t *list = &batch->list;
    buffer_t *out = &list->bytes;
    table_sizes_t sizes = table_sizes(list->size, batch->segment_rows);
    out->size = 0;
    for (size_t block = 0; block < list->blocks.count; block++) {
        append_block(list, block, !sizes.bitmap);
    }
    append_codes(list, sizes.codes);
    for (size_t block = 1; block < list->blocks.count; block++) {
        buffer_append(out, &list->rows[block * POSTINGS_BLOCK - 1], sizeof(uint32_t));
    }
    buffer_append(out, list->ends.items, sizes.ends);
    if (sizes.impacts) {
        impacts_t impacts = impacts_take(&batch->impacts);
        buffer_append(out, &impacts, sizeof impacts);
    }
    if (sizes.bitmap) {
        append_bitmap(list, sizes);
    }
}

void postings_batch_end_word(postings_batch_t *batch, slice_t word) {
    open_list_t *list = &batch->list;
    if (!list->size) {
        return;
    }
    if (batch->visit) {
        batch->visit(batch->context, word, list->rows, list->counts, list->size);
        list->size = 0;
        return;
    }
    end_block(batch);
    pack_list(batch);
    list_push(&batch->words, (packed_word_t){batch->positions_start, list->bytes.size, list->size,
                                             (uint32_t)word.size});
    buffer_append_slice(&batch->inlined, word);
    if (list->size <= SHORT_LIST_ROWS) {
        buffer_append_slice(&batch->inlined, buffer_slice(&list->bytes));
    } else {
        spool_append(batch->lists, list->bytes.data, list->bytes.size);
    }
    if (list->size > KEPT_ROWS || list->gaps.capacity > KEPT_GAPS) {
        postings_batch_close(batch);
    }
    list->blocks.count = list->ends.count = list->size = 0;
    batch->impacts.top_count = 0;
    batch->positions_start = spool_size(batch->positions);
}

struct postings_writer {
    file_writer_t *file;
    slice_t field;
    dictionary_writer_t *words;
    spool_t *positions;
    buffer_t address;
};

postings_writer_t *postings_writer_new(file_writer_t *file, slice_t field,
                                       dictionary_writer_t *words) {
    postings_writer_t *writer = zalloc(sizeof *writer);
    *writer = (postings_writer_t){file, field, words, spool_new(file_writer_scratch(file)), {0}};
    file_writer_begin(file, SECTION_POSTINGS, field);
    return writer;
}

/* Now that the batch's place is known, its lists get their addresses. */
static void add_words(postings_writer_t *writer, const postings_batch_t *batch) {
    uint64_t positions_start = spool_size(writer->positions);
    uint64_t list_offset = file_writer_offset(writer->file);
    const char *inlined = batch->inlined.data;
    buffer_t *address = &writer->address;
    for (size_t i = 0; i < batch->words.count; i++) {
        const packed_word_t *packed = &batch->words.items[i];
        slice_t word = {inlined, packed->word_size};
        inlined += word.size;
        address->size = 0;
        varint_append(address, packed->documents);
        varint_append(address, positions_start + packed->positions_start);
        if (packed->documents <= SHORT_LIST_ROWS) {
            buffer_append(address, inlined, packed->list_size);
            inlined += packed->list_size;
        } else {
            varint_append(address, list_offset);
            varint_append(address, packed->list_size);
            list_offset += packed->list_size;
        }
        dictionary_writer_add(writer->words, word, buffer_slice(address));
    }
}

void postings_writer_add(postings_writer_t *writer, postings_batch_t **batch) {
    postings_batch_t *added = *batch;
    add_words(writer, added);
    file_writer_append_spool(writer->file, added->lists);
    spool_append_spool(writer->positions, added->positions);
    postings_batch_destroy(batch);
}

void postings_writer_finish(postings_writer_t **writer) {
    postings_writer_t *self = *writer;
    file_writer_begin(self->file, SECTION_POSITIONS, self->field);
    file_writer_append_spool(self->file, self->positions);
    spool_destroy(&self->positions);
    buffer_free(&self->address);
    free(self);
    *writer = NULL;
}
