/* The committer is the ingestor's worker, and blocks on the store. It has one batch of its node's
 * changes at a time, which keeps them in order.
 *
 * With the lease it commits them, and the inbox with them, until a round finds nothing to do.
 * Without, it leaves them in the inbox and polls: for their verdicts, and for the lease. */
#include <inttypes.h>

#include "actors/runtime/roles.h"
#include "core/index/commit/index_writer.h"
#include "core/index/manifest/staged_files.h"

/* How long a batch may wait for its verdicts. */
enum { PATIENCE_LEASES = 10 };

typedef struct {
    int64_t shortest_poll_ns;
    int64_t longest_poll_ns;
    int64_t linger_ns; /* how long an idle holder keeps the lease */
    int64_t longest_gather_ns;
} pace_t;

static const pace_t DIRECTORY_PACE = {MILLISECOND_NS, 50 * MILLISECOND_NS, 0, 20 * MILLISECOND_NS};
static const pace_t OBJECT_PACE = {20 * MILLISECOND_NS, 500 * MILLISECOND_NS, SECOND_NS, 0};

typedef struct {
    arena_t arena;
    message_t request; /* with no changes while there is none */
    int64_t started_ns;
    verdict_t *verdicts;
    size_t decided; /* the first so many have verdicts */
    batch_t posted; /* those that went to the inbox */
} errand_t;

typedef struct {
    role_t role;
    const pace_t *pace;
    intake_t intake;
    uint64_t last_change;
    errand_t errand;
    uint64_t seen;     /* the newest version at the last poll */
    bool busy;         /* whether the last round had something to do */
    int64_t worked_ns; /* when such a round last ended */
    int64_t round_started_ns;
    int64_t gathered_ns;  /* when the next round starts at the latest */
    int64_t last_wait_ns; /* of the last batch, for its verdicts */
} committer_t;

static size_t undecided(const errand_t *errand) {
    return errand->request.commit.changes_count - errand->decided;
}

static change_t *first_undecided(const errand_t *errand) {
    return errand->request.commit.changes + errand->decided;
}

static void receive(role_t *role, const message_t *message, outbox_t *outbox) {
    committer_t *committer = (committer_t *)role;
    errand_t *errand = &committer->errand;
    if (message->type == MESSAGE_tend && committer->intake.newest &&
        !committer->intake.lease.held) {
        /* An old snapshot would keep the space of files that have been cleaned up. */
        failure_t stays;
        stays.code = snapshot_refresh(&committer->intake.newest, committer->intake.store, &stays);
    }
    if (message->type != MESSAGE_commit || undecided(errand)) {
        return;
    }
    message_clone(&errand->request, message, &errand->arena);
    errand->started_ns = outbox->now_ns;
    errand->verdicts = arena_array(&errand->arena, verdict_t, undecided(errand));
    for (size_t i = 0; i < undecided(errand); i++) {
        first_undecided(errand)[i].id = inbox_change_id(committer->intake.lease.claimant,
                                                        ++committer->last_change, &errand->arena);
    }
}

static void tell_renewer(const committer_t *committer, outbox_t *outbox) {
    const lease_t *lease = &committer->intake.lease;
    if (!committer->intake.store->folder) {
        outbox_send(outbox, MESSAGE(renew, address_sibling(committer->role.address, ACTOR_RENEWER),
                                    0, .generation = lease->held ? lease->generation : 0));
    }
}

static void let_go(committer_t *committer, outbox_t *outbox) {
    if (committer->intake.lease.held) {
        lease_release(&committer->intake.lease);
        tell_renewer(committer, outbox);
    }
}

static status_t try_for_lease(committer_t *committer, outbox_t *outbox, failure_t *err) {
    TRY(intake_claim(&committer->intake, err));
    if (!committer->intake.lease.held) {
        return STATUS_OK;
    }
    committer->worked_ns = outbox->now_ns;
    tell_renewer(committer, outbox);
    return intake_assume(&committer->intake, err);
}

static status_t run_round(committer_t *committer, outbox_t *outbox, failure_t *err) {
    errand_t *errand = &committer->errand;
    round_t round = {0};
    if (undecided(errand) && !errand->posted.changes) {
        round.own = first_undecided(errand);
        round.verdicts = errand->verdicts + errand->decided;
        round.own_count = undecided(errand);
    }
    uint64_t before = snapshot_manifest(committer->intake.newest)->version;
    status_t status = intake_run(&committer->intake, &round, err);
    errand->decided += round.own_decided;
    committer->busy = round.own_count || round.batches;
    if (committer->busy && !status) {
        outbox_send(outbox, MESSAGE(tend, address_sibling(committer->role.address, ACTOR_INGESTOR),
                                    0, .body = {0}));
    }
    /* The fleet need not hold up its queries for a version that nobody has been told of. A round
     * that changes nothing may end on a version that another process has made. */
    const manifest_t *newest = snapshot_manifest(committer->intake.newest);
    bool is_own = newest->version > before && newest->writers_count &&
                  newest->writers[newest->writers_count - 1].id == committer->intake.store->owner;
    if (is_own && !round.batches && !status && address_node(committer->role.address)) {
        outbox_send(outbox, MESSAGE(spread, address_sibling(committer->role.address, ACTOR_REPLICA),
                                    0, .version = newest->version));
    }
    return status;
}

static status_t post(committer_t *committer, failure_t *err) {
    const intake_t *intake = &committer->intake;
    errand_t *errand = &committer->errand;
    TRY(manifest_find_newest(intake->store, committer->seen, &committer->seen, err));
    errand->posted = (batch_t){first_undecided(errand), undecided(errand)};
    for (size_t i = 0; i < errand->posted.changes_count; i++) {
        errand->posted.changes[i].base_version = committer->seen;
    }
    return inbox_deposit(intake->store, &errand->posted, err);
}

/* The last version read is taken on trust only while it is the newest, since until then a later one
 * may show that it was a frozen ingestor's. */
static status_t read_verdicts(committer_t *committer, failure_t *err) {
    intake_t *intake = &committer->intake;
    errand_t *errand = &committer->errand;
    uint64_t base = errand->posted.changes[0].base_version;
    uint64_t read;
    do {
        read = committer->seen;
        TRY(ledger_cover(&intake->ledger, intake->store, base, read, err));
        TRY(manifest_find_newest(intake->store, read, &committer->seen, err));
    } while (committer->seen > read &&
             !(intake->store->folder && ledger_find(&intake->ledger, first_undecided(errand)->id)));
    if (ledger_find(&intake->ledger, first_undecided(errand)->id)) {
        TRY(manifest_sync(intake->store, err));
    }
    const verdict_t *verdict;
    while (undecided(errand) &&
           (verdict = ledger_find(&intake->ledger, first_undecided(errand)->id))) {
        errand->verdicts[errand->decided] = *verdict;
        errand->verdicts[errand->decided].change = first_undecided(errand)->id;
        errand->decided++;
    }
    return STATUS_OK;
}

static void fail_undecided(errand_t *errand, const failure_t *failure) {
    for (; undecided(errand); errand->decided++) {
        errand->verdicts[errand->decided] =
            (verdict_t){.change = first_undecided(errand)->id, .failure = *failure};
    }
}

/* A rejection is looked for first, so that every verdict given before it is found too. */
static status_t poll_outcome(committer_t *committer, failure_t *err) {
    errand_t *errand = &committer->errand;
    failure_t rejection;
    status_t rejected =
        inbox_check_rejection(committer->intake.store, errand->posted.changes[0].id, &rejection);
    TRY(read_verdicts(committer, err));
    if (rejected == STATUS_CORRUPT) {
        fail_undecided(errand, &rejection);
    } else if (rejected) {
        *err = rejection;
        return rejected;
    }
    return STATUS_OK;
}

static status_t work(committer_t *committer, outbox_t *outbox, failure_t *err) {
    errand_t *errand = &committer->errand;
    const lease_t *lease = &committer->intake.lease;
    if (errand->posted.changes) {
        TRY(poll_outcome(committer, err));
    }
    if (undecided(errand) && !lease->held) {
        TRY(try_for_lease(committer, outbox, err));
    }
    if (lease->held) {
        return run_round(committer, outbox, err);
    }
    return undecided(errand) && !errand->posted.changes ? post(committer, err) : STATUS_OK;
}

static void withdraw(committer_t *committer) {
    const batch_t *posted = &committer->errand.posted;
    failure_t stays;
    if (posted->changes) {
        stays.code = inbox_remove(committer->intake.store, posted->changes[0].id, &stays);
    }
}

/* A batch that has been in the inbox may be in another process's hands, withdrawn or not. */
static void give_up(committer_t *committer, failure_t *failure) {
    errand_t *errand = &committer->errand;
    if (errand->posted.changes) {
        withdraw(committer);
        failure->code = STATUS_INCOMPLETE;
        failure_prefix(failure, "the write may or may not have been applied");
    }
    for (size_t i = 0; failure->code != STATUS_INCOMPLETE && i < undecided(errand); i++) {
        const change_t *change = &first_undecided(errand)[i];
        files_discard(committer->intake.store, change->files, change->files_count, NULL);
    }
    fail_undecided(errand, failure);
}

static void report(errand_t *errand, outbox_t *outbox) {
    outbox_send(outbox, MESSAGE(committed, errand->request.from, errand->request.id,
                                .verdicts = errand->verdicts, .verdicts_count = errand->decided));
    arena_free(&errand->arena);
    *errand = (errand_t){0};
}

/* Polls slow down as the wait grows, which adds at most an eighth to it. */
static int64_t next_poll_ns(const pace_t *pace, int64_t since_ns, int64_t now_ns) {
    int64_t pause_ns = MINIMUM((now_ns - since_ns) / 8, pace->longest_poll_ns);
    return now_ns + MAXIMUM(pause_ns, pace->shortest_poll_ns);
}

/* Submitters that have just been answered are about to write again. To start without them would
 * split the writers into two halves that take turns, so the holder waits for them, though for no
 * longer than the last round took. */
static bool is_gathering(committer_t *committer, int64_t now_ns) {
    if (committer->busy) {
        int64_t took_ns = now_ns - committer->round_started_ns;
        committer->gathered_ns = now_ns + MINIMUM(took_ns, committer->pace->longest_gather_ns);
        committer->worked_ns = now_ns;
        committer->busy = false;
    }
    return committer->intake.lease.held && now_ns < committer->gathered_ns &&
           intake_expects_more(&committer->intake);
}

static void conclude(committer_t *committer, failure_t *failure, outbox_t *outbox) {
    errand_t *errand = &committer->errand;
    int64_t waited_ns = outbox->now_ns - errand->started_ns;
    int64_t patience_ns = PATIENCE_LEASES * committer->intake.lease.duration_ns;
    if (undecided(errand) && failure->code &&
        !intake_is_superseded(&committer->intake, failure->code)) {
        give_up(committer, failure);
    } else if (undecided(errand) && !committer->busy && waited_ns >= patience_ns) {
        failure_format(failure, STATUS_UNAVAILABLE,
                       "the holder of the lease of %s gave no verdict in %" PRId64 " ms",
                       committer->intake.store->location, patience_ns / MILLISECOND_NS);
        give_up(committer, failure);
    }
    if (errand->decided && !undecided(errand)) {
        committer->last_wait_ns = waited_ns;
        report(errand, outbox);
    }
}

static int64_t advance(role_t *role, outbox_t *outbox) {
    committer_t *committer = (committer_t *)role;
    const errand_t *errand = &committer->errand;
    const pace_t *pace = committer->pace;
    int64_t now_ns = outbox->now_ns;
    if (is_gathering(committer, now_ns)) {
        return now_ns + pace->shortest_poll_ns;
    }
    committer->round_started_ns = now_ns;
    failure_t failure;
    failure.code = work(committer, outbox, &failure);
    if (failure.code || (!committer->busy && now_ns - committer->worked_ns >= pace->linger_ns)) {
        let_go(committer, outbox);
    }
    conclude(committer, &failure, outbox);
    bool holds = committer->intake.lease.held;
    if (holds && committer->busy) {
        return now_ns;
    }
    if (undecided(errand)) {
        /* A verdict is unlikely to come much sooner than the last did. */
        int64_t due_ns =
            errand->started_ns + MINIMUM(committer->last_wait_ns / 2, pace->longest_poll_ns);
        int64_t poll_ns = next_poll_ns(pace, errand->started_ns, now_ns);
        return MAXIMUM(due_ns, poll_ns);
    }
    return holds ? next_poll_ns(pace, committer->worked_ns, now_ns) : NEVER_NS;
}

static void destroy(role_t *role) {
    committer_t *committer = (committer_t *)role;
    withdraw(committer);
    intake_close(&committer->intake);
    arena_free(&committer->errand.arena);
    free(committer);
}

role_t *committer_new(const role_setup_t *setup) {
    committer_t *committer = zalloc(sizeof *committer);
    committer->role =
        (role_t){address_of(setup->node, ACTOR_COMMITTER, 0), receive, advance, destroy};
    committer->pace = setup->store->folder ? &DIRECTORY_PACE : &OBJECT_PACE;
    committer->intake = (intake_t){.store = setup->store,
                                   .lease = lease_open(setup->store, setup->seed, setup->lease_ns)};
    return &committer->role;
}
