/* The layout: a header, the sections, the table of contents and padding (together the body), then
 * a checksum for each chunk of the body, then a trailer. The stamp's checksum covers the trailer.
 * Nothing needs to check the list of checksums: a damaged one fails its own chunk. */
#include "core/segment/file/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "core/base/bits.h"
#include "core/base/hash.h"
#include "core/base/spool.h"
#include "core/base/system.h"
#include "core/segment/file/mapping.h"

typedef struct {
    char magic[8];
    uint64_t format;
} header_t;

typedef struct {
    uint64_t contents_offset;
    uint64_t contents_size;
    uint64_t body_size;
    uint64_t body_checksum; /* of the chunks' checksums, so the stamp covers all content */
} trailer_t;

static const header_t HEADER = {"TUTTI\r\n\x1a", FILE_FORMAT};

#define FIELDS_toc_entry(ONE, MANY) \
    ONE(text, kind)                 \
    ONE(text, field)                \
    ONE(uint64, offset)             \
    ONE(uint64, size)
RECORD(toc_entry);
RECORD_DEFINE(toc_entry)

/* Sorted by field, then kind. */
#define FIELDS_contents(ONE, MANY) MANY(toc_entry, sections)
RECORD(contents);
RECORD_DEFINE(contents)

static int compare_entries(const void *left, const void *right) {
    const toc_entry_t *a = left;
    const toc_entry_t *b = right;
    int order = slice_compare(a->field, b->field);
    return order ? order : slice_compare(a->kind, b->kind);
}

struct file {
    arena_t arena;
    const char *name;
    mapping_t mapping;
    uint64_t format;
    trailer_t trailer;
    contents_t contents;
    _Atomic uint8_t *verified;
    _Atomic(failure_t *) damage; /* the first that any reader met */
};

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

static bool is_verified(const file_t *file, uint64_t chunk) {
    return atomic_load_explicit(&file->verified[chunk / 8], memory_order_relaxed) >> chunk % 8 & 1;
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

const void *section_verify(const section_t *section, uint64_t offset, uint64_t size) {
    if (offset > section->size || size > section->size - offset) {
        section_damaged(section, "an offset points past the end");
        return NULL;
    }
    uint64_t start = section->offset + offset;
    for (uint64_t at = start; at < start + size;) {
        uint64_t chunk = at / FILE_CHUNK_BYTES;
        bool eight_known =
            atomic_load_explicit(&section->verified[chunk / 8], memory_order_relaxed) == UINT8_MAX;
        if (!eight_known && !is_verified(section->file, chunk) &&
            !verify_chunk(section->file, chunk)) {
            return NULL;
        }
        at = ((eight_known ? chunk | 7 : chunk) + 1) * FILE_CHUNK_BYTES;
    }
    return section->mapping + start;
}

static section_t section_at(const file_t *file, uint64_t offset, uint64_t size) {
    return (section_t){file, file->mapping.bytes, file->verified, offset, size};
}

section_t file_section(const file_t *file, const char *kind, slice_t field) {
    toc_entry_t wanted = {.kind = slice_of(kind), .field = field};
    const contents_t *contents = &file->contents;
    const toc_entry_t *found = contents->sections_count == 0
                                   ? NULL
                                   : bsearch(&wanted, contents->sections, contents->sections_count,
                                             sizeof wanted, compare_entries);
    return found ? section_at(file, found->offset, found->size) : section_at(file, 0, 0);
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
        if (is_verified(file, chunk) && !verify_chunk(file, chunk)) {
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
    const header_t *header = section_read(&body, 0, sizeof *header);
    slice_t bytes = {
        section_read(&body, file->trailer.contents_offset, file->trailer.contents_size),
        file->trailer.contents_size};
    if (!header || !bytes.data) {
        return file_check(file, err);
    }
    if (memcmp(header->magic, HEADER.magic, sizeof HEADER.magic) != 0) {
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

RECORD_DEFINE(stamp)

/* Whole, aligned huge pages, so that the page cache can map the file with them. */
enum { WRITE_BYTES = 2 << 20 };

struct file_writer {
    int fd;
    spool_t *part; /* where a part has its bytes, instead of `fd` */
    const char *scratch;
    arena_t arena;
    LIST(toc_entry_t) sections;
    toc_entry_t current; /* has no offset until it has a byte */
    uint64_t size;
    buffer_t pending;
    LIST(uint64_t) checksums;
    failure_t failure;
};

static void write_out(file_writer_t *writer, const void *data, size_t size) {
    failure_t *failure = &writer->failure;
    if (!failure->code) {
        failure->code = fd_write(writer->fd, (slice_t){data, size}, "a new file", failure);
    }
}

static void flush(file_writer_t *writer) {
    const buffer_t *pending = &writer->pending;
    for (size_t at = 0; at < pending->size; at += FILE_CHUNK_BYTES) {
        slice_t chunk = {pending->data + at, MINIMUM((size_t)FILE_CHUNK_BYTES, pending->size - at)};
        list_push(&writer->checksums, hash_bytes(chunk) + writer->checksums.count);
    }
    write_out(writer, pending->data, pending->size);
    writer->pending.size = 0;
}

static void put(file_writer_t *writer, slice_t bytes) {
    writer->size += bytes.size;
    if (writer->part) {
        spool_append(writer->part, bytes.data, bytes.size);
        return;
    }
    while (bytes.size) {
        size_t step = MINIMUM(bytes.size, WRITE_BYTES - writer->pending.size);
        buffer_append(&writer->pending, bytes.data, step);
        bytes = slice_from(bytes, step);
        if (writer->pending.size == WRITE_BYTES) {
            flush(writer);
            /* Only a hint: the disk can start now on what the store will sync. */
            sync_file_range(writer->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
        }
    }
}

static void put_zeros(file_writer_t *writer, size_t count) {
    static const char zeros[FILE_ALIGNMENT];
    put(writer, (slice_t){zeros, count});
}

file_writer_t *file_writer_new(int fd, const char *scratch) {
    file_writer_t *writer = zalloc(sizeof *writer);
    writer->fd = fd;
    writer->scratch = scratch;
    put(writer, (slice_t){(const char *)&HEADER, sizeof HEADER});
    return writer;
}

file_writer_t *file_writer_new_part(const char *scratch) {
    file_writer_t *writer = zalloc(sizeof *writer);
    writer->part = spool_new(scratch);
    writer->scratch = scratch;
    return writer;
}

void file_writer_destroy(file_writer_t **writer) {
    file_writer_t *self = *writer;
    if (!self) {
        return;
    }
    arena_free(&self->arena);
    spool_destroy(&self->part);
    buffer_free(&self->pending);
    free(self->sections.items);
    free(self->checksums.items);
    free(self);
    *writer = NULL;
}

const char *file_writer_scratch(const file_writer_t *writer) {
    return writer->scratch;
}

static void end_section(file_writer_t *writer) {
    if (writer->current.size) {
        list_push(&writer->sections, writer->current);
    }
}

void file_writer_begin(file_writer_t *writer, const char *kind, slice_t field) {
    end_section(writer);
    writer->current = (toc_entry_t){.kind = arena_copy(&writer->arena, slice_of(kind)),
                                    .field = arena_copy(&writer->arena, field)};
}

void file_writer_append(file_writer_t *writer, const void *data, size_t size) {
    if (size && !writer->current.size) {
        put_zeros(writer, -writer->size % FILE_ALIGNMENT);
        writer->current.offset = writer->size;
    }
    put(writer, (slice_t){data, size});
    writer->current.size += size;
}

static void append_range(file_writer_t *writer, spool_t *spool, uint64_t start, uint64_t end) {
    for (uint64_t at = start; at < end && !writer->failure.code; at += WRITE_BYTES) {
        slice_t bytes;
        if (!spool_read(spool, at, MINIMUM((uint64_t)WRITE_BYTES, end - at), &bytes,
                        &writer->failure)) {
            file_writer_append(writer, bytes.data, bytes.size);
        }
    }
}

void file_writer_append_spool(file_writer_t *writer, spool_t *spool) {
    append_range(writer, spool, 0, spool_size(spool));
}

void file_writer_append_part(file_writer_t *writer, file_writer_t **part) {
    file_writer_t *from = *part;
    end_section(from);
    if (!writer->failure.code) {
        writer->failure = from->failure;
    }
    for (size_t i = 0; i < from->sections.count; i++) {
        const toc_entry_t *section = &from->sections.items[i];
        file_writer_begin(writer, section->kind.data, section->field);
        append_range(writer, from->part, section->offset, section->offset + section->size);
    }
    file_writer_destroy(part);
}

uint64_t file_writer_offset(const file_writer_t *writer) {
    return writer->current.size;
}

status_t file_writer_finish(file_writer_t *writer, stamp_t *stamp, failure_t *err) {
    end_section(writer);
    sort_array(writer->sections.items, writer->sections.count, sizeof(toc_entry_t),
               compare_entries);
    buffer_t contents = {0};
    record_pack(contents_record(), &(contents_t){writer->sections.items, writer->sections.count},
                &contents);
    trailer_t trailer = {.contents_offset = writer->size, .contents_size = contents.size};
    put(writer, buffer_slice(&contents));
    buffer_free(&contents);
    put_zeros(writer, FILE_ALIGNMENT);
    flush(writer);

    slice_t checksums = {(const char *)writer->checksums.items,
                         writer->checksums.count * sizeof(uint64_t)};
    trailer.body_size = writer->size;
    trailer.body_checksum = hash_bytes(checksums);
    write_out(writer, checksums.data, checksums.size);
    write_out(writer, &trailer, sizeof trailer);
    if (writer->failure.code) {
        *err = writer->failure;
        return failure_code(err);
    }
    *stamp = (stamp_t){writer->size + checksums.size + sizeof trailer,
                       hash_bytes((slice_t){(const char *)&trailer, sizeof trailer})};
    return STATUS_OK;
}
