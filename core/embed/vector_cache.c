/* After its header, the file is a binary tree of buckets, in the order of a heap. A key's bits
 * choose its path, and it lies in the first bucket on that path that had room. So the file grows
 * with its content, and needs no index in memory. Where a path is full as far as the file may grow,
 * an entry of its last bucket makes way.
 *
 * A bucket has the heads of its entries, and then their vectors. Writers take no turns: a checksum
 * shows whether a head and a vector belong together. */
#include "core/embed/vector_cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/hash.h"
#include "core/base/system.h"
#include "core/io/store/space.h"

enum { BUCKET_ENTRIES = 8, DISK_SHARE = 4 };

typedef struct {
    int64_t made_ns;
    uint64_t unstored; /* about how many entries no write has stored */
} cache_header_t;

typedef struct {
    XXH128_hash_t key; /* all zeros while the entry is free */
    uint64_t checksum;
} entry_head_t;

typedef struct {
    off_t head_offset;
    off_t vector_offset;
    entry_head_t head;
} cache_entry_t;

struct vector_cache {
    arena_t arena;
    const char *folder;
    const char *path;
    int fd;
    size_t vector_bytes;
    uint64_t bucket_bytes;
    uint64_t most_buckets;
    bool is_in_doubt;
    uint64_t used; /* entries that were found or put */
};

/* Object stores share their folder for temporary files. */
static const char *folder_of(store_t *store, arena_t *arena) {
    slice_t folder = arena_printf(arena, "%s/" VECTOR_CACHE_FOLDER, store_scratch(store));
    return store->is_local ? folder.data
                           : arena_printf(arena, "%s-%016" PRIx64, folder.data,
                                          hash_bytes(slice_of(store->location)))
                                 .data;
}

/* What lies past the end of the file reads as zeros. */
static void read_at(int fd, void *out, size_t size, off_t offset) {
    if (pread(fd, out, size, offset) != (ssize_t)size) {
        memset(out, 0, size);
    }
}

static bool write_at(int fd, const void *data, size_t size, off_t offset) {
    return pwrite(fd, data, size, offset) == (ssize_t)size;
}

static cache_header_t read_header(int fd) {
    cache_header_t header;
    read_at(fd, &header, sizeof header, 0);
    return header;
}

static void vector_cache_free(vector_cache_t **cache) {
    arena_free(&(*cache)->arena);
    free(*cache);
    *cache = NULL;
}

vector_cache_t *vector_cache_open(store_t *store, slice_t collection, const field_t *field) {
    vector_cache_t *cache = zalloc(sizeof *cache);
    uint64_t kind = hash_seeded(field->model, hash_seeded(field->name, field->dimensions));
    cache->folder = folder_of(store, &cache->arena);
    cache->path = arena_printf(&cache->arena, "%s/%.*s-%016" PRIx64, cache->folder,
                               SLICE_ARGS(collection), kind)
                      .data;
    mkdir(cache->folder, 0777);
    cache->fd = open(cache->path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (cache->fd < 0) {
        vector_cache_free(&cache);
        return NULL;
    }
    TEMP_FAILURE_RETRY(flock(cache->fd, LOCK_SH));
    cache->vector_bytes = field->dimensions * sizeof(float);
    cache->bucket_bytes = BUCKET_ENTRIES * (sizeof(entry_head_t) + cache->vector_bytes);
    uint64_t room = space_usable_bytes(store_scratch_space(store)) / DISK_SHARE;
    uint64_t size = (uint64_t)MAXIMUM(lseek(cache->fd, 0, SEEK_END), 0);
    cache->is_in_doubt = size > 0;
    cache->most_buckets =
        MINIMUM(MAXIMUM(room, size + cache->bucket_bytes - 1), VECTOR_CACHE_MOST_BYTES) /
        cache->bucket_bytes;
    return cache;
}

void vector_cache_close(vector_cache_t **cache, bool is_stored) {
    vector_cache_t *self = *cache;
    if (!self) {
        return;
    }
    cache_header_t header = read_header(self->fd);
    uint64_t stored = is_stored ? MINIMUM(self->used, header.unstored) : 0;
    header.unstored -= stored;
    if (header.unstored <= stored && flock(self->fd, LOCK_EX | LOCK_NB) == 0) {
        unlink(self->path);
        rmdir(self->folder);
    } else if (stored) {
        write_at(self->fd, &header, sizeof header, 0);
    }
    close(self->fd);
    vector_cache_free(cache);
}

/* The entry that has the key, or else the one that is to take it. False if there is no room. */
static bool locate(const vector_cache_t *cache, XXH128_hash_t key, cache_entry_t *out) {
    uint64_t path = key.low64;
    for (uint64_t bucket = 0; bucket < cache->most_buckets; path >>= 1) {
        entry_head_t heads[BUCKET_ENTRIES];
        off_t start = (off_t)(sizeof(cache_header_t) + bucket * cache->bucket_bytes);
        read_at(cache->fd, heads, sizeof heads, start);
        size_t i = 0;
        while (i < BUCKET_ENTRIES && heads[i].key.high64 && !XXH128_isEqual(heads[i].key, key)) {
            i++;
        }
        bucket = 2 * bucket + 1 + (path & 1);
        if (i < BUCKET_ENTRIES || bucket >= cache->most_buckets) {
            i = i < BUCKET_ENTRIES ? i : key.high64 / 2 % BUCKET_ENTRIES;
            *out =
                (cache_entry_t){start + (off_t)(i * sizeof *heads),
                                start + (off_t)(sizeof heads + i * cache->vector_bytes), heads[i]};
            return true;
        }
    }
    return false;
}

static XXH128_hash_t key_of(slice_t text) {
    XXH128_hash_t key = XXH3_128bits(text.data, text.size);
    key.high64 |= 1;
    return key;
}

static uint64_t checksum_of(const vector_cache_t *cache, XXH128_hash_t key, const float *vector) {
    return hash_seeded((slice_t){(const char *)vector, cache->vector_bytes}, key.high64);
}

bool vector_cache_get(vector_cache_t *cache, slice_t text, float *vector) {
    XXH128_hash_t key = key_of(text);
    cache_entry_t entry;
    if (!cache || !locate(cache, key, &entry) || !XXH128_isEqual(entry.head.key, key)) {
        return false;
    }
    read_at(cache->fd, vector, cache->vector_bytes, entry.vector_offset);
    bool is_sound = entry.head.checksum == checksum_of(cache, key, vector);
    cache->used += is_sound;
    return is_sound;
}

void vector_cache_put(vector_cache_t *cache, slice_t text, const float *vector) {
    XXH128_hash_t key = key_of(text);
    cache_entry_t entry;
    if (!cache || !locate(cache, key, &entry)) {
        return;
    }
    entry_head_t head = {key, checksum_of(cache, key, vector)};
    if (write_at(cache->fd, vector, cache->vector_bytes, entry.vector_offset) &&
        write_at(cache->fd, &head, sizeof head, entry.head_offset)) {
        cache_header_t header = read_header(cache->fd);
        header.made_ns = header.made_ns ? header.made_ns : clock_wall_ns();
        header.unstored++;
        cache->used += write_at(cache->fd, &header, sizeof header, 0);
    }
}

bool vector_cache_take_doubt(vector_cache_t *cache) {
    bool is_in_doubt = cache->is_in_doubt;
    cache->is_in_doubt = false;
    return is_in_doubt;
}

void vector_cache_clear(vector_cache_t *cache) {
    cache->used = 0;
    if (ftruncate(cache->fd, 0) != 0) {
        cache->most_buckets = 0; /* so that nothing is found */
    }
}

static void sweep_file(int folder, const char *name, int64_t before_ns, uint64_t *files,
                       uint64_t *bytes) {
    int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0) {
        return;
    }
    struct stat info;
    if (fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && read_header(fd).made_ns <= before_ns &&
        flock(fd, LOCK_EX | LOCK_NB) == 0 && unlinkat(folder, name, 0) == 0) {
        ++*files;
        *bytes += (uint64_t)info.st_blocks * S_BLKSIZE;
    }
    close(fd);
}

void vector_cache_sweep(store_t *store, int64_t seconds, uint64_t *files, uint64_t *bytes) {
    arena_t arena = {0};
    const char *folder = folder_of(store, &arena);
    int64_t before_ns = seconds ? clock_wall_ns() - seconds * SECOND_NS : INT64_MAX;
    DIR *stream = opendir(folder);
    if (stream) {
        for (const struct dirent *entry; (entry = readdir(stream));) {
            sweep_file(dirfd(stream), entry->d_name, before_ns, files, bytes);
        }
        closedir(stream);
        rmdir(folder);
    }
    arena_free(&arena);
}
