/* A node's folder: its configuration, keys and data. It does not name its own path, so can move. */
#pragma once

#include "actors/config/config.h"

#define FOLDER_CONFIG "node.yaml"
#define FOLDER_CERTIFICATE "tls.pem"
#define FOLDER_AUTHORITY "ca.pem"
#define FOLDER_MIRROR "mirror"
#define FOLDER_CACHE "cache"
#define FOLDER_JOURNAL "journal"

/* Generates each of the node's three secret keys unless the folder has it or `member` has its
 * public key. Then sets `member`'s public key for each secret key in the folder. */
MUST_CHECK status_t folder_make_keys(const char *folder, config_member_t *member, arena_t *arena,
                                     failure_t *err);
/* Like folder_make_keys, but generates none. */
MUST_CHECK status_t folder_find_keys(const char *folder, config_member_t *member, arena_t *arena,
                                     failure_t *err);

/* All that it takes to start the folder's node. */
typedef struct {
    config_t config;
    membership_t membership;
    network_t network;
    bool has_store;
    const char *location;    /* of the store, or else of the mirror */
    const char *journal;     /* for a node that has the store */
    const char *certificate; /* both NULL for plain HTTP */
    const char *tls_secret_key;
} node_plan_t;

MUST_CHECK status_t folder_read(node_plan_t *out, const char *folder, arena_t *arena,
                                failure_t *err);

/* `invalid`, naming the key, if going from `before` to `after` takes a restart. */
MUST_CHECK status_t node_plan_check_reload(const node_plan_t *before, const node_plan_t *after,
                                           failure_t *err);
