/* Checks a configuration, and derives its defaults and its membership. */
#include "actors/config/config.h"

#include "core/base/host.h"
#include "core/io/store/store.h"

enum { DEFAULT_COPIES = 2 };

bool config_same(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

const config_member_t *config_member(const config_t *config, const char *name) {
    for (size_t i = 0; i < config->member_count; i++) {
        if (config_same(config->members[i].name, name)) {
            return &config->members[i];
        }
    }
    return NULL;
}

bool config_has_store(const config_t *config, const config_member_t *member) {
    return !config->store_node || config_same(config->store_node, member->name);
}

static bool ingests(const config_t *config, const config_member_t *member) {
    return config_has_store(config, member) && !config_same(member->role, "serve");
}

static status_t finalize_member(const config_t *config, config_member_t *member, failure_t *err) {
    bool only_ingests = config_same(member->role, "ingest");
    if (config_same(member->host, "0.0.0.0") || config_same(member->host, "::")) {
        return failure_set(err, STATUS_INVALID,
                           "node %s: host is \"%s\", at which no other node could reach it",
                           member->name, member->host);
    }
    if (only_ingests && member->weight > 0) {
        return failure_set(err, STATUS_INVALID,
                           "node %s only ingests, so it holds no shards and has no weight",
                           member->name);
    }
    if (only_ingests && !config_has_store(config, member)) {
        return failure_set(err, STATUS_INVALID,
                           "node %s cannot ingest: the store is a directory on node %s",
                           member->name, config->store_node);
    }
    if (config_same(config->store_node, member->name) && !ingests(config, member)) {
        return failure_set(err, STATUS_INVALID,
                           "node %s cannot only serve: it has the store, so no other can ingest",
                           member->name);
    }
    member->weight = member->weight < 0 ? !only_ingests : member->weight;
    return STATUS_OK;
}

static status_t check_distinct(const config_member_t *a, const config_member_t *b, failure_t *err) {
    if (config_same(a->name, b->name)) {
        return failure_set(err, STATUS_INVALID, "two nodes are named %s", a->name);
    }
    if (a->id && a->id == b->id) {
        return failure_set(err, STATUS_INVALID, "nodes %s and %s both have the id %u", a->name,
                           b->name, a->id);
    }
    if (config_same(a->host, b->host) && abs((int)a->port - (int)b->port) <= CHANNEL_LAST) {
        return failure_set(err, STATUS_INVALID,
                           "the ports of nodes %s and %s overlap on %s: each takes its own and the "
                           "next %d",
                           a->name, b->name, a->host, CHANNEL_LAST);
    }
    if ((a->stream_key && config_same(a->stream_key, b->stream_key)) ||
        (a->broadcast_key && config_same(a->broadcast_key, b->broadcast_key))) {
        return failure_set(err, STATUS_INVALID, "nodes %s and %s share a key", a->name, b->name);
    }
    return STATUS_OK;
}

static status_t check_store(const config_t *config, config_place_t *place, failure_t *err) {
    bool is_folder;
    place->key = "store";
    TRY(store_classify(config->store, &is_folder, err));
    if (is_folder && !config->store_node) {
        return failure_set(err, STATUS_INVALID,
                           "the store is a directory, so \"store_node\" must say who has it");
    }
    place->key = "store_node";
    if (!is_folder && config->store_node) {
        return failure_set(err, STATUS_INVALID,
                           "every node reaches an object store, so there is no \"store_node\"");
    }
    return is_folder && !config_member(config, config->store_node)
               ? failure_set(err, STATUS_INVALID, "the store's node %s is not among the nodes",
                             config->store_node)
               : STATUS_OK;
}

static status_t finalize_copies(config_t *config, config_place_t *place, failure_t *err) {
    uint32_t serving = 0;
    bool any_ingests = false;
    for (size_t i = 0; i < config->member_count; i++) {
        serving += config->members[i].weight > 0;
        any_ingests |= ingests(config, &config->members[i]);
    }
    place->key = "nodes";
    if (!serving || !any_ingests) {
        return failure_set(err, STATUS_INVALID, "%s",
                           serving ? "every node only serves, so none could take a write"
                                   : "no node has a weight above 0, so none could hold a shard");
    }
    place->key = "copies";
    if (config->copies > serving) {
        return failure_set(err, STATUS_INVALID,
                           "%u copies need as many nodes that hold shards, and the fleet has %u",
                           config->copies, serving);
    }
    config->copies = config->copies ? config->copies : MINIMUM(serving, (uint32_t)DEFAULT_COPIES);
    return STATUS_OK;
}

static status_t check_own(const config_t *config, config_place_t *place, failure_t *err) {
    const config_own_t *own = &config->own;
    place->key = "node";
    if (own->node && !config_member(config, own->node)) {
        return failure_set(err, STATUS_INVALID, "this node, %s, is not among the nodes", own->node);
    }
    place->key = own->tls_certificate ? "tls_certificate" : "tls_secret_key";
    return !own->tls_certificate != !own->tls_secret_key
               ? failure_set(err, STATUS_INVALID,
                             "\"tls_certificate\" and \"tls_secret_key\" go together")
               : STATUS_OK;
}

status_t config_finalize(config_t *config, config_place_t *place, failure_t *err) {
    *place = (config_place_t){0};
    TRY(check_store(config, place, err));
    for (size_t i = 0; i < config->member_count; i++) {
        place->member = &config->members[i];
        TRY(finalize_member(config, &config->members[i], err));
        for (size_t earlier = 0; earlier < i; earlier++) {
            TRY(check_distinct(&config->members[earlier], &config->members[i], err));
        }
    }
    place->member = NULL;
    TRY(finalize_copies(config, place, err));
    return check_own(config, place, err);
}

membership_t config_membership(const config_t *config, arena_t *arena) {
    membership_t membership = {.copies = config->copies, .shares_store = !config->store_node};
    for (size_t i = 0; i < config->member_count; i++) {
        const config_member_t *member = &config->members[i];
        arena_push(arena, membership.members, membership.members_count,
                   (fleet_member_t){.id = member->id,
                                    .name = slice_of(member->name),
                                    .weight = member->weight,
                                    .has_store = config_has_store(config, member),
                                    .ingests = ingests(config, member)});
    }
    return membership;
}

/* A machine's own name often resolves, on that machine, to an address that no other can reach. */
const char *config_listen_host(const config_t *config) {
    const char *host = config_member(config, config->own.node)->host;
    if (config->own.listen) {
        return config->own.listen;
    }
    return host_is_address(host) || host_is_loopback(host) ? host : "0.0.0.0";
}

uint16_t config_listen_port(const config_t *config) {
    uint32_t port = config->own.listen_port;
    return (uint16_t)(port ? port : config_member(config, config->own.node)->port);
}
