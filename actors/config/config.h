/* A fleet's configuration, as a node's node.yaml and the operator's fleet.yaml hold it. Every
 * string is a C string in the caller's arena. docs/fleet.md describes each key. */
#pragma once

#include "actors/transport/network.h"
#include "core/base/buffer.h"
#include "proto/membership.h"

/* `line` is where the member starts in a file, or 0. A key that is not known yet is NULL. */
typedef struct {
    uint32_t line;
    uint32_t id;
    const char *name;
    const char *host;
    uint32_t port;
    const char *role; /* "ingest" or "serve"; NULL for both */
    double weight;    /* negative until it is given, or config_finalize sets it */
    const char *stream_key;
    const char *broadcast_key;
    const char *tls_key;
} config_member_t;

#define CONFIG_NEW_MEMBER ((config_member_t){.weight = -1})

/* What is particular to one node. All but `node` are 0 or NULL for their defaults. */
typedef struct {
    const char *node;
    const char *listen;
    uint32_t listen_port;
    uint32_t threads;
    const char *tls_certificate;
    const char *tls_secret_key;
} config_own_t;

typedef struct {
    config_own_t own;
    const char *store;
    const char *store_node; /* NULL for an object store */
    uint32_t copies;
    const char *token_hash;
    uint32_t last_id; /* the highest ever given to a member; only fleet.yaml has it */
    config_member_t *members;
    size_t member_count;
} config_t;

/* Both check what they read. A mistake is `invalid`, and names the file and the line. */
MUST_CHECK status_t config_read_node(config_t *out, const char *path, arena_t *arena,
                                     failure_t *err);
MUST_CHECK status_t config_read_fleet(config_t *out, const char *path, arena_t *arena,
                                      failure_t *err);
/* Appends the text of a node's file, or without `own.node`, of the fleet's. */
MUST_CHECK status_t config_print(buffer_t *out, const config_t *config, failure_t *err);

/* Reads NAME=HOST:PORT[,KEY=VALUE]... */
MUST_CHECK status_t config_parse_member(config_member_t *out, slice_t text, arena_t *arena,
                                        failure_t *err);

/* Where a contradiction is: in a member, or else in the value of a top-level key. */
typedef struct {
    const config_member_t *member;
    const char *key;
} config_place_t;

/* Fills in the default weights and copies, and looks for contradictions. */
MUST_CHECK status_t config_finalize(config_t *config, config_place_t *place, failure_t *err);

/* NULL if there is none. */
const config_member_t *config_member(const config_t *config, const char *name);
/* Whether the member reaches the store itself. */
bool config_has_store(const config_t *config, const config_member_t *member);
membership_t config_membership(const config_t *config, arena_t *arena);

/* Where the file's own node listens. */
const char *config_listen_host(const config_t *config);
uint16_t config_listen_port(const config_t *config);

/* Whether two strings are equal. Either may be NULL. */
bool config_same(const char *a, const char *b);
