/* A preparer is the ingestor's worker: it blocks while it embeds and indexes one write, so that the
 * committer does not. It also does dry runs. */
#include "actors/ingestor/write_spool.h"
#include "actors/runtime/roles.h"
#include "core/index/commit/dry_run.h"
#include "core/index/ingest/prepare.h"
#include "core/index/ingest/watchdog.h"

typedef struct {
    role_t role;
    store_t *store;
    memory_permit_t *memory_permit;
    uint64_t version; /* the newest that it has seen */
} preparer_t;

static status_t run_dry(const preparer_t *preparer, const change_t *change, prepared_t *out,
                        arena_t *arena, failure_t *err) {
    dry_run_t found;
    TRY(change_dry_run(&found, preparer->store, change, arena, err));
    *out = (prepared_t){
        .known = found.outcome, .sample_ids = found.ids, .sample_ids_count = found.id_count};
    return STATUS_OK;
}

static status_t prepare(preparer_t *preparer, const prepare_t *request, prepared_t *out,
                        arena_t *arena, failure_t *err) {
    change_t change = request->change;
    change.may_defer = address_index(preparer->role.address) != PREPARER_HEAVY;
    TRY(write_spool_read((int)request->fd, request->spooled, &change, arena, err));
    watchdog_t watchdog;
    bool failed = watchdog_begin(&watchdog, preparer->store, preparer->memory_permit, change.token,
                                 change_adds_data(&change), err) ||
                  (request->is_dry_run ? run_dry(preparer, &change, out, arena, err)
                                       : change_prepare(&out->change, &out->known, preparer->store,
                                                        &preparer->version, &change, arena, err));
    return watchdog_end(&watchdog, failed ? failure_code(err) : STATUS_OK, err);
}

static void receive(role_t *role, const message_t *message, outbox_t *outbox) {
    if (message->type != MESSAGE_prepare ||
        message->from != address_sibling(role->address, ACTOR_INGESTOR)) {
        return;
    }
    arena_t arena = {0};
    failure_t failure;
    message_t *reply = MESSAGE(prepared, message->from, message->id, .failure = {0});
    if (prepare((preparer_t *)role, &message->prepare, &reply->prepared, &arena, &failure)) {
        reply->prepared = (prepared_t){.failure = failure};
    } else if (reply->prepared.known.version) {
        reply->prepared.change = (change_t){0};
    }
    outbox_send(outbox, reply);
    arena_free(&arena);
}

role_t *preparer_new(const role_setup_t *setup, uint32_t index) {
    preparer_t *preparer = zalloc(sizeof *preparer);
    *preparer = (preparer_t){
        .role = {address_of(setup->node, ACTOR_PREPARER, index), receive, role_idle, role_free},
        .store = setup->store,
        .memory_permit = setup->memory_permit};
    return &preparer->role;
}
