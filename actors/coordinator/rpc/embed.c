/* Having an embedder turn a query's text into its vector. */
#include "actors/coordinator/rpc/rpc.h"

typedef struct {
    errand_t errand;
    address_t embedder;
    slice_t *vector;
} embed_errand_t;

static status_t receive(errand_t *errand, job_t *job, const message_t *message, int64_t now_ns,
                        failure_t *err) {
    (void)now_ns;
    if (message->type != MESSAGE_embedded) {
        return STATUS_OK;
    }
    errand->ended = true;
    *((embed_errand_t *)errand)->vector = arena_copy(&job->arena, message->embedded.vector);
    *err = message->embedded.failure;
    return err->code;
}

static void abandon(errand_t *errand, job_t *job, outbox_t *outbox, failure_t *err) {
    outbox_send(outbox,
                MESSAGE(cancel, ((embed_errand_t *)errand)->embedder, job->id, .reason = {0}));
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
    embed_errand_t *self =
        job_add_errand(job, sizeof *self, (errand_t){.receive = receive, .abandon = abandon});
    self->embedder =
        address_of(address_node(job->desk->address), ACTOR_EMBEDDER, job->route.turn % EMBEDDERS);
    self->vector = vector;
    outbox_send(outbox, MESSAGE(embed, self->embedder, job->id, .schema = alone, .text = text));
    return STATUS_OK;
}
