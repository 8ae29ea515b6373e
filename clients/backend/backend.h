/* A backend carries out a command's requests, on a fleet started in this process or on a server.
 * Both kinds give the same responses. A backend belongs to one thread. */
#pragma once

#include "actors/node/fleet.h"
#include "core/index/ingest/ingest.h"
#include "proto/api/write.h"

typedef struct backend backend_t;

typedef struct {
    /* Starts a call, which gets exactly one answer under `id`. A call whose operation has a
     * `to_response` must be the only one in flight. */
    status_t (*send)(backend_t *backend, const api_call_t *call, uint64_t *id, failure_t *err);
    /* As client_receive. The answer's body is the operation's response. */
    const message_t *(*receive)(backend_t *backend, int fd);
    /* Blocks until the result, an ingest_outcome, is there. No call may be in flight. */
    status_t (*ingest)(backend_t *backend, const ingest_job_t *job, value_t *outcome,
                       arena_t *arena, failure_t *err);
    /* Waits for the merges that are due, since no later process may come to do them. */
    status_t (*await_merges)(backend_t *backend, failure_t *err);
    void (*destroy)(backend_t *backend);
} backend_methods_t;

/* The first member of each kind's own struct. */
struct backend {
    const backend_methods_t *methods;
    const char *scratch; /* a folder for spools */
    bool may_pack;       /* set by a caller that can take a value_packed for an answer's body */
};

/* The store and the fleet are lent for its lifetime. */
backend_t *local_new(store_t *store, fleet_t *fleet);

bool location_is_server(const char *location);
/* Connects on the first request. */
MUST_CHECK status_t remote_open(backend_t **out, const char *location, failure_t *err);
