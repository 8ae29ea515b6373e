#include "actors/replica/inspection.h"

status_t inspect_ancestry(const mirror_t *mirror, const lineage_t *found, const lineage_t *known,
                          failure_t *err) {
    if (lineage_compare(found, known) != LINEAGES_UNKNOWN || found->version < known->version) {
        return lineage_check(mirror->store, found, known, err);
    }
    arena_t arena = {0};
    manifest_t manifest;
    slice_t bytes;
    status_t status =
        mirror->file_source
            ? mirror_fetch_manifest(mirror, known->version, &manifest, &bytes, &arena, err)
            : manifest_read(&manifest, mirror->store, known->version, &arena, err);
    if (!status) {
        lineage_t ancestor = lineage_of(&manifest);
        status = lineage_check(mirror->store, &ancestor, known, err);
    }
    arena_free(&arena);
    return status == STATUS_EXPIRED || status == STATUS_CORRUPT ? STATUS_OK : status;
}

/* A version expires only once there is a later one, so each try is at a later one. */
static status_t find_newest(store_t *store, bool is_member, const poll_store_t *poll_store,
                            store_polled_t *store_polled, arena_t *arena, failure_t *err) {
    uint64_t known = poll_store->known.version;
    for (uint64_t expired = 0;; expired = store_polled->version) {
        TRY(manifest_find_newest(store, known, &store_polled->version, err));
        bool is_new = is_member && (poll_store->rereads || store_polled->version > known);
        if (!is_new && store_polled->version >= known) {
            return STATUS_OK;
        }
        manifest_t manifest;
        status_t status = manifest_read(&manifest, store, store_polled->version, arena, err);
        if (!status) {
            store_polled->lineage = lineage_of(&manifest);
        }
        if (status != STATUS_EXPIRED || store_polled->version <= expired) {
            return status;
        }
    }
}

static status_t check_store(store_t *store, const char *journal, poll_store_t poll_store,
                            store_polled_t *store_polled, arena_t *arena, failure_t *err) {
    if (journal && poll_store.recalls) {
        store_polled->has_journal = !journal_read(&store_polled->journal, journal, arena, err);
        if (!store_polled->has_journal && err->code != STATUS_NOT_FOUND) {
            store_polled->journal = (journal_entry_t){0};
            err->code = STATUS_MISMATCH;
            return failure_wrap(err, "the store cannot be checked until the journal is mended or "
                                     "moved aside");
        }
        poll_store = (poll_store_t){store_polled->journal.lineage, .rereads = true};
    }
    TRY(journal && poll_store.rereads ? store_check_path(store, err) : STATUS_OK);
    TRY(find_newest(store, journal, &poll_store, store_polled, arena, err));
    const lineage_t *found = &store_polled->lineage;
    if (found->version != store_polled->version) {
        return STATUS_OK; /* no manifest was read */
    }
    TRY(lineage_check_newest(store, found, &poll_store.known, err));
    return inspect_ancestry(&(mirror_t){.store = store}, found, &poll_store.known, err);
}

store_polled_t inspect_store(store_t *store, const char *journal, const poll_store_t *poll_store,
                             arena_t *arena) {
    store_polled_t store_polled = {0};
    failure_t failure;
    if (check_store(store, journal, *poll_store, &store_polled, arena, &failure)) {
        store_polled.failure = failure;
    }
    return store_polled;
}

/* A mirror skips versions, so there is no walking on from one that is known. A manifest that is
 * damaged is fetched afresh when it is copied. */
store_polled_t inspect_mirror(store_t *mirror, arena_t *arena) {
    store_polled_t store_polled = {0};
    manifest_t manifest;
    failure_t damage;
    if (!manifest_find_newest(mirror, 0, &store_polled.version, &store_polled.failure) &&
        !manifest_read(&manifest, mirror, store_polled.version, arena, &damage)) {
        store_polled.lineage = lineage_of(&manifest);
    }
    return store_polled;
}
