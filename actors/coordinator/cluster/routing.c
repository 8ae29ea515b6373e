/* Each shard goes to the copy that would finish it soonest, given how fast its node has been and
 * how much the job has already put there. Shards with the fewest copies to choose from go first. */
#include "actors/coordinator/cluster/routing.h"

/* A node that has failed a job this often is not asked again. */
enum { MOST_FAILURES = 2 };

/* What one job has experienced of one node. */
typedef struct node_record {
    uint32_t node;
    bool used; /* in this attempt; `epoch` is the node's at its first use */
    uint64_t epoch;
    uint32_t failures;
    failure_t failure;
} node_record_t;

/* A member, as a candidate for the shards of one request. */
typedef struct {
    const fleet_member_t *member;
    const peer_status_t *status;
    const holding_t *holding; /* NULL if unreported: the placement is then assumed */
    node_record_t *node_record;
    uint32_t *shards; /* assigned to it so far */
    size_t shard_count;
} route_option_t;

typedef struct {
    routing_t *routing;
    const cluster_view_t *view;
    const route_request_t *request;
    arena_t *arena;
    route_option_t *options;
    size_t count;
    placement_t placement; /* worked out when first needed */
} router_t;

#define FOR_EACH_OPTION(option, router)                                                            \
    for (route_option_t *option = (router)->options; option < (router)->options + (router)->count; \
         option++)

void routing_free(routing_t *routing) {
    free(routing->records.items);
}

static node_record_t *record_of(routing_t *routing, uint32_t node) {
    for (size_t i = 0; i < routing->records.count; i++) {
        if (routing->records.items[i].node == node) {
            return &routing->records.items[i];
        }
    }
    list_push(&routing->records, (node_record_t){.node = node});
    return &routing->records.items[routing->records.count - 1];
}

static void note_use(node_record_t *node_record, const peer_status_t *status) {
    node_record->epoch = node_record->used ? node_record->epoch : status->epoch;
    node_record->used = true;
}

static router_t router_of(routing_t *routing, const route_request_t *request, arena_t *arena) {
    const cluster_view_t *view = &routing->cluster->cluster_view;
    size_t count = view->peer_statuses_count;
    router_t router = {routing, view, request, arena, .count = count};
    router.options = arena_array(arena, route_option_t, count);
    list_reserve(&routing->records,
                 routing->records.count + count); /* so that they stay in place */
    for (size_t i = 0; i < count; i++) {
        const node_state_t *state = &view->peer_statuses[i].state;
        router.options[i] = (route_option_t){
            .member = &view->membership.members[i],
            .status = &view->peer_statuses[i],
            .holding = holding_find(state->holdings, state->holdings_count,
                                    request->collection->name, request->collection->shards_count),
            .node_record = record_of(routing, view->membership.members[i].id)};
    }
    return router;
}

static bool is_placed(router_t *router, const route_option_t *option, uint32_t shard) {
    const collection_entry_t *collection = router->request->collection;
    if (!router->placement.nodes) {
        router->placement = placement_of(&router->view->membership, collection->name,
                                         collection->shards_count, router->arena);
    }
    return placement_has(&router->placement, shard, option->member->id);
}

static bool holds(router_t *router, const route_option_t *option, uint32_t shard) {
    return option->holding ? holding_has(option->holding, shard) : is_placed(router, option, shard);
}

static bool is_eligible(const route_option_t *option) {
    return !option->status->down_cause.code && option->node_record->failures < MOST_FAILURES;
}

static bool is_better(const router_t *router, const route_option_t *a, const route_option_t *b) {
    const route_option_t *pair[] = {a, b};
    uint32_t penalties[2];
    double finish_ns[2];
    for (size_t i = 0; i < 2; i++) {
        penalties[i] = 2 * pair[i]->node_record->failures +
                       (pair[i]->status->state.synced < router->request->version);
        finish_ns[i] = (double)(pair[i]->shard_count + 1) *
                       cluster_state_latency_ns(router->routing->cluster, pair[i]->member->id);
    }
    return penalties[0] != penalties[1] ? penalties[0] < penalties[1] : finish_ns[0] < finish_ns[1];
}

/* A node that was assumed to hold the shard may have answered that it does not have it yet. */
static bool is_fetching(router_t *router, const route_option_t *option, uint32_t shard) {
    bool lacks_it =
        !holds(router, option, shard) || option->node_record->failure.code == STATUS_UNAVAILABLE;
    return !option->status->down_cause.code && lacks_it && is_placed(router, option, shard);
}

/* The node with the directory store has every shard of every version. NULL if none can be asked. */
static route_option_t *find_store_node(router_t *router) {
    FOR_EACH_OPTION (option, router) {
        if (!router->view->membership.shares_store && option->member->has_store &&
            is_eligible(option)) {
            return option;
        }
    }
    return NULL;
}

/* While a live node is still fetching a shard, the node with the directory store serves it. */
static route_option_t *find_fallback(router_t *router, uint32_t shard) {
    bool is_coming = false;
    FOR_EACH_OPTION (option, router) {
        is_coming |= is_fetching(router, option, shard);
    }
    return is_coming ? find_store_node(router) : NULL;
}

static status_t fail_without_copy(router_t *router, uint32_t shard, failure_t *err) {
    buffer_t causes = {0};
    status_t code = STATUS_UNAVAILABLE;
    FOR_EACH_OPTION (option, router) {
        const peer_status_t *status = option->status;
        bool has_it = holds(router, option, shard);
        if (!has_it && !is_placed(router, option, shard)) {
            continue;
        }
        buffer_printf(&causes, "%s", causes.size ? "; " : "");
        if (status->down_cause.code) {
            buffer_printf(&causes, "%s", status->down_cause.message);
            router->routing->lost_ns = MAXIMUM(router->routing->lost_ns, status->down_since_ns);
        } else if (has_it) {
            buffer_printf(&causes, "%s", option->node_record->failure.message);
            /* Mirrors lose an old version file by file; only the store can say `expired`. */
            code = code == STATUS_EXPIRED ? code : option->node_record->failure.code;
        } else {
            router->routing->awaits_copy = true;
            buffer_printf(&causes, "node %.*s is still fetching it",
                          SLICE_ARGS(option->member->name));
        }
    }
    failure_format(err, code, "shard %u has no live copy: %s", shard,
                   causes.size ? causes.data : "no node has a weight above 0");
    buffer_free(&causes);
    return failure_code(err);
}

/* With `forced`, assigns the shards that have only one live copy; without, the others. */
static status_t choose(router_t *router, bool forced, failure_t *err) {
    const route_request_t *request = router->request;
    route_option_t *preferred = router->routing->prefers_store ? find_store_node(router) : NULL;
    for (uint32_t shard = 0; shard < request->collection->shards_count; shard++) {
        if (request->needed && !request->needed[shard]) {
            continue;
        }
        route_option_t *best = NULL;
        size_t copies = 0;
        FOR_EACH_OPTION (option, router) {
            if (is_eligible(option) && holds(router, option, shard)) {
                copies++;
                best = !best || is_better(router, option, best) ? option : best;
            }
        }
        best = preferred ? preferred : best;
        best = best ? best : find_fallback(router, shard);
        if (!best) {
            return fail_without_copy(router, shard, err);
        }
        if ((copies <= 1) == forced) {
            arena_push(router->arena, best->shards, best->shard_count, shard);
        }
    }
    return STATUS_OK;
}

static uint64_t shard_rows(const shard_entry_t *shard) {
    uint64_t rows = 0;
    for (size_t i = 0; i < shard->segments_count; i++) {
        rows += shard->segments[i].rows;
    }
    return rows;
}

/* The fewest parts to split each shard into, so that all scanners get equally many. */
static uint32_t even_parts(size_t shards, uint32_t scanners) {
    uint32_t parts = 1;
    while (shards * parts % scanners) {
        parts++;
    }
    return parts;
}

/* Splits a node's shards into parts, and assigns those to its scanners round-robin. */
static void assign_scanners(const router_t *router, const route_option_t *option,
                            assignment_t **assignments, size_t *count) {
    const route_request_t *request = router->request;
    uint32_t scanners = MAXIMUM(option->status->state.scanners, 1);
    uint32_t most_parts = even_parts(option->shard_count, scanners);
    /* Full scans that occupy all scanners give each the same rows, so they can share a scan. */
    bool fills_all =
        option->shard_count >= scanners ||
        shard_rows(&request->collection->shards[option->shards[0]]) / request->least_rows >=
            most_parts;
    uint32_t turn =
        fills_all && request->least_rows == LEAST_ROWS_IN_FULL ? 0 : router->routing->turn;
    size_t first = *count;
    uint32_t assigned = 0;
    for (size_t i = 0; i < option->shard_count; i++) {
        uint32_t shard = option->shards[i];
        uint64_t worthwhile =
            MAXIMUM(shard_rows(&request->collection->shards[shard]) / request->least_rows, 1);
        uint32_t parts = (uint32_t)MINIMUM(worthwhile, most_parts);
        for (uint32_t part = 0; part < parts; part++, assigned++) {
            if (assigned < scanners) {
                address_t scanner =
                    address_of(option->member->id, ACTOR_SCANNER, (assigned + turn) % scanners);
                arena_push(router->arena, *assignments, *count,
                           (assignment_t){.scanner = scanner,
                                          .node = arena_copy(router->arena, option->member->name)});
            }
            assignment_t *assignment = &(*assignments)[first + assigned % scanners];
            arena_push(router->arena, assignment->pieces, assignment->pieces_count,
                       (piece_t){shard, part, parts});
        }
    }
}

status_t routing_assign_shards(routing_t *routing, const route_request_t *request,
                               assignment_t **assignments, size_t *count, arena_t *arena,
                               failure_t *err) {
    router_t router = router_of(routing, request, arena);
    TRY(choose(&router, true, err));
    TRY(choose(&router, false, err));
    *assignments = NULL;
    *count = 0;
    FOR_EACH_OPTION (option, &router) {
        if (option->shard_count) {
            note_use(option->node_record, option->status);
            assign_scanners(&router, option, assignments, count);
        }
    }
    return STATUS_OK;
}

/* Why a member cannot accept a write now; NULL if it can. */
static const char *why_no_writes(const fleet_member_t *member, const peer_status_t *status) {
    if (status->down_cause.code) {
        return status->down_cause.message;
    }
    const node_state_t *state = &status->state;
    for (size_t i = 0; member->id && i < state->alerts_count; i++) {
        if (slice_is(state->alerts[i].task, "store")) {
            return state->alerts[i].failure.message;
        }
    }
    return member->id && !state->checked ? "the store's node is still checking its store" : NULL;
}

/* Every coordinator picks the first able member, so that the lease stays with one ingestor. */
status_t routing_ingestor(routing_t *routing, uint32_t *node, failure_t *err) {
    const cluster_view_t *view = &routing->cluster->cluster_view;
    size_t members = view->peer_statuses_count;
    size_t live = 0;
    bool has_version = false;
    bool is_starting = false;
    const fleet_member_t *chosen = NULL;
    const char *cause = "no node is set to ingest";
    for (size_t i = members; i-- > 0;) {
        const fleet_member_t *member = &view->membership.members[i];
        const peer_status_t *status = &view->peer_statuses[i];
        live += !status->down_cause.code;
        has_version |= status->state.current > 0;
        if (member->ingests && member->has_store) {
            const char *obstacle = why_no_writes(member, status);
            chosen = obstacle ? chosen : member;
            cause = obstacle ? obstacle : cause;
            is_starting |= !status->down_cause.code && !status->state.checked;
            routing->lost_ns = status->down_cause.code
                                   ? MAXIMUM(routing->lost_ns, status->down_since_ns)
                                   : routing->lost_ns;
        }
    }
    if (!chosen) {
        routing->awaits_copy = is_starting;
        return failure_set(err, STATUS_UNAVAILABLE, "no node can take a write: %s", cause);
    }
    if (2 * live < members) {
        return failure_set(err, STATUS_UNAVAILABLE,
                           "a write needs half of the nodes, and %zu of %zu are live", live,
                           members);
    }
    /* A wiped directory looks like a new one, and only the other half of the nodes could tell. */
    if (2 * live == members && !has_version && !view->membership.shares_store) {
        return failure_set(err, STATUS_UNAVAILABLE,
                           "the first write needs more than half of the nodes, in case the others "
                           "have a database already, and %zu of %zu are live",
                           live, members);
    }
    *node = chosen->id;
    note_use(record_of(routing, *node), cluster_state_peer(routing->cluster, *node));
    return STATUS_OK;
}

status_t routing_check(const routing_t *routing, failure_t *err) {
    for (size_t i = 0; i < routing->records.count; i++) {
        const node_record_t *node_record = &routing->records.items[i];
        const peer_status_t *status = cluster_state_peer(routing->cluster, node_record->node);
        if (!node_record->used || (status && status->epoch == node_record->epoch)) {
            continue;
        }
        if (!status) {
            return failure_set(err, STATUS_UNAVAILABLE, "node number %u has left the fleet",
                               node_record->node);
        }
        slice_t name =
            membership_find(&routing->cluster->cluster_view.membership, node_record->node)->name;
        return status->down_cause.code
                   ? failure_set(err, STATUS_UNAVAILABLE, "%s", status->down_cause.message)
                   : failure_set(err, STATUS_UNAVAILABLE, "messages to or from node %.*s were lost",
                                 SLICE_ARGS(name));
    }
    return STATUS_OK;
}

void routing_note_failure(routing_t *routing, uint32_t node, const failure_t *failure) {
    node_record_t *node_record = record_of(routing, node);
    node_record->failures++;
    node_record->failure = *failure;
}

void routing_restart(routing_t *routing) {
    routing->lost_ns = 0;
    routing->awaits_copy = false;
    for (size_t i = 0; i < routing->records.count; i++) {
        routing->records.items[i].used = false;
    }
}
