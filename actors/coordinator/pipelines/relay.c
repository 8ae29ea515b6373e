/* Relays a write, an upload or maintenance to its worker, on the node that takes writes, and
 * answers once the new version is replicated. It never retries: a try's outcome may be unknown. */
#include "actors/coordinator/rpc/rpc.h"

typedef struct {
    address_t awaited; /* the worker, and then the replica of its node */
    uint32_t copies;
} relay_t;

static bool is_standalone(const job_t *job) {
    return address_node(job->context->address) == 0;
}

/* A node that cannot prove that it is in touch with the fleet must not start a write. */
static status_t confirm(job_t *job, outbox_t *outbox, failure_t *err) {
    return is_standalone(job) ? STATUS_OK : job_pin_newest(job, outbox, err);
}

static status_t receive(rpc_t *rpc, job_t *job, const message_t *message, int64_t now_ns,
                        failure_t *err) {
    (void)now_ns;
    bool is_answer = message->type == MESSAGE_answer;
    if (!is_answer && message->type != MESSAGE_published) {
        return STATUS_OK;
    }
    rpc->ended = true;
    *err = is_answer ? message->answer.failure : message->published.failure;
    if (is_answer) {
        job->answer = value_clone(&message->answer.body, &job->arena);
        job->has_effects = !err->code;
    } else {
        ((relay_t *)job->state)->copies = message->published.copies;
    }
    return err->code;
}

/* The worker decides what a cancel stops. A write that has reached the ingestor goes ahead. */
static void abandon(rpc_t *rpc, job_t *job, outbox_t *outbox, failure_t *err) {
    (void)rpc, (void)err;
    outbox_send(outbox, MESSAGE(cancel, ((relay_t *)job->state)->awaited, job->id, .reason = {0}));
}

static void await(job_t *job, message_t *request, outbox_t *outbox) {
    ((relay_t *)job->state)->awaited = request->to;
    job_add_rpc(job, sizeof(rpc_t), (rpc_t){.receive = receive, .abandon = abandon});
    outbox_send(outbox, request);
}

/* The request may be large and is never sent twice, so only its envelope is kept. */
static status_t forward(job_t *job, outbox_t *outbox, failure_t *err) {
    uint32_t node;
    TRY(routing_ingestor(&job->routing, &node, err));
    job->has_effects = true;
    job->timeout_ms = NO_TIMEOUT;
    message_t request = job->request;
    job->request =
        (message_t){.type = request.type, .from = request.from, .to = request.to, .id = request.id};
    /* The list of versions is wanted at once after a mistake, so it waits for no large merge. */
    request.to = address_of(node, message_worker(request.type),
                            request.type == MESSAGE_versions ? MAINTENANCE_SMALL : 0);
    request.id = job->id;
    await(job, &request, outbox);
    arena_free(&job->request_arena);
    return STATUS_OK;
}

static status_t replicate(job_t *job, outbox_t *outbox, failure_t *err) {
    (void)err;
    const value_t *version = value_get(&job->answer, "version");
    if (!is_standalone(job) && version && version->kind == VALUE_INT && version->integer > 0) {
        address_t replica = address_sibling(((relay_t *)job->state)->awaited, ACTOR_REPLICA);
        await(job, MESSAGE(replicate, replica, job->id, .version = (uint64_t)version->integer),
              outbox);
    }
    return STATUS_OK;
}

/* Fills in `copies`, if the answer has it. */
static status_t count_copies(job_t *job, outbox_t *outbox, failure_t *err) {
    (void)outbox, (void)err;
    value_t *copies = (value_t *)value_get(&job->answer, "copies");
    if (copies) {
        *copies = value_int(MAXIMUM(((relay_t *)job->state)->copies, 1));
    }
    return STATUS_OK;
}

const pipeline_t relay_pipeline =
    PIPELINE(sizeof(relay_t), confirm, forward, replicate, count_copies);
