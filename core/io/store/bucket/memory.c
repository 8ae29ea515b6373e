/* Each bucket is a list of objects in the order of their keys. One lock guards them all. */
#include "core/io/store/bucket/memory.h"

#include <pthread.h>

#include "core/base/memory.h"
#include "core/base/system.h"

typedef struct {
    struct listed_file file;
    const char *stamp;
    char *bytes; /* followed by the key and the stamp */
} object_t;

typedef struct memory {
    bucket_t bucket;
    struct memory *next;
    LIST(object_t) objects;
    int64_t ahead_ns;
    bool stopped; /* the clock stands still at `ahead_ns` */
    char name[];
} memory_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static memory_t *buckets;

static memory_t *lock_bucket(bucket_t *bucket) {
    pthread_mutex_lock(&lock);
    return (memory_t *)bucket;
}

static status_t unlock(status_t status) {
    pthread_mutex_unlock(&lock);
    return status;
}

static int64_t now_ns(const memory_t *self) {
    return (self->stopped ? 0 : clock_wall_ns()) + self->ahead_ns;
}

/* The index of the first object whose key is not less than `key`. */
static size_t lower_bound(const memory_t *self, const char *key) {
    size_t low = 0;
    for (size_t high = self->objects.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(self->objects.items[middle].file.name.data, key) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static object_t *find(const memory_t *self, const char *key) {
    size_t place = lower_bound(self, key);
    return place < self->objects.count && slice_is(self->objects.items[place].file.name, key)
               ? &self->objects.items[place]
               : NULL;
}

static status_t missing(failure_t *err) {
    return failure_set(err, STATUS_NOT_FOUND, "there is no such file");
}

static status_t insert(memory_t *self, object_t object, failure_t *err) {
    if (find(self, object.file.name.data)) {
        return failure_set(err, STATUS_CONFLICT, "it exists already");
    }
    object.file.modified_ns = now_ns(self);
    size_t place = lower_bound(self, object.file.name.data);
    list_reserve(&self->objects, self->objects.count + 1);
    object_t *slot = &self->objects.items[place];
    memmove(slot + 1, slot, (self->objects.count++ - place) * sizeof *slot);
    *slot = object;
    return STATUS_OK;
}

static status_t create(bucket_t *bucket, const object_upload_t *upload, arena_t *arena,
                       failure_t *err) {
    (void)arena;
    size_t key_size = strlen(upload->key);
    size_t stamp_size = strlen(upload->stamp);
    char *bytes = zalloc(upload->size + key_size + stamp_size + 2);
    char *key = memcpy(bytes + upload->size, upload->key, key_size + 1);
    object_t object = {.file = {.name = {key, key_size}, .size = upload->size},
                       .stamp = memcpy(key + key_size + 1, upload->stamp, stamp_size + 1),
                       .bytes = bytes};
    if (fd_read_at(upload->fd, bytes, upload->size, 0, "the draft", err) ||
        unlock(insert(lock_bucket(bucket), object, err))) {
        free(bytes);
        return failure_code(err);
    }
    return STATUS_OK;
}

static status_t get(bucket_t *bucket, const char *key, int fd, arena_t *arena, failure_t *err) {
    (void)arena;
    const object_t *object = find(lock_bucket(bucket), key);
    return unlock(object ? fd_write(fd, (slice_t){object->bytes, object->file.size}, "a copy", err)
                         : missing(err));
}

static status_t head(bucket_t *bucket, const char *key, const char **stamp, arena_t *arena,
                     failure_t *err) {
    const object_t *object = find(lock_bucket(bucket), key);
    if (object) {
        *stamp = arena_copy(arena, slice_of(object->stamp)).data;
    }
    return unlock(object ? STATUS_OK : missing(err));
}

/* A token is the first key of its page. */
static status_t list(bucket_t *bucket, const page_request_t *request, page_t *out, arena_t *arena,
                     failure_t *err) {
    (void)err;
    const memory_t *self = lock_bucket(bucket);
    const char *skip_to = request->token ? request->token : request->after;
    const char *from = skip_to && strcmp(skip_to, request->prefix) > 0 ? skip_to : request->prefix;
    listing_t *listing = &out->listing;
    listing->now_ns = now_ns(self);
    for (size_t i = lower_bound(self, from); i < self->objects.count && !out->token; i++) {
        struct listed_file file = self->objects.items[i].file;
        if (!slice_starts_with(file.name, slice_of(request->prefix))) {
            break;
        }
        file.name = arena_copy(arena, file.name);
        if (listing->count == (size_t)request->most) {
            out->token = file.name.data;
        } else {
            arena_push(arena, listing->files, listing->count, file);
        }
    }
    return unlock(STATUS_OK);
}

static status_t remove_object(bucket_t *bucket, const char *key, arena_t *arena, failure_t *err) {
    (void)arena;
    memory_t *self = lock_bucket(bucket);
    object_t *object = find(self, key);
    if (object) {
        free(object->bytes);
        const object_t *last = &self->objects.items[--self->objects.count];
        memmove(object, object + 1, (size_t)(last - object) * sizeof *object);
    }
    return unlock(object ? STATUS_OK : missing(err));
}

static void keep_bucket(bucket_t *bucket) {
    (void)bucket;
}

/* Finds or makes a bucket. The caller holds the lock. */
static memory_t *named(const char *name) {
    static const bucket_methods_t methods = {create, get, head, list, remove_object, keep_bucket};
    memory_t *self = buckets;
    while (self && strcmp(self->name, name) != 0) {
        self = self->next;
    }
    if (!self) {
        self = zalloc(sizeof *self + strlen(name) + 1);
        memcpy(self->name, name, strlen(name) + 1);
        self->bucket = (bucket_t){.methods = &methods, .address = self->name, .in_memory = true};
        self->next = buckets;
        buckets = self;
    }
    return self;
}

status_t memory_open(bucket_t **out, const char *name, failure_t *err) {
    (void)err;
    pthread_mutex_lock(&lock);
    *out = &named(name)->bucket;
    return unlock(STATUS_OK);
}

void memory_advance(const char *name, int64_t by_ns) {
    pthread_mutex_lock(&lock);
    named(name)->ahead_ns += by_ns;
    pthread_mutex_unlock(&lock);
}

void memory_set_clock(const char *name, int64_t time_ns) {
    pthread_mutex_lock(&lock);
    memory_t *self = named(name);
    self->ahead_ns = time_ns;
    self->stopped = true;
    pthread_mutex_unlock(&lock);
}
