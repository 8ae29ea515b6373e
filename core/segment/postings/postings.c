/* Reads the lists of postings_format.h. Only rows are unpacked, a block at a time; a count or a
 * position is picked out of its bits when it is wanted. */
#include "core/kernels/dispatch.h"
#include "core/segment/postings/postings_format.h"

postings_file_t postings_file_open(const file_t *file, slice_t field, uint32_t rows) {
    return (postings_file_t){file_section(file, SECTION_POSTINGS, field),
                             file_section(file, SECTION_POSITIONS, field), rows};
}

static void report_damage(const postings_t *postings) {
    section_damaged(&postings->file->lists, "a word's postings are malformed");
}

/* Blocks. */

static uint32_t last_row_of(const postings_t *postings, uint32_t block) {
    return block + 1 < postings->block_count
               ? load_u32(postings->last_rows + sizeof(uint32_t) * block)
               : ROW_NONE;
}

static uint64_t end_of(const postings_t *postings, uint32_t block) {
    return block + 1 < postings->block_count ? load_u64(postings->ends + sizeof(uint64_t) * block)
                                             : postings->blocks.size;
}

/* `bytes` are those of a block with `size` postings. */
static inline bool split_block(slice_t bytes, uint32_t size, postings_block_t *parts) {
    block_head_t head;
    if (bytes.size < sizeof head) {
        return false;
    }
    memcpy(&head, bytes.data, sizeof head);
    bytes = slice_from(bytes, sizeof head);
    uint64_t count_bytes = bitpack_bytes(size, head.count_width);
    /* Counts are stored less one, so a 32-bit one could wrap to 0. */
    if (head.row_width > BITPACK_WIDEST || head.count_width >= BITPACK_WIDEST ||
        head.position_width > BITPACK_WIDEST ||
        count_bytes + bitpack_bytes(size, head.row_width) > bytes.size) {
        return false;
    }
    *parts = (postings_block_t){size,
                                head.count_width,
                                head.row_width,
                                head.position_width,
                                (const uint8_t *)bytes.data,
                                slice_from(bytes, count_bytes)};
    return true;
}

static inline bool find_parts(const postings_t *postings, uint32_t block, postings_block_t *parts) {
    uint64_t start = block ? end_of(postings, block - 1) : 0;
    uint64_t end = end_of(postings, block);
    uint32_t size = MINIMUM(postings->documents - block * POSTINGS_BLOCK, (uint32_t)POSTINGS_BLOCK);
    return start <= end && end <= postings->blocks.size &&
           split_block((slice_t){postings->blocks.data + start, end - start}, size, parts);
}

static bool read_rows_of_bitmap(postings_t *postings) {
    size_t words = bitset_words(postings->file->rows);
    uint64_t wanted = UINT64_MAX << postings->least_row % 64;
    uint32_t *next = postings->rows;
    const uint32_t *end = next + postings->parts.size;
    for (size_t word = postings->least_row / 64; word < words && next < end; word++) {
        uint64_t bits = load_u64(postings->bitmap.words + sizeof bits * word) & wanted;
        for (; bits && next < end; bits &= bits - 1) {
            *next++ = (uint32_t)(64 * word) + (uint32_t)__builtin_ctzll(bits);
        }
        wanted = UINT64_MAX;
    }
    return next == end;
}

static bool read_rows(postings_t *postings) {
    const postings_block_t *parts = &postings->parts;
    if (postings->bitmap.words
            ? !read_rows_of_bitmap(postings)
            : !bitpack_read_ascending((const uint8_t *)parts->rest.data, parts->row_width,
                                      postings->rows, parts->size, postings->least_row)) {
        return false;
    }
    uint32_t last = postings->rows[parts->size - 1];
    bool is_last = postings->block + 1 == postings->block_count;
    postings->bytes_read += parts->rest.size;
    return last < postings->file->rows && (is_last || last == postings->most_row);
}

void postings_load_block(postings_t *postings, uint32_t block) {
    if (block < postings->block_count) {
        postings->block = block;
        postings->least_row = block ? last_row_of(postings, block - 1) + 1 : 0;
        postings->most_row = last_row_of(postings, block);
        if (!find_parts(postings, block, &postings->parts) || !read_rows(postings)) {
            report_damage(postings);
            postings->block_count = 0;
        }
    }
    if (block >= postings->block_count) {
        postings->block = postings->block_count;
        postings->least_row = postings->block_count ? ROW_NONE : 0;
        postings->most_row = ROW_NONE;
        postings->parts.size = 0;
    }
    postings->rows[POSTINGS_BLOCK] = ROW_NONE;
    for (uint32_t at = postings->parts.size; at < POSTINGS_BLOCK; at++) {
        postings->rows[at] = ROW_NONE;
    }
    postings->row = postings->rows[0];
    postings->at = 0;
}

uint32_t postings_find_block(const postings_t *postings, uint32_t row) {
    uint32_t first = 0;
    uint32_t last = MAXIMUM(postings->block_count, 1U) - 1;
    if (row > postings->most_row) {
        first = postings->block + 1;
        last = row <= last_row_of(postings, first) ? first : last;
    }
    for (uint32_t count = last - first + 1; count > 1; count -= count / 2) {
        uint32_t middle = first + count / 2;
        first =
            load_u32(postings->last_rows + sizeof(uint32_t) * (middle - 1)) < row ? middle : first;
    }
    return first;
}

/* Opening. */

static uint32_t take_documents(const postings_file_t *file, slice_t *address) {
    uint64_t documents = 0;
    if (address->size && (!varint_take(address, &documents) || documents > file->rows)) {
        section_damaged(&file->lists, "a word has more rows than its segment");
        return 0;
    }
    return (uint32_t)documents;
}

uint32_t postings_documents(const postings_file_t *file, slice_t address) {
    return take_documents(file, &address);
}

/* Removes a part from the end of `list`. An empty part is NULL. */
static const uint8_t *take_part(slice_t *list, uint64_t size) {
    list->size -= size;
    return size ? (const uint8_t *)list->data + list->size : NULL;
}

static bool open_table(postings_t *postings, slice_t list) {
    table_sizes_t sizes = table_sizes(postings->documents, postings->file->rows);
    if (sizes.codes + sizes.last_rows + sizes.ends + sizes.impacts + sizes.bitmap + sizes.ranks >
        list.size) {
        return false;
    }
    postings->bitmap.count = postings->documents;
    postings->bitmap.ranks = take_part(&list, sizes.ranks);
    postings->bitmap.words = take_part(&list, sizes.bitmap);
    if (sizes.impacts) {
        memcpy(&postings->impacts, take_part(&list, sizes.impacts), sizeof postings->impacts);
    }
    postings->ends = take_part(&list, sizes.ends);
    postings->last_rows = take_part(&list, sizes.last_rows);
    postings->codes = take_part(&list, sizes.codes);
    postings->blocks = list;
    postings->block_count = (uint32_t)divide_up(postings->documents, POSTINGS_BLOCK);
    return true;
}

static bool open_list(postings_t *postings, slice_t address) {
    if (!varint_take(&address, &postings->positions_start)) {
        return false;
    }
    if (postings->documents <= SHORT_LIST_ROWS) {
        return open_table(postings, address);
    }
    uint64_t offset;
    uint64_t size;
    if (!varint_take(&address, &offset) || !varint_take(&address, &size)) {
        return false;
    }
    slice_t list = {section_read(&postings->file->lists, offset, size), size};
    return list.data && open_table(postings, list);
}

void postings_open(postings_t *postings, const postings_file_t *file, slice_t address) {
    memset(postings, 0, offsetof(postings_t, rows));
    postings->file = file;
    postings->impacts.counts[0] = IMPACT_UNBOUNDED;
    postings->documents = take_documents(file, &address);
    if (postings->documents && !open_list(postings, address)) {
        report_damage(postings);
        postings->documents = 0;
    }
    postings_load_block(postings, 0);
}

bool postings_read_short(const postings_file_t *file, slice_t address, short_list_t *out) {
    uint32_t size = out->size = take_documents(file, &address);
    uint64_t positions_start;
    postings_block_t parts;
    if (size == 0 || size > SHORT_LIST_ROWS || !varint_take(&address, &positions_start) ||
        !split_block(address, size, &parts) ||
        !bitpack_read_ascending((const uint8_t *)parts.rest.data, parts.row_width, out->rows, size,
                                0)) {
        return false;
    }
    for (uint32_t i = 0; i < size; i++) {
        out->counts[i] = bitpack_get(parts.counts, i, parts.count_width) + 1;
    }
    return out->rows[size - 1] < file->rows;
}

/* Ordinals. */

/* Within a block the searches neither branch nor wait for each other. */
static void locate_in_blocks(postings_t *postings, const uint32_t *rows, size_t count,
                             uint32_t *ordinals) {
    for (size_t i = 0; i < count;) {
        postings_load_block_of(postings, rows[i]);
        uint32_t first = postings->block * POSTINGS_BLOCK;
        uint32_t most_row = postings->most_row;
        do {
            uint32_t at = postings_rank(postings, rows[i]);
            ordinals[i] = (first + at) | -(uint32_t)(postings->rows[at] != rows[i]);
        } while (++i < count && rows[i] <= most_row);
    }
}

void postings_locate(postings_t *postings, const uint32_t *rows, size_t count, uint32_t *ordinals) {
    if (postings->bitmap.words) {
        postings->bytes_read += count * sizeof(uint64_t);
        kernels_current()->rank(&postings->bitmap, rows, count, ordinals);
    } else if (count && postings_seek(postings, rows[0]) > rows[count - 1]) {
        memset(ordinals, 0xff, count * sizeof *ordinals);
    } else {
        locate_in_blocks(postings, rows, count, ordinals);
    }
}

/* Checks only as much of each block as leads to the count. */
void postings_counts_of(postings_t *postings, const uint32_t *ordinals, size_t count,
                        uint32_t *counts) {
    const uint8_t *blocks = (const uint8_t *)postings->blocks.data;
    uint64_t size = postings->blocks.size;
    for (size_t i = 0; i < count; i++) {
        uint32_t block = ordinals[i] / POSTINGS_BLOCK;
        uint32_t at = ordinals[i] % POSTINGS_BLOCK;
        uint64_t start = block ? end_of(postings, block - 1) : 0;
        unsigned width =
            start < size ? blocks[start + offsetof(block_head_t, count_width)] : BITPACK_WIDEST;
        if (width >= BITPACK_WIDEST || at * width / 8 > size - start) {
            report_damage(postings);
            counts[i] = 1;
        } else {
            counts[i] = bitpack_get(blocks + start + sizeof(block_head_t), at, width) + 1;
        }
    }
}

/* Positions. */

static bool enter_positions_block(postings_t *postings, uint32_t block) {
    positions_block_t entered = {.block = block};
    if (block >= postings->block_count || !find_parts(postings, block, &entered.parts)) {
        report_damage(postings);
        return false;
    }
    const postings_block_t *parts = &entered.parts;
    slice_t tail = slice_from(parts->rest, bitpack_bytes(parts->size, parts->row_width));
    /* The writer packs no position into 0 bits, so the file's size bounds every count. */
    if (!parts->position_width || !varint_take(&tail, &entered.offset)) {
        section_damaged(&postings->file->lists, "a word's positions are missing");
        return false;
    }
    entered.offset += postings->positions_start;
    postings->positions = entered;
    return true;
}

/* The `count` positions that follow the first `skipped` of that block. */
static positions_t read_positions(postings_t *postings, uint64_t skipped, uint64_t count) {
    /* Eight numbers of any width end on a byte. */
    unsigned width = postings->positions.parts.position_width;
    positions_t positions = {.index = skipped % 8, .width = width, .position = UINT32_MAX};
    positions.end = positions.index + count;
    uint64_t size = bitpack_bytes(positions.end, width);
    positions.bits = section_read(&postings->file->positions,
                                  postings->positions.offset + skipped / 8 * width, size);
    postings->bytes_read += size;
    return positions.bits ? positions : (positions_t){0};
}

positions_t postings_positions_of(postings_t *postings, uint32_t ordinal) {
    positions_block_t *block = &postings->positions;
    uint32_t at = ordinal % POSTINGS_BLOCK;
    bool lies_ahead =
        block->parts.size && block->block == ordinal / POSTINGS_BLOCK && block->summed <= at;
    if (!lies_ahead && !enter_positions_block(postings, ordinal / POSTINGS_BLOCK)) {
        return (positions_t){0};
    }
    const postings_block_t *parts = &block->parts;
    uint64_t skipped = block->summed_counts + (at - block->summed) +
                       bitpack_sum(parts->counts, block->summed, at, parts->count_width);
    uint32_t count = bitpack_get(parts->counts, at, parts->count_width) + 1;
    block->summed = at + 1;
    block->summed_counts = skipped + count;
    return read_positions(postings, skipped, count);
}

positions_t postings_block_positions(postings_t *postings, uint64_t count) {
    return enter_positions_block(postings, postings->block) ? read_positions(postings, 0, count)
                                                            : (positions_t){0};
}
