/* Clean-up removes versions oldest first, so those that are kept have no gaps. Below them may lie
 * the manifest of a fenced writer, which the next version does not descend from. */
#include "core/index/manifest/history.h"

#include <inttypes.h>

#include "core/base/date.h"
#include "core/base/system.h"

/* A page ends with the version that brings it to this many changes. */
enum { PAGE_CHANGES = 10000 };

status_t history_refuse_expired(uint64_t version, failure_t *err) {
    return failure_set(err, STATUS_EXPIRED,
                       "version %" PRIu64
                       " has been cleaned up; `tutti versions` lists those that are kept",
                       version);
}

static status_t read_kept(manifest_t *out, store_t *store, uint64_t version, arena_t *arena,
                          failure_t *err) {
    manifest_t child;
    status_t status = STATUS_NOT_FOUND;
    if (store->leases_lapse && version) {
        TRY(manifest_read_head(out, store, version, arena, err));
        status = manifest_read_head(&child, store, version + 1, arena, err);
    }
    TRY(status == STATUS_NOT_FOUND ? STATUS_OK : status);
    if (!status && child.parent_generation != out->generation) {
        return history_refuse_expired(version, err);
    }
    return manifest_read(out, store, version, arena, err);
}

status_t history_read(manifest_t *out, store_t *store, uint64_t version, arena_t *arena,
                      failure_t *err) {
    status_t status = read_kept(out, store, version, arena, err);
    return status == STATUS_EXPIRED ? history_refuse_expired(version, err) : status;
}

/* The manifests up to the newest, from the last gap on. */
static status_t list_kept(listing_t *out, store_t *store, arena_t *arena, failure_t *err) {
    listing_t all;
    TRY(store_list(store, STORE_VERSIONS, &all, arena, err));
    *out = (listing_t){.files = all.files};
    uint64_t last = 0;
    for (size_t i = 0; i < all.count; i++) {
        uint64_t version = manifest_version_of(all.files[i].name);
        if (version) {
            out->count = version == last + 1 ? out->count : 0;
            out->files[out->count++] = all.files[i];
            last = version;
        }
    }
    return STATUS_OK;
}

/* Adds the version to the list, unless it is known to have left `collection` (if any) alone. */
static void add_version(version_list_t *list, const manifest_t *manifest,
                        const struct listed_file *file, slice_t collection, arena_t *arena) {
    kept_version_t version = {.version = manifest->version, .unrecorded = !manifest->time_s};
    for (size_t i = 0; i < manifest->changes_count; i++) {
        if (!collection.data || slice_equal(manifest->changes[i].collection, collection)) {
            collection_change_t change;
            record_clone(collection_change_record(), &change, &manifest->changes[i], arena);
            arena_push(arena, version.changes, version.changes_count, change);
        }
    }
    if (collection.data && !version.changes_count && !version.unrecorded) {
        return;
    }
    int64_t time_s = manifest->time_s ? manifest->time_s : file->modified_ns / SECOND_NS;
    buffer_t time = {0};
    date_append(&time, time_s * SECOND_US);
    version.time = arena_copy(arena, buffer_slice(&time));
    buffer_free(&time);
    arena_push(arena, list->versions, list->versions_count, version);
}

/* Reads the kept versions below the index `end`, newest first. The version above the page is read
 * only for its parent's generation. */
static status_t read_page(version_list_t *out, store_t *store, const listing_t *kept, size_t end,
                          const versions_request_t *request, arena_t *arena, failure_t *err) {
    size_t first = end - MINIMUM(end, request->limit);
    size_t top = MINIMUM(end, kept->count - 1);
    uint64_t oldest = out->oldest;
    uint64_t generation = 0;
    size_t changes = 0;
    arena_t scratch = {0};
    status_t status = STATUS_OK;
    out->next = first ? oldest + first : 0;
    for (size_t i = top + 1; !status && i-- > first;) {
        manifest_t manifest = {0};
        arena_reset(&scratch);
        status = manifest_read_head(&manifest, store, oldest + i, &scratch, err);
        if (status == STATUS_EXPIRED || (!status && i < top && manifest.generation != generation)) {
            out->oldest = oldest + i + 1;
            out->next = 0;
            status = STATUS_OK;
            break;
        }
        generation = manifest.parent_generation;
        if (!status && i < end) {
            add_version(out, &manifest, &kept->files[i], request->collection, arena);
            changes += manifest.changes_count;
        }
        if (changes >= PAGE_CHANGES && i > first) {
            out->next = oldest + i;
            break;
        }
    }
    arena_free(&scratch);
    return status;
}

status_t history_list(version_list_t *out, store_t *store, const versions_request_t *request,
                      arena_t *arena, failure_t *err) {
    *out = (version_list_t){0};
    TRY(request->collection.data ? collection_check_name(request->collection, err) : STATUS_OK);
    listing_t kept;
    TRY(list_kept(&kept, store, arena, err));
    if (!kept.count) {
        return STATUS_OK;
    }
    out->oldest = manifest_version_of(kept.files->name);
    uint64_t before = request->before.kind ? (uint64_t)request->before.integer : UINT64_MAX;
    size_t end = MINIMUM(before - MINIMUM(before, out->oldest), kept.count);
    return read_page(out, store, &kept, end, request, arena, err);
}
