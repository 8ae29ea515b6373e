/* Where the members of a fleet are, and the keys by which they know each other. */
#pragma once

#include "core/base/arena.h"

/* A node listens for each channel on its port plus this number. */
typedef enum {
    CHANNEL_STREAM = 1, /* queries and heartbeats */
    CHANNEL_BROADCAST,  /* cutoffs */
    CHANNEL_FILES,      /* copies of files */
    CHANNEL_BULK,       /* writes, uploads and maintenance */
    CHANNEL_LAST = CHANNEL_BULK,
} channel_t;

enum { CURVE_KEY_BYTES = 32, CURVE_KEY_CHARACTERS = 40, NETWORK_HIGHEST_ID = 0xffff };

/* A Curve25519 key, public or secret, in Z85. */
typedef struct {
    char text[CURVE_KEY_CHARACTERS + 1];
} curve_key_t;

static inline bool curve_key_equal(const curve_key_t *a, const curve_key_t *b) {
    return strncmp(a->text, b->text, sizeof a->text) == 0;
}

/* `invalid` unless the text is a key. The message does not repeat the text. */
MUST_CHECK status_t curve_key_parse(curve_key_t *out, slice_t text, failure_t *err);
MUST_CHECK status_t curve_key_generate(curve_key_t *public_key, curve_key_t *secret_key,
                                       failure_t *err);

/* One key for the broadcast channel, and one for all the others. */
typedef struct {
    curve_key_t stream;
    curve_key_t broadcast;
} node_keys_t;

static inline const curve_key_t *channel_key(const node_keys_t *keys, channel_t channel) {
    return channel == CHANNEL_BROADCAST ? &keys->broadcast : &keys->stream;
}

typedef struct {
    uint32_t id;
    const char *name;
    const char *host; /* a name, or an IPv4 or IPv6 address */
    uint16_t port;
    node_keys_t public_keys;
} network_member_t;

typedef struct {
    uint32_t node;      /* this one, which is among the members */
    const char *listen; /* a name or an address of this machine; 0.0.0.0 or :: for all */
    uint16_t port;      /* to bind; behind a relay, not the one that the others dial */
    node_keys_t secret_keys;
    const network_member_t *members;
    size_t member_count;
} network_t;

/* `invalid` unless ids and keys are valid and distinct, and this node's secret keys match. */
MUST_CHECK status_t network_check(const network_t *network, failure_t *err);

/* NULL if there is none. */
const network_member_t *network_find(const network_t *network, uint32_t id);

/* The member that has this public key for the channel, or NULL. `key` may be NULL. */
const network_member_t *network_identify(const network_t *network, channel_t channel,
                                         const char *key);

/* A copy that borrows nothing. */
network_t network_clone(const network_t *network, arena_t *arena);
