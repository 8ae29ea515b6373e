/* Writes the lists of postings_format.h, holding one block and one list's table at a time. */
#include "core/base/spool.h"
#include "core/segment/postings/postings_format.h"

/* For each count, the length of the shortest row that has it. Caps only loosen the bound. */
typedef struct {
    uint32_t lengths[IMPACT_UNBOUNDED + 1]; /* UINT32_MAX where no row has the count */
    uint32_t top_count;                     /* no entry above this is in use */
} shortest_t;

typedef struct {
    uint32_t count;
    uint32_t length;
} impact_t;

struct postings_writer {
    file_writer_t *file;
    const field_t *field;
    spool_t *positions;
    buffer_t bytes;
    buffer_t address;

    uint32_t documents;
    LIST(skip_t) skips;
    LIST(uint32_t) last_rows;
    shortest_t list_shortest;

    uint32_t size;
    uint32_t rows[POSTINGS_BLOCK];
    uint32_t counts[POSTINGS_BLOCK];
    LIST(uint32_t) gaps;
    uint32_t next_position;
    shortest_t block_shortest;
};

static void shortest_add(shortest_t *shortest, uint32_t count, uint32_t length) {
    count = MINIMUM(count, (uint32_t)IMPACT_UNBOUNDED);
    length = MINIMUM(length, UINT16_MAX);
    while (shortest->top_count < count) {
        shortest->lengths[++shortest->top_count] = UINT32_MAX;
    }
    shortest->lengths[count] = MINIMUM(shortest->lengths[count], length);
}

/* Replaces the two neighbours whose counts are nearest in ratio by one impact that covers both. */
static void merge_nearest(impact_t *impacts, size_t count) {
    size_t nearest = 0;
    for (size_t i = 1; i + 1 < count; i++) {
        if (impacts[i].count * impacts[nearest + 1].count <
            impacts[nearest].count * impacts[i + 1].count) {
            nearest = i;
        }
    }
    impacts[nearest + 1].count = impacts[nearest].count;
    memmove(impacts + nearest, impacts + nearest + 1, (count - nearest - 1) * sizeof *impacts);
}

/* Empties `shortest`, and returns its Pareto frontier of (count, length), highest count first. */
static impacts_t take_impacts(shortest_t *shortest) {
    impact_t frontier[IMPACT_UNBOUNDED];
    size_t size = 0;
    for (uint32_t length = UINT32_MAX; shortest->top_count; shortest->top_count--) {
        if (shortest->lengths[shortest->top_count] < length) {
            length = shortest->lengths[shortest->top_count];
            frontier[size++] = (impact_t){shortest->top_count, length};
        }
    }
    for (; size > IMPACT_COUNT; size--) {
        merge_nearest(frontier, size);
    }
    impacts_t impacts = {0};
    for (size_t i = 0; i < size; i++) {
        impacts.counts[i] = (uint8_t)frontier[i].count;
        impacts.lengths[i] = (uint16_t)frontier[i].length;
    }
    return impacts;
}

postings_writer_t *postings_writer_new(file_writer_t *file, const field_t *field) {
    postings_writer_t *writer = zalloc(sizeof *writer);
    writer->file = file;
    writer->field = field;
    writer->positions = spool_new(file_writer_scratch(file));
    file_writer_begin(file, SECTION_POSTINGS, field->name);
    return writer;
}

/* Leaves the block in `bytes`. */
static void pack_block(postings_writer_t *writer) {
    buffer_t *bytes = &writer->bytes;
    block_head_t head = {0};
    uint64_t positions_offset = spool_size(writer->positions);
    if (writer->field->positions) {
        bytes->size = 0;
        head.position_width =
            (uint8_t)bitpack_append(bytes, writer->gaps.items, writer->gaps.count, 1);
        spool_append(writer->positions, bytes->data, bytes->size);
    }
    size_t blocks = writer->last_rows.count;
    uint32_t least = blocks ? writer->last_rows.items[blocks - 1] + 1 : 0;
    bytes->size = 0;
    buffer_append(bytes, &head, sizeof head);
    varint_append(bytes, positions_offset);
    head.row_width = (uint8_t)bitpack_append_ascending(bytes, writer->rows, writer->size, least);
    head.count_width = (uint8_t)bitpack_append(bytes, writer->counts, writer->size, 0);
    memcpy(bytes->data, &head, sizeof head);
}

static void clear_block(postings_writer_t *writer) {
    writer->size = 0;
    writer->gaps.count = 0;
    writer->block_shortest.top_count = 0;
}

static void write_block(postings_writer_t *writer) {
    pack_block(writer);
    skip_t skip = {file_writer_offset(writer->file), take_impacts(&writer->block_shortest)};
    list_push(&writer->skips, skip);
    list_push(&writer->last_rows, writer->rows[writer->size - 1]);
    file_writer_append(writer->file, writer->bytes.data, writer->bytes.size);
    clear_block(writer);
}

void postings_writer_add_row(postings_writer_t *writer, uint32_t row, uint32_t count,
                             uint32_t length) {
    if (writer->size == POSTINGS_BLOCK) {
        write_block(writer);
    }
    writer->rows[writer->size] = row;
    writer->counts[writer->size++] = count - 1;
    writer->documents++;
    writer->next_position = 0;
    shortest_add(&writer->block_shortest, count, length);
    shortest_add(&writer->list_shortest, count, length);
}

void postings_writer_add_position(postings_writer_t *writer, uint32_t position) {
    list_push(&writer->gaps, position - writer->next_position);
    writer->next_position = position + 1;
}

/* Writes the list's skip table, and returns its offset. */
static uint64_t write_table(postings_writer_t *writer) {
    static const char padding[_Alignof(skip_t)] = {0};
    file_writer_t *file = writer->file;
    file_writer_append(file, padding, -file_writer_offset(file) % sizeof padding);
    uint64_t offset = file_writer_offset(file);
    size_t blocks = writer->skips.count;
    file_writer_append(file, writer->skips.items, blocks * sizeof(skip_t));
    file_writer_append(file, writer->last_rows.items, blocks * sizeof(uint32_t));
    if (blocks > 1) {
        impacts_t impacts = take_impacts(&writer->list_shortest);
        file_writer_append(file, &impacts, sizeof impacts);
    }
    return offset;
}

slice_t postings_writer_end_word(postings_writer_t *writer) {
    if (!writer->documents) {
        return (slice_t){0};
    }
    writer->address.size = 0;
    varint_append(&writer->address, writer->documents);
    if (writer->documents <= SHORT_LIST_ROWS) {
        pack_block(writer);
        buffer_append_slice(&writer->address, buffer_slice(&writer->bytes));
        clear_block(writer);
    } else {
        write_block(writer);
        varint_append(&writer->address, write_table(writer));
    }
    writer->documents = 0;
    writer->skips.count = 0;
    writer->last_rows.count = 0;
    writer->list_shortest.top_count = 0;
    return buffer_slice(&writer->address);
}

void postings_writer_finish(postings_writer_t **writer) {
    postings_writer_t *self = *writer;
    file_writer_begin(self->file, SECTION_POSITIONS, self->field->name);
    file_writer_append_spool(self->file, self->positions);
    spool_destroy(&self->positions);
    buffer_free(&self->bytes);
    buffer_free(&self->address);
    free(self->skips.items);
    free(self->last_rows.items);
    free(self->gaps.items);
    free(self);
    *writer = NULL;
}
