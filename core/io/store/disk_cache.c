/* The cache is one flat folder. A copy is named by a 128-bit hash of its store and its name, and
 * arrives by rename(), so processes need no lock. Its modification time is that of its last use.
 *
 * Eviction has to list the folder. So a process does it with the first file that it keeps, and then
 * each time that it has added a sixteenth of the bound. */
#include "core/io/store/disk_cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/environment.h"
#include "core/base/hash.h"
#include "core/base/memory.h"
#include "core/base/system.h"

#define COPY "copy-"
#define DRAFT "draft-"

enum {
    BOUND_MIB = 10 << 10,
    SWEEPS_PER_BOUND = 16,
    BLOCK_BYTES = 4096,
    DRAFT_GRACE_S = 60, /* covers the moment between making a draft and locking it */
};

struct disk_cache {
    arena_t arena;
    const char *path;
    int folder; /* -1 if nothing is kept */
    XXH128_hash_t owner;
    int64_t bound_bytes;
    _Atomic int64_t bytes_until_sweep;
};

typedef struct {
    char text[sizeof COPY + 32];
} entry_name_t;

typedef struct {
    entry_name_t name;
    int64_t used_ns;
    int64_t bytes;
} cached_file_t;

static entry_name_t copy_name(const disk_cache_t *cache, const char *name) {
    XXH128_hash_t hash = XXH3_128bits_withSeed(name, strlen(name), cache->owner.low64);
    entry_name_t entry;
    snprintf(entry.text, sizeof entry.text, COPY "%016" PRIx64 "%016" PRIx64,
             hash.high64 ^ cache->owner.high64, hash.low64);
    return entry;
}

static entry_name_t draft_name(draft_t draft) {
    entry_name_t entry;
    snprintf(entry.text, sizeof entry.text, DRAFT "%016" PRIx64, draft.key);
    return entry;
}

static const char *choose_path(arena_t *arena) {
    static const char *const places[][2] = {
        {"TUTTI_CACHE", ""}, {"XDG_CACHE_HOME", "/tutti"}, {"HOME", "/.cache/tutti"}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *base = environment_text(places[i][0]);
        if (base) {
            return arena_printf(arena, "%s%s/objects", base, places[i][1]).data;
        }
    }
    return NULL;
}

static status_t open_folder(disk_cache_t *cache, failure_t *err) {
    const char *path = cache->path = choose_path(&cache->arena);
    if (!path) {
        return failure_set(err, STATUS_INVALID, "HOME is not set");
    }
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        const char *part = arena_copy(&cache->arena, (slice_t){path, (size_t)(end - path)}).data;
        if (mkdir(part, 0700) && errno != EEXIST) {
            return failure_errno(err, "make the folder %s", part);
        }
    }
    struct stat info;
    cache->folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (cache->folder < 0 || fstat(cache->folder, &info)) {
        return failure_errno(err, "open %s", path);
    }
    if (info.st_uid != geteuid() || (info.st_mode & S_IWOTH)) {
        return failure_set(err, STATUS_INVALID, "other users can write to %s", path);
    }
    return STATUS_OK;
}

status_t disk_cache_open(disk_cache_t **out, const char *owner, failure_t *err) {
    int64_t bound_mib = BOUND_MIB;
    TRY(environment_number("TUTTI_CACHE_MIB", 1, 1 << 30, &bound_mib, err));
    disk_cache_t *cache = zalloc(sizeof *cache);
    cache->path = "/var/tmp";
    cache->folder = -1;
    cache->bound_bytes = bound_mib << 20;
    if (owner && open_folder(cache, err)) {
        disk_cache_destroy(&cache);
        err->code = err->code == STATUS_NOT_FOUND ? STATUS_IO : err->code;
        return failure_wrap(err, "open the cache (TUTTI_CACHE names its place)");
    }
    cache->owner = XXH3_128bits(owner, owner ? strlen(owner) : 0);
    *out = cache;
    return STATUS_OK;
}

void disk_cache_destroy(disk_cache_t **cache) {
    if (*cache) {
        if ((*cache)->folder >= 0) {
            close((*cache)->folder);
        }
        arena_free(&(*cache)->arena);
        free(*cache);
        *cache = NULL;
    }
}

const char *disk_cache_scratch(const disk_cache_t *cache) {
    return cache->path;
}

status_t disk_cache_draft(disk_cache_t *cache, draft_t *out, failure_t *err) {
    out->key = entropy_u64();
    out->fd = cache->folder < 0 ? memfd_create("draft", MFD_CLOEXEC)
                                : openat(cache->folder, draft_name(*out).text,
                                         O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (out->fd < 0) {
        failure_format_errno(err, "write to the cache in %s", cache->path);
        return err->code = STATUS_IO; /* `not_found` would mean that the store lacks a file */
    }
    flock(out->fd, LOCK_EX | LOCK_NB);
    return STATUS_OK;
}

void disk_cache_discard(disk_cache_t *cache, draft_t draft) {
    unlinkat(cache->folder, draft_name(draft).text, 0);
}

static void remove_if_abandoned(const disk_cache_t *cache, const char *draft,
                                const struct stat *info) {
    if (info->st_mtime + DRAFT_GRACE_S > clock_wall_ns() / SECOND_NS) {
        return;
    }
    int fd = openat(cache->folder, draft, O_RDWR | O_CLOEXEC);
    if (fd >= 0) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0) {
            unlinkat(cache->folder, draft, 0);
        }
        close(fd);
    }
}

static int64_t space_for(const struct stat *info) {
    return MAXIMUM(info->st_size, BLOCK_BYTES);
}

static int newest_first(const void *a, const void *b) {
    return COMPARE(((const cached_file_t *)b)->used_ns, ((const cached_file_t *)a)->used_ns);
}

static void sweep(const disk_cache_t *cache) {
    DIR *stream = opendir(cache->path);
    if (!stream) {
        return;
    }
    LIST(cached_file_t) copies = {0};
    for (const struct dirent *entry; (entry = readdir(stream));) {
        slice_t name = slice_of(entry->d_name);
        struct stat info;
        if (fstatat(cache->folder, name.data, &info, AT_SYMLINK_NOFOLLOW)) {
            continue;
        }
        if (slice_starts_with(name, SLICE(DRAFT))) {
            remove_if_abandoned(cache, name.data, &info);
        } else if (slice_starts_with(name, SLICE(COPY)) && name.size < sizeof(entry_name_t)) {
            cached_file_t copy = {.used_ns = info.st_mtim.tv_sec * SECOND_NS + info.st_mtim.tv_nsec,
                                  .bytes = space_for(&info)};
            memcpy(copy.name.text, name.data, name.size);
            list_push(&copies, copy);
        }
    }
    closedir(stream);
    sort_array(copies.items, copies.count, sizeof *copies.items, newest_first);
    int64_t kept_bytes = 0;
    for (size_t i = 0; i < copies.count; i++) {
        if (kept_bytes + copies.items[i].bytes <= cache->bound_bytes) {
            kept_bytes += copies.items[i].bytes;
        } else {
            unlinkat(cache->folder, copies.items[i].name.text, 0);
        }
    }
    free(copies.items);
}

/* The time is given, since the kernel's own stamps are too coarse to put uses in order. */
static void mark_used(int fd) {
    int64_t now_ns = clock_wall_ns();
    struct timespec now = {now_ns / SECOND_NS, now_ns % SECOND_NS};
    futimens(fd, (struct timespec[]){now, now});
}

void disk_cache_keep(disk_cache_t *cache, draft_t draft, const char *name) {
    int folder = cache->folder;
    struct stat info;
    mark_used(draft.fd);
    if (folder < 0 || fstat(draft.fd, &info) || fdatasync(draft.fd) ||
        renameat(folder, draft_name(draft).text, folder, copy_name(cache, name).text)) {
        disk_cache_discard(cache, draft);
    } else if (atomic_fetch_sub(&cache->bytes_until_sweep, space_for(&info)) < space_for(&info)) {
        cache->bytes_until_sweep = cache->bound_bytes / SWEEPS_PER_BOUND;
        sweep(cache);
    }
}

int disk_cache_find(disk_cache_t *cache, const char *name) {
    int fd = openat(cache->folder, copy_name(cache, name).text, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        mark_used(fd);
    }
    return fd;
}

bool disk_cache_has(const disk_cache_t *cache, const char *name) {
    return faccessat(cache->folder, copy_name(cache, name).text, R_OK, AT_EACCESS) == 0;
}

bool disk_cache_drop(disk_cache_t *cache, const char *name) {
    return unlinkat(cache->folder, copy_name(cache, name).text, 0) == 0;
}
