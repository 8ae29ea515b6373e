/* Pinning a version. The replica confirms which is the newest; but where the store is a directory
 * on this node, asking it takes less time than a message. */
#include <inttypes.h>

#include "actors/coordinator/job/refresher.h"
#include "actors/coordinator/rpc/rpc.h"
#include "proto/receipt.h"

static uint64_t version_of(const catalog_t *catalog) {
    return catalog_manifest(catalog)->version;
}

static status_t receive(errand_t *errand, job_t *job, const message_t *message, int64_t now_ns,
                        failure_t *err) {

    if (message->type != MESSAGE_published) {
        return STATUS_OK;
    }
    errand->ended = true;
    if (message->published.failure.code) {
        *err = message->published.failure;
        return failure_code(err);
    }
    const manifest_t *manifest = &message->published.manifest;
    lookout_adopt(job->desk, manifest, now_ns);
    catalog_t *newest = job->desk->newest;
    job->catalog =
        version_of(newest) == manifest->version ? catalog_retain(newest) : catalog_new(manifest);
    return STATUS_OK;
}

static void abandon(errand_t *errand, job_t *job, outbox_t *outbox, failure_t *err) {
    (void)errand;
    outbox_send(outbox, MESSAGE(cancel, address_sibling(job->desk->address, ACTOR_REPLICA), job->id,
                                .reason = {0}));
    if (err) {
        failure_prefix(err, "the replica is still confirming or fetching the version");
    }
}

status_t job_pin(job_t *job, want_t want, outbox_t *outbox, failure_t *err) {
    desk_t *desk = job->desk;
    lookout_note_query(desk, outbox->now_ns);
    /* Whether a member of a fleet may serve at all is for its replica to say. */
    uint32_t node = address_node(desk->address);
    const state_t *own = &atlas_sighting(&desk->atlas, node)->state;
    bool is_trusted = desk->newest && (node == 0 || (own->checked && !own->failure.code));
    bool at_hand = is_trusted && want.version && version_of(desk->newest) == want.version;
    if (is_trusted && version_of(desk->newest) && !want.version && desk->folder) {
        TRY(manifest_is_newest(desk->folder, version_of(desk->newest), &at_hand, err));
    }
    if (at_hand) {
        job->catalog = catalog_retain(desk->newest);
        return STATUS_OK;
    }
    job_add_errand(job, sizeof(errand_t), (errand_t){.receive = receive, .abandon = abandon});
    outbox_send(outbox, MESSAGE(want, address_sibling(desk->address, ACTOR_REPLICA), job->id,
                                .version = want.version, .allow_stale = want.allow_stale));
    return STATUS_OK;
}

status_t job_pin_newest(job_t *job, outbox_t *outbox, failure_t *err) {
    return job_pin(job, (want_t){0}, outbox, err);
}

/* No name reaches the tokens, only the two requests that are about them. */
static status_t collection_of(const message_t *request, const manifest_t *manifest,
                              const collection_entry_t **collection, failure_t *err) {
    if (request->type != MESSAGE_get_tokens && request->type != MESSAGE_list_tokens) {
        return manifest_require(manifest, request->question.collection, collection, err);
    }
    *collection = manifest_collection(manifest, SLICE(COLLECTION_TOKENS));
    return *collection ? STATUS_OK
                       : failure_set(err, STATUS_NOT_FOUND, "the database has no tokens");
}

void job_turn_to(job_t *job, const collection_entry_t *collection) {
    job->collection = collection;
    job->target = (target_t){catalog_manifest(job->catalog)->version, collection->name};
    job->fingerprint = fingerprint_of_collection(job->desk->fingerprint,
                                                 catalog_manifest(job->catalog), collection);
}

status_t job_find_collection(job_t *job, outbox_t *outbox, failure_t *err) {
    (void)outbox;
    const collection_entry_t *collection;
    TRY(collection_of(&job->request, catalog_manifest(job->catalog), &collection, err));
    job_turn_to(job, collection);
    return STATUS_OK;
}

status_t job_require_version(uint64_t at_hand, uint64_t least, failure_t *err) {
    return at_hand >= least
               ? STATUS_OK
               : failure_set(err, STATUS_UNAVAILABLE,
                             "\"min_version\" is %" PRIu64 ", and the version at hand is %" PRIu64,
                             least, at_hand);
}
