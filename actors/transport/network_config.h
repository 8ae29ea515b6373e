/* The network as it now is. One thread posts changes, and each of the others works from an edition
 * of its own, which it brings up to date when it likes. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "actors/transport/network.h"

/* All zeros is older than any. Release it with arena_free(&edition.arena). */
typedef struct {
    uint64_t number;
    network_t network;
    arena_t arena;
} edition_t;

typedef struct {
    pthread_mutex_t lock;
    edition_t edition;
    _Atomic uint64_t number; /* the edition's, for a look without the lock */
} bulletin_t;

void bulletin_init(bulletin_t *bulletin, const network_t *network);
void bulletin_free(bulletin_t *bulletin);
void bulletin_post(bulletin_t *bulletin, const network_t *network);

static inline bool bulletin_has_news(bulletin_t *bulletin, const edition_t *edition) {
    return atomic_load(&bulletin->number) != edition->number;
}

/* A new copy, for the caller to release. */
edition_t bulletin_read(bulletin_t *bulletin);
