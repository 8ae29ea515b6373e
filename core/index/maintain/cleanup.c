/* Manifests are removed strictly oldest first, which readers and fencing rely on. They go before
 * their files, so that a reader that misses a file can tell `expired` from `corrupt`.
 *
 * A file that has left the manifest never returns. So the files of the removed versions that are
 * still needed are all named by the oldest kept one, and the others need not be read. */
#include "core/index/maintain/cleanup.h"

#include "core/base/system.h"
#include "core/embed/vector_cache.h"
#include "core/index/commit/inbox.h"
#include "core/index/manifest/versions.h"

typedef struct {
    store_t *store;
    retention_t retention;
    arena_t arena;
    cleaned_t cleaned;
    intern_t retired; /* the files of the versions that are removed */
    intern_t needed;
} cleanup_t;

static bool is_older(const listing_t *listing, size_t index, int64_t seconds) {
    return seconds == 0 ||
           listing->now_ns - listing->files[index].modified_ns > seconds * SECOND_NS;
}

static status_t list_versions(cleanup_t *cleanup, listing_t *out, failure_t *err) {
    TRY(store_list(cleanup->store, STORE_VERSIONS, out, &cleanup->arena, err));
    size_t count = 0;
    for (size_t i = 0; i < out->count; i++) {
        if (manifest_version_of(out->files[i].name)) {
            out->files[count++] = out->files[i];
        }
    }
    out->count = count;
    return STATUS_OK;
}

/* A version stopped being the newest when the next was written. */
static size_t count_outdated(const listing_t *versions, retention_t retention) {
    size_t count = 0;
    while (count + MAXIMUM(retention.versions, 1) < versions->count &&
           is_older(versions, count + 1, retention.seconds)) {
        count++;
    }
    return count;
}

/* A walk from a version back through those before it, which gathers their files. It holds two
 * manifests at a time, and looks only at the collections in which they differ. */
typedef struct {
    store_t *store;
    manifest_t manifest; /* the last that it read; all zeros at first */
    arena_t arena;
} version_walk_t;

/* With `is_parent`, the version must be the parent of the last one. */
static status_t walk_to(version_walk_t *walk, uint64_t version, bool is_parent, intern_t *names,
                        failure_t *err) {
    arena_t arena = {0};
    manifest_t manifest;
    status_t status = manifest_read(&manifest, walk->store, version, &arena, err);
    /* The stale manifest of a fenced writer may name the files of changes that others commit. */
    if (!status && is_parent && manifest.generation != walk->manifest.parent_generation) {
        status = failure_set(err, STATUS_EXPIRED, "it was never part of the database");
    }
    if (status) {
        arena_free(&arena);
        return status;
    }
    manifest_files_beyond(&manifest, &walk->manifest, names);
    arena_free(&walk->arena);
    *walk = (version_walk_t){walk->store, manifest, arena};
    return STATUS_OK;
}

/* Walks back from the oldest kept version. If a manifest is missing or damaged, either another
 * clean-up is ahead of this one, or the earlier files will later be found abandoned. */
static status_t find_retired(cleanup_t *cleanup, uint64_t oldest_kept, failure_t *err) {
    version_walk_t walk = {.store = cleanup->store};
    status_t status = walk_to(&walk, oldest_kept, false, &cleanup->needed, err);
    if (status) {
        return status == STATUS_EXPIRED ? STATUS_OK : status;
    }
    for (uint64_t version = oldest_kept - 1; !status && version > 0; version--) {
        status = walk_to(&walk, version, true, &cleanup->retired, err);
    }
    arena_free(&walk.arena);
    return status == STATUS_EXPIRED || status == STATUS_CORRUPT ? STATUS_OK : status;
}

static status_t remove_listed(cleanup_t *cleanup, const struct listed_file *file, uint64_t *count,
                              failure_t *err) {
    TRY(store_remove(cleanup->store, file->name.data, err));
    cleanup->cleaned.bytes += file->size;
    ++*count;
    return STATUS_OK;
}

static uint64_t seconds_still_kept(const listing_t *versions, size_t index, retention_t retention) {
    int64_t ended_ns =
        index + 1 < versions->count ? versions->files[index + 1].modified_ns : versions->now_ns;
    int64_t age_seconds = MAXIMUM(versions->now_ns - ended_ns, 0) / SECOND_NS;
    return (uint64_t)MAXIMUM(retention.seconds - age_seconds, 0);
}

static status_t remove_versions(cleanup_t *cleanup, failure_t *err) {
    listing_t versions;
    TRY(list_versions(cleanup, &versions, err));
    if (versions.count == 0) {
        return STATUS_OK;
    }
    size_t outdated = count_outdated(&versions, cleanup->retention);
    cleanup->cleaned.oldest_version = manifest_version_of(versions.files[outdated].name);
    cleanup->cleaned.kept_seconds = seconds_still_kept(&versions, outdated, cleanup->retention);
    if (outdated) {
        /* The versions that are kept may be visible and not yet durable. */
        TRY(manifest_sync(cleanup->store, err));
        TRY(find_retired(cleanup, cleanup->cleaned.oldest_version, err));
    }
    for (size_t i = 0; i < outdated; i++) {
        TRY(remove_listed(cleanup, &versions.files[i], &cleanup->cleaned.versions, err));
    }
    return STATUS_OK;
}

/* Staged files and drafts are named after their store's `owner`. False for any other name. */
static bool find_owner(slice_t name, uint64_t *owner) {
    enum { OWNER_DIGITS = 16 };
    const char *digits = name.data + strcspn(name.data, "/") + 1;
    char text[OWNER_DIGITS + 1] = {0};
    if (strspn(digits, "0123456789abcdef") != (size_t)2 * OWNER_DIGITS) {
        return false;
    }
    *owner = strtoull(memcpy(text, digits, OWNER_DIGITS), NULL, 16);
    return true;
}

static bool is_abandoned(const cleanup_t *cleanup, const listing_t *files, size_t index) {
    uint64_t owner;
    if (!find_owner(files->files[index].name, &owner) ||
        !is_older(files, index, cleanup->retention.seconds)) {
        return false;
    }
    owner_state_t state = store_owner_state(cleanup->store, owner);
    return state == OWNER_UNKNOWN ? is_older(files, index, CLEANUP_ABANDONED_SECONDS)
                                  : state == OWNER_GONE;
}

static void drop_needed(listing_t *files, const intern_t *needed) {
    size_t count = 0;
    for (size_t i = 0; i < files->count; i++) {
        if (intern_find(needed, files->files[i].name) == INTERN_ABSENT) {
            files->files[count++] = files->files[i];
        }
    }
    files->count = count;
}

/* The writers of these files are gone, so a file can only move from a batch in the inbox into a
 * version. Looking at the inbox first, and then at the versions, cannot miss one. */
static status_t remove_abandoned(cleanup_t *cleanup, listing_t *files, failure_t *err) {
    uint64_t newest;
    TRY(inbox_files(cleanup->store, &cleanup->needed, err));
    drop_needed(files, &cleanup->needed);
    TRY(manifest_find_newest(cleanup->store, 0, &newest, err));
    version_walk_t walk = {.store = cleanup->store};
    status_t status = STATUS_OK;
    for (uint64_t version = newest; !status && version > 0 && files->count; version--) {
        status = walk_to(&walk, version, false, &cleanup->needed, err);
        if (status == STATUS_EXPIRED && version == newest) {
            files->count = 0; /* even the newest has gone, and a later version may use the files */
        }
        /* Only the last file is looked up, so that a version costs no pass over them all. */
        while (files->count && intern_find(&cleanup->needed, files->files[files->count - 1].name) !=
                                   INTERN_ABSENT) {
            files->count--;
        }
    }
    arena_free(&walk.arena);
    TRY(status == STATUS_EXPIRED ? STATUS_OK : status);
    drop_needed(files, &cleanup->needed);
    /* With no version at all, the files may be those of a copy that is under way. */
    for (size_t i = 0; newest && i < files->count; i++) {
        TRY(remove_listed(cleanup, &files->files[i], &cleanup->cleaned.files, err));
    }
    return STATUS_OK;
}

static status_t remove_files(cleanup_t *cleanup, failure_t *err) {
    listing_t files;
    TRY(store_list(cleanup->store, MANIFEST_FILES, &files, &cleanup->arena, err));
    drop_needed(&files, &cleanup->needed);
    listing_t abandoned = {.files = files.files};
    for (size_t i = 0; i < files.count; i++) {
        if (intern_find(&cleanup->retired, files.files[i].name) != INTERN_ABSENT) {
            TRY(remove_listed(cleanup, &files.files[i], &cleanup->cleaned.files, err));
        } else if (is_abandoned(cleanup, &files, i)) {
            abandoned.files[abandoned.count++] = files.files[i];
        }
    }
    return abandoned.count ? remove_abandoned(cleanup, &abandoned, err) : STATUS_OK;
}

/* A killed command's draft may hold documents that have since been deleted. */
static status_t remove_drafts(cleanup_t *cleanup, failure_t *err) {
    listing_t drafts = {0};
    if (cleanup->store->is_local) {
        TRY(store_list(cleanup->store, STORE_DRAFTS, &drafts, &cleanup->arena, err));
    }
    for (size_t i = 0; i < drafts.count; i++) {
        if (is_abandoned(cleanup, &drafts, i)) {
            TRY(remove_listed(cleanup, &drafts.files[i], &cleanup->cleaned.files, err));
        }
    }
    return STATUS_OK;
}

static status_t remove_rejected(cleanup_t *cleanup, failure_t *err) {
    listing_t batches;
    TRY(store_list(cleanup->store, REJECTED_FOLDER, &batches, &cleanup->arena, err));
    for (size_t i = 0; i < batches.count; i++) {
        if (is_older(&batches, i, CLEANUP_ABANDONED_SECONDS)) {
            TRY(remove_listed(cleanup, &batches.files[i], &cleanup->cleaned.files, err));
        }
    }
    return STATUS_OK;
}

status_t cleanup_store(store_t *store, retention_t retention, cleaned_t *out, failure_t *err) {
    cleanup_t cleanup = {.store = store, .retention = retention};
    bool failed = remove_versions(&cleanup, err) || remove_files(&cleanup, err) ||
                  remove_drafts(&cleanup, err) || remove_rejected(&cleanup, err);
    vector_cache_sweep(store, retention.seconds ? CLEANUP_ABANDONED_SECONDS : 0,
                       &cleanup.cleaned.files, &cleanup.cleaned.bytes);
    *out = cleanup.cleaned;
    intern_free(&cleanup.retired);
    intern_free(&cleanup.needed);
    arena_free(&cleanup.arena);
    return failed ? failure_wrap(err, "clean up") : STATUS_OK;
}
