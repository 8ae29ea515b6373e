#include "actors/replica/inspection.h"

void advise_recovery(failure_t *failure, bool is_directory) {
    failure_t cause = *failure;
    failure_format(failure, STATUS_MISMATCH, "%s; %s", cause.message,
                   is_directory
                       ? "stop the store's node and run `tutti fleet recover` there"
                       : "put the store's newest files back, or to give up the writes "
                         "that it lacks, stop every node and move its file `journal` aside");
}

status_t inspect_ancestry(const mirror_t *mirror, const lineage_t *found, const lineage_t *known,
                          failure_t *err) {
    if (lineage_compare(found, known) != LINEAGES_UNKNOWN || found->version < known->version) {
        return lineage_check(found, known, err);
    }
    arena_t arena = {0};
    manifest_t manifest;
    slice_t bytes;
    status_t status =
        mirror->supplier
            ? mirror_fetch_manifest(mirror, known->version, &manifest, &bytes, &arena, err)
            : manifest_read(&manifest, mirror->store, known->version, &arena, err);
    if (!status) {
        lineage_t ancestor = lineage_of(&manifest);
        status = lineage_check(&ancestor, known, err);
    }
    arena_free(&arena);
    return status == STATUS_EXPIRED || status == STATUS_CORRUPT ? STATUS_OK : status;
}

/* A version expires only once there is a later one, so each try is at a later one. */
static status_t find_newest(store_t *store, bool is_member, const look_t *look, looked_t *looked,
                            arena_t *arena, failure_t *err) {
    uint64_t known = look->known.version;
    for (uint64_t expired = 0;; expired = looked->version) {
        TRY(manifest_find_newest(store, known, &looked->version, err));
        bool is_new = is_member && (look->rereads || looked->version > known);
        if (!is_new && looked->version >= known) {
            return STATUS_OK;
        }
        manifest_t manifest;
        status_t status = manifest_read(&manifest, store, looked->version, arena, err);
        if (!status) {
            looked->lineage = lineage_of(&manifest);
        }
        if (status != STATUS_EXPIRED || looked->version <= expired) {
            return status;
        }
    }
}

static status_t check_store(store_t *store, const char *journal, look_t look, looked_t *looked,
                            arena_t *arena, failure_t *err) {
    if (journal && look.recalls) {
        looked->has_journal = !journal_read(&looked->journal, journal, arena, err);
        if (!looked->has_journal && err->code != STATUS_NOT_FOUND) {
            looked->journal = (journal_entry_t){0};
            err->code = STATUS_MISMATCH;
            return failure_wrap(err, "the store cannot be checked until the journal is mended or "
                                     "moved aside");
        }
        look = (look_t){looked->journal.lineage, .rereads = true};
    }
    TRY(journal && look.rereads ? manifest_check_place(store, err) : STATUS_OK);
    TRY(find_newest(store, journal, &look, looked, arena, err));
    const lineage_t *found = &looked->lineage;
    bool was_read = found->version == looked->version;
    if (was_read && (lineage_check_newest(found, &look.known, err) ||
                     inspect_ancestry(&(mirror_t){.store = store}, found, &look.known, err))) {
        if (journal && err->code == STATUS_MISMATCH) {
            advise_recovery(err, store->folder);
        }
        return failure_code(err);
    }
    return STATUS_OK;
}

looked_t inspect_store(store_t *store, const char *journal, const look_t *look, arena_t *arena) {
    looked_t looked = {0};
    failure_t failure;
    if (check_store(store, journal, *look, &looked, arena, &failure)) {
        looked.failure = failure;
    }
    return looked;
}

/* A mirror skips versions, so there is no walking on from one that is known. A manifest that is
 * damaged is fetched afresh when it is copied. */
looked_t inspect_mirror(store_t *mirror, arena_t *arena) {
    looked_t looked = {0};
    manifest_t manifest;
    failure_t damage;
    if (!manifest_find_newest(mirror, 0, &looked.version, &looked.failure) &&
        !manifest_read(&manifest, mirror, looked.version, arena, &damage)) {
        looked.lineage = lineage_of(&manifest);
    }
    return looked;
}
