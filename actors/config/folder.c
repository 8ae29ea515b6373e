#include "actors/config/folder.h"

#include <zmq.h>

#include "actors/config/certificate.h"
#include "actors/config/files.h"
#include "core/base/host.h"
#include "core/io/store/store.h"

#define STREAM_KEY "stream.key"
#define BROADCAST_KEY "broadcast.key"
#define TLS_KEY "tls.key"

static status_t curve_key_make(const char *path, arena_t *arena, failure_t *err) {
    curve_key_t public_key;
    curve_key_t secret_key;
    TRY(curve_key_generate(&public_key, &secret_key, err));
    return secret_file_write(path, arena_printf(arena, "%s\n", secret_key.text), arena, err);
}

static status_t curve_key_read(curve_key_t *out, const char *path, arena_t *arena, failure_t *err) {
    slice_t text;
    TRY(secret_file_read(path, &text, arena, err));
    return curve_key_parse(out, text, err) ? failure_wrap(err, "%s", path) : STATUS_OK;
}

static status_t curve_key_public(const char *path, const char **key, arena_t *arena,
                                 failure_t *err) {
    curve_key_t secret_key;
    TRY(curve_key_read(&secret_key, path, arena, err));
    char *text = arena_array(arena, char, sizeof secret_key.text);
    *key = text;
    return zmq_curve_public(text, secret_key.text) ? failure_errno(err, "read %s", path)
                                                   : STATUS_OK;
}

static status_t visit_keys(const char *folder, config_member_t *member, bool makes, arena_t *arena,
                           failure_t *err) {
    const struct {
        const char *file;
        const char **key;
        status_t (*make)(const char *path, arena_t *arena, failure_t *err);
        status_t (*find_public)(const char *path, const char **key, arena_t *arena, failure_t *err);
    } keys[] = {
        {STREAM_KEY, &member->stream_key, curve_key_make, curve_key_public},
        {BROADCAST_KEY, &member->broadcast_key, curve_key_make, curve_key_public},
        {TLS_KEY, &member->tls_key, tls_key_make, tls_key_public},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *path = path_join(folder, keys[i].file, arena);
        TRY(makes && !*keys[i].key && !path_exists(path) ? keys[i].make(path, arena, err)
                                                         : STATUS_OK);
        TRY(path_exists(path) ? keys[i].find_public(path, keys[i].key, arena, err) : STATUS_OK);
    }
    return STATUS_OK;
}

status_t folder_make_keys(const char *folder, config_member_t *member, arena_t *arena,
                          failure_t *err) {
    TRY(folder_make(folder, arena, err));
    return visit_keys(folder, member, true, arena, err);
}

status_t folder_find_keys(const char *folder, config_member_t *member, arena_t *arena,
                          failure_t *err) {
    return visit_keys(folder, member, false, arena, err);
}

static status_t plan_network(network_t *out, const config_t *config, const char *folder,
                             arena_t *arena, failure_t *err) {
    network_member_t *members = arena_array(arena, network_member_t, config->member_count);
    for (size_t i = 0; i < config->member_count; i++) {
        const config_member_t *member = &config->members[i];
        members[i] = (network_member_t){.id = member->id,
                                        .name = member->name,
                                        .host = member->host,
                                        .port = (uint16_t)member->port};
        node_keys_t *keys = &members[i].public_keys;
        TRY(curve_key_parse(&keys->stream, slice_of(member->stream_key), err));
        TRY(curve_key_parse(&keys->broadcast, slice_of(member->broadcast_key), err));
    }
    *out = (network_t){.node = config_member(config, config->own.node)->id,
                       .listen = config_listen_host(config),
                       .port = config_listen_port(config),
                       .members = members,
                       .member_count = config->member_count};
    node_keys_t *keys = &out->secret_keys;
    TRY(curve_key_read(&keys->stream, path_join(folder, STREAM_KEY, arena), arena, err));
    TRY(curve_key_read(&keys->broadcast, path_join(folder, BROADCAST_KEY, arena), arena, err));
    return network_check(out, err)
               ? failure_wrap(err, "%s, line %u", path_join(folder, FOLDER_CONFIG, arena),
                              config_member(config, config->own.node)->line)
               : STATUS_OK;
}

status_t folder_read(node_plan_t *out, const char *folder, arena_t *arena, failure_t *err) {
    *out = (node_plan_t){0};
    const config_t *config = &out->config;
    const config_own_t *own = &config->own;
    TRY(config_read_node(&out->config, path_join(folder, FOLDER_CONFIG, arena), arena, err));
    TRY(plan_network(&out->network, config, folder, arena, err));
    out->membership = config_membership(config, arena);
    out->has_store = config_has_store(config, config_member(config, own->node));
    out->location = !out->has_store               ? path_join(folder, FOLDER_MIRROR, arena)
                    : store_is_url(config->store) ? config->store
                                                  : path_from(folder, config->store, arena);
    out->journal = out->has_store ? path_join(folder, FOLDER_JOURNAL, arena) : NULL;
    if (own->tls_certificate) {
        out->certificate = path_from(folder, own->tls_certificate, arena);
        out->tls_secret_key = path_from(folder, own->tls_secret_key, arena);
    } else if (!host_is_loopback(out->network.listen)) {
        out->certificate = path_join(folder, FOLDER_CERTIFICATE, arena);
        out->tls_secret_key = path_join(folder, TLS_KEY, arena);
    }
    return STATUS_OK;
}

status_t node_plan_check_reload(const node_plan_t *before, const node_plan_t *after,
                                failure_t *err) {
    const config_t *was = &before->config;
    const config_t *is = &after->config;
    const struct {
        const char *what;
        bool stays;
    } fixed[] = {
        {"id", before->network.node == after->network.node},
        {"address", config_same(before->network.listen, after->network.listen)},
        {"port", before->network.port == after->network.port},
        {"threads", was->own.threads == is->own.threads},
        {"tls_certificate", config_same(before->certificate, after->certificate)},
        {"tls_secret_key", config_same(before->tls_secret_key, after->tls_secret_key)},
        {"store", config_same(was->store, is->store)},
        {"store_node", config_same(was->store_node, is->store_node)},
        {"token_hash", config_same(was->token_hash, is->token_hash)},
    };
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        if (!fixed[i].stays) {
            return failure_set(err, STATUS_INVALID, "changing a node's %s takes a restart",
                               fixed[i].what);
        }
    }
    return STATUS_OK;
}
