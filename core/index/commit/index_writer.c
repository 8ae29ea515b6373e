/* A change in the inbox may have been committed by a holder that died before it removed the file.
 * If so, its verdict is in a version after the one that its submitter knew. Looking there is enough
 * only if nobody else can commit meanwhile, which is why a contested lease starts with a fence: an
 * empty version of the new generation, past which the old one cannot go. */
#include "core/index/commit/index_writer.h"

/* Further batches wait for the next round. */
enum { ROUND_BYTES = 16 << 20 };

typedef struct {
    arena_t arena;
    LIST(change_t) changes;
    LIST(text_t) batches; /* whose undecided changes are among those */
    intern_t ids;
} agenda_t;

void intake_close(intake_t *intake) {
    lease_close(&intake->lease);
    snapshot_release(&intake->newest);
    ledger_free(&intake->ledger);
    intern_free(&intake->submitters);
}

static uint64_t newest_generation(const intake_t *intake) {
    return intake->newest ? snapshot_manifest(intake->newest)->generation : 0;
}

status_t intake_claim(intake_t *intake, failure_t *err) {
    return lease_acquire(&intake->lease, newest_generation(intake), err);
}

bool intake_is_superseded(const intake_t *intake, status_t status) {
    return status == STATUS_CONFLICT && !intake->store->folder &&
           newest_generation(intake) > intake->lease.generation;
}

static status_t commit(intake_t *intake, const change_t *changes, size_t count, bool recorded,
                       size_t *decided, verdict_t *verdicts, arena_t *arena, failure_t *err) {
    /* A flock cannot be lost, so a directory keeps whatever generation it has. */
    uint64_t generation =
        intake->store->folder ? newest_generation(intake) : intake->lease.generation;
    uint64_t before = intake->newest ? snapshot_manifest(intake->newest)->version : 0;
    status_t status = changes_commit(intake->store, &intake->newest, generation, changes, count,
                                     recorded, decided, verdicts, arena, err);
    if (status == STATUS_INCOMPLETE) {
        intake->lease.contested = true; /* by its own commit, which may yet arrive */
    }
    TRY(status);
    const manifest_t *newest = snapshot_manifest(intake->newest);
    ledger_note(&intake->ledger, newest);
    /* Verdicts that made no version rest on the last, whose maker may have died before syncing. */
    return newest->version == before ? manifest_sync(intake->store, err) : STATUS_OK;
}

status_t intake_assume(intake_t *intake, failure_t *err) {
    if (!intake->lease.contested) {
        return snapshot_refresh(&intake->newest, intake->store, err);
    }
    arena_t arena = {0};
    size_t none;
    status_t status = commit(intake, NULL, 0, true, &none, NULL, &arena, err);
    arena_free(&arena);
    intake->lease.contested = status != STATUS_OK;
    return status;
}

static status_t read_undecided(intake_t *intake, slice_t name, batch_t *batch, arena_t *arena,
                               failure_t *err) {
    TRY(inbox_read(intake->store, name, batch, arena, err));
    uint64_t newest = snapshot_manifest(intake->newest)->version;
    size_t kept = 0;
    for (size_t i = 0; i < batch->changes_count; i++) {
        const change_t *change = &batch->changes[i];
        TRY(ledger_cover(&intake->ledger, intake->store, change->base_version, newest, err));
        if (!ledger_find(&intake->ledger, change->id)) {
            batch->changes[kept++] = *change;
        }
    }
    batch->changes_count = kept;
    return STATUS_OK;
}

static status_t take_up(intake_t *intake, agenda_t *agenda, slice_t name, failure_t *err) {
    batch_t batch;
    status_t status = read_undecided(intake, name, &batch, &agenda->arena, err);
    if (status == STATUS_CORRUPT || status == STATUS_MISMATCH || status == STATUS_EXPIRED) {
        return inbox_reject(intake->store, name, err);
    }
    if (status) {
        return status == STATUS_NOT_FOUND ? STATUS_OK : status;
    }
    for (size_t i = 0; i < batch.changes_count; i++) {
        uint32_t known = intern_count(&agenda->ids);
        if (intern_add(&agenda->ids, batch.changes[i].id) == known) {
            list_push(&agenda->changes, batch.changes[i]);
        }
    }
    list_push(&agenda->batches, name);
    return STATUS_OK;
}

static void count_submitters(intake_t *intake, const listing_t *inbox) {
    intern_t latest = {0};
    for (size_t i = 0; i < inbox->count; i++) {
        slice_t submitter = inbox_submitter(inbox->files[i].name);
        intern_add(&latest, submitter);
        intern_add(&intake->submitters, submitter);
    }
    intake->crowd = inbox->count ? intern_count(&intake->submitters) : 0;
    intern_free(&intake->submitters);
    intake->submitters = latest;
}

bool intake_expects_more(const intake_t *intake) {
    arena_t arena = {0};
    listing_t inbox;
    failure_t left_to_the_round;
    bool more = intake->crowd && !inbox_list(intake->store, &inbox, &arena, &left_to_the_round) &&
                inbox.count < intake->crowd;
    arena_free(&arena);
    return more;
}

static status_t draw_up(intake_t *intake, agenda_t *agenda, round_t *round, failure_t *err) {
    for (size_t i = 0; i < round->own_count; i++) {
        list_push(&agenda->changes, round->own[i]);
    }
    listing_t inbox;
    TRY(inbox_list(intake->store, &inbox, &agenda->arena, err));
    round->batches = inbox.count;
    count_submitters(intake, &inbox);
    /* The version picks where to start, so that no submitter is always last. */
    uint64_t first = snapshot_manifest(intake->newest)->version;
    for (size_t i = 0; i < round->batches && agenda->arena.used_bytes < ROUND_BYTES; i++) {
        TRY(take_up(intake, agenda, inbox.files[(first + i) % inbox.count].name, err));
    }
    for (size_t i = 0; i < agenda->changes.count; i++) {
        agenda->changes.items[i].time_s = inbox.now_ns / SECOND_NS;
    }
    return STATUS_OK;
}

static status_t decide(intake_t *intake, agenda_t *agenda, round_t *round, failure_t *err) {
    size_t count = agenda->changes.count;
    verdict_t *verdicts = arena_array(&agenda->arena, verdict_t, count);
    for (size_t done = 0; done < count;) {
        size_t decided;
        TRY(commit(intake, agenda->changes.items + done, count - done, count > round->own_count,
                   &decided, verdicts + done, &agenda->arena, err));
        done += decided;
        for (size_t *i = &round->own_decided; *i < MINIMUM(done, round->own_count); ++*i) {
            round->verdicts[*i] = verdicts[*i];
            round->verdicts[*i].change = round->own[*i].id;
        }
    }
    for (size_t i = 0; i < agenda->batches.count; i++) {
        TRY(inbox_remove(intake->store, agenda->batches.items[i], err));
    }
    return STATUS_OK;
}

status_t intake_run(intake_t *intake, round_t *round, failure_t *err) {
    agenda_t agenda = {0};
    bool failed = draw_up(intake, &agenda, round, err) || decide(intake, &agenda, round, err);
    free(agenda.changes.items);
    free(agenda.batches.items);
    intern_free(&agenda.ids);
    arena_free(&agenda.arena);
    return failed ? failure_code(err) : STATUS_OK;
}
