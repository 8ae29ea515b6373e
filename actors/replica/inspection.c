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
            ? mirror_fetch_head(mirror, known->version, &manifest, &bytes, &arena, err)
            : manifest_read_head(&manifest, mirror->store, known->version, &arena, err);
    if (!status) {
        lineage_t ancestor = lineage_of(&manifest);
        status = lineage_check(mirror->store, &ancestor, known, err);
    }
    arena_free(&arena);
    return status == STATUS_EXPIRED || status == STATUS_CORRUPT ? STATUS_OK : status;
}

/* A version expires only once there is a later one, so each retry is at a later version. */
static status_t find_newest(store_t *store, bool is_member, const poll_store_t *request,
                            store_polled_t *polled, arena_t *arena, failure_t *err) {
    uint64_t known = request->known.version;
    for (uint64_t expired = 0;; expired = polled->version) {
        TRY(manifest_find_newest(store, known, &polled->version, err));
        bool is_new = is_member && (request->force_read || polled->version > known);
        if (!is_new && polled->version >= known) {
            return STATUS_OK;
        }
        manifest_t manifest;
        status_t status = manifest_read_head(&manifest, store, polled->version, arena, err);
        if (!status) {
            polled->lineage = lineage_of(&manifest);
        }
        if (status != STATUS_EXPIRED || polled->version <= expired) {
            return status;
        }
    }
}

static status_t check_store(store_t *store, const char *journal, poll_store_t request,
                            store_polled_t *polled, arena_t *arena, failure_t *err) {
    if (journal && request.read_journal) {
        polled->has_journal = !journal_read(&polled->journal, journal, arena, err);
        if (!polled->has_journal && err->code != STATUS_NOT_FOUND) {
            polled->journal = (journal_entry_t){0};
            err->code = STATUS_MISMATCH;
            return failure_wrap(err, "the store cannot be checked until the journal is mended or "
                                     "moved aside");
        }
        request = (poll_store_t){polled->journal.lineage, .force_read = true};
    }
    TRY(journal && request.force_read ? store_check_path(store, err) : STATUS_OK);
    TRY(find_newest(store, journal, &request, polled, arena, err));
    const lineage_t *found = &polled->lineage;
    if (found->version != polled->version) {
        return STATUS_OK; /* no manifest was read */
    }
    TRY(lineage_check_newest(store, found, &request.known, err));
    return inspect_ancestry(&(mirror_t){.store = store}, found, &request.known, err);
}

store_polled_t inspect_store(store_t *store, const char *journal, const poll_store_t *request,
                             arena_t *arena) {
    store_polled_t polled = {0};
    failure_t failure;
    if (check_store(store, journal, *request, &polled, arena, &failure)) {
        polled.failure = failure;
    }
    return polled;
}

/* A mirror skips versions, so the search for its newest cannot start from a known one. A damaged
 * manifest is no failure here: it is fetched again when its version is copied. */
store_polled_t inspect_mirror(store_t *mirror, arena_t *arena) {
    store_polled_t polled = {0};
    manifest_t manifest;
    failure_t damage;
    if (!manifest_find_newest(mirror, 0, &polled.version, &polled.failure) &&
        !manifest_read_head(&manifest, mirror, polled.version, arena, &damage)) {
        polled.lineage = lineage_of(&manifest);
    }
    return polled;
}
