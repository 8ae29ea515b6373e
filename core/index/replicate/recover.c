/* Each mirror has some recent manifests, and the files of its own shards. The versions are tried
 * from the newest down, until one is whole. If the store was lost while a version was being
 * replicated, a mirror may lack its part; but then the write was not acknowledged, and the version
 * before is enough. Going further down loses writes, and needs the operator's consent.
 *
 * The recovered version is a child of the newest that anyone knows, whichever content it gets. So
 * every mirror takes it as the next version, and none sees a fork. */
#include "core/index/replicate/recover.h"

#include <inttypes.h>

#include "core/index/replicate/copy.h"
#include "core/index/replicate/journal.h"

RECORD_DEFINE(lost_shard)
RECORD_DEFINE(recovered)

typedef struct {
    /* Wraps the real source, to note interruptions. A file counts as lost only if every node lacks
     * it or has sent it damaged, and never because a node could not be asked. */
    file_source_t file_source;
    failure_t interruption;
    bool has_fetched_files;

    const recovery_t *recovery;
    arena_t *arena;
    mirror_t mirror;         /* for files, which any node may have, whatever its side */
    mirror_t manifests;      /* for manifests: only the nodes of the chosen history */
    LIST(uint64_t) versions; /* that the store or any mirror has, ascending */
    lineage_t stored;        /* the store's own newest version */
    lineage_t tip;           /* the newest version that anyone knows */
    uint64_t newest;         /* the highest number in that history */
    uint64_t highest;        /* and in any history */
    bool gives_up_store;     /* the store's versions are of another history */
    uint64_t acknowledged;   /* no later version can have been acknowledged */
    bool is_unsure;          /* nobody can say which versions were acknowledged */
    bool journal_differs;    /* the acknowledged writes are of another history than the mirrors */
} recoverer_t;

static status_t fetch(file_source_t *file_source, uint32_t node, const char *name, int fd,
                      failure_t *err) {
    recoverer_t *self = (recoverer_t *)file_source;
    file_source_t *real = self->recovery->file_source;
    status_t status = real->fetch(real, node, name, fd, err);
    self->has_fetched_files |= !status && manifest_allows_file(slice_of(name));
    if (status && status != STATUS_NOT_FOUND) {
        self->interruption = *err;
    }
    return status;
}

/* Fails unless `attempt` failed only because something is lost. */
static status_t require_loss(recoverer_t *self, const failure_t *attempt, failure_t *err) {
    bool is_loss = attempt->code == STATUS_UNAVAILABLE || attempt->code == STATUS_EXPIRED;
    if (is_loss && !self->interruption.code) {
        return STATUS_OK;
    }
    *err = is_loss ? self->interruption : *attempt;
    return failure_wrap(err, "the recovery was interrupted, and can be run again");
}

static bool disagree(const lineage_t *a, const lineage_t *b) {
    return lineage_compare(a, b) >= LINEAGES_FORKED;
}

static void raise_tip(recoverer_t *self, const lineage_t *lineage) {
    self->tip = lineage->version > self->tip.version ? *lineage : self->tip;
}

/* A mirror whose newest manifest is damaged says nothing of its history. */
static lineage_t lineage_at(recoverer_t *self, const mirror_report_t *report) {
    mirror_t mirror = {self->mirror.store, &self->file_source, &report->node, 1};
    manifest_t manifest;
    slice_t bytes;
    failure_t damage;
    bool is_read = report->version_count &&
                   !mirror_fetch_head(&mirror, report->versions[report->version_count - 1],
                                      &manifest, &bytes, self->arena, &damage);
    return is_read ? lineage_of(&manifest) : (lineage_t){0};
}

static void add_report(recoverer_t *self, const mirror_report_t *report, const lineage_t *lineage) {
    uint64_t last = 0;
    for (size_t i = 0; i < report->version_count; i++) {
        last = report->versions[i];
        list_push(&self->versions, last);
    }
    self->acknowledged = MAXIMUM(self->acknowledged, report->current ? report->current : last);
    raise_tip(self, lineage);
    mirror_t *manifests = &self->manifests;
    ((uint32_t *)manifests->sources)[manifests->source_count++] = report->node;
}

static status_t inspect_mirrors(recoverer_t *self, failure_t *err) {
    const char *side = self->recovery->side;
    const mirror_report_t *reports = self->recovery->reports;
    size_t count = self->recovery->report_count;
    lineage_t *lineages = arena_array(self->arena, lineage_t, count);
    lineage_t chosen = {0};
    for (size_t i = 0; i < count; i++) {
        lineages[i] = lineage_at(self, &reports[i]);
        self->highest = MAXIMUM(self->highest, lineages[i].version);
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
        add_report(self, &reports[i], &lineages[i]);
    }
    return STATUS_OK;
}

static status_t refuse_store(const recoverer_t *self, const char *why, failure_t *err) {
    return failure_set(err, STATUS_INVALID,
                       "%s holds a database at version %" PRIu64
                       " %s, and is left as it is; to replace it, move it aside first",
                       self->mirror.store->location, self->stored.version, why);
}

static status_t inspect_own_store(recoverer_t *self, failure_t *err) {
    store_t *store = self->mirror.store;
    manifest_t manifest;
    TRY(manifest_find_newest(store, 0, &self->stored.version, err));
    if (manifest_read_head(&manifest, store, self->stored.version, self->arena, err)) {
        return err->code == STATUS_CORRUPT ? refuse_store(self, "that is damaged", err)
                                           : failure_code(err);
    }
    self->stored = lineage_of(&manifest);
    self->highest = MAXIMUM(self->highest, manifest.version);
    self->gives_up_store = lineage_compare(&self->stored, &self->tip) != LINEAGES_AGREE;
    if (self->gives_up_store) {
        return self->recovery->side
                   ? STATUS_OK
                   : failure_set(
                         err, STATUS_INVALID,
                         "%s holds a database at version %" PRIu64
                         " from which the mirrors are not known to descend, and is left as it "
                         "is; to go on with a mirror's history, name its node with --side",
                         store->location, manifest.version);
    }
    if (manifest.version) {
        list_push(&self->versions, manifest.version);
    }
    raise_tip(self, &self->stored);
    return STATUS_OK;
}

/* In a fleet of two, the store's node acknowledges writes that the other has not seen. */
static status_t inspect_journal(recoverer_t *self, failure_t *err) {
    journal_entry_t entry;
    if (journal_read(&entry, self->recovery->journal, self->arena, err) &&
        err->code != STATUS_NOT_FOUND) {
        return failure_wrap(err, "to recover without the journal, move it aside");
    }
    self->is_unsure =
        entry.lineage.version == 0 && self->recovery->report_count == 1 && !self->recovery->side;
    self->highest = MAXIMUM(self->highest, entry.lineage.version);
    if (self->recovery->side && disagree(&entry.lineage, &self->tip)) {
        return STATUS_OK;
    }
    self->journal_differs = disagree(&entry.lineage, &self->tip);
    self->acknowledged = MAXIMUM(self->acknowledged, entry.lineage.version);
    self->newest = MAXIMUM(self->newest, self->acknowledged);
    if (!self->journal_differs) {
        raise_tip(self, &entry.lineage);
    }
    return STATUS_OK;
}

static int compare_versions(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static status_t inspect_all(recoverer_t *self, failure_t *err) {
    TRY(inspect_mirrors(self, err));
    TRY(inspect_own_store(self, err));
    TRY(inspect_journal(self, err));
    if (self->interruption.code) {
        return require_loss(self, &self->interruption, err);
    }
    if (self->versions.count == 0) {
        return failure_set(err, STATUS_UNAVAILABLE, "no other node has a version of the database");
    }
    sort_array(self->versions.items, self->versions.count, sizeof(uint64_t), compare_versions);
    self->newest = MAXIMUM(self->newest, self->versions.items[self->versions.count - 1]);
    return STATUS_OK;
}

/* One version, and what it lacks. */
typedef struct {
    manifest_t manifest;
    lost_shard_t *missing;
    size_t missing_count;
} candidate_version_t;

typedef status_t shard_fn(const mirror_t *mirror, const collection_entry_t *collection,
                          uint32_t shard, failure_t *err);

static status_t fetch_collection(recoverer_t *self, const collection_entry_t *collection,
                                 shard_fn *fetch_shard, candidate_version_t *candidate,
                                 failure_t *err) {
    for (uint32_t shard = 0; shard < collection->shards_count; shard++) {
        failure_t failure;
        self->interruption.code = STATUS_OK;
        if (fetch_shard(&self->mirror, collection, shard, &failure)) {
            TRY(require_loss(self, &failure, err));
            arena_push(self->arena, candidate->missing, candidate->missing_count,
                       (lost_shard_t){collection->name, shard,
                                      arena_copy(self->arena, slice_of(failure.message))});
        }
        progress_report(self->recovery->progress, "recovering", shard + 1,
                        collection->shards_count);
    }
    return STATUS_OK;
}

static status_t fetch_files(recoverer_t *self, shard_fn *fetch_shard,
                            candidate_version_t *candidate, failure_t *err) {
    candidate->missing = NULL;
    candidate->missing_count = 0;
    collections_t all = manifest_collections(&candidate->manifest, self->arena);
    for (size_t i = 0; i < all.count; i++) {
        TRY(fetch_collection(self, all.items[i], fetch_shard, candidate, err));
    }
    return STATUS_OK;
}

/* Leaves the candidate at version 0 if its manifest is lost. Files that the store had before are
 * verified only for a version that has all its files, since many may have to be tried. */
static status_t try_version(recoverer_t *self, uint64_t version, candidate_version_t *candidate,
                            failure_t *err) {
    slice_t bytes;
    failure_t failure;
    *candidate = (candidate_version_t){0};
    self->interruption.code = STATUS_OK;
    if ((self->gives_up_store ? mirror_fetch_manifest : mirror_read_manifest)(
            &self->manifests, version, &candidate->manifest, &bytes, self->arena, &failure)) {
        *candidate = (candidate_version_t){0};
        return require_loss(self, &failure, err);
    }
    TRY(fetch_files(self, mirror_fetch, candidate, err));
    return candidate->missing_count ? STATUS_OK : fetch_files(self, mirror_repair, candidate, err);
}

/* Finds the newest version that can be read, and the newest that is whole. Either may be 0. */
static status_t find_whole(recoverer_t *self, candidate_version_t *newest,
                           candidate_version_t *whole, failure_t *err) {
    const uint64_t *versions = self->versions.items;
    *newest = *whole = (candidate_version_t){0};
    for (size_t i = self->versions.count; i-- > 0 && !whole->manifest.version;) {
        candidate_version_t candidate = {0};
        if (i == 0 || versions[i - 1] != versions[i]) {
            TRY(try_version(self, versions[i], &candidate, err));
        }
        *newest = newest->manifest.version ? *newest : candidate;
        *whole = candidate.missing_count ? *whole : candidate;
    }
    return STATUS_OK;
}

static status_t refuse_loss(const recoverer_t *self, const candidate_version_t *newest,
                            uint64_t whole, failure_t *err) {
    const char *offer =
        whole ? arena_printf(self->arena, "recovers version %" PRIu64 ", and loses what followed",
                             whole)
                    .data
              : "recovers the other shards, since no version is whole";
    if (self->is_unsure && newest->missing_count == 0) {
        return failure_set(
            err, STATUS_UNAVAILABLE,
            "the journal is lost too, so there is no telling whether the store's node "
            "acknowledged writes while the other was down; --newest-whole %s",
            offer);
    }
    if (self->journal_differs || newest->missing_count == 0) {
        return failure_set(err, STATUS_UNAVAILABLE,
                           "version %" PRIu64 " may have been acknowledged, and %s; "
                           "--newest-whole %s",
                           self->acknowledged,
                           self->journal_differs ? "the mirrors are of another history"
                                                 : "no mirror has it",
                           offer);
    }
    const lost_shard_t *first = newest->missing;
    size_t shards = 0;
    collections_t all = manifest_collections(&newest->manifest, self->arena);
    for (size_t i = 0; i < all.count; i++) {
        shards += all.items[i]->shards_count;
    }
    return failure_set(err, STATUS_UNAVAILABLE,
                       "version %" PRIu64
                       " lacks %zu of its %zu shards, first of all shard %" PRIu32
                       " of collection \"%.*s\": %s; --newest-whole %s",
                       newest->manifest.version, newest->missing_count, shards, first->shard,
                       SLICE_ARGS(first->collection), first->cause.data, offer);
}

/* A collection with no segments left may have lost its codecs too, and needs none. */
static status_t empty_lost_shards(recoverer_t *self, candidate_version_t *candidate,
                                  failure_t *err) {
    TRY(fetch_files(self, mirror_repair, candidate, err));
    for (size_t i = 0; i < candidate->missing_count; i++) {
        const lost_shard_t *lost = &candidate->missing[i];
        collection_entry_t *collection =
            manifest_edit(&candidate->manifest, lost->collection, self->arena);
        record_clone(collection_entry_record(), collection, collection, self->arena);
        collection->shards[lost->shard].segments_count = 0;
        collection->codecs_count = collection_documents(collection) ? collection->codecs_count : 0;
    }
    return STATUS_OK;
}

/* An earlier version would let revoked tokens in again. So the tokens are those of the newest, and
 * if its files are lost, there are none. */
static status_t take_newest_tokens(recoverer_t *self, manifest_t *manifest,
                                   const manifest_t *newest, failure_t *err) {
    const collection_entry_t *tokens = manifest_collection(newest, SLICE(COLLECTION_TOKENS));
    candidate_version_t trial = {0};
    TRY(tokens ? fetch_collection(self, tokens, mirror_repair, &trial, err) : STATUS_OK);
    collection_entry_t *taken = manifest_edit(manifest, SLICE(COLLECTION_TOKENS), self->arena);
    if (tokens && trial.missing_count == 0) {
        *taken = *tokens;
    } else {
        collection_remove(taken);
    }
    return STATUS_OK;
}

static status_t choose(recoverer_t *self, manifest_t *manifest, recovered_t *out, failure_t *err) {
    candidate_version_t newest;
    candidate_version_t whole;
    TRY(find_whole(self, &newest, &whole, err));
    if (newest.manifest.version == 0) {
        return failure_set(err, STATUS_CORRUPT, "every manifest of the mirrors is damaged");
    }
    if (whole.manifest.version == self->newest && self->stored.version == self->newest &&
        !self->gives_up_store && !self->journal_differs && !self->has_fetched_files) {
        return refuse_store(self, "that is up to date and whole", err);
    }
    bool loses = whole.manifest.version < MAXIMUM(self->acknowledged, 1) || self->journal_differs ||
                 self->is_unsure;
    if (loses && !self->recovery->accepts_loss) {
        return refuse_loss(self, &newest, whole.manifest.version, err);
    }
    bool partial = whole.manifest.version == 0;
    TRY(partial ? empty_lost_shards(self, &newest, err) : STATUS_OK);
    *manifest = partial ? newest.manifest : whole.manifest;
    *out = (recovered_t){.uuid = manifest->uuid,
                         .from_version = manifest->version,
                         .version = MAXIMUM(self->newest, self->highest) + RECOVERY_VERSION_GAP,
                         .lost_through = loses ? self->newest : 0,
                         .partial = partial,
                         .missing = newest.missing,
                         .missing_count = loses ? newest.missing_count : 0};
    return loses && !partial ? take_newest_tokens(self, manifest, &newest.manifest, err)
                             : STATUS_OK;
}

/* Readers look for the number after the one that they know, and would not see past the gap. The
 * removed versions are ancestors of the new one, or else keep_given_up has copied their newest. */
static status_t remove_earlier_versions(recoverer_t *self, failure_t *err) {
    store_t *store = self->mirror.store;
    listing_t files;
    TRY(store_list(store, STORE_VERSIONS, &files, self->arena, err));
    for (size_t i = 0; i < files.count; i++) {
        uint64_t version = manifest_version_of(files.files[i].name);
        if (version && version <= self->stored.version) {
            TRY(store_remove(store, files.files[i].name.data, err));
        }
    }
    return STATUS_OK;
}

/* A copy that is there already is from a recovery that was interrupted. */
static status_t keep_given_up(recoverer_t *self, recovered_t *recovered, failure_t *err) {
    store_t *store = self->mirror.store;
    const char *name = arena_printf(self->arena, "given-up-%" PRIu64, self->stored.version).data;
    recovered->given_up = slice_of(store_sidecar_path(store, name, self->arena));
    store_t *backup;
    uint64_t kept;
    copied_t copied;
    TRY(store_open(&backup, recovered->given_up.data, true, err));
    bool failed = manifest_find_newest(backup, 0, &kept, err) ||
                  (!kept && copy_database(store, backup,
                                          (copy_options_t){.progress = self->recovery->progress},
                                          &copied, self->arena, err));
    store_destroy(&backup);
    return failed ? failure_wrap(err, "keep a copy of the store's side") : STATUS_OK;
}

/* No mirror has the outputs of a rebuild, so it starts again. If writes were lost, any collection
 * may have changed. */
static void renew_collections(manifest_t *manifest, const recovered_t *recovered, arena_t *arena) {
    collections_t all = manifest_collections(manifest, arena);
    for (size_t i = 0; i < all.count; i++) {
        if (!all.items[i]->rebuild_count && !recovered->lost_through) {
            continue;
        }
        collection_entry_t *collection = manifest_edit(manifest, all.items[i]->name, arena);
        record_clone(collection_entry_record(), collection, collection, arena);
        if (collection->rebuild_count) {
            collection->rebuild->groups_count = 0;
        }
        collection->written = recovered->lost_through ? recovered->version : collection->written;
    }
}

static status_t commit(recoverer_t *self, manifest_t *manifest, recovered_t *recovered,
                       failure_t *err) {
    store_t *store = self->mirror.store;
    uint64_t stored;
    TRY(self->gives_up_store ? keep_given_up(self, recovered, err) : STATUS_OK);
    TRY(manifest_find_newest(store, 0, &stored, err));
    if (stored != self->stored.version) {
        return failure_set(err, STATUS_CONFLICT, "%s was written to during the recovery",
                           store->location);
    }
    manifest->version = recovered->version;
    lineage_extend(manifest, &self->tip, store, self->arena);
    manifest->written = recovered->lost_through ? recovered->version : manifest->written;
    manifest->parent_generation = manifest->generation;
    manifest->verdicts_count = manifest->changes_count = 0;
    manifest->time_s = 0;
    renew_collections(manifest, recovered, self->arena);
    TRY(manifest_write(manifest, store, self->arena, err));
    TRY(remove_earlier_versions(self, err));
    return journal_write(&(journal_entry_t){lineage_of(manifest), manifest->version},
                         self->recovery->journal, err);
}

status_t recover_store(const recovery_t *recovery, recovered_t *out, arena_t *arena,
                       failure_t *err) {
    uint32_t *sources = arena_array(arena, uint32_t, recovery->report_count);
    for (size_t i = 0; i < recovery->report_count; i++) {
        sources[i] = recovery->reports[i].node;
    }
    recoverer_t self = {.file_source.fetch = fetch, .recovery = recovery, .arena = arena};
    self.mirror = (mirror_t){recovery->store, &self.file_source, sources, recovery->report_count};
    self.manifests = (mirror_t){recovery->store, &self.file_source,
                                arena_array(arena, uint32_t, recovery->report_count), 0};
    manifest_t manifest;
    bool failed = inspect_all(&self, err) || choose(&self, &manifest, out, err) ||
                  commit(&self, &manifest, out, err);
    free(self.versions.items);
    if (failed) {
        return failure_code(err);
    }
    file_entries_t files =
        manifest_file_entries(&manifest, manifest_collections(&manifest, arena), arena);
    out->files = files.count;
    for (size_t i = 0; i < files.count; i++) {
        out->bytes += files.items[i]->stamp.size;
    }
    return STATUS_OK;
}
