/* Reads the lists of postings_format.h. Only rows are unpacked, a block at a time; a count or a
 * position is picked out of its bits when it is wanted. */
#include "core/segment/postings/postings_format.h"

postings_file_t postings_file_open(const file_t *file, slice_t field, uint32_t rows) {
    return (postings_file_t){file_section(file, SECTION_POSTINGS, field),
                             file_section(file, SECTION_POSITIONS, field), rows};
}

static void close_block(postings_t *postings, uint32_t size) {
    memset(postings->rows + size, 0xff, (POSTINGS_BLOCK + 1 - size) * sizeof *postings->rows);
    postings->size = size;
    postings->at = 0;
    postings->row = postings->rows[0];
    postings->summed = 0;
    postings->summed_counts = 0;
}

static void finish(postings_t *postings) {
    postings->block = postings->block_count;
    close_block(postings, 0);
}

static void finish_damaged(postings_t *postings) {
    section_damaged(&postings->file->blocks, "a word's postings are malformed");
    finish(postings);
}

static bool unpack(postings_t *postings, slice_t bytes, uint32_t size, uint32_t least) {
    block_head_t head;
    if (bytes.size < sizeof head) {
        return false;
    }
    postings->bytes_read += bytes.size;
    memcpy(&head, bytes.data, sizeof head);
    bytes = slice_from(bytes, sizeof head);
    uint64_t row_bytes = bitpack_bytes(size, head.row_width);
    /* Counts are stored less one, so a 32-bit one could wrap to 0. */
    if (head.row_width > BITPACK_WIDEST || head.count_width >= BITPACK_WIDEST ||
        head.position_width > BITPACK_WIDEST || !varint_take(&bytes, &postings->positions_offset) ||
        row_bytes + bitpack_bytes(size, head.count_width) > bytes.size) {
        return false;
    }
    const uint8_t *rows = (const uint8_t *)bytes.data;
    if (!bitpack_read_ascending(rows, head.row_width, postings->rows, size, least)) {
        return false;
    }
    postings->counts = rows + row_bytes;
    postings->count_width = head.count_width;
    postings->position_width = head.position_width;
    close_block(postings, size);
    return postings->rows[size - 1] < postings->file->rows;
}

void postings_load_block(postings_t *postings, uint32_t block) {
    if (block >= postings->block_count) {
        finish(postings);
        return;
    }
    bool is_last = block + 1 == postings->block_count;
    uint64_t offset = postings->skips[block].offset;
    uint64_t end = is_last ? postings->table_offset : postings->skips[block + 1].offset;
    slice_t bytes = {section_read(&postings->file->blocks, offset, end - offset), end - offset};
    uint32_t size = is_last ? postings->documents - block * POSTINGS_BLOCK : POSTINGS_BLOCK;
    uint32_t least = block ? postings->last_rows[block - 1] + 1 : 0;
    bool moves_forward = !postings->size || least > postings->rows[postings->size - 1];
    postings->block = block;
    for (uint64_t ahead = 0; ahead < MINIMUM(bytes.size, 256U); ahead += 64) {
        section_prefetch(&postings->file->blocks, end + ahead);
    }
    if (!bytes.data || !moves_forward || !unpack(postings, bytes, size, least) ||
        postings->rows[size - 1] != postings->last_rows[block]) {
        finish_damaged(postings);
    }
}

uint32_t postings_find_block(const postings_t *postings, uint32_t block, uint32_t row) {
    uint32_t end = block;
    for (uint32_t stride = 1; end < postings->block_count && postings->last_rows[end] < row;
         stride *= 2) {
        block = end + 1;
        end += stride;
    }
    end = MINIMUM(end, postings->block_count);
    while (block < end) {
        uint32_t middle = block + (end - block) / 2;
        bool before = postings->last_rows[middle] < row;
        block = before ? middle + 1 : block;
        end = before ? end : middle;
    }
    return end;
}

static uint32_t take_documents(const postings_file_t *file, slice_t *address) {
    uint64_t documents = 0;
    if (address->size && (!varint_take(address, &documents) || documents > file->rows)) {
        section_damaged(&file->blocks, "a word has more rows than its segment");
        return 0;
    }
    return (uint32_t)documents;
}

uint32_t postings_documents(const postings_file_t *file, slice_t address) {
    return take_documents(file, &address);
}

static bool open_table(postings_t *postings, slice_t address) {
    if (!varint_take(&address, &postings->table_offset) ||
        postings->table_offset % _Alignof(skip_t)) {
        return false;
    }
    uint64_t blocks = divide_up(postings->documents, POSTINGS_BLOCK);
    uint64_t size =
        blocks * (sizeof(skip_t) + sizeof(uint32_t)) + (blocks > 1 ? sizeof(impacts_t) : 0);
    postings->skips = section_read(&postings->file->blocks, postings->table_offset, size);
    if (!postings->skips) {
        return false;
    }
    postings->block_count = (uint32_t)blocks;
    postings->last_rows = (const uint32_t *)(postings->skips + blocks);
    postings->impacts =
        blocks > 1 ? (const impacts_t *)(postings->last_rows + blocks) : &postings->skips->impacts;
    postings_load_block(postings, 0);
    return true;
}

void postings_open(postings_t *postings, const postings_file_t *file, slice_t address) {
    static const impacts_t unbounded = {.counts = {IMPACT_UNBOUNDED}};
    memset(postings, 0, offsetof(postings_t, rows));
    postings->file = file;
    postings->impacts = &unbounded;
    postings->documents = take_documents(file, &address);
    if (!postings->documents) {
        finish(postings);
    } else if (postings->documents <= SHORT_LIST_ROWS
                   ? !unpack(postings, address, postings->documents, 0)
                   : !open_table(postings, address)) {
        finish_damaged(postings);
    }
}

positions_t postings_positions(postings_t *postings) {
    uint64_t first = postings->summed_counts;
    for (uint32_t at = postings->summed; at < postings->at; at++) {
        first += postings_count_at(postings, at);
    }
    postings->summed = postings->at;
    postings->summed_counts = first;

    /* The writer packs no position into 0 bits, so the file's size bounds every count. */
    unsigned width = postings->position_width;
    if (!width) {
        section_damaged(&postings->file->blocks, "a word's positions are missing");
        return (positions_t){0};
    }
    /* Eight numbers of any width end on a byte. */
    positions_t positions = {.index = first % 8, .width = width, .position = UINT32_MAX};
    positions.end = positions.index + postings_count(postings);
    uint64_t size = bitpack_bytes(positions.end, width);
    positions.bits = section_read(&postings->file->positions,
                                  postings->positions_offset + first / 8 * width, size);
    postings->bytes_read += size;
    return positions.bits ? positions : (positions_t){0};
}
