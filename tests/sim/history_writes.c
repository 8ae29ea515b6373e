/* Writes go in by every way that there is, and the store shows what became of each. */
#include "tests/sim/history_call.h"

static size_t number_of(const value_t *id) {
    return strtoul(strpbrk(id->text.data, "0123456789"), NULL, 10);
}

static const value_t *own_document(const call_t *write) {
    return &write->upserts.items[write->upserts.count - 1];
}

static bool is_write(const call_t *call) {
    return call->upserts.count > 0;
}

static void read_version(history_t *history, uint64_t version) {
    test_database_t *observer = &history->observer;
    snapshot_t *next;
    assert_ok(
        snapshot_open_version(&next, observer->store, version, NULL, observer->snapshot, &err));
    snapshot_release(&observer->snapshot);
    observer->snapshot = next;
    list_push(&history->versions, version);
    const manifest_t *manifest = snapshot_manifest(next);
    for (size_t i = 0; i < manifest->changes_count; i++) {
        if (manifest->changes[i].restored) {
            list_push(&history->returns,
                      (struct return_to){version, manifest->changes[i].restored});
            history->chronicle->restores++;
        }
    }
    for (size_t i = 0; i < manifest->verdicts_count; i++) {
        history->chronicle->widenings += manifest->verdicts[i].outcome.widened_count;
    }
    FOR_EACH_CALL (call, history) {
        if (is_write(call) && !call->applied &&
            manifest_collections(snapshot_manifest(next), test_arena()).count &&
            test_database_get(observer, value_get_text(own_document(call), "id")).kind) {
            check(history, !call->refused, "a refused write is in version %" PRIu64, version);
            call->applied = version;
        }
    }
}

void read_store(history_t *history) {
    uint64_t newest = 0;
    if (!history->has_lost_store) {
        assert_ok(manifest_find_newest(history->observer.store, history->last_read, &newest, &err));
    }
    while (history->last_read < newest) {
        read_version(history, ++history->last_read);
    }
}

/* Whether the version has the write, which a restore or a recovery may have undone. */
static bool has_write(const history_t *history, uint64_t version, const call_t *write) {
    for (size_t i = history->returns.count; i-- > 0;) {
        struct return_to back = history->returns.items[i];
        version = write->applied < back.version && back.version <= version ? back.earlier : version;
    }
    return write->applied && write->applied <= version;
}

/* A write touches no id that an undecided one does, so the order of sending is the true one. */
value_t documents_at(const history_t *history, uint64_t version, arena_t *arena) {
    value_t *by_number = arena_array(arena, value_t, history->world.shape.ids);
    value_t documents = value_array();
    FOR_EACH_CALL (call, history) {
        if (!has_write(history, version, call)) {
            continue;
        }
        for (size_t i = 0; i < call->deletes.count; i++) {
            by_number[number_of(&call->deletes.items[i])] = (value_t){0};
        }
        for (const value_t *document = call->upserts.items; document < own_document(call);
             document++) {
            by_number[number_of(value_get(document, "id"))] = *document;
        }
        value_append(&documents, *own_document(call), arena);
    }
    for (size_t i = 0; i < history->world.shape.ids; i++) {
        if (by_number[i].kind) {
            value_append(&documents, by_number[i], arena);
        }
    }
    return documents;
}

static bool claim(history_t *history, const value_t *id) {
    bool *doubtful = &history->doubtful[number_of(id)];
    bool is_free = !*doubtful;
    *doubtful = true;
    return is_free;
}

/* Fills in the change, and returns its call. */
static call_t *draw_write(history_t *history, uint32_t node, double share, bool deletes,
                          change_t *change) {
    world_t *world = &history->world;
    arena_t *arena = &world->arena;
    call_t *call = call_new(history, MESSAGE_write, node);
    value_t documents = world_write(world, share);
    value_t ids = deletes ? world_delete(world, 0.05) : value_array();
    for (size_t i = 0; i < documents.count; i++) {
        if (claim(history, value_get(&documents.items[i], "id"))) {
            arena_push(arena, change->upserts, change->upserts_count, documents.items[i]);
        }
    }
    call->deletes = value_array();
    for (size_t i = 0; i < ids.count; i++) {
        if (claim(history, &ids.items[i])) {
            value_append(&call->deletes, ids.items[i], arena);
            arena_push(arena, change->delete_ids, change->delete_ids_count, ids.items[i].text);
        }
    }
    value_t own = value_object();
    value_add(&own, "id", value_text(arena_printf(arena, "write %zu", history->calls.count)),
              arena);
    value_add(&own, "title", value_text(SLICE(OWN_TITLE)), arena);
    arena_push(arena, change->upserts, change->upserts_count, own);
    call->upserts =
        (value_t){.kind = VALUE_ARRAY, .items = change->upserts, .count = change->upserts_count};
    change->collection = SLICE("default");
    return call;
}

void write_first(history_t *history) {
    world_t *world = &history->world;
    message_t request = {.write = {.schema = world->schema, .shards = 1 + below(world, 6)}};
    uint32_t node = 1 + below(world, history->cluster->plan.nodes);
    call_send(history, draw_write(history, node, 0.8, true, &request.write), &request);
}

/* Lists of integers that get a fraction become vectors, which takes a rebuild. Every so many calls,
 * another field does so. The write's own document has the list, and loses it by a patch, so that no
 * answer changes. */
static void add_widening(change_t *change, size_t calls, arena_t *arena) {
    enum { PERIOD = 24 };
    slice_t name = arena_printf(arena, "list%zu", calls / PERIOD);
    value_t copy = value_clone(
        &(value_t){.kind = VALUE_ARRAY, .items = change->upserts, .count = change->upserts_count},
        arena);
    value_t *own = &copy.items[copy.count - 1];
    value_t patch = value_with("id", *value_get(own, "id"), arena);
    value_add_member(own, name,
                     test_json("[1,0,0,0,0,0,0,%s]", calls % PERIOD < PERIOD / 2 ? "0" : "0.5"),
                     arena);
    value_add_member(&patch, name, (value_t){0}, arena);
    change->upserts = copy.items;
    arena_push(arena, change->patches, change->patches_count, patch);
}

void history_write(history_t *history, uint32_t node) {
    message_t request = {0};
    call_t *call = draw_write(history, node, 0.1, true, &request.write);
    add_widening(&request.write, history->calls.count, &history->world.arena);
    call_send(history, call, &request);
}

static void send_step(history_t *history, call_t *call, message_type_t type, slice_t data) {
    arena_t *arena = &history->world.arena;
    value_t body = value_object();
    if (call->upload.size) {
        value_add(&body, "upload", value_text(call->upload), arena);
    }
    if (type == MESSAGE_upload_part) {
        value_add(&body, "part", value_int(1), arena);
    }
    if (data.size) {
        value_add(&body, "data", value_bytes(data), arena);
    }
    call->type = type;
    call_send(history, call,
              &(message_t){.question = {.collection = SLICE("default"), .body = body}});
}

void history_upload(history_t *history, uint32_t node) {
    change_t change = {0};
    call_t *call = draw_write(history, node, 0.1, false, &change);
    buffer_t lines = {0};
    for (size_t i = 0; i < change.upserts_count; i++) {
        json_append(&lines, &change.upserts[i]);
        buffer_append_byte(&lines, '\n');
    }
    call->lines = arena_copy(&history->world.arena, buffer_slice(&lines));
    buffer_free(&lines);
    bool at_once = chance(&history->world, 0.5);
    send_step(history, call, at_once ? MESSAGE_load : MESSAGE_upload_open,
              at_once ? call->lines : (slice_t){0});
}

static void release_ids(history_t *history, const call_t *call) {
    for (size_t i = 0; i < call->deletes.count; i++) {
        history->doubtful[number_of(&call->deletes.items[i])] = false;
    }
    for (size_t i = 0; i + 1 < call->upserts.count; i++) {
        history->doubtful[number_of(value_get(&call->upserts.items[i], "id"))] = false;
    }
}

void history_write_directly(history_t *history) {
    change_t change = {0};
    call_t *call = draw_write(history, 0, 0.1, true, &change);
    snapshot_t *newest = NULL;
    outcome_t outcome;
    assert_ok(change_commit(history->observer.store, &newest, &change, &outcome, &err));
    snapshot_release(&newest);
    read_store(history);
    call->acknowledged = true;
    history->acknowledged = outcome.version;
    history->chronicle->direct_writes++;
    release_ids(history, call);
}

void history_maintenance(history_t *history, uint32_t node) {
    world_t *world = &history->world;
    bool reshards = chance(world, 0.6);
    message_t request = {.question = {.collection = SLICE("default"), .body = value_object()}};
    if (reshards) {
        value_add(&request.question.body, "shards", value_int(1 + below(world, 6)), &world->arena);
    }
    call_send(history, call_new(history, reshards ? MESSAGE_reshard : MESSAGE_compact, node),
              &request);
}

/* To add or drop a field of points takes a rebuild, and changes no answer. */
void history_alter(history_t *history, uint32_t node) {
    value_t patch = test_json("{'fields':{'spare':%s}}",
                              chance(&history->world, 0.6) ? "{'type':'geo'}" : "null");
    call_send(history, call_new(history, MESSAGE_alter, node),
              &(message_t){.question = {.collection = SLICE("default"), .body = patch}});
}

/* The condition gives it a version of its own, so that no write is undone before it is seen. */
void history_restore(history_t *history, uint32_t node) {
    size_t count = history->versions.count;
    size_t back = below(&history->world, (uint32_t)MINIMUM(count, (size_t)4));
    call_t *call = call_new(history, MESSAGE_write, node);
    call->restores = true;
    call_send(history, call,
              &(message_t){.write = {.collection = SLICE("default"),
                                     .restore = history->versions.items[count - 1 - back],
                                     .collection_conditional = true,
                                     .if_collection_version = history->last_read}});
}

void history_clean_up(history_t *history, uint32_t node) {
    world_t *world = &history->world;
    value_t body = value_with("keep_seconds", value_int(0), &world->arena);
    value_add(&body, "keep_versions", value_int(1 + below(world, 3)), &world->arena);
    call_send(history, call_new(history, MESSAGE_cleanup, node),
              &(message_t){.question.body = body});
}

static size_t count_disks_with(const cluster_t *cluster, uint64_t version) {
    size_t count = 0;
    for (uint32_t node = 1; node < SIM_NODES; node++) {
        store_t *disk = NULL;
        uint64_t newest;
        failure_t err;
        count += !store_open(&disk, cluster->hosts[node].location, false, &err) &&
                 !manifest_find_newest(disk, 0, &newest, &err) && newest >= version;
        store_destroy(&disk);
    }
    return count;
}

static void judge_acknowledgement(history_t *history, call_t *call, const value_t *outcome) {
    const cluster_t *cluster = history->cluster;
    uint64_t version = (uint64_t)value_get(outcome, "version")->integer;
    int64_t copies = value_get(outcome, "copies")->integer;
    check(history, !is_write(call) || call->applied == version,
          "a write of version %" PRIu64 " is acknowledged as %" PRIu64, call->applied, version);
    size_t disks = history->has_lost_disk || history->has_lost_store
                       ? SIM_NODES
                       : count_disks_with(cluster, version);
    check(history, 2 * disks >= history->fewest_members,
          "version %" PRIu64 " is acknowledged before half of the nodes have it", version);
    check(history,
          copies >= 1 + (is_write(call) && history_is_redundant(history)) &&
              (size_t)copies <= disks,
          "version %" PRIu64 " is acknowledged with %" PRId64 " copies", version, copies);
    history->acknowledged = MAXIMUM(history->acknowledged, version);
    call->acknowledged = true;
    history->chronicle->acknowledged += is_write(call);
    history->chronicle->uploads += call->lines.size > 0;
    history->chronicle->maintenances += !is_write(call) && !call->restores;
}

/* A merge may lose a race, and so may work on a version that is then cleaned up. An upload ends
 * with the node that took it. A restore may name a version that a recovery has removed, or one from
 * before the collection. An alteration may drop a field that is not there. */
static void judge_failure(history_t *history, call_t *call, const failure_t *failure) {
    status_t code = failure->code;
    check(history,
          history_explains(history, failure) || (code == STATUS_CONFLICT && !is_write(call)) ||
              (code == STATUS_EXPIRED && history->may_have_cleaned) ||
              (code == STATUS_EXPIRED && call->restores && history->had_lost_store) ||
              (code == STATUS_INVALID && call->type == MESSAGE_alter &&
               strstr(failure->message, "no field \"spare\"")) ||
              (code == STATUS_NOT_FOUND && (call->upload.size || call->restores)),
          "n%u fails a write with %s: %s", call->node, status_name(code), failure->message);
    call->refused = code != STATUS_INCOMPLETE;
    check(history, !call->refused || !call->applied, "a write was applied, and refused: %s",
          failure->message);
}

void judge_change(history_t *history, call_t *call, const answer_t *answer) {
    bool goes_on = sim_is_running(history->cluster->sim, call->node);
    if (answer->failure.code) {
        judge_failure(history, call, &answer->failure);
    } else if (call->type == MESSAGE_cleanup) {
        history->chronicle->cleaned_versions +=
            (uint64_t)value_get(&answer->body, "versions")->integer;
    } else if (call->type != MESSAGE_upload_open && call->type != MESSAGE_upload_part) {
        judge_acknowledgement(history, call, &answer->body);
    } else if (goes_on && call->type == MESSAGE_upload_open) {
        call->upload = arena_copy(&history->world.arena, value_get_text(&answer->body, "upload"));
        send_step(history, call, MESSAGE_upload_part, call->lines);
    } else if (goes_on) {
        send_step(history, call, MESSAGE_upload_commit, (slice_t){0});
    }
    if (!call->id && answer->failure.code != STATUS_INCOMPLETE) {
        release_ids(history, call);
    }
}

void history_lose_store(history_t *history) {
    read_store(history);
    test_database_close(&history->observer);
    history->has_lost_store = history->had_lost_store = true;
}

void history_recover(history_t *history, const recovered_t *recovered) {
    bool loses = recovered->from_version < history->acknowledged;
    check(history, !loses || (recovered->lost_through && !history_is_redundant(history)),
          "version %" PRIu64 " is recovered, and %" PRIu64 " was acknowledged",
          recovered->from_version, history->acknowledged);
    list_push(&history->returns, (struct return_to){recovered->version, recovered->from_version});
    history->chronicle->recoveries++;
    history->has_lost_store = false;
    history->observer = test_database_open(history->cluster->hosts[1].location);
    history->last_read = recovered->version - 1;
    read_store(history);
}
