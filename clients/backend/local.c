/* The backend whose fleet runs in this process, for the length of the command. */
#include "clients/backend/backend.h"
#include "proto/api/token.h"

typedef struct {
    backend_t backend;
    store_t *store;
    fleet_t *fleet;
    arena_t arena; /* of the request at hand */
    bool wrote;    /* and so may have made background work due */
} local_t;

static status_t send_request(backend_t *backend, message_type_t type, const question_t *question,
                             uint64_t *id, failure_t *err) {
    local_t *local = (local_t *)backend;
    message_t request = {.type = type, .question = *question};
    arena_reset(&local->arena);
    if (type == MESSAGE_write) {
        TRY(change_parse(&request.write, question->collection, &question->body, &local->arena,
                         err));
        local->wrote = true;
    }
    TRY(client_send(fleet_client(local->fleet), &request, err));
    *id = request.id;
    return STATUS_OK;
}

static const message_t *receive(backend_t *backend, int fd) {
    return client_receive(fleet_client(((local_t *)backend)->fleet), fd);
}

static status_t ask(local_t *local, message_t *request, value_t *answer, failure_t *err) {
    TRY(client_call(fleet_client(local->fleet), request, answer, err));
    local->wrote |= request->type == MESSAGE_write;
    return STATUS_OK;
}

static status_t ingest(backend_t *backend, const ingest_job_t *order, outcome_t *outcome,
                       ingested_t *report, arena_t *arena, failure_t *err) {
    local_t *local = (local_t *)backend;
    message_t request = {.type = MESSAGE_write};
    value_t answer;
    TRY(ingest_prepare(&request.write, report, local->store, order, arena, err));
    TRY(ask(local, &request, &answer, err));
    return record_decode(outcome_record(), outcome, &answer, arena, err);
}

static status_t tokens(backend_t *backend, tokens_action_t action, value_t body, value_t *answer,
                       arena_t *arena, failure_t *err) {
    local_t *local = (local_t *)backend;
    message_t request;
    answer_t reply = {0};
    if (action == TOKENS_CREATE) {
        TRY(token_create(&request, answer, &body, arena, err));
        return ask(local, &request, &reply.body, err);
    }
    if (action == TOKENS_REVOKE) {
        token_revoke(&request, body.text, arena);
        TRY(ask(local, &request, &reply.body, err));
        return token_revoked(answer, &reply.body, body.text, arena, err);
    }
    token_list(&request, arena);
    reply.failure.code = ask(local, &request, &reply.body, &reply.failure);
    return token_listed(answer, &reply, arena, err);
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
    static const backend_methods_t methods = {send_request, receive,      ingest,
                                              tokens,       await_merges, destroy};
    local_t *local = zalloc(sizeof *local);
    *local = (local_t){.backend = {&methods, store_scratch(store)}, .store = store, .fleet = fleet};
    return &local->backend;
}
