/* The committer is the ingestor's worker, and blocks on the store. It has one batch of its node's
 * changes at a time, which keeps them in order.
 *
 * While it holds the lease, it commits its batch and those in the store's inbox, until a round is
 * empty. Otherwise it leaves its batch in the inbox, and polls for the results and the lease. */
#include <inttypes.h>

#include "actors/runtime/roles.h"
#include "core/index/commit/index_writer.h"
#include "core/index/manifest/staged_files.h"

/* How long a batch may wait for its results. */
enum { TIMEOUT_LEASES = 10 };

typedef struct {
    int64_t shortest_poll_ns;
    int64_t longest_poll_ns;
    int64_t linger_ns; /* how long an idle holder keeps the lease */
    int64_t longest_delay_ns;
} commit_timing_t;

static const commit_timing_t DIRECTORY_TIMING = {MILLISECOND_NS, 50 * MILLISECOND_NS, 0,
                                                 20 * MILLISECOND_NS};
static const commit_timing_t OBJECT_TIMING = {20 * MILLISECOND_NS, 500 * MILLISECOND_NS, SECOND_NS,
                                              0};

typedef struct {
    arena_t arena;
    message_t request; /* has no changes while the committer is idle */
    int64_t started_ns;
    change_result_t *results;
    size_t decided;    /* the first so many have results */
    batch_t deposited; /* the changes that went to the inbox */
} commit_job_t;

typedef struct {
    role_t role;
    const commit_timing_t *timing;
    index_writer_t writer;
    uint64_t last_change;
    commit_job_t job;
    uint64_t seen;     /* the newest version at the last poll */
    bool busy;         /* whether the last round had something to do */
    int64_t worked_ns; /* when a round that had something to do last ended */
    int64_t round_started_ns;
    int64_t next_round_ns; /* when the next round starts at the latest */
    int64_t last_wait_ns;  /* how long the last batch waited for its results */
} committer_t;

static size_t undecided(const commit_job_t *job) {
    return job->request.commit.changes_count - job->decided;
}

static change_t *first_undecided(const commit_job_t *job) {
    return job->request.commit.changes + job->decided;
}

static void receive(role_t *role, const message_t *message, outbox_t *outbox) {
    committer_t *committer = (committer_t *)role;
    commit_job_t *job = &committer->job;
    if (message->type == MESSAGE_merge_due && committer->writer.newest &&
        !committer->writer.lease.held) {
        /* An old snapshot would keep the space of files that have been cleaned up. */
        failure_t ignored;
        ignored.code =
            snapshot_refresh(&committer->writer.newest, committer->writer.store, &ignored);
    }
    if (message->type != MESSAGE_commit || undecided(job)) {
        return;
    }
    message_clone(&job->request, message, &job->arena);
    job->started_ns = outbox->now_ns;
    job->results = arena_array(&job->arena, change_result_t, undecided(job));
    for (size_t i = 0; i < undecided(job); i++) {
        first_undecided(job)[i].id = inbox_change_id(committer->writer.lease.holder_id,
                                                     ++committer->last_change, &job->arena);
    }
}

static void notify_renewer(const committer_t *committer, outbox_t *outbox) {
    const lease_t *lease = &committer->writer.lease;
    if (committer->writer.store->leases_lapse) {
        outbox_send(outbox, MESSAGE(renew, address_sibling(committer->role.address, ACTOR_RENEWER),
                                    0, .generation = lease->held ? lease->generation : 0));
    }
}

static void release_lease(committer_t *committer, outbox_t *outbox) {
    if (committer->writer.lease.held) {
        lease_release(&committer->writer.lease);
        notify_renewer(committer, outbox);
    }
}

static status_t try_acquire_lease(committer_t *committer, outbox_t *outbox, failure_t *err) {
    TRY(index_writer_acquire(&committer->writer, err));
    if (!committer->writer.lease.held) {
        return STATUS_OK;
    }
    committer->worked_ns = outbox->now_ns;
    notify_renewer(committer, outbox);
    return index_writer_take_over(&committer->writer, err);
}

static status_t run_round(committer_t *committer, outbox_t *outbox, failure_t *err) {
    commit_job_t *job = &committer->job;
    commit_round_t round = {0};
    if (undecided(job) && !job->deposited.changes) {
        round.own = first_undecided(job);
        round.results = job->results + job->decided;
        round.own_count = undecided(job);
        round.arena = &job->arena;
    }
    uint64_t before = snapshot_manifest(committer->writer.newest)->version;
    status_t status = index_writer_run(&committer->writer, &round, err);
    job->decided += round.own_decided;
    committer->busy = round.own_count || round.batches;
    if (committer->busy && !status) {
        outbox_send(outbox,
                    MESSAGE(merge_due, address_sibling(committer->role.address, ACTOR_INGESTOR), 0,
                            .body = {0}));
    }
    /* Tells the replica that the version is the fleet's own, so that queries need not wait for it
     * yet. A round that changes nothing may end on a version that another process made. */
    const manifest_t *newest = snapshot_manifest(committer->writer.newest);
    bool is_own = newest->version > before && newest->writers_count &&
                  newest->writers[newest->writers_count - 1].id == committer->writer.store->owner;
    if (is_own && !round.batches && !status && address_node(committer->role.address)) {
        outbox_send(outbox,
                    MESSAGE(replicate, address_sibling(committer->role.address, ACTOR_REPLICA), 0,
                            .version = newest->version));
    }
    return status;
}

static status_t deposit(committer_t *committer, failure_t *err) {
    const index_writer_t *writer = &committer->writer;
    commit_job_t *job = &committer->job;
    TRY(manifest_find_newest(writer->store, committer->seen, &committer->seen, err));
    job->deposited = (batch_t){first_undecided(job), undecided(job)};
    for (size_t i = 0; i < job->deposited.changes_count; i++) {
        job->deposited.changes[i].base_version = committer->seen;
    }
    return inbox_deposit(writer->store, &job->deposited, err);
}

/* The last version read is trusted only if it is still the newest. Otherwise a later version may
 * show that it came from an ingestor that had frozen and lost its lease. */
static status_t read_results(committer_t *committer, failure_t *err) {
    index_writer_t *writer = &committer->writer;
    commit_job_t *job = &committer->job;
    uint64_t base = job->deposited.changes[0].base_version;
    uint64_t read;
    do {
        read = committer->seen;
        TRY(commit_results_load(&writer->results, writer->store, base, read, err));
        TRY(manifest_find_newest(writer->store, read, &committer->seen, err));
    } while (committer->seen > read &&
             (writer->store->leases_lapse ||
              !commit_results_find(&writer->results, first_undecided(job)->id)));
    if (commit_results_find(&writer->results, first_undecided(job)->id)) {
        TRY(manifest_sync(writer->store, err));
    }
    const change_result_t *result;
    while (undecided(job) &&
           (result = commit_results_find(&writer->results, first_undecided(job)->id))) {
        job->results[job->decided] = *result;
        job->results[job->decided].change = first_undecided(job)->id;
        outcome_keep(&job->results[job->decided].outcome, &job->arena);
        job->decided++;
    }
    return STATUS_OK;
}

static void fail_undecided(commit_job_t *job, const failure_t *failure) {
    for (; undecided(job); job->decided++) {
        job->results[job->decided] =
            (change_result_t){.change = first_undecided(job)->id, .failure = *failure};
    }
}

/* Checks for a rejection before it reads the results, so that it misses no result given earlier. */
static status_t poll_outcome(committer_t *committer, failure_t *err) {
    commit_job_t *job = &committer->job;
    failure_t rejection;
    status_t rejected =
        inbox_check_rejection(committer->writer.store, job->deposited.changes[0].id, &rejection);
    TRY(read_results(committer, err));
    if (rejected == STATUS_CORRUPT) {
        fail_undecided(job, &rejection);
    } else if (rejected) {
        *err = rejection;
        return rejected;
    }
    return STATUS_OK;
}

static status_t work(committer_t *committer, outbox_t *outbox, failure_t *err) {
    commit_job_t *job = &committer->job;
    const lease_t *lease = &committer->writer.lease;
    if (job->deposited.changes) {
        TRY(poll_outcome(committer, err));
    }
    if (undecided(job) && !lease->held) {
        TRY(try_acquire_lease(committer, outbox, err));
    }
    if (lease->held) {
        return run_round(committer, outbox, err);
    }
    return undecided(job) && !job->deposited.changes ? deposit(committer, err) : STATUS_OK;
}

static void withdraw(committer_t *committer) {
    const batch_t *deposited = &committer->job.deposited;
    failure_t ignored;
    if (deposited->changes) {
        ignored.code = inbox_remove(committer->writer.store, deposited->changes[0].id, &ignored);
    }
}

/* Once a batch has been in the inbox, another process may commit it even after it is withdrawn. */
static void give_up(committer_t *committer, failure_t *failure) {
    commit_job_t *job = &committer->job;
    if (job->deposited.changes) {
        withdraw(committer);
        failure->code = STATUS_INCOMPLETE;
        failure_prefix(failure, "the write may or may not have been applied");
    }
    for (size_t i = 0; failure->code != STATUS_INCOMPLETE && i < undecided(job); i++) {
        const change_t *change = &first_undecided(job)[i];
        files_discard(committer->writer.store, change->files, change->files_count, NULL);
    }
    fail_undecided(job, failure);
}

static void report(commit_job_t *job, outbox_t *outbox) {
    outbox_send(outbox, MESSAGE(committed, job->request.from, job->request.id,
                                .results = job->results, .results_count = job->decided));
    arena_free(&job->arena);
    *job = (commit_job_t){0};
}

/* Polls slow down as the wait grows, which adds at most an eighth to it. */
static int64_t next_poll_ns(const commit_timing_t *timing, int64_t since_ns, int64_t now_ns) {
    int64_t pause_ns = MINIMUM((now_ns - since_ns) / 8, timing->longest_poll_ns);
    return now_ns + MAXIMUM(pause_ns, timing->shortest_poll_ns);
}

/* Writers that were just answered are about to write again. A round without them would split the
 * writers into two halves that take turns, so it waits, but no longer than the last one took. */
static bool awaits_more_writes(committer_t *committer, int64_t now_ns) {
    if (committer->busy) {
        int64_t took_ns = now_ns - committer->round_started_ns;
        committer->next_round_ns = now_ns + MINIMUM(took_ns, committer->timing->longest_delay_ns);
        committer->worked_ns = now_ns;
        committer->busy = false;
    }
    return committer->writer.lease.held && now_ns < committer->next_round_ns &&
           index_writer_expects_more(&committer->writer);
}

static void finish_job(committer_t *committer, failure_t *failure, outbox_t *outbox) {
    commit_job_t *job = &committer->job;
    int64_t waited_ns = outbox->now_ns - job->started_ns;
    int64_t timeout_ns = TIMEOUT_LEASES * committer->writer.lease.duration_ns;
    if (undecided(job) && failure->code &&
        !index_writer_is_superseded(&committer->writer, failure->code)) {
        give_up(committer, failure);
    } else if (undecided(job) && !committer->busy && waited_ns >= timeout_ns) {
        failure_format(failure, STATUS_UNAVAILABLE,
                       "the holder of the lease of %s gave no verdict in %" PRId64 " ms",
                       committer->writer.store->location, timeout_ns / MILLISECOND_NS);
        give_up(committer, failure);
    }
    if (job->decided && !undecided(job)) {
        committer->last_wait_ns = waited_ns;
        report(job, outbox);
    }
}

static int64_t advance(role_t *role, outbox_t *outbox) {
    committer_t *committer = (committer_t *)role;
    const commit_job_t *job = &committer->job;
    const commit_timing_t *timing = committer->timing;
    int64_t now_ns = outbox->now_ns;
    if (awaits_more_writes(committer, now_ns)) {
        return now_ns + timing->shortest_poll_ns;
    }
    committer->round_started_ns = now_ns;
    failure_t failure;
    failure.code = work(committer, outbox, &failure);
    if (failure.code || (!committer->busy && now_ns - committer->worked_ns >= timing->linger_ns)) {
        release_lease(committer, outbox);
    }
    finish_job(committer, &failure, outbox);
    bool holds = committer->writer.lease.held;
    if (holds && committer->busy) {
        return now_ns;
    }
    if (undecided(job)) {
        /* A result is unlikely to come much sooner than the last did. */
        int64_t due_ns =
            job->started_ns + MINIMUM(committer->last_wait_ns / 2, timing->longest_poll_ns);
        int64_t poll_ns = next_poll_ns(timing, job->started_ns, now_ns);
        return MAXIMUM(due_ns, poll_ns);
    }
    return holds ? next_poll_ns(timing, committer->worked_ns, now_ns) : NEVER_NS;
}

static void destroy(role_t *role) {
    committer_t *committer = (committer_t *)role;
    withdraw(committer);
    index_writer_close(&committer->writer);
    arena_free(&committer->job.arena);
    free(committer);
}

role_t *committer_new(const role_setup_t *setup) {
    committer_t *committer = zalloc(sizeof *committer);
    committer->role =
        (role_t){address_of(setup->node, ACTOR_COMMITTER, 0), receive, advance, destroy};
    committer->timing = setup->store->is_local ? &DIRECTORY_TIMING : &OBJECT_TIMING;
    committer->writer = (index_writer_t){
        .store = setup->store, .lease = lease_open(setup->store, setup->seed, setup->lease_ns)};
    return &committer->role;
}
