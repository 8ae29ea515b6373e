/* Fetches files from other nodes. It needs no running fleet, and any threads may share one. */
#pragma once

#include "actors/transport/network.h"
#include "core/index/replicate/mirror.h"

typedef struct courier courier_t;

/* It copies `network`, and connects to a node when first asked for something of it. */
MUST_CHECK status_t courier_open(courier_t **out, const network_t *network, failure_t *err);
void courier_destroy(courier_t **courier);

/* Lent for the courier's lifetime. A node that is silent or refuses us is `unavailable`. */
supplier_t *courier_supplier(courier_t *courier);

/* The versions whose manifests a running node has, ascending. */
MUST_CHECK status_t courier_versions(courier_t *courier, uint32_t node, uint64_t **versions,
                                     size_t *count, arena_t *arena, failure_t *err);

/* The newest version that a running node takes to be current; 0 if it has only just started. */
MUST_CHECK status_t courier_current(courier_t *courier, uint32_t node, uint64_t *current,
                                    arena_t *arena, failure_t *err);

/* `network` has passed network_check. */
void courier_reconfigure(courier_t *courier, const network_t *network);
/* Makes every call fail promptly, those under way included. */
void courier_stop(courier_t *courier);
