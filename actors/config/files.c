#include "actors/config/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/system.h"

const char *path_join(const char *folder, const char *name, arena_t *arena) {
    size_t size = strlen(folder);
    return arena_printf(arena, "%s%s%s", folder, size && folder[size - 1] == '/' ? "" : "/", name)
        .data;
}

const char *path_from(const char *folder, const char *path, arena_t *arena) {
    return path[0] == '/' ? path : path_join(folder, path, arena);
}

bool path_exists(const char *path) {
    return access(path, F_OK) == 0 || errno != ENOENT;
}

static status_t sync_parent(const char *path, arena_t *arena, failure_t *err) {
    const char *parent = dirname((char *)arena_copy(arena, slice_of(path)).data);
    int fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    status_t status = fd < 0 || fsync(fd) ? failure_errno(err, "sync %s", parent) : STATUS_OK;
    if (fd >= 0) {
        close(fd);
    }
    return status;
}

status_t folder_make(const char *path, arena_t *arena, failure_t *err) {
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        const char *part = arena_copy(arena, (slice_t){path, (size_t)(end - path)}).data;
        if (mkdir(part, end[strspn(end, "/")] ? 0777 : 0700) == 0) {
            TRY(sync_parent(part, arena, err));
        } else if (errno != EEXIST) {
            return failure_errno(err, "make the folder %s", part);
        }
    }
    return STATUS_OK;
}

/* `name` is link, which refuses a name that is taken, or rename, which replaces it. */
static status_t write_whole(const char *path, slice_t bytes, mode_t mode,
                            int (*name)(const char *, const char *), arena_t *arena,
                            failure_t *err) {
    const char *draft = arena_printf(arena, "%s.%016" PRIx64, path, entropy_u64()).data;
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0) {
        return failure_errno(err, "write %s", path);
    }
    status_t status = fd_write(fd, bytes, path, err);
    if (!status && (fsync(fd) || name(draft, path))) {
        status = failure_errno(err, "write %s", path);
    }
    close(fd);
    unlink(draft);
    return status ? status : sync_parent(path, arena, err);
}

status_t public_file_write(const char *path, slice_t bytes, arena_t *arena, failure_t *err) {
    slice_t before;
    return !path_read_all(path, &before, arena, err) && slice_equal(before, bytes)
               ? STATUS_OK
               : write_whole(path, bytes, 0644, rename, arena, err);
}

status_t secret_file_write(const char *path, slice_t bytes, arena_t *arena, failure_t *err) {
    return write_whole(path, bytes, 0600, link, arena, err);
}

status_t secret_file_read(const char *path, slice_t *text, arena_t *arena, failure_t *err) {
    struct stat info;
    if (stat(path, &info) == 0 && info.st_mode & S_IRWXO) {
        return failure_set(err, STATUS_INVALID,
                           "%s is a secret, and is open to every user: give it mode 0600", path);
    }
    TRY(path_read_all(path, text, arena, err));
    *text = slice_trim(*text);
    return STATUS_OK;
}
