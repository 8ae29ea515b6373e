#include "actors/node/node.h"

#include "actors/ingestor/upload_manager.h"
#include "actors/runtime/heavy_lane.h"
#include "actors/runtime/roles.h"
#include "proto/receipt.h"

static void add(node_t *node, role_t *role) {
    node->roles =
        list_grow(node->roles, &node->role_capacity, node->role_count + 1, sizeof(role_t *));
    node->roles[node->role_count++] = role;
}

node_t *node_new(const role_setup_t *options) {
    node_t *node = zalloc(sizeof *node);
    node->cache = snapshot_cache_new();
    node->memory_permit = memory_permit_new();
    role_setup_t setup = *options;
    setup.membership = options->membership ? options->membership : membership_standalone();
    /* A lone node agrees with itself, so a command that needs no words computes no digest. */
    setup.fingerprint = options->membership ? fingerprint_of_build() : 0;
    setup.cache = node->cache;
    setup.memory_permit = node->memory_permit;
    bool has_store = membership_find(setup.membership, setup.node)->has_store;
    add(node, coordinator_new(&setup, LANE_LIGHT));
    add(node, aggregator_new(&setup, LANE_LIGHT));
    add(node, replica_new(&setup));
    for (uint32_t i = 0; i < (options->membership ? COPIERS : 1); i++) {
        add(node, copier_new(&setup, i));
    }
    for (uint32_t i = 0; i < setup.scanners; i++) {
        add(node, scanner_new(&setup, i));
    }
    add(node, coordinator_new(&setup, LANE_HEAVY));
    add(node, aggregator_new(&setup, LANE_HEAVY));
    add(node, scanner_new(&setup, SCANNER_HEAVY));
    for (uint32_t i = 0; i < EMBEDDERS; i++) {
        add(node, embedder_new(&setup, i));
    }
    if (has_store) {
        add(node, upload_manager_new(&setup));
        for (uint32_t i = UPLOAD_MANAGER + 1; i < UPLOAD_ACTORS; i++) {
            add(node, builder_new(&setup, i));
        }
        add(node, ingestor_new(&setup));
        for (uint32_t i = 0; i < PREPARERS; i++) {
            add(node, preparer_new(&setup, i));
        }
        add(node, committer_new(&setup));
        for (uint32_t i = 0; i < MAINTENANCE_WORKERS; i++) {
            add(node, maintenance_worker_new(&setup, i));
        }
    }
    /* Roles are stopped in this order, and the lease must last through the final commit. */
    if (setup.store->leases_lapse) {
        add(node, renewer_new(&setup));
    }
    return node;
}

void node_destroy(node_t **node) {
    node_t *self = *node;
    if (!self) {
        return;
    }
    for (size_t i = 0; i < self->role_count; i++) {
        self->roles[i]->destroy(self->roles[i]);
    }
    snapshot_cache_destroy(&self->cache);
    memory_permit_destroy(&self->memory_permit);
    free(self->roles);
    free(self);
    *node = NULL;
}
