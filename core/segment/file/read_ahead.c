/* A request is a system call, which is too slow to make for every page of a file that is in memory.
 * So announced pages are requested only in a *cold* section: one in which a page that was tried has
 * lately been missing. */
#include "core/segment/file/read_ahead.h"

#include "core/base/bits.h"
#include "core/segment/file/layout.h"

enum {
    PAGES_A_TRY = 1024,    /* in a section that is not cold */
    FIRST_READ_PAGES = 16, /* what a page counts for if this process has never read it */
    TRIES_TO_TRUST = 64,
    READS_AHEAD = 4, /* of a stream */
    /* A reader that has gone through so many chunks in a row, or asks for so many bytes at once, is
     * left to the system's own read-ahead. */
    STREAMING_CHUNKS = 32,
    STREAMING_BYTES = 16 << 20,
};

/* Tries the page at `offset` in the file, unless the section is trusted and few pages have been
 * announced. Bytes outside any section are always requested. */
static bool is_cold(const section_t *section, uint64_t offset, uint64_t pages) {
    struct residency *state = section->residency;
    if (!state || offset >= section->file->trailer.body_size) {
        return !state;
    }
    pages *= chunk_is_verified(section->file, offset / FILE_CHUNK_BYTES) ? 1 : FIRST_READ_PAGES;
    uint32_t doubt = atomic_load_explicit(&state->doubt, memory_order_relaxed);
    uint32_t credit = atomic_load_explicit(&state->credit, memory_order_relaxed);
    if (doubt || pages >= credit) {
        bool is_resident = mapping_is_resident(&section->file->mapping, offset);
        doubt = is_resident ? doubt - (doubt > 0) : TRIES_TO_TRUST;
        atomic_store_explicit(&state->doubt, doubt, memory_order_relaxed);
        credit = PAGES_A_TRY;
    } else {
        credit -= (uint32_t)pages;
    }
    atomic_store_explicit(&state->credit, credit, memory_order_relaxed);
    return doubt > 0;
}

/* Requests the chunks from `first` up to `end`, with their checksums if those are still needed. */
static void request_chunks(const file_t *file, uint64_t first, uint64_t end) {
    uint64_t checksums = file->trailer.body_size;
    end = MINIMUM(end, divide_up(checksums, FILE_CHUNK_BYTES));
    if (first >= end) {
        return;
    }
    mapping_request(&file->mapping, first * FILE_CHUNK_BYTES, end * FILE_CHUNK_BYTES);
    if (!chunk_is_verified(file, first) || !chunk_is_verified(file, end - 1)) {
        mapping_request(&file->mapping, checksums + first * sizeof(uint64_t),
                        checksums + end * sizeof(uint64_t));
    }
}

void section_request_items(const section_t *section, const uint32_t *items, size_t count,
                           uint64_t bytes_each) {
    if (count == 0 || !section->size) {
        return;
    }
    uint64_t spanned = (items[count - 1] - items[0]) * bytes_each / FILE_CHUNK_BYTES + 1;
    if (!is_cold(section, section->offset + items[count / 2] * bytes_each,
                 MINIMUM(count, spanned))) {
        return;
    }
    uint64_t first = 0;
    uint64_t end = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t start = section->offset + items[i] * bytes_each;
        if (start / FILE_CHUNK_BYTES < first || start / FILE_CHUNK_BYTES > end) {
            request_chunks(section->file, first, end);
            first = end = start / FILE_CHUNK_BYTES;
        }
        end = MAXIMUM(end, divide_up(start + bytes_each, FILE_CHUNK_BYTES));
    }
    request_chunks(section->file, first, end);
}

void section_request_stream(const section_t *section, uint64_t offset, uint64_t size,
                            uint64_t end) {
    end = MINIMUM(MINIMUM(end, section->size), offset + READS_AHEAD * size);
    if (offset < end &&
        is_cold(section, section->offset + end - 1, divide_up(size, FILE_CHUNK_BYTES))) {
        request_chunks(section->file, (section->offset + offset) / FILE_CHUNK_BYTES,
                       divide_up(section->offset + end, FILE_CHUNK_BYTES));
    }
}

/* A reader that has just gone through some chunks in a row is likely to want as many more. */
void section_request_first_read(const section_t *section, uint64_t first, uint64_t end) {
    const file_t *file = section->file;
    uint64_t run = 0;
    while (run < MINIMUM(first, STREAMING_CHUNKS) && chunk_is_verified(file, first - run - 1)) {
        run++;
    }
    if (run < STREAMING_CHUNKS && end - first < STREAMING_BYTES / FILE_CHUNK_BYTES &&
        is_cold(section, first * FILE_CHUNK_BYTES, end - first)) {
        request_chunks(file, first, MAXIMUM(end, first + run));
    }
}
