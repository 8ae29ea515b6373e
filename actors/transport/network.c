#include "actors/transport/network.h"

#include <errno.h>
#include <zmq.h>

#include "core/base/limits.h"

static bool is_key(const curve_key_t *key) {
    uint8_t bytes[CURVE_KEY_BYTES];
    return strnlen(key->text, sizeof key->text) == CURVE_KEY_CHARACTERS &&
           zmq_z85_decode(bytes, key->text);
}

status_t curve_key_parse(curve_key_t *out, slice_t text, failure_t *err) {
    curve_key_t key = {0};
    if (text.size == CURVE_KEY_CHARACTERS) {
        memcpy(key.text, text.data, text.size);
    }
    if (!is_key(&key)) {
        return failure_set(err, STATUS_INVALID, "a key must be %d characters of Z85",
                           CURVE_KEY_CHARACTERS);
    }
    *out = key;
    return STATUS_OK;
}

status_t curve_key_generate(curve_key_t *public_key, curve_key_t *secret_key, failure_t *err) {
    return zmq_curve_keypair(public_key->text, secret_key->text)
               ? failure_set(err, STATUS_IO, "make a key: %s", zmq_strerror(errno))
               : STATUS_OK;
}

static bool shares_a_key(const node_keys_t *a, const node_keys_t *b) {
    return curve_key_equal(&a->stream, &b->stream) || curve_key_equal(&a->stream, &b->broadcast) ||
           curve_key_equal(&a->broadcast, &b->stream) ||
           curve_key_equal(&a->broadcast, &b->broadcast);
}

static status_t check_port(uint16_t port, failure_t *err) {
    if (port == 0 || port > UINT16_MAX - CHANNEL_LAST) {
        return failure_set(err, STATUS_INVALID, "its port must be from 1 to %d, not %u",
                           UINT16_MAX - CHANNEL_LAST, port);
    }
    return STATUS_OK;
}

static status_t check_member(const network_t *network, const network_member_t *member,
                             failure_t *err) {
    const node_keys_t *keys = &member->public_keys;
    if (member->id == 0 || member->id > NETWORK_HIGHEST_ID) {
        return failure_set(err, STATUS_INVALID, "its id must be from 1 to %d, not %u",
                           NETWORK_HIGHEST_ID, member->id);
    }
    TRY(check_port(member->port, err));
    if (!is_key(&keys->stream) || !is_key(&keys->broadcast)) {
        return failure_set(err, STATUS_INVALID, "its keys must each be %d characters of Z85",
                           CURVE_KEY_CHARACTERS);
    }
    if (curve_key_equal(&keys->stream, &keys->broadcast)) {
        return failure_set(err, STATUS_INVALID, "its broadcast needs a key of its own");
    }
    for (const network_member_t *other = network->members; other < member; other++) {
        if (other->id == member->id || shares_a_key(&other->public_keys, keys)) {
            return failure_set(err, STATUS_INVALID, "it has the same %s as node %s",
                               other->id == member->id ? "id" : "key", other->name);
        }
    }
    return STATUS_OK;
}

static status_t check_pair(const curve_key_t *secret_key, const curve_key_t *public_key,
                           const char *use, failure_t *err) {
    curve_key_t derived;
    if (!is_key(secret_key) || zmq_curve_public(derived.text, secret_key->text) ||
        !curve_key_equal(&derived, public_key)) {
        return failure_set(err, STATUS_INVALID,
                           "its secret %s key does not belong to the public key listed for it",
                           use);
    }
    return STATUS_OK;
}

status_t network_check(const network_t *network, failure_t *err) {
    if (network->member_count > LIMIT_NODES) {
        return failure_set(err, STATUS_LIMIT, "a fleet has at most %d nodes, not %zu", LIMIT_NODES,
                           network->member_count);
    }
    for (size_t i = 0; i < network->member_count; i++) {
        if (check_member(network, &network->members[i], err)) {
            return failure_wrap(err, "node %s", network->members[i].name);
        }
    }
    const network_member_t *self = network_find(network, network->node);
    if (!self) {
        return failure_set(err, STATUS_INVALID, "this node, number %u, is not among the members",
                           network->node);
    }
    const node_keys_t *secret = &network->secret_keys;
    if (check_port(network->port, err) ||
        check_pair(&secret->stream, &self->public_keys.stream, "stream", err) ||
        check_pair(&secret->broadcast, &self->public_keys.broadcast, "broadcast", err)) {
        return failure_wrap(err, "node %s", self->name);
    }
    return STATUS_OK;
}

const network_member_t *network_find(const network_t *network, uint32_t id) {
    for (size_t i = 0; i < network->member_count; i++) {
        if (network->members[i].id == id) {
            return &network->members[i];
        }
    }
    return NULL;
}

const network_member_t *network_identify(const network_t *network, channel_t channel,
                                         const char *key) {
    for (size_t i = 0; key && i < network->member_count; i++) {
        if (strcmp(channel_key(&network->members[i].public_keys, channel)->text, key) == 0) {
            return &network->members[i];
        }
    }
    return NULL;
}

network_t network_clone(const network_t *network, arena_t *arena) {
    network_member_t *members = arena_array(arena, network_member_t, network->member_count);
    for (size_t i = 0; i < network->member_count; i++) {
        members[i] = network->members[i];
        members[i].name = arena_copy(arena, slice_of(members[i].name)).data;
        members[i].host = arena_copy(arena, slice_of(members[i].host)).data;
    }
    network_t clone = *network;
    clone.listen = arena_copy(arena, slice_of(network->listen)).data;
    clone.members = members;
    return clone;
}
