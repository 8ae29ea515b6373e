/* An immutable file of named sections, mapped and read in place: segments, deletions and codecs.
 *
 * Opening reads only the table of contents. Each 4 KiB chunk is checked against its checksum when
 * it is first read. Readers never return an error: on damage they get NULL, give up quietly, and
 * the file remembers why. So **whoever has read from a file calls file_check before using the
 * result**. Checksums do not stop a crafted file, so readers also trust no offset, count or row.
 *
 * Any thread may read a file. */
#pragma once

#include <stdatomic.h>

#include "core/segment/file/stamp.h"

enum {
    FILE_FORMAT = 1,
    FILE_CHUNK_BYTES = 4096,
    /* Sections start on a multiple of this, and this much past the end of one may be loaded (by a
     * wide instruction that then ignores it). */
    FILE_ALIGNMENT = 64,
};

typedef struct file file_t;

typedef struct {
    const file_t *file;
    const uint8_t *mapping;          /* of the whole file */
    const _Atomic uint8_t *verified; /* a bit for each chunk */
    uint64_t offset;
    uint64_t size;
} section_t;

/* Maps `fd`, which the caller may then close. `name` is for messages. */
MUST_CHECK status_t file_open(file_t **out, int fd, const char *name, stamp_t stamp,
                              failure_t *err);
void file_destroy(file_t **file);

/* `corrupt` if any reader has met damage. */
MUST_CHECK status_t file_check(const file_t *file, failure_t *err);
/* As file_check, once every chunk that has been read is hashed again. For whoever has copied from
 * the file: a chunk may be damaged long after its first check, and the copy gets new checksums. */
MUST_CHECK status_t file_recheck(const file_t *file, failure_t *err);
/* Checks every chunk now. */
MUST_CHECK status_t file_verify(const file_t *file, failure_t *err);

/* The section of this kind for this field (or for none). It is empty if the file has none. */
section_t file_section(const file_t *file, const char *kind, slice_t field);

/* For a reader that finds nonsense in a section. */
void section_damaged(const section_t *section, const char *why) __attribute__((cold));

const void *section_verify(const section_t *section, uint64_t offset, uint64_t size);

/* `size` verified bytes at `offset`, or NULL if they are damaged or outside the section. */
static inline const void *section_read(const section_t *section, uint64_t offset, uint64_t size) {
    uint64_t start = section->offset + offset;
    uint64_t chunk = start / FILE_CHUNK_BYTES;
    if (offset < section->size && size <= section->size - offset &&
        start % FILE_CHUNK_BYTES + size <= FILE_CHUNK_BYTES &&
        atomic_load_explicit(&section->verified[chunk / 8], memory_order_relaxed) >> chunk % 8 &
            1) {
        return section->mapping + start;
    }
    return section_verify(section, offset, size);
}

/* Asks the CPU to fetch bytes that will be read soon. Any offset is harmless. */
static inline void section_prefetch(const section_t *section, uint64_t offset) {
    __builtin_prefetch(section->mapping + section->offset + MINIMUM(offset, section->size));
}

/* Writes a file from front to back, one section after another. */
typedef struct file_writer file_writer_t;

/* `fd` stays the caller's. `scratch` is a folder for spools, lent for the writer's lifetime. */
file_writer_t *file_writer_new(int fd, const char *scratch);
void file_writer_destroy(file_writer_t **writer);
const char *file_writer_scratch(const file_writer_t *writer);

/* Ends the section before, and starts this one. A section that stays empty leaves no trace. */
void file_writer_begin(file_writer_t *writer, const char *kind, slice_t field);
/* A failure to write is reported by file_writer_finish. */
void file_writer_append(file_writer_t *writer, const void *data, size_t size);
struct spool;
void file_writer_append_spool(file_writer_t *writer, struct spool *spool);
/* The size of the current section so far. */
uint64_t file_writer_offset(const file_writer_t *writer);

/* Does not sync: that is for the store. */
MUST_CHECK status_t file_writer_finish(file_writer_t *writer, stamp_t *stamp, failure_t *err);
