/* `tutti fleet`: what an operator does to the folders of a fleet. */
#include <inttypes.h>
#include <unistd.h>

#include "actors/config/files.h"
#include "actors/config/folder.h"
#include "actors/config/folder_lock.h"
#include "actors/config/init.h"
#include "actors/config/weight.h"
#include "actors/transport/file_client.h"
#include "clients/cli/command.h"
#include "clients/cli/terminal.h"
#include "core/base/limits.h"
#include "core/index/replicate/recover.h"
#include "proto/receipt.h"

#define RECOVER_FLAGS (WITH(NEWEST_WHOLE) | WITH(SIDE))
#define INIT_FLAGS (WITH(STORE) | WITH(NODE) | WITH(COPIES))

static status_t read_init_flags(call_t *call, config_t *config, failure_t *err) {
    const arguments_t *arguments = &call->arguments;
    *config = (config_t){.store = arguments_text(arguments, FLAG_STORE)};
    TRY(arguments_number(arguments, FLAG_COPIES, 1, LIMIT_NODES, &config->copies, err));
    value_t nodes = arguments_list(arguments, FLAG_NODE, &call->arena);
    for (size_t i = 0; i < nodes.count; i++) {
        config_member_t member;
        if (config_parse_member(&member, nodes.items[i].text, &call->arena, err)) {
            return failure_wrap(err, "--node %.*s", SLICE_ARGS(nodes.items[i].text));
        }
        arena_push(&call->arena, config->members, config->member_count, member);
    }
    if (config->member_count > LIMIT_NODES) {
        return failure_set(err, STATUS_LIMIT, "a fleet has at most %d nodes", LIMIT_NODES);
    }
    return config->store && config->member_count
               ? STATUS_OK
               : failure_set(err, STATUS_INVALID, "fleet init needs --store and a --node or more");
}

/* The names of the members of `config` that `other` has too, or with `in_other` false, lacks. */
static value_t names_of(const config_t *config, const config_t *other, bool in_other,
                        arena_t *arena) {
    value_t names = value_array();
    for (size_t i = 0; i < config->member_count; i++) {
        const char *name = config->members[i].name;
        if ((config_member(other, name) != NULL) == in_other) {
            value_append(&names, value_text(slice_of(name)), arena);
        }
    }
    return names;
}

static void print_step(const value_t *names, const char *step, const char *folder, arena_t *arena) {
    for (size_t i = 0; i < names->count; i++) {
        fputs(step, stdout);
        print_line(stdout, slice_of(path_join(folder, names->items[i].text.data, arena)));
    }
}

static status_t run_init(call_t *call, const char *folder, failure_t *err) {
    arena_t *arena = &call->arena;
    config_t config;
    config_t before;
    TRY(read_init_flags(call, &config, err));
    TRY(fleet_init(folder, &config, &before, arena, err));
    value_t report = value_with("added", names_of(&config, &before, false, arena), arena);
    value_add(&report, "kept", names_of(&config, &before, true, arena), arena);
    value_add(&report, "removed", names_of(&before, &config, false, arena), arena);
    value_add(&report, "copies", value_int(config.copies), arena);
    if (call->json) {
        print_json(stdout, &report);
        return STATUS_OK;
    }
    printf("nodes: %zu; copies of each shard: %u; the admin token: ", config.member_count,
           config.copies);
    print_text(stdout, slice_of(path_join(folder, FLEET_TOKEN, arena)), SIZE_MAX);
    puts("\nBring each folder to its host, and there:");
    print_step(value_get(&report, "added"), "  tutti node ", folder, arena);
    print_step(value_get(&report, "kept"), "  tutti fleet reload ", folder, arena);
    print_step(value_get(&report, "removed"), "  then stop the node of ", folder, arena);
    return STATUS_OK;
}

static status_t run_keys(call_t *call, const char *folder, failure_t *err) {
    arena_t *arena = &call->arena;
    config_member_t member = {0};
    TRY(folder_make_keys(folder, &member, arena, err));
    if (!call->json) {
        printf("stream_key=%s,broadcast_key=%s,tls_key=%s\n", member.stream_key,
               member.broadcast_key, member.tls_key);
        return STATUS_OK;
    }
    value_t keys = value_with("stream_key", value_text(slice_of(member.stream_key)), arena);
    value_add(&keys, "broadcast_key", value_text(slice_of(member.broadcast_key)), arena);
    value_add(&keys, "tls_key", value_text(slice_of(member.tls_key)), arena);
    print_json(stdout, &keys);
    return STATUS_OK;
}

static status_t run_weigh(call_t *call, const char *folder, failure_t *err) {
    uint32_t threads = 0;
    slice_t weight;
    TRY(call_prepare_scanners(call, &threads, err));
    TRY(folder_measure_weight(folder, threads, &weight, &call->arena, err));
    printf(call->json ? "{\"weight\":%.*s}\n" : "weight=%.*s\n", SLICE_ARGS(weight));
    return STATUS_OK;
}

static status_t run_reload(call_t *call, const char *folder, failure_t *err) {
    node_plan_t plan;
    TRY(folder_read(&plan, folder, &call->arena, err));
    TRY(folder_lock_ask_reload(folder, &call->arena, err));
    printf(call->json ? "{\"reloaded\":\"%s\"}\n" : "node %s has reloaded\n", plan.config.own.node);
    return STATUS_OK;
}

/* Every other node must answer, since any of them may be the only one that has the last write. */
static status_t ask_mirrors(file_client_t *client, const network_t *network, recovery_t *recovery,
                            arena_t *arena, failure_t *err) {
    mirror_report_t *reports = arena_array(arena, mirror_report_t, network->member_count);
    recovery->reports = reports;
    for (size_t i = 0; i < network->member_count; i++) {
        const network_member_t *member = &network->members[i];
        if (member->id == network->node) {
            continue;
        }
        mirror_report_t *report = &reports[recovery->report_count++];
        uint64_t *versions;
        if (file_client_versions(client, member->id, &versions, &report->version_count, arena,
                                 err) ||
            file_client_current(client, member->id, &report->current, arena, err)) {
            return failure_wrap(
                err,
                "every other node must be running, or be removed from the members if it is gone "
                "for good, and %s cannot be asked",
                member->name);
        }
        report->node = member->id;
        report->name = member->name;
        report->versions = versions;
    }
    return STATUS_OK;
}

static status_t rebuild(call_t *call, const node_plan_t *plan, store_t *store, recovered_t *out,
                        failure_t *err) {
    file_client_t *client;
    TRY(file_client_open(&client, &plan->network, err));
    progress_bar_t bar = progress_bar_start();
    recovery_t recovery = {.store = store,
                           .journal = plan->journal,
                           .file_source = file_client_source(client),
                           .side = arguments_text(&call->arguments, FLAG_SIDE),
                           .accepts_loss = arguments_has(&call->arguments, FLAG_NEWEST_WHOLE),
                           .progress = &bar.progress};
    bool failed = ask_mirrors(client, &plan->network, &recovery, &call->arena, err) ||
                  recover_store(&recovery, out, &call->arena, err);
    progress_bar_clear(&bar);
    file_client_destroy(&client);
    return failed ? failure_code(err) : STATUS_OK;
}

static void print_recovered(const recovered_t *recovered) {
    printf("recovered and verified version %" PRIu64 ", as version %" PRIu64 ": %" PRIu64
           " files, %.1f MB\n",
           recovered->from_version, recovered->version, recovered->files,
           (double)recovered->bytes / 1e6);
    if (recovered->lost_through > recovered->from_version) {
        printf("lost: the writes of the versions %" PRIu64 " to %" PRIu64 "\n",
               recovered->from_version + 1, recovered->lost_through);
    }
    if (recovered->lost_through == recovered->from_version) {
        puts("lost: any writes that reached no mirror");
    }
    if (recovered->given_up.size) {
        fputs("what the store held is now the database ", stdout);
        print_line(stdout, recovered->given_up);
    }
    if (recovered->partial) {
        puts("lost: no version was whole, so the shards that are missing are now empty");
    }
    for (size_t i = 0; i < recovered->missing_count; i++) {
        const lost_shard_t *lost = &recovered->missing[i];
        printf("missing: shard %" PRIu32 " of collection %.*s: ", lost->shard,
               SLICE_ARGS(lost->collection));
        print_line(stdout, lost->cause);
    }
    if (recovered->lost_through || recovered->given_up.size) {
        puts("A lost write may have revoked a token: check `tutti token list`.");
    }
}

static status_t run_recover(call_t *call, const char *folder, failure_t *err) {
    node_plan_t plan;
    TRY(folder_read(&plan, folder, &call->arena, err));
    if (!plan.config.store_node) {
        return failure_set(err, STATUS_INVALID,
                           "only a directory is recovered, and this fleet has an object store");
    }
    if (!plan.has_store) {
        return failure_set(err, STATUS_INVALID, "the store is on node %s: recover it there",
                           plan.config.store_node);
    }
    int lock;
    store_t *store = NULL;
    recovered_t recovered = {0};
    TRY(folder_lock_take(&lock, folder, &call->arena, err));
    bool failed = store_open(&store, plan.location, true, err) ||
                  rebuild(call, &plan, store, &recovered, err);
    store_destroy(&store);
    close(lock);
    if (failed) {
        return failure_code(err);
    }
    if (call->json) {
        value_t value = record_encode(recovered_record(), &recovered, &call->arena);
        print_json(stdout, &value);
    } else {
        print_recovered(&recovered);
    }
    return STATUS_OK;
}

/* Two builds can serve in one fleet only if they print the same. */
static status_t run_protocol(call_t *call, failure_t *err) {
    TRY(call_expect(call, 0, 0, NULL, err));
    slice_t protocol =
        arena_printf(&call->arena, "%d-%016" PRIx64, PROTOCOL_VERSION, fingerprint_of_build());
    if (call->json) {
        value_t value = value_with("protocol", value_text(protocol), &call->arena);
        print_json(stdout, &value);
    } else {
        print_line(stdout, protocol);
    }
    return STATUS_OK;
}

static status_t run(call_t *call, failure_t *err) {
    static const struct {
        const char *name;
        status_t (*run)(call_t *call, const char *folder, failure_t *err);
    } verbs[] = {{"init", run_init},
                 {"keys", run_keys},
                 {"weigh", run_weigh},
                 {"reload", run_reload},
                 {"recover", run_recover}};
    const arguments_t *arguments = &call->arguments;
    if (strcmp(call->location, "protocol") == 0) {
        return run_protocol(call, err);
    }
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        if (strcmp(call->location, verbs[i].name) != 0) {
            continue;
        }
        if (arguments->operand_count == 0 || !*arguments->operands[0]) {
            return failure_set(err, STATUS_INVALID, "give a folder after fleet %s", verbs[i].name);
        }
        if (verbs[i].run != run_init && arguments->given & INIT_FLAGS) {
            return failure_set(err, STATUS_INVALID,
                               "--store, --node and --copies are for fleet init alone");
        }
        if (verbs[i].run != run_recover && arguments->given & RECOVER_FLAGS) {
            return failure_set(err, STATUS_INVALID,
                               "--newest-whole and --side are for fleet recover alone");
        }
        TRY(call_expect(call, 1, 1, NULL, err));
        return verbs[i].run(call, arguments->operands[0], err);
    }
    return failure_set(err, STATUS_INVALID,
                       "fleet takes init, keys, weigh, reload, recover or protocol, not \"%s\"",
                       call->location);
}

const command_t fleet_command = {
    "fleet", "set up a fleet of machines, change its members, or recover its store",
    "init DIR --store DB --node NAME=HOST:PORT[,weight=W][,role=ingest|serve]... [--copies N]\n"
    "keys DIR/NAME\n"
    "weigh DIR/NAME\n"
    "reload DIR/NAME\n"
    "recover DIR/NAME [--newest-whole] [--side NODE]\n"
    "protocol",
    INIT_FLAGS | RECOVER_FLAGS, run};
