/* The network as it now is. One thread posts changes, and each of the others works from a
 * configuration of its own, which it brings up to date when it likes. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "actors/transport/network.h"

/* All zeros is older than any. Release it with arena_free(&configuration.arena). */
typedef struct {
    uint64_t number;
    network_t network;
    arena_t arena;
} network_config_t;

typedef struct {
    pthread_mutex_t lock;
    network_config_t config;
    _Atomic uint64_t number; /* the configuration's, for a look without the lock */
} shared_config_t;

void shared_config_init(shared_config_t *shared, const network_t *network);
void shared_config_free(shared_config_t *shared);
void shared_config_set(shared_config_t *shared, const network_t *network);

static inline bool shared_config_has_changed(shared_config_t *shared,
                                             const network_config_t *config) {
    return atomic_load(&shared->number) != config->number;
}

/* A new copy, for the caller to release. */
network_config_t shared_config_read(shared_config_t *shared);
