/* Chooses the kind of store by its location, and builds the calls on bytes from those on files. */
#include "core/io/store/store.h"

#include <ctype.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/system.h"
#include "core/io/http/http.h"
#include "core/io/store/azure/azure.h"
#include "core/io/store/bucket/memory.h"
#include "core/io/store/directory.h"
#include "core/io/store/gcs/gcs.h"
#include "core/io/store/object_store.h"
#include "core/io/store/s3/s3.h"

static const struct {
    const char *scheme;
    bucket_opener_t *open;
} services[] = {
    {"az", azure_open},
    {"gs", gcs_open},
    {"memory", memory_open},
    {"s3", s3_open},
};

/* Empty if the location is no URL. */
static slice_t scheme_of(const char *location) {
    size_t size = 0;
    while (isalnum((unsigned char)location[size]) || location[size] == '+') {
        size++;
    }
    return (slice_t){location, strncmp(location + size, "://", 3) == 0 ? size : 0};
}

static status_t open_file_url(store_t **out, const char *url, bool create, failure_t *err) {
    slice_t rest = slice_from(slice_of(url), strlen("file://"));
    if (slice_starts_with(rest, SLICE("localhost/"))) {
        rest = slice_from(rest, strlen("localhost"));
    }
    if (!slice_starts_with(rest, SLICE("/"))) {
        return failure_set(err, STATUS_INVALID, "%s needs an absolute path, as in file:///data/db",
                           url);
    }
    arena_t arena = {0};
    status_t status = directory_open(out, http_unescape(rest, &arena), create, err);
    arena_free(&arena);
    return status;
}

static bucket_opener_t *opener_of(slice_t scheme) {
    for (size_t i = 0; i < COUNT_OF(services); i++) {
        if (slice_is_any_case(scheme, services[i].scheme)) {
            return services[i].open;
        }
    }
    return NULL;
}

bool store_is_url(const char *location) {
    return scheme_of(location).size > 0;
}

status_t store_classify(const char *location, bool *is_folder, failure_t *err) {
    slice_t scheme = scheme_of(location);
    *is_folder = scheme.size == 0 || slice_is_any_case(scheme, "file");
    if (*is_folder || opener_of(scheme)) {
        return STATUS_OK;
    }
    return failure_set(err, STATUS_INVALID,
                       "a database cannot be kept at %.*s://; give a folder, or a URL that starts "
                       "with file://, s3://, gs:// or az://",
                       SLICE_ARGS(scheme));
}

status_t store_open(store_t **out, const char *location, bool create, failure_t *err) {
    bool is_folder;
    TRY(store_classify(location, &is_folder, err));
    if (!is_folder) {
        return object_store_open(out, location, opener_of(scheme_of(location)), create, err);
    }
    return (store_is_url(location) ? open_file_url : directory_open)(out, location, create, err);
}

void store_destroy(store_t **store) {
    if (*store) {
        (*store)->methods->destroy(*store);
        *store = NULL;
    }
}

uint64_t store_new_owner(void) {
    return entropy_u64() >> 2;
}

owner_state_t store_owner_state(store_t *store, uint64_t owner) {
    return store->methods->owner_state ? store->methods->owner_state(store, owner) : OWNER_UNKNOWN;
}

status_t store_check_path(store_t *store, failure_t *err) {
    return store->methods->check_path ? store->methods->check_path(store, err) : STATUS_OK;
}

const char *store_sidecar_path(const store_t *store, const char *name, arena_t *arena) {
    const char *slash = store->location[strlen(store->location) - 1] == '/' ? "" : "/";
    return store->is_local ? arena_printf(arena, "%s%s%s", store->location, slash, name).data
                           : NULL;
}

const char *store_scratch(store_t *store) {
    return store->scratch;
}

status_t store_draft(store_t *store, draft_t *out, failure_t *err) {
    return store->methods->draft(store, out, err);
}

status_t store_publish(store_t *store, draft_t draft, const char *name, failure_t *err) {
    return store->methods->publish(store, draft, name, err);
}

void store_abandon(store_t *store, draft_t draft) {
    store->methods->abandon(store, draft);
}

static status_t draft_bytes(store_t *store, const char *name, slice_t bytes, draft_t *draft,
                            failure_t *err) {
    TRY(store_draft(store, draft, err));
    if (fd_write(draft->fd, bytes, name, err)) {
        store_abandon(store, *draft);
        return failure_code(err);
    }
    return STATUS_OK;
}

status_t store_put(store_t *store, const char *name, slice_t bytes, failure_t *err) {
    draft_t draft;
    TRY(draft_bytes(store, name, bytes, &draft, err));
    return store_publish(store, draft, name, err);
}

status_t store_put_unsynced(store_t *store, const char *name, slice_t bytes, failure_t *err) {
    draft_t draft;
    TRY(draft_bytes(store, name, bytes, &draft, err));
    return store->methods->publish_unsynced
               ? store->methods->publish_unsynced(store, draft, name, err)
               : store_publish(store, draft, name, err);
}

status_t store_put_from(store_t *store, const char *name, int fd, uint64_t size, failure_t *err) {
    enum { CHUNK_BYTES = 1 << 20 };
    draft_t draft;
    TRY(store_draft(store, &draft, err));
    char *chunk = zalloc(CHUNK_BYTES);
    bool failed = false;
    for (uint64_t at = 0; !failed && at < size; at += CHUNK_BYTES) {
        slice_t bytes = {chunk, MINIMUM(size - at, (uint64_t)CHUNK_BYTES)};
        failed = fd_read_at(fd, chunk, bytes.size, at, name, err) ||
                 fd_write(draft.fd, bytes, name, err);
    }
    free(chunk);
    if (failed) {
        store_abandon(store, draft);
        return failure_code(err);
    }
    return store_publish(store, draft, name, err);
}

status_t store_duplicate(store_t *store, const char *from, const char *to, uint64_t size,
                         failure_t *err) {
    bool linked = false;
    TRY(store->methods->link ? store->methods->link(store, from, to, &linked, err) : STATUS_OK);
    if (linked) {
        return STATUS_OK;
    }
    int fd;
    TRY(store_open_file(store, from, &fd, err));
    status_t status = store_put_from(store, to, fd, size, err);
    close(fd);
    return status;
}

status_t store_sync_folder(store_t *store, const char *folder, failure_t *err) {
    return store->methods->sync_folder ? store->methods->sync_folder(store, folder, err)
                                       : STATUS_OK;
}

status_t store_open_file(store_t *store, const char *name, int *fd, failure_t *err) {
    return store->methods->open_file(store, name, fd, err);
}

bool store_is_cached(store_t *store, const char *name) {
    return !store->methods->is_cached || store->methods->is_cached(store, name);
}

bool store_uncache(store_t *store, const char *name) {
    return store->methods->uncache && store->methods->uncache(store, name);
}

status_t store_get(store_t *store, const char *name, slice_t *bytes, arena_t *arena,
                   failure_t *err) {
    if (store->methods->get) {
        return store->methods->get(store, name, bytes, arena, err);
    }
    int fd;
    TRY(store_open_file(store, name, &fd, err));
    status_t status = fd_read_all(fd, name, bytes, arena, err);
    close(fd);
    return status;
}

status_t store_exists(store_t *store, const char *name, bool *exists, failure_t *err) {
    return store->methods->exists(store, name, exists, err);
}

status_t store_list(store_t *store, const char *folder, listing_t *out, arena_t *arena,
                    failure_t *err) {
    return store->methods->list(store, folder, out, arena, err);
}

status_t store_list_after(store_t *store, const char *folder, const char *after, listing_t *out,
                          arena_t *arena, failure_t *err) {
    TRY(store->methods->list_after
            ? store->methods->list_after(store, folder, after, out, arena, err)
            : store_list(store, folder, out, arena, err));
    while (out->count && slice_compare(out->files->name, slice_of(after)) <= 0) {
        out->files++;
        out->count--;
    }
    return STATUS_OK;
}

status_t store_remove(store_t *store, const char *name, failure_t *err) {
    return store->methods->remove(store, name, err);
}
