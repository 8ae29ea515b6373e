#include "actors/ingestor/upload.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/system.h"
#include "proto/api/write.h"

enum { NAME_BYTES = 4096 };

typedef struct {
    bool present;
    byte_range_t range;
} stored_range_t;

struct upload_parts {
    int fd;
    LIST(stored_range_t) slots; /* by number */
};

status_t upload_parts_open(upload_parts_t **out, const char *folder, failure_t *err) {
    int fd;
    TRY(fd_open_nameless(&fd, folder, err));
    *out = zalloc(sizeof **out);
    (*out)->fd = fd;
    return STATUS_OK;
}

void upload_parts_destroy(upload_parts_t **parts) {
    if (*parts) {
        close((*parts)->fd);
        free((*parts)->slots.items);
        free(*parts);
        *parts = NULL;
    }
}

/* If this fails, the space comes back when the upload ends. */
static void truncate_file(const upload_parts_t *parts, off_t size) {
    while (ftruncate(parts->fd, size) && errno == EINTR) {
    }
}

void upload_parts_empty(upload_parts_t *parts) {
    truncate_file(parts, 0);
}

uint64_t upload_parts_bytes(const upload_parts_t *parts) {
    struct stat info;
    return parts && fstat(parts->fd, &info) == 0 ? (uint64_t)info.st_blocks * S_BLKSIZE : 0;
}

uint64_t build_bytes(const build_t *build) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < build->files_count; i++) {
        for (size_t j = 0; j < build->files[i].ranges_count; j++) {
            bytes += build->files[i].ranges[j].size;
        }
    }
    return bytes;
}

status_t upload_parts_put(upload_parts_t *parts, uint32_t number, slice_t bytes, failure_t *err) {
    off_t end = lseek(parts->fd, 0, SEEK_END);
    if (end < 0) {
        return failure_errno(err, "find the end of the upload");
    }
    if (fd_write(parts->fd, bytes, "the upload", err)) {
        truncate_file(parts, end);
        return failure_code(err);
    }
    while (parts->slots.count <= number) {
        list_push(&parts->slots, (stored_range_t){0});
    }
    stored_range_t *slot = &parts->slots.items[number];
    if (slot->range.size) {
        /* Where this is not supported, the space comes back when the upload ends. */
        fallocate(parts->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)slot->range.offset,
                  (off_t)slot->range.size);
    }
    *slot = (stored_range_t){true, {(uint64_t)end, bytes.size}};
    return STATUS_OK;
}

/* Assigns the parts, in order, to the files of a build. */
typedef struct {
    const upload_parts_t *parts;
    size_t next;
    build_t *build;
    arena_t *arena;
} part_assigner_t;

/* Numbers start at 0 or at 1. */
static size_t first_number(const upload_parts_t *parts) {
    return parts->slots.count && parts->slots.items[0].present ? 0 : 1;
}

static status_t assign(part_assigner_t *assigner, upload_file_t file, size_t count,
                       failure_t *err) {
    const upload_parts_t *parts = assigner->parts;
    for (; count > 0; count--, assigner->next++) {
        if (assigner->next >= parts->slots.count || !parts->slots.items[assigner->next].present) {
            return failure_set(err, STATUS_INVALID, "part %zu of the upload is missing",
                               assigner->next);
        }
        arena_push(assigner->arena, file.ranges, file.ranges_count,
                   parts->slots.items[assigner->next].range);
    }
    arena_push(assigner->arena, assigner->build->files, assigner->build->files_count, file);
    return STATUS_OK;
}

static status_t assign_named(part_assigner_t *assigner, const value_t *described, failure_t *err) {
    commit_file_t given;
    TRY(commit_file_parse(&given, described, "a file of the commit", err));
    upload_file_t file = {.name = given.name, .field = given.vectors};
    if (file.name.size == 0 || file.name.size > NAME_BYTES) {
        return failure_set(err, STATUS_INVALID,
                           "each file of the commit needs a \"name\" of 1 to %d bytes", NAME_BYTES);
    }
    return assign(assigner, file, given.parts, err);
}

/* With neither a list of files nor a count, each stored part is a file. */
static status_t assign_all(part_assigner_t *assigner, const value_t *files, size_t count,
                           failure_t *err) {
    if (files->kind && count) {
        return failure_set(err, STATUS_INVALID, "give the commit \"parts\" or \"files\", not both");
    }
    for (size_t i = 0; i < files->count; i++) {
        TRY(assign_named(assigner, &files->items[i], err));
    }
    size_t stored = assigner->parts->slots.count;
    size_t end = count ? assigner->next + count : MAXIMUM(stored, assigner->next + 1);
    while (!files->kind && assigner->next < end) {
        upload_file_t file = {.name = arena_printf(assigner->arena, "part %zu", assigner->next)};
        TRY(assign(assigner, file, 1, err));
    }
    if (assigner->next < stored) {
        return failure_set(err, STATUS_INVALID,
                           "the upload has a part %zu, which the commit does not count",
                           stored - 1);
    }
    return STATUS_OK;
}

status_t upload_parts_to_build(const upload_parts_t *parts, const value_t *options, build_t *build,
                               arena_t *arena, failure_t *err) {
    commit_request_t request;
    *build = (build_t){.fd = (uint32_t)parts->fd};
    TRY(commit_request_parse(&request, options, "the commit", err));
    TRY(request_parse_part(ingest_options_record(), &build->options, options, "the commit", err));
    return assign_all(&(part_assigner_t){parts, first_number(parts), build, arena}, &request.files,
                      request.parts, err);
}

status_t upload_body_to_build(const upload_parts_t *parts, slice_t name, const value_t *options,
                              build_t *build, arena_t *arena, failure_t *err) {
    *build = (build_t){.fd = (uint32_t)parts->fd};
    TRY(ingest_options_parse(&build->options, options, "the request", err));
    return assign(&(part_assigner_t){parts, first_number(parts), build, arena},
                  (upload_file_t){.name = name}, 1, err);
}
