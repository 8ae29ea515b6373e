#include "tests/sim/cluster.h"

#include <errno.h>
#include <unistd.h>

#include "core/io/store/bucket/memory.h"
#include "core/io/store/lease.h"

#define LEASE_NS (2 * SECOND_NS)
/* How long a transfer waits for a node that says nothing. */
#define SUPPLY_TIMEOUT_NS (2 * SECOND_NS)
#define DISK_BYTES (UINT64_C(1) << 30)
#define CALM_NS (60 * SECOND_NS)

static status_t check_reach(const host_t *host, uint32_t node, failure_t *err) {
    sim_t *sim = host->cluster->sim;
    if (!sim_is_running(sim, node)) {
        return failure_set(err, STATUS_UNAVAILABLE, "node n%u refused the connection", node);
    }
    double loss = sim_wire(sim, host->id, node)->loss + sim_wire(sim, node, host->id)->loss;
    if (sim_is_frozen(sim, node) || random_unit(&host->cluster->random) < loss) {
        sim_spend(sim, SUPPLY_TIMEOUT_NS);
        return failure_set(err, STATUS_UNAVAILABLE, "node n%u did not answer", node);
    }
    sim_spend(sim, 100 * MICROSECOND_NS + sim_wire(sim, node, host->id)->delay_ns);
    return STATUS_OK;
}

static status_t deliver(cluster_t *cluster, slice_t file, int fd, failure_t *err) {
    size_t present = (size_t)lseek(fd, 0, SEEK_END);
    cluster->resumed_files += present > 0;
    if (present >= file.size) {
        return STATUS_OK;
    }
    slice_t rest = {file.data + present, file.size - present};
    double luck = random_unit(&cluster->random);
    size_t place = random_below(&cluster->random, (uint32_t)rest.size);
    if (luck < cluster->mishap / 2) {
        TRY(fd_write(fd, (slice_t){rest.data, place}, "a copy", err));
        return failure_set(err, STATUS_UNAVAILABLE, "the connection was cut");
    }
    if (luck < cluster->mishap) {
        ((char *)rest.data)[place] ^= 1;
        cluster->damaged_files++;
    }
    return fd_write(fd, rest, "a copy", err);
}

static status_t supply(file_source_t *file_source, uint32_t node, const char *name, int fd,
                       failure_t *err) {
    const host_t *host = (host_t *)file_source;
    TRY(check_reach(host, node, err));
    arena_t arena = {0};
    slice_t file;
    bool failed = store_get(host->cluster->hosts[node].store, name, &file, &arena, err) ||
                  deliver(host->cluster, file, fd, err);
    arena_free(&arena);
    return failed ? failure_code(err) : STATUS_OK;
}

/* Syncing costs nothing in memory, and a simulated crash loses nothing that was written. */
static const char *new_place(void) {
    if (access("/dev/shm", W_OK) == 0) {
        setenv("TMPDIR", "/dev/shm", false);
    }
    return test_folder();
}

static const char *bucket_name(const cluster_t *cluster) {
    return strrchr(cluster->place, '-') + 1;
}

cluster_t *cluster_new(cluster_plan_t plan) {
    cluster_t *cluster = zalloc(sizeof *cluster);
    *cluster = (cluster_t){.plan = plan,
                           .sim = sim_new(plan.seed),
                           .random = {~plan.seed},
                           .membership = {cluster->members, 0, plan.copies, plan.shares_store},
                           .place = new_place()};
    for (uint32_t id = 1; id < SIM_NODES; id++) {
        slice_t location = plan.shares_store
                               ? arena_printf(&cluster->arena, "memory://%s", bucket_name(cluster))
                               : arena_printf(&cluster->arena, "%s/n%u", cluster->place, id);
        cluster->hosts[id] = (host_t){
            .file_source = {supply},
            .cluster = cluster,
            .id = id,
            .location = location.data,
            .journal = arena_printf(&cluster->arena, "%s/n%u.journal", cluster->place, id).data};
    }
    if (plan.shares_store) {
        memory_set_clock(bucket_name(cluster), 0);
    }
    for (uint32_t id = 1; id <= plan.nodes; id++) {
        cluster_add(cluster, id);
        assert_ok(journal_write(&(journal_entry_t){0}, cluster->hosts[id].journal, &err));
    }
    return cluster;
}

/* A bucket lasts as long as the process. */
static void empty_bucket(cluster_t *cluster) {
    static const char *const folders[] = {STORE_VERSIONS, MANIFEST_FILES, LEASE_FOLDER};
    store_t *store;
    assert_ok(store_open(&store, cluster->hosts[1].location, true, &err));
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        listing_t listing;
        assert_ok(store_list(store, folders[i], &listing, &cluster->arena, &err));
        for (size_t file = 0; file < listing.count; file++) {
            assert_ok(store_remove(store, listing.files[file].name.data, &err));
        }
    }
    store_destroy(&store);
}

void cluster_destroy(cluster_t **cluster) {
    cluster_t *self = *cluster;
    for (uint32_t id = 1; id < SIM_NODES; id++) {
        cluster_kill(self, id);
    }
    if (self->plan.shares_store) {
        empty_bucket(self);
    }
    sim_destroy(&self->sim);
    test_remove_folder(self->place);
    arena_free(&self->arena);
    free(self);
    *cluster = NULL;
}

static const host_t *host_of(const store_t *store) {
    return (const host_t *)((const char *)store->methods - offsetof(host_t, methods));
}

static status_t list_after(store_t *store, const char *folder, const char *after, listing_t *out,
                           arena_t *arena, failure_t *err) {
    const host_t *host = host_of(store);
    return host->is_cut_off ? failure_set(err, STATUS_UNAVAILABLE, "the bucket does not answer")
                            : host->real_methods->list_after(store, folder, after, out, arena, err);
}

static status_t publish(store_t *store, draft_t draft, const char *name, failure_t *err) {
    const host_t *host = host_of(store);
    if (!host->is_full) {
        return host->real_methods->publish(store, draft, name, err);
    }
    store_abandon(store, draft);
    host->cluster->refused_files++;
    errno = ENOSPC;
    return failure_errno(err, "write %s/%s", store->location, name);
}

/* In half of the runs a full disk shows in its figures; else only writes fail, as with a quota. */
static space_t space(store_t *store) {
    const host_t *host = host_of(store);
    bool shows = host->is_full && host->cluster->plan.seed % 2;
    return (space_t){shows ? 0 : DISK_BYTES / 2, DISK_BYTES};
}

void cluster_start(cluster_t *cluster, uint32_t node) {
    host_t *host = &cluster->hosts[node];
    assert_ok(store_open(&host->store, host->location, true, &err));
    host->store->opened_by_node = true;
    host->real_methods = host->store->methods;
    host->methods = *host->real_methods;
    host->store->methods = &host->methods;
    if (cluster->plan.shares_store) {
        host->methods.list_after = list_after;
    } else {
        host->methods.publish = publish;
        host->methods.space = space;
        host->methods.set_reserve = NULL;
    }
    sim_start(cluster->sim,
              (role_setup_t){.store = host->store,
                             .is_server = true,
                             .journal = host->journal,
                             .scanners = 1 + node % 2,
                             .lease_ns = LEASE_NS,
                             .node = node,
                             .membership = &cluster->membership,
                             .file_source = cluster->plan.shares_store ? NULL : &host->file_source,
                             .inline_copy_bytes = cluster->plan.backfills});
}

void cluster_kill(cluster_t *cluster, uint32_t node) {
    sim_kill(cluster->sim, node);
    store_destroy(&cluster->hosts[node].store);
}

void cluster_wire(cluster_t *cluster, uint32_t node, wire_t wire) {
    for (uint32_t peer = 1; peer < SIM_NODES; peer++) {
        *sim_wire(cluster->sim, node, peer) = *sim_wire(cluster->sim, peer, node) = wire;
    }
}

void cluster_heal(cluster_t *cluster) {
    cluster->mishap = 0;
    FOR_EACH_MEMBER (member, cluster) {
        cluster_wire(cluster, member->id, (wire_t){0});
        cluster->hosts[member->id].is_full = false;
        sim_set_bounces(cluster->sim, member->id, 0);
        sim_freeze(cluster->sim, member->id, false);
        if (!sim_is_running(cluster->sim, member->id)) {
            cluster_start(cluster, member->id);
        }
    }
}

void cluster_add(cluster_t *cluster, uint32_t node) {
    bool has_store = node == 1 || cluster->plan.shares_store;
    cluster->members[cluster->membership.members_count++] =
        (fleet_member_t){node, arena_printf(&cluster->arena, "n%u", node), 1, has_store, has_store};
}

void cluster_remove(cluster_t *cluster, uint32_t node) {
    size_t kept = 0;
    FOR_EACH_MEMBER (member, cluster) {
        if (member->id != node) {
            cluster->members[kept++] = *member;
        }
    }
    cluster->membership.members_count = kept;
}

void cluster_set_membership(cluster_t *cluster) {
    FOR_EACH_MEMBER (member, cluster) {
        message_t message = {.type = MESSAGE_set_membership,
                             .to = address_of(member->id, ACTOR_REPLICA, 0),
                             .set_membership = cluster->membership};
        sim_inject(cluster->sim, &message, random_below(&cluster->random, 100) * MILLISECOND_NS);
    }
}

void cluster_run_for(cluster_t *cluster, int64_t duration_ns) {
    for (int64_t slice_ns; duration_ns > 0; duration_ns -= slice_ns) {
        slice_ns = MINIMUM(duration_ns, 10 * MILLISECOND_NS);
        if (cluster->plan.shares_store) {
            memory_set_clock(bucket_name(cluster), sim_now_ns(cluster->sim));
        }
        sim_run_for(cluster->sim, slice_ns);
    }
}

status_t cluster_ask(cluster_t *cluster, uint32_t node, message_t *request, value_t *body,
                     failure_t *err) {
    request->to = address_of(node, ACTOR_COORDINATOR, 0);
    uint64_t id = sim_send(cluster->sim, request);
    for (int64_t end_ns = sim_now_ns(cluster->sim) + CALM_NS; !sim_is_answered(cluster->sim, id);) {
        require(sim_now_ns(cluster->sim) < end_ns, "n%u never answers", node);
        cluster_run_for(cluster, MILLISECOND_NS);
    }
    return sim_await(cluster->sim, id, body, err);
}

value_t cluster_view(cluster_t *cluster, uint32_t node) {
    value_t view;
    assert_ok(cluster_ask(cluster, node, MESSAGE(nodes, 0, 0, .body = {0}), &view, &err));
    return view;
}

static bool has_its_share(const value_t *seen, uint32_t node, const placement_t *placement,
                          size_t shard_count) {
    const value_t *shards = value_get(value_get(seen, "shards"), "default");
    size_t held = shards ? shards->count : 0;
    size_t matched = 0;
    for (uint32_t shard = 0; shard < shard_count; shard++) {
        if (placement_has(placement, shard, node) &&
            (matched == held || shards->items[matched++].integer != shard)) {
            return false;
        }
    }
    return matched == held;
}

static bool looks_calm(cluster_t *cluster, const value_t *view) {
    arena_t arena = {0};
    manifest_t manifest = {0};
    store_t *store = cluster->hosts[1].store;
    assert_ok(manifest_find_newest(store, 0, &manifest.version, &err));
    assert_ok(manifest_read(&manifest, store, manifest.version, &arena, &err));
    const collection_entry_t *collection = manifest_collection(&manifest, SLICE("default"));
    size_t shards = collection ? collection->shards_count : 0;
    placement_t placement = placement_of(&cluster->membership, SLICE("default"), shards, &arena);
    const value_t *nodes = value_get(view, "nodes");
    bool calm = nodes->count == cluster->membership.members_count;
    for (size_t i = 0; calm && i < nodes->count; i++) {
        const value_t *seen = &nodes->items[i];
        calm = slice_is(value_get_text(seen, "state"), "ready") &&
               (uint64_t)value_get(seen, "version")->integer == manifest.version &&
               has_its_share(seen, cluster->members[i].id, &placement, shards);
    }
    arena_free(&arena);
    return calm;
}

void cluster_await_calm(cluster_t *cluster) {
    int64_t end_ns = sim_now_ns(cluster->sim) + CALM_NS;
    /* A report of an earlier loss may still be on its way. */
    cluster_run_for(cluster, 250 * MILLISECOND_NS);
    for (size_t calm = 0; calm < cluster->membership.members_count;) {
        value_t view = cluster_view(cluster, cluster->members[calm].id);
        if (looks_calm(cluster, &view)) {
            calm++;
            continue;
        }
        require(sim_now_ns(cluster->sim) < end_ns, "the fleet stays at %s", test_print(&view));
        cluster_run_for(cluster, 200 * MILLISECOND_NS);
        calm = 0;
    }
}
