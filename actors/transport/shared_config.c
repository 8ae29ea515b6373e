#include "actors/transport/shared_config.h"

void shared_config_init(shared_config_t *shared, const network_t *network) {
    *shared = (shared_config_t){.lock = PTHREAD_MUTEX_INITIALIZER};
    shared_config_set(shared, network);
}

void shared_config_free(shared_config_t *shared) {
    pthread_mutex_destroy(&shared->lock);
    arena_free(&shared->config.arena);
}

void shared_config_set(shared_config_t *shared, const network_t *network) {
    network_config_t *config = &shared->config;
    pthread_mutex_lock(&shared->lock);
    arena_reset(&config->arena);
    config->network = network_clone(network, &config->arena);
    atomic_store(&shared->generation, ++config->generation);
    pthread_mutex_unlock(&shared->lock);
}

network_config_t shared_config_read(shared_config_t *shared) {
    pthread_mutex_lock(&shared->lock);
    network_config_t copy = {.generation = shared->config.generation};
    copy.network = network_clone(&shared->config.network, &copy.arena);
    pthread_mutex_unlock(&shared->lock);
    return copy;
}
