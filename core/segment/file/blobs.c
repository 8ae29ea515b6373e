#include "core/segment/file/blobs.h"

blobs_t blobs_open(const file_t *file, blob_kinds_t kinds) {
    return (blobs_t){file_section(file, kinds.bytes, SLICE("")),
                     packed_open(file, kinds.ends, SLICE(""))};
}

slice_t blobs_get(const blobs_t *blobs, uint64_t index) {
    uint64_t start = index ? packed_get(&blobs->ends, index - 1) : 0;
    /* An end before its start wraps around to a size that no section has. */
    uint64_t size = packed_get(&blobs->ends, index) - start;
    const char *bytes = section_read(&blobs->bytes, start, size);
    return bytes ? (slice_t){bytes, size} : SLICE("");
}

blobs_writer_t blobs_begin(file_writer_t *file, blob_kinds_t kinds) {
    file_writer_begin(file, kinds.bytes, SLICE(""));
    return (blobs_writer_t){file, kinds, packed_writer_new(file)};
}

void blobs_add(blobs_writer_t *writer, slice_t blob) {
    file_writer_append(writer->file, blob.data, blob.size);
    packed_writer_add(writer->ends, file_writer_offset(writer->file));
}

void blobs_finish(blobs_writer_t *writer) {
    packed_writer_finish(&writer->ends, writer->file, writer->kinds.ends, SLICE(""));
}
