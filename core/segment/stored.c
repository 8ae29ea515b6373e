/* Reads the blocks of stored_format.h. */
#include "core/base/bits.h"
#include "core/segment/stored_format.h"

enum { MOST_BLOCK_BYTES = STORED_BLOCK_BYTES + sizeof(uint64_t) + STORED_MOST_BYTES };

stored_t stored_open(const file_t *file) {
    static _Atomic uint64_t opened;
    return (stored_t){atomic_fetch_add(&opened, 1) + 1, blobs_open(file, STORED_BLOCK_KINDS),
                      packed_open(file, STORED_ROW_BLOCKS, SLICE("")),
                      packed_open(file, STORED_FIRST_ROWS, SLICE(""))};
}

static bool decompress(stored_block_t *block, ZSTD_DCtx *zstd) {
    slice_t frame = block->frame;
    /* zstd's codes for an unknown size and for a broken header also exceed the limit. */
    uint64_t size = ZSTD_getFrameContentSize(frame.data, frame.size);
    if (size > MOST_BLOCK_BYTES) {
        return false;
    }
    block->bytes.size = 0;
    char *bytes = buffer_reserve(&block->bytes, size);
    block->bytes.size = size;
    return ZSTD_decompressDCtx(zstd, bytes, size, frame.data, frame.size) == size;
}

static bool find_documents(stored_block_t *block) {
    slice_t rest = buffer_slice(&block->bytes);
    slice_t document;
    block->documents.count = 0;
    while (block->bytes.size - rest.size < STORED_BLOCK_BYTES && sized_take(&rest, &document)) {
        if (document.size > STORED_MOST_BYTES) {
            return false;
        }
        list_push(&block->documents, document);
    }
    return rest.size == 0;
}

void stored_block_load(stored_block_t *block, const stored_t *stored, uint64_t number,
                       ZSTD_DCtx *zstd) {
    block->frame = blobs_get(&stored->blocks, number);
    block->serial = decompress(block, zstd) && find_documents(block) ? stored->serial : 0;
    block->first_row = packed_get(&stored->first_rows, number);
}

void stored_block_free(stored_block_t *block) {
    buffer_free(&block->bytes);
    free(block->documents.items);
}

uint64_t stored_block_cost(const stored_t *stored, uint64_t number) {
    slice_t frame = blobs_get(&stored->blocks, number);
    uint64_t size = ZSTD_getFrameContentSize(frame.data, frame.size);
    return size > MOST_BLOCK_BYTES ? 0 : size;
}

static bool holds(const stored_block_t *block, const stored_t *stored, uint32_t row) {
    return block->serial == stored->serial && row >= block->first_row &&
           row - block->first_row < block->documents.count;
}

slice_t stored_block_document(const stored_block_t *block, const stored_t *stored, uint32_t row) {
    if (!holds(block, stored, row)) {
        section_damaged(&stored->blocks.bytes, "a block of documents cannot be read");
        return SLICE("");
    }
    return block->documents.items[row - block->first_row];
}

struct document_reader {
    ZSTD_DCtx *zstd;
    stored_block_t block;
};

document_reader_t *document_reader_new(void) {
    document_reader_t *reader = zalloc(sizeof *reader);
    reader->zstd = ZSTD_createDCtx();
    assert(reader->zstd);
    return reader;
}

void document_reader_destroy(document_reader_t **reader) {
    if (*reader) {
        ZSTD_freeDCtx((*reader)->zstd);
        stored_block_free(&(*reader)->block);
        free(*reader);
        *reader = NULL;
    }
}

uint64_t stored_read_cost(const stored_t *stored, uint32_t row, const document_reader_t *reader) {
    return holds(&reader->block, stored, row)
               ? 0
               : stored_block_cost(stored, packed_get(&stored->row_blocks, row));
}

slice_t stored_read(const stored_t *stored, uint32_t row, document_reader_t *reader) {
    if (!holds(&reader->block, stored, row)) {
        stored_block_load(&reader->block, stored, packed_get(&stored->row_blocks, row),
                          reader->zstd);
    }
    return stored_block_document(&reader->block, stored, row);
}
