#include "actors/transport/network_config.h"

void bulletin_init(bulletin_t *bulletin, const network_t *network) {
    *bulletin = (bulletin_t){.lock = PTHREAD_MUTEX_INITIALIZER};
    bulletin_post(bulletin, network);
}

void bulletin_free(bulletin_t *bulletin) {
    pthread_mutex_destroy(&bulletin->lock);
    arena_free(&bulletin->edition.arena);
}

void bulletin_post(bulletin_t *bulletin, const network_t *network) {
    edition_t *edition = &bulletin->edition;
    pthread_mutex_lock(&bulletin->lock);
    arena_reset(&edition->arena);
    edition->network = network_clone(network, &edition->arena);
    atomic_store(&bulletin->number, ++edition->number);
    pthread_mutex_unlock(&bulletin->lock);
}

edition_t bulletin_read(bulletin_t *bulletin) {
    pthread_mutex_lock(&bulletin->lock);
    edition_t copy = {.number = bulletin->edition.number};
    copy.network = network_clone(&bulletin->edition.network, &copy.arena);
    pthread_mutex_unlock(&bulletin->lock);
    return copy;
}
