/* The RPC in which an embedder turns a query's text into its vector. */
#include "actors/coordinator/rpc/rpc.h"

typedef struct {
    rpc_t rpc;
    address_t embedder;
    slice_t *vector;
} embed_rpc_t;

static status_t receive(rpc_t *rpc, job_t *job, const message_t *message, int64_t now_ns,
                        failure_t *err) {
    (void)now_ns;
    if (message->type != MESSAGE_embedded) {
        return STATUS_OK;
    }
    rpc->ended = true;
    *((embed_rpc_t *)rpc)->vector = arena_copy(&job->arena, message->embedded.vector);
    *err = message->embedded.failure;
    return err->code;
}

static void abandon(rpc_t *rpc, job_t *job, outbox_t *outbox, failure_t *err) {
    outbox_send(outbox, MESSAGE(cancel, ((embed_rpc_t *)rpc)->embedder, job->id, .reason = {0}));
    if (err) {
        failure_prefix(err, "the embedding sidecar has not answered");
    }
}

status_t job_embed(job_t *job, slice_t field, slice_t text, slice_t *vector, outbox_t *outbox,
                   failure_t *err) {
    const field_t *embedded;
    TRY(schema_require(&job->collection->schema, field, &embedded, err));
    if (!embedded->model.size) {
        return failure_set(
            err, STATUS_INVALID,
            "field \"%.*s\" names no \"model\" in its schema, so a text cannot be embedded for it",
            SLICE_ARGS(field));
    }
    schema_t alone = schema_default();
    alone.fields = (field_t *)embedded;
    alone.field_count = 1;
    embed_rpc_t *self =
        job_add_rpc(job, sizeof *self, (rpc_t){.receive = receive, .abandon = abandon});
    self->embedder = address_of(address_node(job->context->address), ACTOR_EMBEDDER,
                                job->routing.turn % EMBEDDERS);
    self->vector = vector;
    outbox_send(outbox, MESSAGE(embed, self->embedder, job->id, .schema = alone, .text = text));
    return STATUS_OK;
}
