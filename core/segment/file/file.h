/* An immutable file of named sections, mapped and read in place: segments, deletions and codecs.
 *
 * Opening reads only the table of contents. Each 4 KiB chunk is checked against its checksum when
 * it is first read. Readers never return an error: on damage they get NULL and stop early, and the
 * file records the cause. So **after reading from a file, call file_check before using the
 * result**. Checksums do not stop a crafted file, so readers also trust no offset, count or row.
 * Any thread may read a file. */
#pragma once

#include <stdatomic.h>

#include "core/segment/file/stamp.h"

enum {
    FILE_FORMAT = 2,
    FILE_CHUNK_BYTES = 4096,
    /* Sections start on a multiple of this. It is safe to load this many bytes past the end of a
     * section, as wide instructions do. */
    FILE_ALIGNMENT = 64,
};

typedef struct file file_t;

typedef struct {
    const file_t *file;
    const uint8_t *mapping;          /* of the whole file */
    const _Atomic uint8_t *verified; /* a bit for each chunk */
    uint64_t offset;
    uint64_t size;
    struct residency *residency;
} section_t;

/* Maps `fd`, which the caller may then close. `name` is for messages. */
MUST_CHECK status_t file_open(file_t **out, int fd, const char *name, stamp_t stamp,
                              failure_t *err);
void file_destroy(file_t **file);

/* The format that it was written in: FILE_FORMAT, or an earlier one. */
uint64_t file_format(const file_t *file);

/* `corrupt` if any reader has met damage. */
MUST_CHECK status_t file_check(const file_t *file, failure_t *err);
/* How many files this process has found damaged. While it stays the same, no file_check changes. */
uint64_t file_damage_count(void);
/* Rehashes every chunk that has been read, then does file_check. Call it after copying from the
 * file: a chunk may rot long after its first check, and the copy would get valid checksums. */
MUST_CHECK status_t file_recheck(const file_t *file, failure_t *err);
/* Checks every chunk now. */
MUST_CHECK status_t file_verify(const file_t *file, failure_t *err);

/* The section of this kind for `field`, which is "" for none. Empty if the file lacks it. */
section_t file_section(const file_t *file, const char *kind, slice_t field);

/* Records that a reader found invalid content in a section, for file_check to report. */
void section_damaged(const section_t *section, const char *why) __attribute__((cold));

const void *section_verify(const section_t *section, uint64_t offset, uint64_t size);

/* Whether these bytes are in the section, and have all been checked already. It reads none. */
bool section_is_verified(const section_t *section, uint64_t offset, uint64_t size);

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

/* Ends the previous section, and starts this one. A section that stays empty is omitted. */
void file_writer_begin(file_writer_t *writer, const char *kind, slice_t field);
/* A failure to write is reported by file_writer_finish. */
void file_writer_append(file_writer_t *writer, const void *data, size_t size);
struct spool;
void file_writer_append_spool(file_writer_t *writer, struct spool *spool);
/* The size of the current section so far. */
uint64_t file_writer_offset(const file_writer_t *writer);

/* A writer whose sections wait in a spool, so that another thread can write them. */
file_writer_t *file_writer_new_part(const char *scratch);
/* Gives `writer` the same bytes as if the part's sections had been written to it. Destroys the
 * part. */
void file_writer_append_part(file_writer_t *writer, file_writer_t **part);

/* Does not fsync: the store does that. */
MUST_CHECK status_t file_writer_finish(file_writer_t *writer, stamp_t *stamp, failure_t *err);
