/* The ingestor queues its node's writes, and never waits for the store. Writes that arrive while
 * the committer is busy go to it as one batch, and so share a commit (group commit). After commits,
 * the ingestor has the maintenance workers check for merges.
 *
 * A write that is heavy, or that the committer defers, goes to a preparer first. Meanwhile other
 * writes overtake it, unless the order of both matters. A write whose preparation is outdated twice
 * becomes a barrier: later writes to its collection wait until it is done.
 *
 * A dry run queues as a write does, but a preparer answers it, and it never reaches the committer.
 */
#include "actors/ingestor/disk_watch.h"
#include "actors/ingestor/write_spool.h"
#include "actors/runtime/roles.h"
#include "core/base/limits.h"
#include "core/index/ingest/prepare.h"
#include "proto/api/write.h"

/* The most weight in a batch, unless a single change has more. */
enum { BATCH_BYTES = 2 * CHANGE_LIGHT_BYTES };

/* The most that a preparer other than the heavy one takes. */
enum { MEDIUM_BYTES = 4 * CHANGE_LIGHT_BYTES };

/* A write of no more than this always waits in memory. A full queue of them is 16 MiB. */
enum { TINY_BYTES = 4 << 10 };

enum { PREPARATIONS_BEFORE_BARRIER = 2, MOST_PREPARATIONS = 8 };

typedef enum {
    WRITE_READY,
    WRITE_UNPREPARED,
    WRITE_PREPARING,
    WRITE_COMMITTING,
    WRITE_DONE
} write_stage_t;

typedef struct {
    address_t client;
    uint64_t id;
    write_stage_t stage;
    bool is_dry_run;
    arena_t arena;
    change_t change;      /* as it came */
    byte_range_t spooled; /* its packed parts, unless they are in the arena */
    unsigned preparations;
    bool has_grown; /* it turned out too large for a light preparer */
    arena_t prepared_arena;
    change_t *prepared; /* or NULL */
} write_t;

typedef struct {
    write_t *write; /* NULL while it is idle */
    uint64_t id;
} preparer_slot_t;

typedef struct {
    bool due;
    bool is_busy;
} maintenance_slot_t;

typedef struct {
    role_t role;
    uint32_t default_shards;
    write_permit_t write_permit;
    LIST(write_t *) writes; /* in the order that they came */
    size_t held_bytes;      /* of their packed parts in memory */
    write_spool_t spool;
    LIST(write_t *) committing;
    uint64_t last_id;  /* of a message to a worker */
    uint64_t batch_id; /* of the batch that the committer has */
    preparer_slot_t preparers[PREPARERS];
    maintenance_slot_t maintenance[MAINTENANCE_WORKERS];
} ingestor_t;

/* A `merge_due` has its maintenance worker's index as its id, so other ids start above those. */
enum { FIRST_ID = MAINTENANCE_WORKERS };

static bool keeps_order(const write_t *write) {
    return !write->change.concurrent;
}

static bool is_heavy(const write_t *write) {
    return write->change.packed.weight > CHANGE_LIGHT_BYTES;
}

static bool is_barrier(const write_t *write) {
    return write->preparations >= PREPARATIONS_BEFORE_BARRIER;
}

static const change_t *change_to_commit(const write_t *write) {
    return write->prepared ? write->prepared : &write->change;
}

static void forget_preparation(write_t *write) {
    arena_free(&write->prepared_arena);
    write->prepared = NULL;
}

static void finish(ingestor_t *ingestor, write_t *write, const change_result_t *result,
                   outbox_t *outbox) {
    address_t self = ingestor->role.address;
    message_t *reply = MESSAGE(answer, write->client, write->id, .failure = result->failure);
    if (!result->failure.code) {
        reply->answer.body = record_encode(outcome_record(), &result->outcome, &write->arena);
    }
    disk_watch_report(self, &result->failure, outbox);
    if (write->change.internal) { /* a token may have been revoked */
        outbox_send(outbox,
                    MESSAGE(merge_due, address_sibling(self, ACTOR_UPLOAD), 0, .body = {0}));
    }
    outbox_send(outbox, reply);
    write->stage = WRITE_DONE;
}

static void fail(ingestor_t *ingestor, write_t *write, const failure_t *failure, outbox_t *outbox) {
    finish(ingestor, write, &(change_result_t){.failure = *failure}, outbox);
}

static void finish_dry_run(write_t *write, const prepared_t *prepared, outbox_t *outbox) {
    write_outcome_t outcome = {.version = prepared->known.version,
                               .deleted = prepared->known.deleted,
                               .dry_run = true,
                               .ids = value_array()};
    for (size_t i = 0; i < prepared->sample_ids_count; i++) {
        value_append(&outcome.ids, value_text(prepared->sample_ids[i]), &write->arena);
    }
    outbox_send(outbox, MESSAGE(answer, write->client, write->id,
                                .body = write_outcome_encode(&outcome, &write->arena)));
    write->stage = WRITE_DONE;
}

static void free_write(ingestor_t *ingestor, write_t *write) {
    ingestor->held_bytes -= write_spool_size_of(&write->change);
    write_spool_release(&ingestor->spool, write->spooled);
    forget_preparation(write);
    arena_free(&write->arena);
    free(write);
}

static void remove_done(ingestor_t *ingestor) {
    size_t kept = 0;
    for (size_t i = 0; i < ingestor->writes.count; i++) {
        write_t *write = ingestor->writes.items[i];
        if (write->stage == WRITE_DONE) {
            free_write(ingestor, write);
        } else {
            ingestor->writes.items[kept++] = write;
        }
    }
    ingestor->writes.count = kept;
}

/* A delete must be possible on a full disk, so it is spooled only when memory is short. */
static bool belongs_on_disk(const ingestor_t *ingestor, const change_t *change) {
    size_t size = write_spool_size_of(change);
    if (change->packed.weight > CHANGE_LIGHT_BYTES && change_has_documents(change)) {
        return true;
    }
    return size > TINY_BYTES && !change->internal && ingestor->held_bytes > 0 &&
           ingestor->held_bytes + size > LIMIT_WAITING_WRITE_BYTES;
}

/* If a delete cannot be spooled it is only `overloaded`: there will be room in memory later. */
static status_t move_to_disk(ingestor_t *ingestor, write_t *write, change_t *change,
                             failure_t *err) {
    bool adds_data = change_adds_data(change);
    status_t status = write_spool_put(&ingestor->spool, change, &write->spooled, err);
    if (status && !adds_data && failure_is_disk_full(err)) {
        return failure_set(err, STATUS_OVERLOADED,
                           "%zu bytes of writes wait in memory, where the limit is %d, and the "
                           "disk has no room for more",
                           ingestor->held_bytes, LIMIT_WAITING_WRITE_BYTES);
    }
    return status;
}

/* Writes of tokens and of prebuilt files are accepted however long the queue is. The admin and the
 * workers that send them have few at a time. */
static status_t store_write(ingestor_t *ingestor, write_t *write, change_t change, arena_t *scratch,
                            failure_t *err) {
    size_t waiting = ingestor->writes.count - ingestor->committing.count;
    if (waiting >= LIMIT_QUEUED_WRITES && !change.internal && !change.files_count) {
        return failure_set(err, STATUS_OVERLOADED,
                           "%zu writes wait for a commit, and the limit is %d", waiting,
                           LIMIT_QUEUED_WRITES);
    }
    TRY(change_pack(&change, scratch, err));
    change.default_shards = ingestor->default_shards;
    change.may_defer = change_is_preparable(&change);
    if (belongs_on_disk(ingestor, &change)) {
        TRY(move_to_disk(ingestor, write, &change, err));
    }
    record_clone(change_record(), &write->change, &change, &write->arena);
    ingestor->held_bytes += write_spool_size_of(&change);
    write->stage =
        write->is_dry_run || (change.may_defer && is_heavy(write)) ? WRITE_UNPREPARED : WRITE_READY;
    return STATUS_OK;
}

static void admit(ingestor_t *ingestor, const message_t *message, outbox_t *outbox) {
    write_t *write = zalloc(sizeof *write);
    *write = (write_t){
        .client = message->from, .id = message->id, .is_dry_run = message->type == MESSAGE_dry_run};
    arena_t scratch = {0};
    failure_t failure;
    if (store_write(ingestor, write, message->write, &scratch, &failure)) {
        fail(ingestor, write, &failure, outbox);
        free_write(ingestor, write);
    } else {
        list_push(&ingestor->writes, write);
    }
    arena_free(&scratch);
}

static void prepare_again(ingestor_t *ingestor, write_t *write, const failure_t *reason,
                          outbox_t *outbox) {
    forget_preparation(write);
    write->stage = WRITE_UNPREPARED;
    if (write->preparations == MOST_PREPARATIONS) {
        failure_t failure = *reason;
        failure_prefix(&failure, "other writes overtook this one %d times", MOST_PREPARATIONS);
        fail(ingestor, write, &failure, outbox);
    }
}

static void take_results(ingestor_t *ingestor, const committed_t *committed, outbox_t *outbox) {
    if (committed->results_count != ingestor->committing.count) {
        return;
    }
    bool last_deferred = false;
    for (size_t i = 0; i < committed->results_count; i++) {
        write_t *write = ingestor->committing.items[i];
        const change_result_t *result = &committed->results[i];
        const change_t *change = change_to_commit(write);
        bool deferred = result->failure.code == STATUS_OVERLOADED;
        if (deferred && change->follows && (last_deferred || !change->may_defer)) {
            write->stage = WRITE_READY;
        } else if (deferred && change->may_defer) {
            prepare_again(ingestor, write, &result->failure, outbox);
        } else {
            finish(ingestor, write, result, outbox);
        }
        last_deferred = deferred;
    }
    ingestor->committing.count = 0;
    remove_done(ingestor);
}

static void take_preparation(ingestor_t *ingestor, const message_t *message, outbox_t *outbox) {
    uint32_t index = address_index(message->from);
    preparer_slot_t *preparer = &ingestor->preparers[index % PREPARERS];
    write_t *write = preparer->write;
    if (!write || preparer->id != message->id) {
        return;
    }
    const prepared_t *prepared = &message->prepared;
    preparer->write = NULL;
    if (prepared->failure.code == STATUS_OVERLOADED) {
        write->preparations -= index != PREPARER_HEAVY;
        write->has_grown = true;
        prepare_again(ingestor, write, &prepared->failure, outbox);
    } else if (write->is_dry_run && !prepared->failure.code) {
        finish_dry_run(write, prepared, outbox);
    } else if (prepared->failure.code || prepared->known.version) {
        finish(ingestor, write,
               &(change_result_t){.failure = prepared->failure, .outcome = prepared->known},
               outbox);
    } else {
        write->prepared = arena_array(&write->prepared_arena, change_t, 1);
        record_clone(change_record(), write->prepared, &prepared->change, &write->prepared_arena);
        write->prepared->may_defer = true;
        write->stage = WRITE_READY;
    }
    remove_done(ingestor);
}

static void receive(role_t *role, const message_t *message, outbox_t *outbox) {
    ingestor_t *ingestor = (ingestor_t *)role;
    if (message->type == MESSAGE_write || message->type == MESSAGE_dry_run) {
        admit(ingestor, message, outbox);
    } else if (message->type == MESSAGE_set_membership) {
        ingestor->default_shards = membership_default_shards(&message->set_membership);
    } else if (message->type == MESSAGE_write_permit) {
        ingestor->write_permit = message->write_permit;
    } else if (message->type == MESSAGE_merge_due) {
        for (size_t i = 0; i < MAINTENANCE_WORKERS; i++) {
            ingestor->maintenance[i].due = true;
        }
    } else if (message->type == MESSAGE_answer && message->id < MAINTENANCE_WORKERS) {
        ingestor->maintenance[message->id].is_busy = false;
    } else if (message->type == MESSAGE_committed && message->id == ingestor->batch_id) {
        take_results(ingestor, &message->committed, outbox);
    } else if (message->type == MESSAGE_prepared) {
        take_preparation(ingestor, message, outbox);
    }
}

/* A pass over the queue in order: what the writes seen so far hold back. */
typedef struct {
    intern_t blocked; /* the collections that have a barrier */
    bool order_is_held;
} queue_walk_t;

static bool is_held_back(const queue_walk_t *walk, const write_t *write) {
    return (keeps_order(write) && walk->order_is_held) ||
           intern_find(&walk->blocked, write->change.collection) != INTERN_ABSENT;
}

/* `waits` says that the write will not be committed before the ones that come next. */
static void walk_past(queue_walk_t *walk, const write_t *write, bool waits) {
    walk->order_is_held |= waits && keeps_order(write);
    if (waits && is_barrier(write)) {
        intern_add(&walk->blocked, write->change.collection);
    }
}

/* Whether another write to the same collection may still be committed before this barrier. */
static bool has_write_ahead(const ingestor_t *ingestor, const write_t *barrier) {
    bool is_earlier = true;
    for (size_t i = 0; i < ingestor->writes.count; i++) {
        const write_t *other = ingestor->writes.items[i];
        is_earlier &= other != barrier;
        if ((is_earlier || other->stage == WRITE_COMMITTING) &&
            slice_equal(other->change.collection, barrier->change.collection)) {
            return true;
        }
    }
    return false;
}

/* PREPARERS if none is free. A write that only needs embedding never takes the heavy preparer. */
static uint32_t choose_preparer(const ingestor_t *ingestor, const write_t *write) {
    bool fits_any = !write->has_grown && write->change.packed.weight <= MEDIUM_BYTES;
    for (uint32_t i = PREPARER_HEAVY + 1; fits_any && i < PREPARERS; i++) {
        if (!ingestor->preparers[i].write) {
            return i;
        }
    }
    bool takes_heavy = write->has_grown || is_heavy(write);
    return takes_heavy && !ingestor->preparers[PREPARER_HEAVY].write ? PREPARER_HEAVY : PREPARERS;
}

static void start_preparing(ingestor_t *ingestor, write_t *write, outbox_t *outbox) {
    uint32_t index = choose_preparer(ingestor, write);
    if (index == PREPARERS || (is_barrier(write) && has_write_ahead(ingestor, write))) {
        return;
    }
    write->stage = WRITE_PREPARING;
    write->preparations++;
    write->change.follows = false;
    ingestor->preparers[index] = (preparer_slot_t){write, ++ingestor->last_id};
    address_t to = address_of(address_node(ingestor->role.address), ACTOR_PREPARER, index);
    outbox_send(outbox, MESSAGE(prepare, to, ingestor->last_id, .change = write->change,
                                .fd = (uint32_t)ingestor->spool.fd, .spooled = write->spooled,
                                .is_dry_run = write->is_dry_run));
}

/* An ordered write is prepared only once the ordered writes before it are committed. */
static void assign_preparers(ingestor_t *ingestor, outbox_t *outbox) {
    queue_walk_t walk = {0};
    for (size_t i = 0; i < ingestor->writes.count; i++) {
        write_t *write = ingestor->writes.items[i];
        if (write->stage == WRITE_UNPREPARED && !is_held_back(&walk, write)) {
            start_preparing(ingestor, write, outbox);
        }
        walk_past(&walk, write, true);
    }
    intern_free(&walk.blocked);
}

/* Ordered writes come first in the batch, each marked to follow the one before. A write with files
 * never follows another, since it would lose its files if both were deferred. */
static void choose_batch(ingestor_t *ingestor) {
    queue_walk_t walk = {0};
    uint64_t weight = 0;
    size_t ordered = 0;
    for (size_t i = 0; i < ingestor->writes.count; i++) {
        write_t *write = ingestor->writes.items[i];
        const change_t *change = change_to_commit(write);
        bool follows = keeps_order(write) && ordered;
        bool fits = !ingestor->committing.count || weight + change->packed.weight <= BATCH_BYTES;
        bool goes = write->stage == WRITE_READY && fits && !is_held_back(&walk, write) &&
                    !(follows && change->files_count);
        walk_past(&walk, write, !goes);
        if (!goes) {
            continue;
        }
        write->stage = WRITE_COMMITTING;
        write->change.follows = follows;
        weight += change->packed.weight;
        list_push(&ingestor->committing, write);
        if (keeps_order(write)) {
            write_t **place = &ingestor->committing.items[ordered++];
            memmove(place + 1, place, (ingestor->committing.count - ordered) * sizeof(write_t *));
            *place = write;
        }
    }
    intern_free(&walk.blocked);
}

/* If a spooled write cannot be read, it fails, and there is no batch this time. */
static bool send_batch(ingestor_t *ingestor, outbox_t *outbox) {
    arena_t arena = {0};
    size_t count = ingestor->committing.count;
    change_t *changes = arena_array(&arena, change_t, count);
    bool failed = false;
    for (size_t i = 0; !failed && i < count; i++) {
        write_t *write = ingestor->committing.items[i];
        failure_t failure;
        changes[i] = *change_to_commit(write);
        if (!write->prepared &&
            write_spool_read(ingestor->spool.fd, write->spooled, &changes[i], &arena, &failure)) {
            for (size_t j = 0; j < count; j++) {
                ingestor->committing.items[j]->stage = WRITE_READY;
            }
            fail(ingestor, write, &failure, outbox);
            ingestor->committing.count = 0;
            remove_done(ingestor);
            failed = true;
        }
    }
    if (!failed) {
        ingestor->batch_id = ++ingestor->last_id;
        outbox_send(outbox,
                    MESSAGE(commit, address_sibling(ingestor->role.address, ACTOR_COMMITTER),
                            ingestor->batch_id, .changes = changes, .changes_count = count));
    }
    arena_free(&arena);
    return !failed;
}

static void refuse_waiting(ingestor_t *ingestor, outbox_t *outbox) {
    for (size_t i = 0; i < ingestor->writes.count; i++) {
        write_t *write = ingestor->writes.items[i];
        if (write->stage == WRITE_READY || write->stage == WRITE_UNPREPARED) {
            fail(ingestor, write, &ingestor->write_permit.failure, outbox);
        }
    }
    remove_done(ingestor);
}

static int64_t advance(role_t *role, outbox_t *outbox) {
    ingestor_t *ingestor = (ingestor_t *)role;
    if (!ingestor->write_permit.decided) {
        return NEVER_NS;
    }
    if (ingestor->write_permit.failure.code) {
        refuse_waiting(ingestor, outbox);
    }
    assign_preparers(ingestor, outbox);
    if (!ingestor->committing.count) {
        choose_batch(ingestor);
        if (ingestor->committing.count && !send_batch(ingestor, outbox)) {
            return outbox->now_ns;
        }
    }
    for (uint32_t i = 0; i < MAINTENANCE_WORKERS; i++) {
        if (ingestor->maintenance[i].due && !ingestor->maintenance[i].is_busy) {
            ingestor->maintenance[i] = (maintenance_slot_t){.is_busy = true};
            address_t worker = address_of(address_node(role->address), ACTOR_MAINTENANCE, i);
            outbox_send(outbox, MESSAGE(merge_due, worker, i, .body = {0}));
        }
    }
    return NEVER_NS;
}

static void destroy(role_t *role) {
    ingestor_t *ingestor = (ingestor_t *)role;
    for (size_t i = 0; i < ingestor->writes.count; i++) {
        free_write(ingestor, ingestor->writes.items[i]);
    }
    free(ingestor->writes.items);
    free(ingestor->committing.items);
    free(ingestor);
}

role_t *ingestor_new(const role_setup_t *setup) {
    ingestor_t *ingestor = zalloc(sizeof *ingestor);
    ingestor->role =
        (role_t){address_of(setup->node, ACTOR_INGESTOR, 0), receive, advance, destroy};
    ingestor->default_shards = membership_default_shards(setup->membership);
    ingestor->write_permit.decided = setup->node == 0;
    ingestor->spool.store = setup->store;
    ingestor->last_id = FIRST_ID;
    return &ingestor->role;
}
