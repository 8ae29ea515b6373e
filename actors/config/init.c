/* The nodes' folders are moved to their hosts, so fleet.yaml keeps the ids and the public keys. */
#include "actors/config/init.h"

#include <unistd.h>

#include "actors/config/certificate.h"
#include "actors/config/files.h"
#include "actors/config/folder.h"
#include "core/base/system.h"
#include "core/index/replicate/journal.h"
#include "core/io/store/store.h"
#include "proto/api/token.h"

#define FLEET_CONFIG "fleet.yaml"
#define AUTHORITY_KEY "ca.key"

typedef struct {
    const char *folder;
    config_t *config;
    const config_t *before;
    config_own_t *owns; /* for each member */
    arena_t *arena;
} init_t;

static const char *path_of(const init_t *init, const char *name) {
    return path_join(init->folder, name, init->arena);
}

static const char *node_path(const init_t *init, const config_member_t *member, const char *name) {
    return path_join(path_of(init, member->name), name, init->arena);
}

static status_t place_store(const init_t *init, failure_t *err) {
    config_t *config = init->config;
    const config_t *before = init->before;
    if (!*config->store) {
        return failure_set(err, STATUS_INVALID, "the path of the store is empty");
    }
    bool is_folder;
    TRY(store_classify(config->store, &is_folder, err));
    config->store_node = is_folder ? config->members[0].name : NULL;
    if (!store_is_url(config->store)) {
        char *here = getcwd(NULL, 0);
        if (!here) {
            return failure_errno(err, "find the working folder");
        }
        config->store = path_from(here, config->store, init->arena);
        free(here);
    }
    if (before->store && !config_same(before->store, config->store)) {
        return failure_set(
            err, STATUS_INVALID,
            "the store of the fleet in %s is %s, not %s: another store needs another fleet",
            init->folder, before->store, config->store);
    }
    if (before->store && !config_same(before->store_node, config->store_node)) {
        return failure_set(err, STATUS_INVALID,
                           "the store is a directory on node %s, which must stay the first node",
                           before->store_node);
    }
    return STATUS_OK;
}

static status_t choose_key(const char **key, const char *in_folder, const char *remembered,
                           const char *what, failure_t *err) {
    if (*key && in_folder && !config_same(*key, in_folder)) {
        return failure_set(err, STATUS_INVALID, "its folder has the secret of another %s", what);
    }
    *key = *key ? *key : in_folder ? in_folder : remembered;
    return STATUS_OK;
}

static status_t load_keys(const init_t *init, config_member_t *member, const config_member_t *known,
                          failure_t *err) {
    config_member_t found = {0};
    TRY(folder_find_keys(path_of(init, member->name), &found, init->arena, err));
    TRY(choose_key(&member->stream_key, found.stream_key, known->stream_key, "stream_key", err));
    TRY(choose_key(&member->broadcast_key, found.broadcast_key, known->broadcast_key,
                   "broadcast_key", err));
    return choose_key(&member->tls_key, found.tls_key, known->tls_key, "tls_key", err);
}

static status_t load_own(const init_t *init, const config_member_t *member, config_own_t *own,
                         failure_t *err) {
    const char *path = node_path(init, member, FOLDER_CONFIG);
    config_t present = {0};
    if (path_exists(path) && !init->before->store) {
        return failure_set(err, STATUS_INVALID,
                           "%s is of an earlier fleet, and %s, which has its ids, is gone", path,
                           path_of(init, FLEET_CONFIG));
    }
    TRY(path_exists(path) ? config_read_node(&present, path, init->arena, err) : STATUS_OK);
    *own = present.own;
    own->node = member->name;
    return STATUS_OK;
}

static status_t load_member(const init_t *init, config_member_t *member, config_own_t *own,
                            failure_t *err) {
    static const char *const taken[] = {FLEET_TOKEN, FLEET_CONFIG, AUTHORITY_KEY, FOLDER_AUTHORITY};
    for (size_t i = 0; i < COUNT_OF(taken); i++) {
        if (config_same(member->name, taken[i])) {
            return failure_set(err, STATUS_INVALID, "a file of the fleet's has that name");
        }
    }
    const config_member_t *known = config_member(init->before, member->name);
    if (!known && init->config->last_id == NETWORK_HIGHEST_ID) {
        return failure_set(err, STATUS_LIMIT, "the fleet has used up its %d ids",
                           NETWORK_HIGHEST_ID);
    }
    member->id = known ? known->id : ++init->config->last_id;
    TRY(load_keys(init, member, known ? known : &CONFIG_NEW_MEMBER, err));
    return load_own(init, member, own, err);
}

/* The operator may take the token away, or put another in its place. */
static status_t choose_token(const init_t *init, failure_t *err) {
    const char *path = path_of(init, FLEET_TOKEN);
    init->config->token_hash = init->before->token_hash;
    if (!path_exists(path) && init->config->token_hash) {
        return STATUS_OK;
    }
    if (!path_exists(path)) {
        slice_t line = arena_printf(init->arena, "%s\n", token_generate(init->arena).data);
        TRY(secret_file_write(path, line, init->arena, err));
    }
    slice_t token;
    TRY(secret_file_read(path, &token, init->arena, err));
    init->config->token_hash = arena_copy(init->arena, slice_of(token_hash(token).text)).data;
    return token.size ? STATUS_OK : failure_set(err, STATUS_INVALID, "%s is empty", path);
}

/* With no `path`, it only checks that the configuration can be written. */
static status_t write_config(const config_t *config, const char *path, arena_t *arena,
                             failure_t *err) {
    buffer_t text = {0};
    bool failed = config_print(&text, config, err) ||
                  (path && public_file_write(path, buffer_slice(&text), arena, err));
    buffer_free(&text);
    return failed ? failure_code(err) : STATUS_OK;
}

static status_t write_node(const init_t *init, const authority_t *authority, size_t index,
                           failure_t *err) {
    const config_member_t *member = &init->config->members[index];
    arena_t *arena = init->arena;
    slice_t trusted;
    TRY(path_read_all(path_of(init, FOLDER_AUTHORITY), &trusted, arena, err));
    TRY(public_file_write(node_path(init, member, FOLDER_AUTHORITY), trusted, arena, err));
    TRY(authority_certify(authority, node_path(init, member, FOLDER_CERTIFICATE), member->name,
                          member->host, member->tls_key, arena, err));
    config_t config = *init->config;
    config.own = init->owns[index];
    return write_config(&config, node_path(init, member, FOLDER_CONFIG), arena, err);
}

/* An empty journal tells a node that its fleet is new, and that its journal was not lost. */
static status_t start_journal(const init_t *init, const config_member_t *member, failure_t *err) {
    const char *path = node_path(init, member, FOLDER_JOURNAL);
    return init->before->member_count || !config_has_store(init->config, member) ||
                   path_exists(path)
               ? STATUS_OK
               : journal_write(&(journal_entry_t){0}, path, err);
}

/* In this order, a run that is cut short is completed by the next. */
static status_t write_fleet(const init_t *init, const authority_t *authority, failure_t *err) {
    config_t *config = init->config;
    TRY(choose_token(init, err));
    for (size_t i = 0; i < config->member_count; i++) {
        config_member_t *member = &config->members[i];
        TRY(folder_make_keys(path_of(init, member->name), member, init->arena, err));
        TRY(start_journal(init, member, err));
    }
    TRY(write_config(config, path_of(init, FLEET_CONFIG), init->arena, err));
    for (size_t i = 0; i < config->member_count; i++) {
        TRY(write_node(init, authority, i, err));
    }
    return STATUS_OK;
}

status_t fleet_init(const char *folder, config_t *config, config_t *before, arena_t *arena,
                    failure_t *err) {
    init_t init = {folder, config, before, arena_array(arena, config_own_t, config->member_count),
                   arena};
    const char *remembered = path_of(&init, FLEET_CONFIG);
    *before = (config_t){0};
    TRY(path_exists(remembered) ? config_read_fleet(before, remembered, arena, err) : STATUS_OK);
    TRY(place_store(&init, err));
    config->last_id = before->last_id;
    for (size_t i = 0; i < config->member_count; i++) {
        if (load_member(&init, &config->members[i], &init.owns[i], err)) {
            return failure_wrap(err, "node %s", config->members[i].name);
        }
    }
    config_place_t place;
    TRY(config_finalize(config, &place, err));
    TRY(write_config(config, NULL, arena, err));

    authority_t *authority;
    TRY(folder_make(folder, arena, err));
    TRY(authority_open(&authority, path_of(&init, AUTHORITY_KEY), path_of(&init, FOLDER_AUTHORITY),
                       arena, err));
    status_t status = write_fleet(&init, authority, err);
    authority_destroy(&authority);
    return status;
}
