/* The ingestor takes its node's writes in the order that they come, and never blocks. Those that
 * come while the committer is at work go to it together, and so share a commit. After commits, it
 * has the stewards look for work. */
#include "actors/roles.h"
#include "core/base/limits.h"

typedef struct {
    address_t client;
    uint64_t id;
} writer_t;

typedef LIST(writer_t) writers_t;

typedef struct {
    bool due;
    bool tending;
} steward_watch_t;

typedef struct {
    role_t role;
    uint32_t usual_shards;
    arena_t arena; /* of `queue` */
    batch_t queue;
    writers_t queued;
    writers_t committing;
    uint64_t batch_id; /* of the one with the committer */
    steward_watch_t stewards[STEWARDS];
} ingestor_t;

/* A steward's index is the id of its `tend`, so batches are numbered from above those. */
enum { FIRST_BATCH_ID = STEWARDS };

static void answer(writer_t writer, const verdict_t *verdict, outbox_t *outbox) {
    arena_t arena = {0};
    message_t *reply = MESSAGE(answer, writer.client, writer.id, .failure = verdict->failure);
    if (!verdict->failure.code) {
        reply->answer.body = record_encode(outcome_record(), &verdict->outcome, &arena);
    }
    outbox_send(outbox, reply);
    arena_free(&arena);
}

static void admit(ingestor_t *ingestor, const message_t *message, outbox_t *outbox) {
    writer_t writer = {message->from, message->id};
    if (ingestor->queued.count == LIMIT_QUEUED_WRITES ||
        ingestor->arena.used_bytes >= LIMIT_QUEUED_BYTES) {
        verdict_t refusal = {0};
        failure_format(&refusal.failure, STATUS_OVERLOADED,
                       "%zu writes of %zu bytes wait for a commit; the limits are %d and %d",
                       ingestor->queued.count, ingestor->arena.used_bytes, LIMIT_QUEUED_WRITES,
                       LIMIT_QUEUED_BYTES);
        answer(writer, &refusal, outbox);
        return;
    }
    change_t change;
    record_clone(change_record(), &change, &message->write, &ingestor->arena);
    change.usual_shards = ingestor->usual_shards;
    arena_push(&ingestor->arena, ingestor->queue.changes, ingestor->queue.changes_count, change);
    list_push(&ingestor->queued, writer);
}

static void conclude(ingestor_t *ingestor, const message_t *message, outbox_t *outbox) {
    writers_t *writers = &ingestor->committing;
    if (message->committed.verdicts_count != writers->count) {
        return;
    }
    for (size_t i = 0; i < writers->count; i++) {
        answer(writers->items[i], &message->committed.verdicts[i], outbox);
    }
    writers->count = 0;
}

static void receive(role_t *role, const message_t *message, outbox_t *outbox) {
    ingestor_t *ingestor = (ingestor_t *)role;
    if (message->type == MESSAGE_write) {
        admit(ingestor, message, outbox);
    } else if (message->type == MESSAGE_enrol) {
        ingestor->usual_shards = roster_usual_shards(&message->enrol);
    } else if (message->type == MESSAGE_tend) {
        for (size_t i = 0; i < STEWARDS; i++) {
            ingestor->stewards[i].due = true;
        }
    } else if (message->type == MESSAGE_answer && message->id < STEWARDS) {
        ingestor->stewards[message->id].tending = false;
    } else if (message->type == MESSAGE_committed && message->id == ingestor->batch_id) {
        conclude(ingestor, message, outbox);
    }
}

static void hand_over(ingestor_t *ingestor, outbox_t *outbox) {
    outbox_send(outbox, &(message_t){.type = MESSAGE_commit,
                                     .to = address_sibling(ingestor->role.address, ACTOR_COMMITTER),
                                     .id = ++ingestor->batch_id,
                                     .commit = ingestor->queue});
    writers_t empty = ingestor->committing;
    ingestor->committing = ingestor->queued;
    ingestor->queued = empty;
    ingestor->queue = (batch_t){0};
    arena_reset(&ingestor->arena);
}

static int64_t advance(role_t *role, outbox_t *outbox) {
    ingestor_t *ingestor = (ingestor_t *)role;
    if (ingestor->queued.count && !ingestor->committing.count) {
        hand_over(ingestor, outbox);
    }
    for (uint32_t i = 0; i < STEWARDS; i++) {
        if (ingestor->stewards[i].due && !ingestor->stewards[i].tending) {
            ingestor->stewards[i] = (steward_watch_t){.tending = true};
            address_t steward = address_of(address_node(role->address), ACTOR_STEWARD, i);
            outbox_send(outbox, MESSAGE(tend, steward, i, .body = {0}));
        }
    }
    return NEVER_NS;
}

static void destroy(role_t *role) {
    ingestor_t *ingestor = (ingestor_t *)role;
    arena_free(&ingestor->arena);
    free(ingestor->queued.items);
    free(ingestor->committing.items);
    free(ingestor);
}

role_t *ingestor_new(const role_setup_t *setup) {
    ingestor_t *ingestor = zalloc(sizeof *ingestor);
    ingestor->role =
        (role_t){address_of(setup->node, ACTOR_INGESTOR, 0), receive, advance, destroy};
    ingestor->usual_shards = roster_usual_shards(setup->roster);
    ingestor->batch_id = FIRST_BATCH_ID;
    return &ingestor->role;
}
