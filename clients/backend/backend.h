/* Whoever carries out a command's requests: a fleet started in this process, or a server. Both give
 * the same answers, in shapes that a command may rely on. A backend belongs to one thread. */
#pragma once

#include "actors/node/fleet.h"
#include "core/index/ingest/ingest.h"

typedef enum { TOKENS_CREATE, TOKENS_LIST, TOKENS_REVOKE } tokens_action_t;

typedef struct backend backend_t;

typedef struct {
    /* Starts a request, which gets exactly one answer under `id`. The body of a `write` is as a
     * user gives it. */
    status_t (*send)(backend_t *backend, message_type_t type, const question_t *question,
                     uint64_t *id, failure_t *err);
    /* As client_receive. */
    const message_t *(*receive)(backend_t *backend, int fd);

    /* These two wait for their results, while no other request is in flight. */
    status_t (*ingest)(backend_t *backend, const ingest_job_t *order, outcome_t *outcome,
                       ingested_t *report, arena_t *arena, failure_t *err);
    /* The answers are those of /v1/tokens. `body` is the limits, nothing, or the id. */
    status_t (*tokens)(backend_t *backend, tokens_action_t action, value_t body, value_t *answer,
                       arena_t *arena, failure_t *err);

    /* Waits for background work that no later process may be there to do. */
    status_t (*await_merges)(backend_t *backend, failure_t *err);
    void (*destroy)(backend_t *backend);
} backend_methods_t;

/* The first member of each kind's own struct. */
struct backend {
    const backend_methods_t *methods;
    const char *scratch; /* a folder for spools */
};

/* Both are lent for its lifetime. */
backend_t *local_new(store_t *store, fleet_t *fleet);

bool location_is_server(const char *location);
/* It connects when first asked something. */
MUST_CHECK status_t remote_open(backend_t **out, const char *location, failure_t *err);
