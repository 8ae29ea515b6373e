/* A real link, with ports in place of its node's roles, so that a test sees what passes. */
#pragma once

#include "actors/runtime/port.h"
#include "actors/transport/link.h"
#include "tests/unit/actors/loopback.h"

enum { STATION_FINGERPRINT = 7 };

typedef struct {
    uint32_t id;
    link_t *link;
    store_t *store;
    port_t *ports[ACTOR_LINK]; /* by kind, for the kinds that it has */
    node_t node;
} station_t;

station_t *station_start(network_t network, uint64_t fingerprint);
void station_destroy(station_t **station);

/* From the station's actor of that kind. */
void station_send(station_t *station, actor_kind_t from, message_t *message);
/* What has come for that actor, or NULL. It is lent until the next call. */
const message_t *station_receive(station_t *station, actor_kind_t kind);
const message_t *station_await(station_t *station, actor_kind_t kind);

/* Waits until heartbeats pass both ways, and drops all that the replicas have been sent. */
void station_await_contact(station_t *a, station_t *b);
/* Waits until its replica gets a `link_failure` for `node`, with these words in the cause. */
void station_await_link_failure(station_t *station, uint32_t node, const char *words);
