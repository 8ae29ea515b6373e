#include "core/segment/file/file.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "core/base/bits.h"
#include "core/base/hash.h"
#include "core/segment/file/layout.h"
#include "core/segment/file/read_ahead.h"

RECORD_DEFINE(toc_entry)
RECORD_DEFINE(contents)
RECORD_DEFINE(stamp)

static _Atomic uint64_t damage_count;

uint64_t file_damage_count(void) {
    return damage_count;
}

static void note_damage(const file_t *file, const failure_t *damage) {
    failure_t *none = NULL;
    failure_t *copy = memcpy(zalloc(sizeof *copy), damage, sizeof *copy);
    if (atomic_compare_exchange_strong(&((file_t *)file)->damage, &none, copy)) {
        damage_count++;
    } else {
        free(copy);
    }
}

void section_damaged(const section_t *section, const char *why) {
    failure_t damage;
    failure_format(&damage, STATUS_CORRUPT, "%s is damaged: in the section at byte %" PRIu64 ", %s",
                   section->file->name, section->offset, why);
    note_damage(section->file, &damage);
}

static bool verify_chunk(const file_t *file, uint64_t chunk) {
    uint64_t start = chunk * FILE_CHUNK_BYTES;
    uint64_t size = MINIMUM((uint64_t)FILE_CHUNK_BYTES, file->trailer.body_size - start);
    uint64_t expected =
        load_u64(file->mapping.bytes + file->trailer.body_size + chunk * sizeof expected);
    uint64_t found = hash_bytes((slice_t){(const char *)file->mapping.bytes + start, size}) + chunk;
    if (found != expected) {
        failure_t damage;
        failure_format(&damage, STATUS_CORRUPT,
                       "%s is damaged: the checksum of bytes %" PRIu64 " to %" PRIu64
                       " is %016" PRIx64 ", expected %016" PRIx64,
                       file->name, start, start + size, found, expected);
        note_damage(file, &damage);
        return false;
    }
    atomic_fetch_or_explicit(&file->verified[chunk / 8], (uint8_t)(1 << chunk % 8),
                             memory_order_relaxed);
    return true;
}

/* The first chunk from `chunk` on that has not been checked; at least `end` if there is none. */
static uint64_t next_unverified(const file_t *file, uint64_t chunk, uint64_t end) {
    for (; chunk < end; chunk = (chunk | 7) + 1) {
        unsigned known = atomic_load_explicit(&file->verified[chunk / 8], memory_order_relaxed);
        unsigned unknown = (known ^ UINT8_MAX) >> chunk % 8;
        if (unknown) {
            return chunk + (unsigned)__builtin_ctz(unknown);
        }
    }
    return end;
}

static bool is_within(const section_t *section, uint64_t offset, uint64_t size) {
    return offset <= section->size && size <= section->size - offset;
}

bool section_is_verified(const section_t *section, uint64_t offset, uint64_t size) {
    uint64_t start = section->offset + offset;
    uint64_t end = divide_up(start + size, FILE_CHUNK_BYTES);
    return is_within(section, offset, size) &&
           next_unverified(section->file, start / FILE_CHUNK_BYTES, end) >= end;
}

const void *section_verify(const section_t *section, uint64_t offset, uint64_t size) {
    if (!is_within(section, offset, size)) {
        section_damaged(section, "an offset points past the end");
        return NULL;
    }
    const file_t *file = section->file;
    uint64_t start = section->offset + offset;
    uint64_t end = size ? divide_up(start + size, FILE_CHUNK_BYTES) : 0;
    uint64_t chunk = next_unverified(file, start / FILE_CHUNK_BYTES, end);
    if (chunk < end) {
        section_request_first_read(section, chunk, end);
    }
    for (; chunk < end; chunk = next_unverified(file, chunk + 1, end)) {
        if (!verify_chunk(file, chunk)) {
            return NULL;
        }
    }
    return section->mapping + start;
}

static section_t section_at(const file_t *file, uint64_t offset, uint64_t size) {
    return (section_t){file, file->mapping.bytes, file->verified, offset, size, NULL};
}

section_t file_section(const file_t *file, const char *kind, slice_t field) {
    toc_entry_t wanted = {.kind = slice_of(kind), .field = field};
    const contents_t *contents = &file->contents;
    const toc_entry_t *found = contents->sections_count == 0
                                   ? NULL
                                   : bsearch(&wanted, contents->sections, contents->sections_count,
                                             sizeof wanted, compare_toc_entries);
    if (!found) {
        return section_at(file, 0, 0);
    }
    section_t section = section_at(file, found->offset, found->size);
    section.residency = &file->residencies[found - contents->sections];
    return section;
}

uint64_t file_format(const file_t *file) {
    return file->format;
}

status_t file_check(const file_t *file, failure_t *err) {
    const failure_t *damage = atomic_load(&file->damage);
    if (damage) {
        *err = *damage;
        return failure_code(err);
    }
    return STATUS_OK;
}

status_t file_verify(const file_t *file, failure_t *err) {
    section_t body = section_at(file, 0, file->trailer.body_size);
    section_verify(&body, 0, body.size);
    return file_check(file, err);
}

status_t file_recheck(const file_t *file, failure_t *err) {
    uint64_t chunks = divide_up(file->trailer.body_size, FILE_CHUNK_BYTES);
    for (uint64_t chunk = 0; chunk < chunks; chunk++) {
        if (chunk_is_verified(file, chunk) && !verify_chunk(file, chunk)) {
            break;
        }
    }
    return file_check(file, err);
}

static status_t damaged(const file_t *file, const char *why, failure_t *err) {
    return failure_set(err, STATUS_CORRUPT, "%s is damaged: %s", file->name, why);
}

static status_t map(file_t *file, int fd, uint64_t size, failure_t *err) {
    struct stat info;
    if (fstat(fd, &info)) {
        return failure_errno(err, "open %s", file->name);
    }
    if ((uint64_t)info.st_size != size || size < FILE_ALIGNMENT + sizeof(trailer_t)) {
        return failure_set(err, STATUS_CORRUPT,
                           "%s is damaged: it has %jd bytes, expected %" PRIu64, file->name,
                           (intmax_t)info.st_size, size);
    }
    return mapping_open(&file->mapping, fd, size, file->name, err);
}

static status_t read_trailer(file_t *file, uint64_t checksum, failure_t *err) {
    trailer_t *trailer = &file->trailer;
    uint64_t start = file->mapping.size - sizeof *trailer;
    mapping_request(&file->mapping, start, file->mapping.size);
    memcpy(trailer, file->mapping.bytes + start, sizeof *trailer);
    uint64_t found = hash_bytes((slice_t){(const char *)trailer, sizeof *trailer});
    if (found != checksum) {
        return failure_set(err, STATUS_CORRUPT,
                           "%s is damaged: its trailer's checksum is %016" PRIx64
                           ", expected %016" PRIx64,
                           file->name, found, checksum);
    }
    uint64_t chunks = divide_up(trailer->body_size, FILE_CHUNK_BYTES);
    if (trailer->body_size < FILE_ALIGNMENT || trailer->body_size > start ||
        start - trailer->body_size != chunks * sizeof(uint64_t)) {
        return damaged(file, "its trailer does not match its size", err);
    }
    file->verified = zalloc(divide_up(chunks, 8));
    return STATUS_OK;
}

static status_t read_contents(file_t *file, failure_t *err) {
    section_t body = section_at(file, 0, file->trailer.body_size - FILE_ALIGNMENT);
    const file_header_t *header = section_read(&body, 0, sizeof *header);
    slice_t bytes = {
        section_read(&body, file->trailer.contents_offset, file->trailer.contents_size),
        file->trailer.contents_size};
    if (!header || !bytes.data) {
        return file_check(file, err);
    }
    if (memcmp(header->magic, FILE_HEADER.magic, sizeof FILE_HEADER.magic) != 0) {
        return damaged(file, "it is not a tutti file", err);
    }
    if (header->format == 0 || header->format > FILE_FORMAT) {
        return failure_set(err, STATUS_MISMATCH,
                           "%s has format %" PRIu64 ", and this tutti reads format %d: upgrade it",
                           file->name, header->format, FILE_FORMAT);
    }
    file->format = header->format;
    if (record_unpack(contents_record(), &file->contents, bytes, &file->arena, err)) {
        return failure_wrap(err, "%s is damaged", file->name);
    }
    file->residencies = arena_array(&file->arena, struct residency, file->contents.sections_count);
    for (size_t i = 0; i < file->contents.sections_count; i++) {
        const toc_entry_t *entry = &file->contents.sections[i];
        if (entry->offset % FILE_ALIGNMENT || entry->offset > body.size ||
            entry->size > body.size - entry->offset) {
            return damaged(file, "a section lies outside it", err);
        }
    }
    return STATUS_OK;
}

status_t file_open(file_t **out, int fd, const char *name, stamp_t stamp, failure_t *err) {
    file_t *file = zalloc(sizeof *file);
    file->name = arena_copy(&file->arena, slice_of(name)).data;
    if (map(file, fd, stamp.size, err) || read_trailer(file, stamp.checksum, err) ||
        read_contents(file, err)) {
        file_destroy(&file);
        return failure_code(err);
    }
    *out = file;
    return STATUS_OK;
}

void file_destroy(file_t **file) {
    file_t *self = *file;
    if (!self) {
        return;
    }
    mapping_close(&self->mapping);
    free(atomic_load(&self->damage));
    free(self->verified);
    arena_free(&self->arena);
    free(self);
    *file = NULL;
}
