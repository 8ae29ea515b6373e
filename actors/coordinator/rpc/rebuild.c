/* The RPC that waits for a collection's stale segments to be rebuilt. The job asks its own
 * coordinator, as a client would, so the answer comes once the new version can be pinned. */
#include <inttypes.h>

#include "actors/coordinator/rpc/rpc.h"
#include "core/base/limits.h"
#include "core/index/manifest/rebuild_state.h"

/* One for each layer of a suggestion. Only a writer with another analysis can call for more. */
enum { MOST_REBUILDS = LIMIT_LAYERS };

#define IS_STALE "collection \"%.*s\" was indexed by another release of tutti or of its libraries"

typedef struct {
    rpc_t rpc;
    const collection_entry_t *collection;
    int64_t asked_ns;
    int64_t timeout_ms; /* the job's own */
} rebuild_rpc_t;

static status_t receive(rpc_t *base, job_t *job, const message_t *message, int64_t now_ns,
                        failure_t *err) {
    rebuild_rpc_t *rpc = (rebuild_rpc_t *)base;
    if (message->type != MESSAGE_answer) {
        return STATUS_OK;
    }
    base->ended = true;
    job->timeout_ms = rpc->timeout_ms;
    job->started_ns += job->context->is_server ? 0 : now_ns - rpc->asked_ns;
    *err = message->answer.failure;
    /* If the collection has gone, the next attempt says so in words that the job's token may see.
     */
    if (!err->code || err->code == STATUS_NOT_FOUND) {
        job->starts_over = true;
        return STATUS_OK;
    }
    slice_t name = rpc->collection->name;
    if (err->code == STATUS_IO || err->code == STATUS_FORBIDDEN) {
        err->code = STATUS_MISMATCH;
        return failure_wrap(err,
                            IS_STALE ". To search its words, someone who may write to the database "
                                     "must run `tutti rebuild %s`. That failed here",
                            SLICE_ARGS(name), job->context->location);
    }
    /* Whatever became of the rebuild's last commit, the job is a read that can be sent again. */
    err->code = err->code == STATUS_INCOMPLETE ? STATUS_UNAVAILABLE : err->code;
    return failure_wrap(err, IS_STALE ", and could not be rebuilt", SLICE_ARGS(name));
}

static void abandon(rpc_t *base, job_t *job, outbox_t *outbox, failure_t *err) {
    const collection_entry_t *pinned = ((rebuild_rpc_t *)base)->collection;
    outbox_send(outbox, MESSAGE(cancel, job->context->address, job->id, .reason = {0}));
    if (err) {
        const collection_entry_t *newest =
            manifest_collection(version_cache_manifest(job->context->newest), pinned->name);
        rebuild_progress_t progress = rebuild_progress(newest ? newest : pinned);
        failure_prefix(
            err, IS_STALE ", and is being rebuilt; %" PRIu64 " of %" PRIu64 " documents are done",
            SLICE_ARGS(pinned->name), progress.done, progress.total);
    }
}

status_t job_await_rebuild(job_t *job, const collection_entry_t *collection, outbox_t *outbox,
                           failure_t *err) {
    if (job->wanted.version) {
        return failure_set(err, STATUS_MISMATCH,
                           "at version %" PRIu64 ", " IS_STALE
                           ". To search its words, run `tutti copy %s DB2 --at-version %" PRIu64
                           "`, and search the copy",
                           job->wanted.version, SLICE_ARGS(collection->name),
                           job->context->location, job->wanted.version);
    }
    if (job->rebuilds++ == MOST_REBUILDS) {
        return failure_set(err, STATUS_MISMATCH,
                           IS_STALE ", again after each rebuild: run the same build, with the same "
                                    "libraries, in every process that uses the database",
                           SLICE_ARGS(collection->name));
    }
    rebuild_rpc_t *rpc =
        job_add_rpc(job, sizeof *rpc, (rpc_t){.receive = receive, .abandon = abandon});
    rpc->collection = collection;
    rpc->asked_ns = outbox->now_ns;
    rpc->timeout_ms = job->timeout_ms;
    /* Outside a server nothing else would finish the rebuild, so its time is not the request's. */
    job->timeout_ms = job->context->is_server ? job->timeout_ms : NO_TIMEOUT;
    outbox_send(outbox, MESSAGE(rebuild, job->context->address, job->id,
                                .collection = collection->name, .body = value_object()));
    return STATUS_OK;
}
