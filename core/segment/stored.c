/* A block is one zstd frame of consecutive documents, each after its size. Where a block ends
 * depends on the documents alone, so merging cuts the same blocks as building. */
#include "core/segment/stored.h"

#include <zstd.h>

#include "core/base/bits.h"

/* Each hit that is fetched pays for decompressing a block, and larger ones save little space. */
enum { BLOCK_BYTES = 16 << 10, ZSTD_LEVEL = 1 };
enum { MOST_BLOCK_BYTES = BLOCK_BYTES + sizeof(uint64_t) + STORED_MOST_BYTES };

static const blob_kinds_t BLOCK_KINDS = {"stored", "stored_ends"};
static const char ROW_BLOCKS[] = "stored_row_blocks";
static const char FIRST_ROWS[] = "stored_first_rows";

stored_t stored_open(const file_t *file) {
    static _Atomic uint64_t opened;
    return (stored_t){atomic_fetch_add(&opened, 1) + 1, blobs_open(file, BLOCK_KINDS),
                      packed_open(file, ROW_BLOCKS, SLICE("")),
                      packed_open(file, FIRST_ROWS, SLICE(""))};
}

struct document_reader {
    ZSTD_DCtx *zstd;
    uint64_t serial; /* of the stored_t that the block is from; 0 while there is none */
    uint64_t first_row;
    slice_t frame;
    buffer_t block;
    LIST(slice_t) documents;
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
        buffer_free(&(*reader)->block);
        free((*reader)->documents.items);
        free(*reader);
        *reader = NULL;
    }
}

static bool decompress(document_reader_t *reader, slice_t frame) {
    /* zstd's codes for an unknown size and for a broken header also exceed the limit. */
    uint64_t size = ZSTD_getFrameContentSize(frame.data, frame.size);
    if (size > MOST_BLOCK_BYTES) {
        return false;
    }
    reader->frame = frame;
    reader->block.size = 0;
    char *block = buffer_reserve(&reader->block, size);
    reader->block.size = size;
    return ZSTD_decompressDCtx(reader->zstd, block, size, frame.data, frame.size) == size;
}

static bool find_documents(document_reader_t *reader) {
    slice_t rest = buffer_slice(&reader->block);
    slice_t document;
    reader->documents.count = 0;
    while (reader->block.size - rest.size < BLOCK_BYTES && sized_take(&rest, &document)) {
        if (document.size > STORED_MOST_BYTES) {
            return false;
        }
        list_push(&reader->documents, document);
    }
    return rest.size == 0;
}

static bool holds(const document_reader_t *reader, const stored_t *stored, uint32_t row) {
    return reader->serial == stored->serial && row >= reader->first_row &&
           row - reader->first_row < reader->documents.count;
}

static void load(document_reader_t *reader, const stored_t *stored, uint64_t block) {
    bool whole = decompress(reader, blobs_get(&stored->blocks, block)) && find_documents(reader);
    reader->serial = whole ? stored->serial : 0;
    reader->first_row = packed_get(&stored->first_rows, block);
}

uint64_t stored_read_cost(const stored_t *stored, uint32_t row, const document_reader_t *reader) {
    if (holds(reader, stored, row)) {
        return 0;
    }
    slice_t frame = blobs_get(&stored->blocks, packed_get(&stored->row_blocks, row));
    uint64_t size = ZSTD_getFrameContentSize(frame.data, frame.size);
    return size > MOST_BLOCK_BYTES ? 0 : size; /* damage, which the read reports */
}

slice_t stored_read(const stored_t *stored, uint32_t row, document_reader_t *reader) {
    if (!holds(reader, stored, row)) {
        load(reader, stored, packed_get(&stored->row_blocks, row));
    }
    if (!holds(reader, stored, row)) {
        section_damaged(&stored->blocks.bytes, "a block of documents cannot be read");
        return SLICE("");
    }
    return reader->documents.items[row - reader->first_row];
}

struct stored_writer {
    ZSTD_CCtx *zstd;
    blobs_writer_t blocks;
    packed_writer_t *row_blocks;
    packed_writer_t *first_rows;
    uint64_t row_count;
    uint64_t block_count;
    buffer_t block;
    buffer_t frame;
};

stored_writer_t *stored_writer_new(file_writer_t *file) {
    stored_writer_t *writer = zalloc(sizeof *writer);
    writer->zstd = ZSTD_createCCtx();
    assert(writer->zstd);
    writer->blocks = blobs_begin(file, BLOCK_KINDS);
    writer->row_blocks = packed_writer_new(file);
    writer->first_rows = packed_writer_new(file);
    return writer;
}

static slice_t compress(stored_writer_t *writer) {
    size_t room = ZSTD_compressBound(writer->block.size);
    char *frame = buffer_reserve(&writer->frame, room);
    size_t size = ZSTD_compressCCtx(writer->zstd, frame, room, writer->block.data,
                                    writer->block.size, ZSTD_LEVEL);
    assert(!ZSTD_isError(size)); /* with that much room, only exhausted memory fails */
    return (slice_t){frame, size};
}

static void write_block(stored_writer_t *writer, const document_reader_t *from) {
    bool is_unchanged = from && from->serial &&
                        slice_equal(buffer_slice(&from->block), buffer_slice(&writer->block));
    blobs_add(&writer->blocks, is_unchanged ? from->frame : compress(writer));
    writer->block_count++;
    writer->block.size = 0;
}

void stored_writer_add(stored_writer_t *writer, slice_t document, const document_reader_t *from) {
    assert(document.size <= STORED_MOST_BYTES);
    if (writer->block.size == 0) {
        packed_writer_add(writer->first_rows, writer->row_count);
    }
    packed_writer_add(writer->row_blocks, writer->block_count);
    writer->row_count++;
    sized_append(&writer->block, document);
    if (writer->block.size >= BLOCK_BYTES) {
        write_block(writer, from);
    }
}

void stored_writer_finish(stored_writer_t **writer) {
    stored_writer_t *self = *writer;
    if (self->block.size) {
        write_block(self, NULL);
    }
    blobs_finish(&self->blocks);
    packed_writer_finish(&self->row_blocks, self->blocks.file, ROW_BLOCKS, SLICE(""));
    packed_writer_finish(&self->first_rows, self->blocks.file, FIRST_ROWS, SLICE(""));
    ZSTD_freeCCtx(self->zstd);
    buffer_free(&self->block);
    buffer_free(&self->frame);
    free(self);
    *writer = NULL;
}
