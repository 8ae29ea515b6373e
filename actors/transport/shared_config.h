/* The current network configuration, shared between threads. One thread sets it. Each of the others
 * works from its own copy, which it refreshes at a time that suits it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "actors/transport/network.h"

/* One thread's copy. A zeroed one counts as outdated. Release it by freeing its arena. */
typedef struct {
    uint64_t generation;
    network_t network;
    arena_t arena;
} network_config_t;

typedef struct {
    pthread_mutex_t lock;
    network_config_t config;
    _Atomic uint64_t generation; /* that of `config`, for reading without the lock */
} shared_config_t;

void shared_config_init(shared_config_t *shared, const network_t *network);
void shared_config_free(shared_config_t *shared);
void shared_config_set(shared_config_t *shared, const network_t *network);

static inline bool shared_config_has_changed(shared_config_t *shared,
                                             const network_config_t *config) {
    return atomic_load(&shared->generation) != config->generation;
}

/* A new copy, for the caller to release. */
network_config_t shared_config_read(shared_config_t *shared);
