/* Everything that object stores have in common, whichever the service.
 *
 * Each upload bears a random stamp. A request that is sent again after its reply was lost finds its
 * key taken, and the stamp tells by whom. The content could not: two writers may send the same
 * bytes.
 *
 * One empty object, the mark, does three jobs. It says that the prefix is tutti's. Its stamp tells
 * the cache this database from an earlier one at the same URL. And creating it once more, which
 * must fail, proves that the service keeps writes create-only. */
#include "core/io/store/object_store.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/environment.h"
#include "core/base/host.h"
#include "core/base/memory.h"
#include "core/base/system.h"
#include "core/io/store/disk_cache.h"

#define MARK "_store/mark"

enum { PAGE_KEYS = 1000, PART_MIB = 64, SMALLEST_PART_MIB = 5 };

typedef struct {
    store_t store;
    arena_t arena;
    bucket_t *bucket;
    const char *prefix; /* empty, or ends in a slash */
    disk_cache_t *cache;
    int64_t page_keys;
    int64_t part_mib;
    atomic_bool probed;
} object_store_t;

static object_store_t *self_of(store_t *store) {
    return (object_store_t *)store;
}

static const char *key_of(const object_store_t *self, const char *name, arena_t *arena) {
    return arena_printf(arena, "%s%s", self->prefix, name).data;
}

/* Ends a call: frees its arena, and says in a failure what was being done. */
static status_t finish(const store_t *store, status_t status, const char *action, const char *name,
                       arena_t *arena, failure_t *err) {
    arena_free(arena);
    return status ? failure_wrap(err, "%s %s/%s", action, store->location, name) : STATUS_OK;
}

/* The stamp is NULL if there is no such file. */
static status_t read_stamp(object_store_t *self, const char *name, const char **stamp,
                           arena_t *arena, failure_t *err) {
    status_t status =
        self->bucket->methods->head(self->bucket, key_of(self, name, arena), stamp, arena, err);
    if (status == STATUS_NOT_FOUND) {
        *stamp = NULL;
        return STATUS_OK;
    }
    return status;
}

static status_t create_object(object_store_t *self, const char *name, int fd, uint64_t size,
                              arena_t *arena, failure_t *err) {
    object_upload_t upload = {
        .key = key_of(self, name, arena),
        .fd = fd,
        .size = size,
        .stamp =
            arena_printf(arena, "%016" PRIx64 "%016" PRIx64, entropy_u64(), entropy_u64()).data,
        .part_bytes = (uint64_t)self->part_mib << 20,
    };
    /* An upload in parts that is completed twice is `not_found` the second time. */
    status_t status = self->bucket->methods->create(self->bucket, &upload, arena, err);
    if (status != STATUS_CONFLICT && status != STATUS_NOT_FOUND) {
        return status;
    }
    failure_t refusal = *err;
    const char *stamp;
    TRY(read_stamp(self, name, &stamp, arena, err));
    if (stamp && strcmp(stamp, upload.stamp) == 0) {
        return STATUS_OK;
    }
    return stamp || status == STATUS_CONFLICT
               ? failure_set(err, STATUS_CONFLICT, "it exists already")
               : failure_set(err, STATUS_IO, "%s", refusal.message);
}

static status_t probe(object_store_t *self, arena_t *arena, failure_t *err) {
    for (int created = 0; !self->probed; created++) {
        if (created == 2) {
            failure_t ignored;
            self->bucket->methods->remove(self->bucket, key_of(self, MARK, arena), arena, &ignored);
            return failure_set(err, STATUS_INVALID,
                               "%s ignores create-only writes (such as If-None-Match: *), so "
                               "writers would overwrite each other's commits; use a server that "
                               "honours them",
                               self->bucket->address);
        }
        status_t status = create_object(self, MARK, -1, 0, arena, err);
        if (status == STATUS_CONFLICT) {
            self->probed = true;
        } else if (status) {
            return failure_wrap(err, "try a create-only write");
        }
    }
    return STATUS_OK;
}

static status_t start_draft(store_t *store, draft_t *out, failure_t *err) {
    return disk_cache_draft(self_of(store)->cache, out, err);
}

static void abandon(store_t *store, draft_t draft) {
    disk_cache_discard(self_of(store)->cache, draft);
    close(draft.fd);
}

static status_t publish(store_t *store, draft_t draft, const char *name, failure_t *err) {
    arena_t arena = {0};
    struct stat info;
    status_t status = fstat(draft.fd, &info) ? failure_errno(err, "measure the draft")
                                             : probe(self_of(store), &arena, err);
    if (!status) {
        status = create_object(self_of(store), name, draft.fd, (uint64_t)info.st_size, &arena, err);
    }
    /* Folders such as _versions hold bookkeeping, which is read with store_get. */
    if (status == STATUS_OK && name[0] != '_') {
        disk_cache_keep(self_of(store)->cache, draft, name);
        close(draft.fd);
    } else {
        abandon(store, draft);
    }
    return finish(store, status, "write", name, &arena, err);
}

/* Leaves `fd` at its start. */
static status_t download(object_store_t *self, const char *name, int fd, failure_t *err) {
    arena_t arena = {0};
    status_t status =
        self->bucket->methods->get(self->bucket, key_of(self, name, &arena), fd, &arena, err);
    lseek(fd, 0, SEEK_SET);
    return finish(&self->store, status, "read", name, &arena, err);
}

static status_t open_file(store_t *store, const char *name, int *fd, failure_t *err) {
    object_store_t *self = self_of(store);
    *fd = disk_cache_find(self->cache, name);
    if (*fd >= 0) {
        return STATUS_OK;
    }
    draft_t draft;
    TRY(disk_cache_draft(self->cache, &draft, err));
    if (download(self, name, draft.fd, err)) {
        abandon(store, draft);
        return failure_code(err);
    }
    disk_cache_keep(self->cache, draft, name);
    *fd = draft.fd;
    return STATUS_OK;
}

static status_t get(store_t *store, const char *name, slice_t *bytes, arena_t *arena,
                    failure_t *err) {
    int fd = memfd_create("download", MFD_CLOEXEC);
    if (fd < 0) {
        return failure_errno(err, "read %s/%s", store->location, name);
    }
    bool failed =
        download(self_of(store), name, fd, err) || fd_read_all(fd, name, bytes, arena, err);
    close(fd);
    return failed ? failure_code(err) : STATUS_OK;
}

static status_t file_exists(store_t *store, const char *name, bool *exists, failure_t *err) {
    arena_t arena = {0};
    const char *stamp = NULL;
    status_t status = read_stamp(self_of(store), name, &stamp, &arena, err);
    *exists = stamp != NULL;
    return finish(store, status, "look for", name, &arena, err);
}

/* Adds the files right inside the folder `prefix`, and not the empty object by which some tools
 * stand for the folder itself. */
static void add_page(const object_store_t *self, slice_t prefix, const listing_t *page,
                     listing_t *out, arena_t *arena) {
    for (size_t i = 0; i < page->count; i++) {
        struct listed_file file = page->files[i];
        if (file.name.size > prefix.size && slice_starts_with(file.name, prefix) &&
            !memchr(file.name.data + prefix.size, '/', file.name.size - prefix.size)) {
            file.name = arena_copy(arena, slice_from(file.name, strlen(self->prefix)));
            arena_push(arena, out->files, out->count, file);
        }
    }
}

/* The time is the first page's, so that no file seems older than it is. */
static status_t list_pages(object_store_t *self, page_request_t request, listing_t *out,
                           arena_t *arena, arena_t *page_arena, failure_t *err) {
    do {
        page_t page = {0};
        arena_reset(page_arena);
        TRY(self->bucket->methods->list(self->bucket, &request, &page, page_arena, err));
        if (page.token && request.token && strcmp(page.token, request.token) == 0) {
            return failure_set(err, STATUS_IO, "the server sends the same page again and again");
        }
        if (!request.token) {
            out->now_ns = page.listing.now_ns ? page.listing.now_ns : clock_wall_ns();
        }
        add_page(self, slice_of(request.prefix), &page.listing, out, arena);
        request.token = page.token ? arena_copy(arena, slice_of(page.token)).data : NULL;
    } while (request.token);
    sort_array(out->files, out->count, sizeof *out->files, slice_compare_indirect);
    return STATUS_OK;
}

static status_t list_after(store_t *store, const char *folder, const char *after, listing_t *out,
                           arena_t *arena, failure_t *err) {
    object_store_t *self = self_of(store);
    page_request_t request = {.prefix = arena_printf(arena, "%s%s/", self->prefix, folder).data,
                              .after = after ? key_of(self, after, arena) : NULL,
                              .most = (int)self->page_keys};
    *out = (listing_t){0};
    arena_t page_arena = {0};
    status_t status = list_pages(self, request, out, arena, &page_arena, err);
    return finish(store, status, "list", folder, &page_arena, err);
}

static status_t list(store_t *store, const char *folder, listing_t *out, arena_t *arena,
                     failure_t *err) {
    return list_after(store, folder, NULL, out, arena, err);
}

static status_t remove_file(store_t *store, const char *name, failure_t *err) {
    object_store_t *self = self_of(store);
    arena_t arena = {0};
    disk_cache_drop(self->cache, name);
    status_t status =
        self->bucket->methods->remove(self->bucket, key_of(self, name, &arena), &arena, err);
    return finish(store, status == STATUS_NOT_FOUND ? STATUS_OK : status, "remove", name, &arena,
                  err);
}

static bool is_cached(store_t *store, const char *name) {
    return self_of(store)->bucket->in_memory || disk_cache_has(self_of(store)->cache, name);
}

static bool uncache(store_t *store, const char *name) {
    return disk_cache_drop(self_of(store)->cache, name);
}

static void destroy(store_t *store) {
    object_store_t *self = self_of(store);
    if (self->bucket) {
        self->bucket->methods->destroy(self->bucket);
    }
    disk_cache_destroy(&self->cache);
    arena_free(&self->arena);
    free(self);
}

/* Finds any key with this start, other than a folder's placeholder; empty if there is none. */
static status_t find_any(object_store_t *self, const char *start, slice_t *key, failure_t *err) {
    page_request_t request = {.prefix = key_of(self, start, &self->arena), .most = 2};
    *key = (slice_t){0};
    do {
        page_t page = {0};
        TRY(self->bucket->methods->list(self->bucket, &request, &page, &self->arena, err));
        for (size_t i = 0; i < page.listing.count && !key->size; i++) {
            slice_t name = page.listing.files[i].name;
            *key = slice_is(name, request.prefix) ? *key : name;
        }
        request.token = page.token;
    } while (request.token && !key->size);
    return STATUS_OK;
}

/* The mark is looked for after the listing, since another process may be making it just now. A
 * database that was copied here by other tools has versions and no mark. */
static status_t claim(object_store_t *self, const char **identity, failure_t *err) {
    slice_t other;
    slice_t version;
    TRY(find_any(self, "", &other, err));
    TRY(read_stamp(self, MARK, identity, &self->arena, err));
    if (*identity) {
        return STATUS_OK;
    }
    TRY(find_any(self, STORE_VERSIONS "/", &version, err));
    if (other.size && !version.size) {
        return failure_set(err, STATUS_INVALID,
                           "it is no database, and is not empty (it has %.*s): name a new prefix",
                           SLICE_ARGS(other));
    }
    TRY(probe(self, &self->arena, err));
    return read_stamp(self, MARK, identity, &self->arena, err);
}

static status_t require_database(object_store_t *self, const char **identity, failure_t *err) {
    slice_t version;
    TRY(find_any(self, STORE_VERSIONS "/", &version, err));
    return version.size ? read_stamp(self, MARK, identity, &self->arena, err)
                        : failure_set(err, STATUS_NOT_FOUND, "there is no database there");
}

static status_t split_url(object_store_t *self, const char *url, const char **bucket,
                          failure_t *err) {
    const char *start = strstr(url, "://") + strlen("://");
    slice_t name = {start, strcspn(start, "/")};
    if (!is_plain_name(name) || strpbrk(start, "?#")) {
        /* The URL is not repeated, since what is wrong with it may be a password. */
        return failure_set(err, STATUS_INVALID,
                           "the URL must be %.*sBUCKET or %.*sBUCKET/PREFIX, with no user or query",
                           (int)(start - url), url, (int)(start - url), url);
    }
    slice_t path = slice_of(start + name.size);
    while (path.size && path.data[path.size - 1] == '/') {
        path.size--;
    }
    const char *folder = arena_printf(&self->arena, "%.*s/", (int)path.size, path.data).data;
    if (strstr(folder, "//") || strstr(folder, "/./") || strstr(folder, "/../")) {
        return failure_set(err, STATUS_INVALID, "%s has a part that is empty, . or ..", url);
    }
    self->prefix = folder + 1;
    self->store.location =
        arena_copy(&self->arena, (slice_t){url, (size_t)(path.data - url) + path.size}).data;
    *bucket = arena_copy(&self->arena, name).data;
    return STATUS_OK;
}

static status_t connect_store(object_store_t *self, const char *url, bucket_opener_t *open_bucket,
                              bool create, failure_t *err) {
    const char *bucket;
    const char *identity;
    TRY(split_url(self, url, &bucket, err));
    TRY(environment_number("TUTTI_STORE_PAGE_KEYS", 1, PAGE_KEYS, &self->page_keys, err));
    TRY(environment_number("TUTTI_STORE_PART_MIB", SMALLEST_PART_MIB, 4000, &self->part_mib, err));
    if (open_bucket(&self->bucket, bucket, err) ||
        (create ? claim(self, &identity, err) : require_database(self, &identity, err))) {
        return failure_wrap(err, "open %s", self->store.location);
    }
    slice_t owner = arena_printf(&self->arena, "%s\n%s\n%s", self->bucket->address,
                                 self->store.location, identity ? identity : "");
    TRY(disk_cache_open(&self->cache, self->bucket->in_memory ? NULL : owner.data, err));
    self->store.scratch = disk_cache_scratch(self->cache);
    return STATUS_OK;
}

status_t object_store_open(store_t **out, const char *url, bucket_opener_t *open_bucket,
                           bool create, failure_t *err) {
    static const store_methods_t methods = {
        .draft = start_draft,
        .publish = publish,
        .abandon = abandon,
        .open_file = open_file,
        .exists = file_exists,
        .list = list,
        .remove = remove_file,
        .destroy = destroy,
        .get = get,
        .list_after = list_after,
        .is_cached = is_cached,
        .uncache = uncache,
    };
    object_store_t *self = zalloc(sizeof *self);
    self->store.methods = &methods;
    self->store.leases_lapse = true;
    self->store.owner = store_new_owner();
    self->page_keys = PAGE_KEYS;
    self->part_mib = PART_MIB;
    if (connect_store(self, url, open_bucket, create, err)) {
        destroy(&self->store);
        return failure_code(err);
    }
    *out = &self->store;
    return STATUS_OK;
}
