/* Fetches files from other nodes' file servers. It needs no running fleet, and is thread-safe. */
#pragma once

#include "actors/transport/network.h"
#include "core/index/replicate/mirror.h"

typedef struct file_client file_client_t;

/* It copies `network`, and connects to a node when first asked for something of it. */
MUST_CHECK status_t file_client_open(file_client_t **out, const network_t *network, failure_t *err);
void file_client_destroy(file_client_t **client);

/* Lent for the client's lifetime. A fetch from a silent or refusing node is `unavailable`. */
file_source_t *file_client_source(file_client_t *client);

/* The versions whose manifests a running node has, ascending. */
MUST_CHECK status_t file_client_versions(file_client_t *client, uint32_t node, uint64_t **versions,
                                         size_t *count, arena_t *arena, failure_t *err);

/* The newest version that a running node takes to be current; 0 if it has only just started. */
MUST_CHECK status_t file_client_current(file_client_t *client, uint32_t node, uint64_t *current,
                                        arena_t *arena, failure_t *err);

/* `network` must have passed network_check. */
void file_client_reconfigure(file_client_t *client, const network_t *network);
/* Makes every call fail promptly, those under way included. */
void file_client_stop(file_client_t *client);
