/* The backend whose fleet runs in this process, for the length of the command. */
#include "clients/backend/backend.h"

typedef struct {
    backend_t backend;
    store_t *store;
    fleet_t *fleet;
    api_call_t call;     /* the last one sent */
    message_t converted; /* its answer, after `to_response` */
    arena_t arena;       /* of those two */
    bool wrote;          /* and so may have made merges due */
} local_t;

static status_t send_call(backend_t *backend, const api_call_t *call, uint64_t *id,
                          failure_t *err) {
    local_t *local = (local_t *)backend;
    message_t request;
    arena_reset(&local->arena);
    local->call = *call;
    TRY(api_call_message(&request, &local->call, &local->arena, err));
    TRY(client_send(fleet_client(local->fleet), &request, err));
    local->wrote |= request.type == MESSAGE_write || request.type == MESSAGE_alter ||
                    request.type == MESSAGE_rebuild;
    *id = request.id;
    return STATUS_OK;
}

static const message_t *receive(backend_t *backend, int fd) {
    local_t *local = (local_t *)backend;
    /* There is no operation yet while the first line of input is awaited. */
    bool converts = local->call.operation && local->call.operation->to_response;
    body_form_t form = backend->may_pack && !converts ? BODY_PACKED : BODY_DECODED;
    const message_t *reply = client_receive(fleet_client(local->fleet), form, fd);
    if (!reply || !converts) {
        return reply;
    }
    local->converted = *MESSAGE(answer, reply->to, reply->id, .body = {0});
    answer_t *answer = &local->converted.answer;
    answer->failure.code = api_call_response(&answer->body, &local->call, &reply->answer,
                                             &local->arena, &answer->failure);
    return &local->converted;
}

static status_t ingest(backend_t *backend, const ingest_job_t *job, value_t *outcome,
                       arena_t *arena, failure_t *err) {
    local_t *local = (local_t *)backend;
    message_t request = {.type = MESSAGE_write};
    ingested_t report;
    thread_pool_install(fleet_pool(local->fleet));
    status_t status = ingest_prepare(&request.write, &report, local->store, job, arena, err);
    thread_pool_install(NULL);
    TRY(status);
    TRY(client_call(fleet_client(local->fleet), &request, outcome, err));
    local->wrote = true;
    *outcome = ingest_outcome_of(outcome, &report, arena);
    return STATUS_OK;
}

static status_t await_merges(backend_t *backend, failure_t *err) {
    local_t *local = (local_t *)backend;
    return local->wrote ? fleet_await_merges(local->fleet, err) : STATUS_OK;
}

static void destroy(backend_t *backend) {
    local_t *local = (local_t *)backend;
    arena_free(&local->arena);
    free(local);
}

backend_t *local_new(store_t *store, fleet_t *fleet) {
    static const backend_methods_t methods = {send_call, receive, ingest, await_merges, destroy};
    local_t *local = zalloc(sizeof *local);
    *local = (local_t){
        .backend = {&methods, .scratch = store_scratch(store)}, .store = store, .fleet = fleet};
    return &local->backend;
}
