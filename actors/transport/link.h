/* The link carries a node's messages and cutoffs to and from the other nodes, and serves them its
 * files. Messages between two addresses arrive in order; whenever one may have been lost, the
 * replicas at both ends are sent `link_failure`. docs/security.md says what is let in. */
#pragma once

#include "actors/runtime/roles.h"
#include "actors/transport/network.h"

typedef struct link link_t;

typedef struct {
    uint64_t fleet;           /* see port_open */
    uint64_t fingerprint;     /* that the other nodes must have too */
    const network_t *network; /* has passed network_check, and is copied */
    /* These two are lent for the link's lifetime. Of the roles, it reads only their addresses. */
    const node_t *node;
    store_t *store;
} link_options_t;

/* Returns once it listens on every channel. */
MUST_CHECK status_t link_start(link_t **out, const link_options_t *options, failure_t *err);
/* The ports are free once it returns. */
void link_destroy(link_t **link);

/* `network` must have passed network_check, and applies to all that arrives from now on. It is
 * `invalid` if it changes this node's id, address or port. */
MUST_CHECK status_t link_reconfigure(link_t *link, const network_t *network, failure_t *err);
