/* Each mirror has manifests of its time, and the files of its own shards. The versions are tried
 * from the newest down, until one is whole. If the store was lost while a version was spreading, a
 * mirror may lack its part; but then the write was not acknowledged, and the version before will
 * do. Going further down loses writes, and needs the operator's consent.
 *
 * The recovered version is a child of the newest that anyone knows, whichever content it gets. So
 * every mirror takes it as the next version, and none sees a fork. */
#include "core/index/replicate/recover.h"

#include <inttypes.h>

#include "core/index/manifest/inventory.h"
#include "core/index/replicate/copy.h"
#include "core/index/replicate/journal.h"

RECORD_DEFINE(lost_shard)
RECORD_DEFINE(recovered)

typedef struct {
    /* Stands in front of the real one. A file counts as lost only if every node has said that it
     * lacks it, or has sent it damaged, and never because a node could not be asked. */
    file_source_t file_source;
    failure_t interruption;
    bool has_fetched_files;

    const recovery_t *recovery;
    arena_t *arena;
    mirror_t mirror;         /* for files, which any node may have, whatever its side */
    mirror_t manifests;      /* for those of the history that goes on */
    LIST(uint64_t) versions; /* that the store or any mirror has, ascending */
    lineage_t stored;        /* the store's own newest version */
    lineage_t tip;           /* the newest version that anyone knows */
    uint64_t newest;         /* the highest number in that history */
    uint64_t highest;        /* and in any */
    bool gives_up_store;     /* its versions are of another history */
    uint64_t acknowledged;   /* no later version can have been */
    bool is_unsure;          /* nobody can say which versions were acknowledged */
    bool journal_differs;    /* the acknowledged writes are of another history than the mirrors */
} salvage_t;

static status_t fetch(file_source_t *file_source, uint32_t node, const char *name, int fd,
                      failure_t *err) {
    salvage_t *salvage = (salvage_t *)file_source;
    file_source_t *real = salvage->recovery->file_source;
    status_t status = real->fetch(real, node, name, fd, err);
    salvage->has_fetched_files |= !status && manifest_allows_file(slice_of(name));
    if (status && status != STATUS_NOT_FOUND) {
        salvage->interruption = *err;
    }
    return status;
}

/* Fails unless `attempt` failed only because something is lost. */
static status_t require_loss(salvage_t *salvage, const failure_t *attempt, failure_t *err) {
    bool is_loss = attempt->code == STATUS_UNAVAILABLE || attempt->code == STATUS_EXPIRED;
    if (is_loss && !salvage->interruption.code) {
        return STATUS_OK;
    }
    *err = is_loss ? salvage->interruption : *attempt;
    return failure_wrap(err, "the recovery was interrupted, and can be run again");
}

static void add_version(salvage_t *salvage, uint64_t version) {
    list_push(&salvage->versions, version);
    salvage->newest = MAXIMUM(salvage->newest, version);
}

static bool disagree(const lineage_t *a, const lineage_t *b) {
    return lineage_compare(a, b) >= LINEAGES_FORKED;
}

static void raise_tip(salvage_t *salvage, const lineage_t *lineage) {
    salvage->tip = lineage->version > salvage->tip.version ? *lineage : salvage->tip;
}

/* A mirror whose newest manifest is damaged says nothing of its history. */
static lineage_t lineage_at(salvage_t *salvage, const mirror_report_t *report) {
    mirror_t mirror = {salvage->mirror.store, &salvage->file_source, &report->node, 1};
    manifest_t manifest;
    slice_t bytes;
    failure_t damage;
    bool is_read = report->version_count &&
                   !mirror_fetch_manifest(&mirror, report->versions[report->version_count - 1],
                                          &manifest, &bytes, salvage->arena, &damage);
    return is_read ? lineage_of(&manifest) : (lineage_t){0};
}

static void add_report(salvage_t *salvage, const mirror_report_t *report,
                       const lineage_t *lineage) {
    uint64_t last = 0;
    for (size_t i = 0; i < report->version_count; i++) {
        add_version(salvage, last = report->versions[i]);
    }
    salvage->acknowledged =
        MAXIMUM(salvage->acknowledged, report->current ? report->current : last);
    raise_tip(salvage, lineage);
    mirror_t *manifests = &salvage->manifests;
    ((uint32_t *)manifests->sources)[manifests->source_count++] = report->node;
}

static status_t survey_mirrors(salvage_t *salvage, failure_t *err) {
    const char *side = salvage->recovery->side;
    const mirror_report_t *reports = salvage->recovery->reports;
    size_t count = salvage->recovery->report_count;
    lineage_t *lineages = arena_array(salvage->arena, lineage_t, count);
    lineage_t chosen = {0};
    for (size_t i = 0; i < count; i++) {
        lineages[i] = lineage_at(salvage, &reports[i]);
        salvage->highest = MAXIMUM(salvage->highest, lineages[i].version);
        chosen = side && strcmp(side, reports[i].name) == 0 ? lineages[i] : chosen;
    }
    if (side && chosen.version == 0) {
        return failure_set(err, STATUS_INVALID,
                           "--side needs another node that has a mirror, and %s is none", side);
    }
    for (size_t i = 0; i < count; i++) {
        if (disagree(&lineages[i], &chosen)) {
            continue;
        }
        for (size_t j = 0; j < i; j++) {
            if (!disagree(&lineages[j], &chosen) && disagree(&lineages[j], &lineages[i])) {
                return failure_set(err, STATUS_MISMATCH,
                                   "the mirrors of %s and %s are of two %s: choose one with --side",
                                   reports[j].name, reports[i].name,
                                   slice_equal(lineages[j].uuid, lineages[i].uuid)
                                       ? "histories that have forked"
                                       : "databases");
            }
        }
        add_report(salvage, &reports[i], &lineages[i]);
    }
    return STATUS_OK;
}

static status_t leave_store(const salvage_t *salvage, const char *why, failure_t *err) {
    return failure_set(err, STATUS_INVALID,
                       "%s holds a database at version %" PRIu64
                       " %s, and is left as it is; to replace it, move it aside first",
                       salvage->mirror.store->location, salvage->stored.version, why);
}

static status_t survey_store(salvage_t *salvage, failure_t *err) {
    store_t *store = salvage->mirror.store;
    manifest_t manifest;
    TRY(manifest_find_newest(store, 0, &salvage->stored.version, err));
    if (manifest_read(&manifest, store, salvage->stored.version, salvage->arena, err)) {
        return err->code == STATUS_CORRUPT ? leave_store(salvage, "that is damaged", err)
                                           : failure_code(err);
    }
    salvage->stored = lineage_of(&manifest);
    salvage->highest = MAXIMUM(salvage->highest, manifest.version);
    salvage->gives_up_store = lineage_compare(&salvage->stored, &salvage->tip) != LINEAGES_AGREE;
    if (salvage->gives_up_store) {
        return salvage->recovery->side
                   ? STATUS_OK
                   : failure_set(
                         err, STATUS_INVALID,
                         "%s holds a database at version %" PRIu64
                         " from which the mirrors are not known to descend, and is left as it "
                         "is; to go on with a mirror's history, name its node with --side",
                         store->location, manifest.version);
    }
    if (manifest.version) {
        add_version(salvage, manifest.version);
    }
    raise_tip(salvage, &salvage->stored);
    return STATUS_OK;
}

/* The store's node of a fleet of two acknowledges writes that the other has not seen. */
static status_t survey_journal(salvage_t *salvage, failure_t *err) {
    journal_entry_t entry;
    if (journal_read(&entry, salvage->recovery->journal, salvage->arena, err) &&
        err->code != STATUS_NOT_FOUND) {
        return failure_wrap(err, "to recover without the journal, move it aside");
    }
    salvage->is_unsure = entry.lineage.version == 0 && salvage->recovery->report_count == 1 &&
                         !salvage->recovery->side;
    salvage->highest = MAXIMUM(salvage->highest, entry.lineage.version);
    if (salvage->recovery->side && disagree(&entry.lineage, &salvage->tip)) {
        return STATUS_OK;
    }
    salvage->journal_differs = disagree(&entry.lineage, &salvage->tip);
    salvage->acknowledged = MAXIMUM(salvage->acknowledged, entry.lineage.version);
    salvage->newest = MAXIMUM(salvage->newest, salvage->acknowledged);
    if (!salvage->journal_differs) {
        raise_tip(salvage, &entry.lineage);
    }
    return STATUS_OK;
}

static int compare_versions(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static status_t survey(salvage_t *salvage, failure_t *err) {
    TRY(survey_mirrors(salvage, err));
    TRY(survey_store(salvage, err));
    TRY(survey_journal(salvage, err));
    if (salvage->interruption.code) {
        return require_loss(salvage, &salvage->interruption, err);
    }
    if (salvage->versions.count == 0) {
        return failure_set(err, STATUS_UNAVAILABLE, "no other node has a version of the database");
    }
    sort_array(salvage->versions.items, salvage->versions.count, sizeof(uint64_t),
               compare_versions);
    return STATUS_OK;
}

/* One version, and what it lacks. */
typedef struct {
    manifest_t manifest;
    lost_shard_t *missing;
    size_t missing_count;
} candidate_t;

typedef status_t shard_fn(const mirror_t *mirror, const collection_entry_t *collection,
                          uint32_t shard, failure_t *err);

static status_t fetch_collection(salvage_t *salvage, const collection_entry_t *collection,
                                 shard_fn *fetch_shard, candidate_t *candidate, failure_t *err) {
    for (uint32_t shard = 0; shard < collection->shards_count; shard++) {
        failure_t failure;
        salvage->interruption.code = STATUS_OK;
        if (fetch_shard(&salvage->mirror, collection, shard, &failure)) {
            TRY(require_loss(salvage, &failure, err));
            arena_push(salvage->arena, candidate->missing, candidate->missing_count,
                       (lost_shard_t){collection->name, shard,
                                      arena_copy(salvage->arena, slice_of(failure.message))});
        }
        progress_report(salvage->recovery->progress, "recovering", shard + 1,
                        collection->shards_count);
    }
    return STATUS_OK;
}

static status_t fetch_files(salvage_t *salvage, shard_fn *fetch_shard, candidate_t *candidate,
                            failure_t *err) {
    candidate->missing = NULL;
    candidate->missing_count = 0;
    for (size_t i = 0; i < candidate->manifest.collections_count; i++) {
        TRY(fetch_collection(salvage, &candidate->manifest.collections[i], fetch_shard, candidate,
                             err));
    }
    return STATUS_OK;
}

/* Leaves the candidate at version 0 if its manifest is lost. Files that the store had before are
 * verified only for a version that has all its files, since many may have to be tried. */
static status_t try_version(salvage_t *salvage, uint64_t version, candidate_t *candidate,
                            failure_t *err) {
    slice_t bytes;
    failure_t failure;
    *candidate = (candidate_t){0};
    salvage->interruption.code = STATUS_OK;
    if ((salvage->gives_up_store ? mirror_fetch_manifest : mirror_read_manifest)(
            &salvage->manifests, version, &candidate->manifest, &bytes, salvage->arena, &failure)) {
        *candidate = (candidate_t){0};
        return require_loss(salvage, &failure, err);
    }
    TRY(fetch_files(salvage, mirror_fetch, candidate, err));
    return candidate->missing_count ? STATUS_OK
                                    : fetch_files(salvage, mirror_repair, candidate, err);
}

/* The newest version that can be read, and the newest that is whole. Either may be version 0. */
static status_t find_whole(salvage_t *salvage, candidate_t *newest, candidate_t *whole,
                           failure_t *err) {
    const uint64_t *versions = salvage->versions.items;
    *newest = *whole = (candidate_t){0};
    for (size_t i = salvage->versions.count; i-- > 0 && !whole->manifest.version;) {
        candidate_t candidate = {0};
        if (i == 0 || versions[i - 1] != versions[i]) {
            TRY(try_version(salvage, versions[i], &candidate, err));
        }
        *newest = newest->manifest.version ? *newest : candidate;
        *whole = candidate.missing_count ? *whole : candidate;
    }
    return STATUS_OK;
}

static status_t refuse_loss(const salvage_t *salvage, const candidate_t *newest, uint64_t whole,
                            failure_t *err) {
    const char *offer =
        whole ? arena_printf(salvage->arena,
                             "recovers version %" PRIu64 ", and loses what followed", whole)
                    .data
              : "recovers the other shards, since no version is whole";
    if (salvage->is_unsure && newest->missing_count == 0) {
        return failure_set(
            err, STATUS_UNAVAILABLE,
            "the journal is lost too, so there is no telling whether the store's node "
            "acknowledged writes while the other was down; --newest-whole %s",
            offer);
    }
    if (salvage->journal_differs || newest->missing_count == 0) {
        return failure_set(err, STATUS_UNAVAILABLE,
                           "version %" PRIu64 " may have been acknowledged, and %s; "
                           "--newest-whole %s",
                           salvage->acknowledged,
                           salvage->journal_differs ? "the mirrors are of another history"
                                                    : "no mirror has it",
                           offer);
    }
    const lost_shard_t *first = newest->missing;
    size_t shards = 0;
    for (size_t i = 0; i < newest->manifest.collections_count; i++) {
        shards += newest->manifest.collections[i].shards_count;
    }
    return failure_set(err, STATUS_UNAVAILABLE,
                       "version %" PRIu64
                       " lacks %zu of its %zu shards, first of all shard %" PRIu32
                       " of collection \"%.*s\": %s; --newest-whole %s",
                       newest->manifest.version, newest->missing_count, shards, first->shard,
                       SLICE_ARGS(first->collection), first->cause.data, offer);
}

/* A collection with no segments left may have lost its codecs too, and needs none. */
static status_t empty_lost_shards(salvage_t *salvage, candidate_t *candidate, failure_t *err) {
    TRY(fetch_files(salvage, mirror_repair, candidate, err));
    for (size_t i = 0; i < candidate->missing_count; i++) {
        const lost_shard_t *lost = &candidate->missing[i];
        collection_entry_t *collection =
            (collection_entry_t *)manifest_collection(&candidate->manifest, lost->collection);
        collection->shards[lost->shard].segments_count = 0;
        collection->codecs_count = collection_documents(collection) ? collection->codecs_count : 0;
    }
    return STATUS_OK;
}

/* An earlier version would let revoked tokens in again. So the tokens are those of the newest, and
 * if its files are lost, there are none. */
static status_t take_newest_tokens(salvage_t *salvage, manifest_t *manifest,
                                   const manifest_t *newest, failure_t *err) {
    const collection_entry_t *tokens = manifest_collection(newest, SLICE(COLLECTION_TOKENS));
    candidate_t trial = {0};
    TRY(tokens ? fetch_collection(salvage, tokens, mirror_repair, &trial, err) : STATUS_OK);
    manifest_t earlier = *manifest;
    manifest->collections = NULL;
    manifest->collections_count = 0;
    for (size_t i = 0; i < earlier.collections_count; i++) {
        if (!slice_is(earlier.collections[i].name, COLLECTION_TOKENS)) {
            arena_push(salvage->arena, manifest->collections, manifest->collections_count,
                       earlier.collections[i]);
        }
    }
    if (tokens && trial.missing_count == 0) {
        arena_push(salvage->arena, manifest->collections, manifest->collections_count, *tokens);
    }
    return STATUS_OK;
}

static status_t choose(salvage_t *salvage, manifest_t *manifest, recovered_t *out, failure_t *err) {
    candidate_t newest;
    candidate_t whole;
    TRY(find_whole(salvage, &newest, &whole, err));
    if (newest.manifest.version == 0) {
        return failure_set(err, STATUS_CORRUPT, "every manifest of the mirrors is damaged");
    }
    if (whole.manifest.version == salvage->newest && salvage->stored.version == salvage->newest &&
        !salvage->gives_up_store && !salvage->journal_differs && !salvage->has_fetched_files) {
        return leave_store(salvage, "that is up to date and whole", err);
    }
    bool loses = whole.manifest.version < MAXIMUM(salvage->acknowledged, 1) ||
                 salvage->journal_differs || salvage->is_unsure;
    if (loses && !salvage->recovery->accepts_loss) {
        return refuse_loss(salvage, &newest, whole.manifest.version, err);
    }
    bool partial = whole.manifest.version == 0;
    TRY(partial ? empty_lost_shards(salvage, &newest, err) : STATUS_OK);
    *manifest = partial ? newest.manifest : whole.manifest;
    *out =
        (recovered_t){.uuid = manifest->uuid,
                      .from_version = manifest->version,
                      .version = MAXIMUM(salvage->newest, salvage->highest) + RECOVERY_VERSION_GAP,
                      .lost_through = loses ? salvage->newest : 0,
                      .partial = partial,
                      .missing = newest.missing,
                      .missing_count = loses ? newest.missing_count : 0};
    return loses && !partial ? take_newest_tokens(salvage, manifest, &newest.manifest, err)
                             : STATUS_OK;
}

/* Readers look for the number after the one that they know, and would not see past the leap. The
 * versions that go are ancestors of the new one, as those that clean-up removes are, or else the
 * newest of them has been copied. */
static status_t remove_earlier_versions(salvage_t *salvage, failure_t *err) {
    store_t *store = salvage->mirror.store;
    listing_t files;
    TRY(store_list(store, STORE_VERSIONS, &files, salvage->arena, err));
    for (size_t i = 0; i < files.count; i++) {
        uint64_t version = manifest_version_of(files.files[i].name);
        if (version && version <= salvage->stored.version) {
            TRY(store_remove(store, files.files[i].name.data, err));
        }
    }
    return STATUS_OK;
}

/* A copy that is there already is from a recovery that was interrupted. */
static status_t keep_given_up(salvage_t *salvage, recovered_t *recovered, failure_t *err) {
    store_t *store = salvage->mirror.store;
    const char *name =
        arena_printf(salvage->arena, "given-up-%" PRIu64, salvage->stored.version).data;
    recovered->given_up = slice_of(store_sidecar_path(store, name, salvage->arena));
    store_t *keeper;
    uint64_t kept;
    copied_t copied;
    TRY(store_open(&keeper, recovered->given_up.data, true, err));
    bool failed = manifest_find_newest(keeper, 0, &kept, err) ||
                  (!kept && copy_database(store, keeper, (slice_t){0}, salvage->recovery->progress,
                                          &copied, salvage->arena, err));
    store_destroy(&keeper);
    return failed ? failure_wrap(err, "keep a copy of the store's side") : STATUS_OK;
}

static status_t commit(salvage_t *salvage, manifest_t *manifest, recovered_t *recovered,
                       failure_t *err) {
    store_t *store = salvage->mirror.store;
    uint64_t stored;
    TRY(salvage->gives_up_store ? keep_given_up(salvage, recovered, err) : STATUS_OK);
    TRY(manifest_find_newest(store, 0, &stored, err));
    if (stored != salvage->stored.version) {
        return failure_set(err, STATUS_CONFLICT, "%s was written to during the recovery",
                           store->location);
    }
    manifest->version = recovered->version;
    lineage_extend(manifest, &salvage->tip, store, salvage->arena);
    manifest->written = recovered->lost_through ? recovered->version : manifest->written;
    manifest->parent_generation = manifest->generation;
    manifest->verdicts_count = 0;
    TRY(manifest_write(manifest, store, err));
    TRY(remove_earlier_versions(salvage, err));
    return journal_write(&(journal_entry_t){lineage_of(manifest), manifest->version},
                         salvage->recovery->journal, err);
}

status_t recover_store(const recovery_t *recovery, recovered_t *out, arena_t *arena,
                       failure_t *err) {
    uint32_t *sources = arena_array(arena, uint32_t, recovery->report_count);
    for (size_t i = 0; i < recovery->report_count; i++) {
        sources[i] = recovery->reports[i].node;
    }
    salvage_t salvage = {.file_source.fetch = fetch, .recovery = recovery, .arena = arena};
    salvage.mirror =
        (mirror_t){recovery->store, &salvage.file_source, sources, recovery->report_count};
    salvage.manifests = (mirror_t){recovery->store, &salvage.file_source,
                                   arena_array(arena, uint32_t, recovery->report_count), 0};
    manifest_t manifest;
    bool failed = survey(&salvage, err) || choose(&salvage, &manifest, out, err) ||
                  commit(&salvage, &manifest, out, err);
    free(salvage.versions.items);
    if (failed) {
        return failure_code(err);
    }
    file_entry_t *files;
    out->files = manifest_file_entries(&manifest, &files, arena);
    for (size_t i = 0; i < out->files; i++) {
        out->bytes += files[i].stamp.size;
    }
    return STATUS_OK;
}
