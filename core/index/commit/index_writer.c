/* A change in the inbox may have been committed by a holder that died before it removed the file.
 * If so, its result is in a version after its `base_version`. Looking there is enough only if
 * nobody else can commit meanwhile. So a holder whose predecessor never released the lease first
 * commits a fence: an empty version of the new generation, past which the old one cannot commit. */
#include "core/index/commit/index_writer.h"

#include "core/index/commit/commit.h"

/* Further batches wait for the next round. */
enum { ROUND_BYTES = 16 << 20 };

typedef struct {
    arena_t arena;
    LIST(change_t) changes;
    LIST(text_t) batches; /* whose undecided changes are in `changes` */
    intern_t ids;
} round_changes_t;

void index_writer_close(index_writer_t *writer) {
    lease_release(&writer->lease);
    snapshot_release(&writer->newest);
    commit_results_free(&writer->results);
    intern_free(&writer->submitters);
}

static uint64_t newest_generation(const index_writer_t *writer) {
    return writer->newest ? snapshot_manifest(writer->newest)->generation : 0;
}

status_t index_writer_acquire(index_writer_t *writer, failure_t *err) {
    return lease_acquire(&writer->lease, newest_generation(writer), err);
}

bool index_writer_is_superseded(const index_writer_t *writer, status_t status) {
    return status == STATUS_CONFLICT && writer->store->leases_lapse &&
           newest_generation(writer) > writer->lease.generation;
}

static status_t commit(index_writer_t *writer, const change_t *changes, size_t count, bool recorded,
                       size_t *decided, change_result_t *results, arena_t *arena, failure_t *err) {
    /* A flock cannot be lost, so a directory keeps whatever generation it has. */
    uint64_t generation =
        writer->store->leases_lapse ? writer->lease.generation : newest_generation(writer);
    uint64_t before = writer->newest ? snapshot_manifest(writer->newest)->version : 0;
    status_t status = changes_commit(writer->store, &writer->newest, generation, changes, count,
                                     recorded, decided, results, arena, err);
    if (status == STATUS_INCOMPLETE) {
        writer->lease.needs_fence = true; /* against this very commit, which may yet arrive */
    }
    TRY(status);
    const manifest_t *newest = snapshot_manifest(writer->newest);
    commit_results_add(&writer->results, newest);
    /* Results that made no version depend on the newest one, whose writer may have died before
     * syncing it. */
    return newest->version == before ? manifest_sync(writer->store, err) : STATUS_OK;
}

status_t index_writer_take_over(index_writer_t *writer, failure_t *err) {
    if (!writer->lease.needs_fence) {
        return snapshot_refresh(&writer->newest, writer->store, err);
    }
    arena_t arena = {0};
    size_t none;
    status_t status = commit(writer, NULL, 0, true, &none, NULL, &arena, err);
    arena_free(&arena);
    writer->lease.needs_fence = status != STATUS_OK;
    return status;
}

static status_t read_undecided(index_writer_t *writer, slice_t name, batch_t *batch, arena_t *arena,
                               failure_t *err) {
    TRY(inbox_read(writer->store, name, batch, arena, err));
    uint64_t newest = snapshot_manifest(writer->newest)->version;
    size_t kept = 0;
    for (size_t i = 0; i < batch->changes_count; i++) {
        const change_t *change = &batch->changes[i];
        TRY(commit_results_load(&writer->results, writer->store, change->base_version, newest,
                                err));
        if (!commit_results_find(&writer->results, change->id)) {
            batch->changes[kept++] = *change;
        }
    }
    batch->changes_count = kept;
    return STATUS_OK;
}

static status_t gather_batch(index_writer_t *writer, round_changes_t *gathered, slice_t name,
                             failure_t *err) {
    batch_t batch;
    status_t status = read_undecided(writer, name, &batch, &gathered->arena, err);
    if (status == STATUS_CORRUPT || status == STATUS_MISMATCH || status == STATUS_EXPIRED) {
        return inbox_reject(writer->store, name, err);
    }
    if (status) {
        return status == STATUS_NOT_FOUND ? STATUS_OK : status;
    }
    for (size_t i = 0; i < batch.changes_count; i++) {
        uint32_t known = intern_count(&gathered->ids);
        if (intern_add(&gathered->ids, batch.changes[i].id) == known) {
            list_push(&gathered->changes, batch.changes[i]);
        }
    }
    list_push(&gathered->batches, name);
    return STATUS_OK;
}

static void count_submitters(index_writer_t *writer, const listing_t *inbox) {
    intern_t latest = {0};
    for (size_t i = 0; i < inbox->count; i++) {
        slice_t submitter = inbox_submitter(inbox->files[i].name);
        intern_add(&latest, submitter);
        intern_add(&writer->submitters, submitter);
    }
    writer->recent_submitters = inbox->count ? intern_count(&writer->submitters) : 0;
    intern_free(&writer->submitters);
    writer->submitters = latest;
}

bool index_writer_expects_more(const index_writer_t *writer) {
    arena_t arena = {0};
    listing_t inbox;
    failure_t ignored;
    bool more = writer->recent_submitters && !inbox_list(writer->store, &inbox, &arena, &ignored) &&
                inbox.count < writer->recent_submitters;
    arena_free(&arena);
    return more;
}

static status_t gather_changes(index_writer_t *writer, round_changes_t *gathered,
                               commit_round_t *round, failure_t *err) {
    for (size_t i = 0; i < round->own_count; i++) {
        list_push(&gathered->changes, round->own[i]);
    }
    listing_t inbox;
    TRY(inbox_list(writer->store, &inbox, &gathered->arena, err));
    round->batches = inbox.count;
    count_submitters(writer, &inbox);
    /* The version picks where to start, so that no submitter is always last. */
    uint64_t first = snapshot_manifest(writer->newest)->version;
    for (size_t i = 0; i < round->batches && gathered->arena.used_bytes < ROUND_BYTES; i++) {
        TRY(gather_batch(writer, gathered, inbox.files[(first + i) % inbox.count].name, err));
    }
    for (size_t i = 0; i < gathered->changes.count; i++) {
        gathered->changes.items[i].time_s = inbox.now_ns / SECOND_NS;
    }
    return STATUS_OK;
}

static status_t commit_changes(index_writer_t *writer, round_changes_t *gathered,
                               commit_round_t *round, failure_t *err) {
    size_t count = gathered->changes.count;
    change_result_t *results = arena_array(&gathered->arena, change_result_t, count);
    for (size_t done = 0; done < count;) {
        size_t decided;
        TRY(commit(writer, gathered->changes.items + done, count - done, count > round->own_count,
                   &decided, results + done, &gathered->arena, err));
        done += decided;
        for (size_t *i = &round->own_decided; *i < MINIMUM(done, round->own_count); ++*i) {
            round->results[*i] = results[*i];
            round->results[*i].change = round->own[*i].id;
            outcome_keep(&round->results[*i].outcome, round->arena);
        }
    }
    for (size_t i = 0; i < gathered->batches.count; i++) {
        TRY(inbox_remove(writer->store, gathered->batches.items[i], err));
    }
    return STATUS_OK;
}

status_t index_writer_run(index_writer_t *writer, commit_round_t *round, failure_t *err) {
    round_changes_t gathered = {0};
    bool failed = gather_changes(writer, &gathered, round, err) ||
                  commit_changes(writer, &gathered, round, err);
    free(gathered.changes.items);
    free(gathered.batches.items);
    intern_free(&gathered.ids);
    arena_free(&gathered.arena);
    return failed ? failure_code(err) : STATUS_OK;
}
