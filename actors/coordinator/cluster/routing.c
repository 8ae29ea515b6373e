/* Each shard goes to the copy that would finish it soonest, given how fast its node has been and
 * how much the job has already put there. Shards with the fewest copies to choose from go first. */
#include "actors/coordinator/cluster/routing.h"

/* A node that has failed a job this often is not asked again. */
enum { MOST_FAILURES = 2 };

typedef struct visit {
    uint32_t node;
    bool used; /* in this attempt, since the node's epoch was `epoch` */
    uint64_t epoch;
    uint32_t failures;
    failure_t failure;
} visit_t;

/* A member, as one demand sees it. */
typedef struct {
    const fleet_member_t *member;
    const peer_status_t *peer_status;
    const holding_t
        *holding; /* NULL if it has not said, and is taken to hold what is placed on it */
    visit_t *visit;
    uint32_t *shards; /* that it has been given */
    size_t shard_count;
} choice_t;

typedef struct {
    routing_t *routing;
    const demand_t *demand;
    arena_t *arena;
    choice_t *choices;
    size_t count;
    placement_t placement; /* worked out when first needed */
} chooser_t;

void routing_free(routing_t *routing) {
    free(routing->visits.items);
}

static visit_t *visit_of(routing_t *routing, uint32_t node) {
    for (size_t i = 0; i < routing->visits.count; i++) {
        if (routing->visits.items[i].node == node) {
            return &routing->visits.items[i];
        }
    }
    list_push(&routing->visits, (visit_t){.node = node});
    return &routing->visits.items[routing->visits.count - 1];
}

static void use(visit_t *visit, const peer_status_t *peer_status) {
    visit->epoch = visit->used ? visit->epoch : peer_status->epoch;
    visit->used = true;
}

static chooser_t chooser_of(routing_t *routing, const demand_t *demand, arena_t *arena) {
    const cluster_view_t *cluster_view = &routing->cluster->cluster_view;
    size_t count = cluster_view->peer_statuses_count;
    chooser_t chooser = {routing, demand, arena, arena_array(arena, choice_t, count), count, {0}};
    list_reserve(&routing->visits, routing->visits.count + count); /* so that they stay in place */
    for (size_t i = 0; i < count; i++) {
        const node_state_t *state = &cluster_view->peer_statuses[i].state;
        chooser.choices[i] = (choice_t){
            .member = &cluster_view->membership.members[i],
            .peer_status = &cluster_view->peer_statuses[i],
            .holding = holding_find(state->holdings, state->holdings_count,
                                    demand->collection->name, demand->collection->shards_count),
            .visit = visit_of(routing, cluster_view->membership.members[i].id)};
    }
    return chooser;
}

static bool is_placed(chooser_t *chooser, const choice_t *choice, uint32_t shard) {
    const collection_entry_t *collection = chooser->demand->collection;
    if (!chooser->placement.nodes) {
        chooser->placement =
            placement_of(&chooser->routing->cluster->cluster_view.membership, collection->name,
                         collection->shards_count, chooser->arena);
    }
    return placement_has(&chooser->placement, shard, choice->member->id);
}

static bool holds(chooser_t *chooser, const choice_t *choice, uint32_t shard) {
    return choice->holding ? holding_has(choice->holding, shard)
                           : is_placed(chooser, choice, shard);
}

static bool is_trusted(const choice_t *choice) {
    return !choice->peer_status->down_cause.code && choice->visit->failures < MOST_FAILURES;
}

static bool is_better(const chooser_t *chooser, const choice_t *a, const choice_t *b) {
    const choice_t *pair[] = {a, b};
    uint32_t doubts[2];
    double finish_ns[2];
    for (size_t i = 0; i < 2; i++) {
        doubts[i] = 2 * pair[i]->visit->failures +
                    (pair[i]->peer_status->state.synced < chooser->demand->version);
        finish_ns[i] = (double)(pair[i]->shard_count + 1) *
                       cluster_state_latency_ns(chooser->routing->cluster, pair[i]->member->id);
    }
    return doubts[0] != doubts[1] ? doubts[0] < doubts[1] : finish_ns[0] < finish_ns[1];
}

/* A node that was taken to hold the shard may have answered that it does not yet. */
static bool is_fetching(chooser_t *chooser, const choice_t *choice, uint32_t shard) {
    bool lacks_it =
        !holds(chooser, choice, shard) || choice->visit->failure.code == STATUS_UNAVAILABLE;
    return !choice->peer_status->down_cause.code && lacks_it && is_placed(chooser, choice, shard);
}

/* While a shard is on its way to a live node, the node with a directory store serves it. */
static choice_t *stand_in(chooser_t *chooser, uint32_t shard) {
    choice_t *holder = NULL;
    bool is_coming = false;
    for (choice_t *choice = chooser->choices; choice < chooser->choices + chooser->count;
         choice++) {
        is_coming |= is_fetching(chooser, choice, shard);
        holder = choice->member->has_store && is_trusted(choice) ? choice : holder;
    }
    return is_coming && !chooser->routing->cluster->cluster_view.membership.shares_store ? holder
                                                                                         : NULL;
}

static status_t no_copy(chooser_t *chooser, uint32_t shard, failure_t *err) {
    buffer_t causes = {0};
    status_t code = STATUS_UNAVAILABLE;
    for (const choice_t *choice = chooser->choices; choice < chooser->choices + chooser->count;
         choice++) {
        const peer_status_t *peer_status = choice->peer_status;
        bool has_it = holds(chooser, choice, shard);
        if (!has_it && !is_placed(chooser, choice, shard)) {
            continue;
        }
        buffer_printf(&causes, "%s", causes.size ? "; " : "");
        if (peer_status->down_cause.code) {
            buffer_printf(&causes, "%s", peer_status->down_cause.message);
            chooser->routing->lost_ns =
                MAXIMUM(chooser->routing->lost_ns, peer_status->down_since_ns);
        } else if (has_it) {
            buffer_printf(&causes, "%s", choice->visit->failure.message);
            /* Mirrors lose an old version bit by bit, and only the store says why. */
            code = code == STATUS_EXPIRED ? code : choice->visit->failure.code;
        } else {
            chooser->routing->awaits_copy = true;
            buffer_printf(&causes, "node %.*s is still fetching it",
                          SLICE_ARGS(choice->member->name));
        }
    }
    failure_format(err, code, "shard %u has no live copy: %s", shard,
                   causes.size ? causes.data : "no node has a weight above 0");
    buffer_free(&causes);
    return failure_code(err);
}

/* Gives out the shards that have one copy to choose from, or else those that have more. */
static status_t choose(chooser_t *chooser, bool forced, failure_t *err) {
    const demand_t *demand = chooser->demand;
    for (uint32_t shard = 0; shard < demand->collection->shards_count; shard++) {
        if (demand->needed && !demand->needed[shard]) {
            continue;
        }
        choice_t *best = NULL;
        size_t copies = 0;
        for (choice_t *choice = chooser->choices; choice < chooser->choices + chooser->count;
             choice++) {
            if (is_trusted(choice) && holds(chooser, choice, shard)) {
                copies++;
                best = !best || is_better(chooser, choice, best) ? choice : best;
            }
        }
        best = best ? best : stand_in(chooser, shard);
        if (!best) {
            return no_copy(chooser, shard, err);
        }
        if ((copies <= 1) == forced) {
            arena_push(chooser->arena, best->shards, best->shard_count, shard);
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

/* The fewest parts of each shard that the scanners can share equally. */
static uint32_t even_parts(size_t shards, uint32_t scanners) {
    uint32_t parts = 1;
    while (shards * parts % scanners) {
        parts++;
    }
    return parts;
}

/* Deals a node's shards, in parts, round its scanners. */
static void deal(const chooser_t *chooser, const choice_t *choice, assignment_t **assignments,
                 size_t *count) {
    const demand_t *demand = chooser->demand;
    uint32_t scanners = MAXIMUM(choice->peer_status->state.scanners, 1);
    uint32_t most_parts = even_parts(choice->shard_count, scanners);
    /* Full scans that keep every scanner busy give each the same rows, to share its passes. */
    bool fills_all =
        choice->shard_count >= scanners ||
        shard_rows(&demand->collection->shards[choice->shards[0]]) / demand->least_rows >=
            most_parts;
    uint32_t turn =
        fills_all && demand->least_rows == LEAST_ROWS_IN_FULL ? 0 : chooser->routing->turn;
    size_t first = *count;
    uint32_t dealt = 0;
    for (size_t i = 0; i < choice->shard_count; i++) {
        uint32_t shard = choice->shards[i];
        uint64_t worthwhile =
            MAXIMUM(shard_rows(&demand->collection->shards[shard]) / demand->least_rows, 1);
        uint32_t parts = (uint32_t)MINIMUM(worthwhile, most_parts);
        for (uint32_t part = 0; part < parts; part++, dealt++) {
            if (dealt < scanners) {
                address_t scanner =
                    address_of(choice->member->id, ACTOR_SCANNER, (dealt + turn) % scanners);
                arena_push(
                    chooser->arena, *assignments, *count,
                    (assignment_t){.scanner = scanner,
                                   .node = arena_copy(chooser->arena, choice->member->name)});
            }
            assignment_t *assignment = &(*assignments)[first + dealt % scanners];
            arena_push(chooser->arena, assignment->pieces, assignment->pieces_count,
                       (piece_t){shard, part, parts});
        }
    }
}

status_t routing_assign_shards(routing_t *routing, const demand_t *demand,
                               assignment_t **assignments, size_t *count, arena_t *arena,
                               failure_t *err) {
    chooser_t chooser = chooser_of(routing, demand, arena);
    TRY(choose(&chooser, true, err));
    TRY(choose(&chooser, false, err));
    *assignments = NULL;
    *count = 0;
    for (const choice_t *choice = chooser.choices; choice < chooser.choices + chooser.count;
         choice++) {
        if (choice->shard_count) {
            use(choice->visit, choice->peer_status);
            deal(&chooser, choice, assignments, count);
        }
    }
    return STATUS_OK;
}

/* Why a member cannot take a write now; NULL if it can. */
static const char *find_hindrance(const fleet_member_t *member, const peer_status_t *peer_status) {
    if (peer_status->down_cause.code) {
        return peer_status->down_cause.message;
    }
    const node_state_t *state = &peer_status->state;
    for (size_t i = 0; member->id && i < state->alerts_count; i++) {
        if (slice_is(state->alerts[i].task, "store")) {
            return state->alerts[i].failure.message;
        }
    }
    return member->id && !state->checked ? "the store's node is still checking its store" : NULL;
}

/* Every coordinator picks the first that it can, so that one ingestor keeps the lease. */
status_t routing_ingestor(routing_t *routing, uint32_t *node, failure_t *err) {
    const cluster_view_t *cluster_view = &routing->cluster->cluster_view;
    size_t members = cluster_view->peer_statuses_count;
    size_t live = 0;
    bool has_version = false;
    bool is_starting = false;
    const fleet_member_t *chosen = NULL;
    const char *cause = "no node is set to ingest";
    for (size_t i = members; i-- > 0;) {
        const fleet_member_t *member = &cluster_view->membership.members[i];
        const peer_status_t *peer_status = &cluster_view->peer_statuses[i];
        live += !peer_status->down_cause.code;
        has_version |= peer_status->state.current > 0;
        if (member->ingests && member->has_store) {
            const char *hindrance = find_hindrance(member, peer_status);
            chosen = hindrance ? chosen : member;
            cause = hindrance ? hindrance : cause;
            is_starting |= !peer_status->down_cause.code && !peer_status->state.checked;
            routing->lost_ns = peer_status->down_cause.code
                                   ? MAXIMUM(routing->lost_ns, peer_status->down_since_ns)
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
    /* A directory that was wiped looks new, and only the other half would know better. */
    if (2 * live == members && !has_version && !cluster_view->membership.shares_store) {
        return failure_set(err, STATUS_UNAVAILABLE,
                           "the first write needs more than half of the nodes, in case the others "
                           "have a database already, and %zu of %zu are live",
                           live, members);
    }
    *node = chosen->id;
    use(visit_of(routing, *node), cluster_state_peer(routing->cluster, *node));
    return STATUS_OK;
}

status_t routing_check(const routing_t *routing, failure_t *err) {
    for (size_t i = 0; i < routing->visits.count; i++) {
        const visit_t *visit = &routing->visits.items[i];
        const peer_status_t *peer_status = cluster_state_peer(routing->cluster, visit->node);
        if (!visit->used || (peer_status && peer_status->epoch == visit->epoch)) {
            continue;
        }
        if (!peer_status) {
            return failure_set(err, STATUS_UNAVAILABLE, "node number %u has left the fleet",
                               visit->node);
        }
        slice_t name =
            membership_find(&routing->cluster->cluster_view.membership, visit->node)->name;
        return peer_status->down_cause.code
                   ? failure_set(err, STATUS_UNAVAILABLE, "%s", peer_status->down_cause.message)
                   : failure_set(err, STATUS_UNAVAILABLE, "messages to or from node %.*s were lost",
                                 SLICE_ARGS(name));
    }
    return STATUS_OK;
}

void routing_note_failure(routing_t *routing, uint32_t node, const failure_t *failure) {
    visit_t *visit = visit_of(routing, node);
    visit->failures++;
    visit->failure = *failure;
}

void routing_restart(routing_t *routing) {
    routing->lost_ns = 0;
    routing->awaits_copy = false;
    for (size_t i = 0; i < routing->visits.count; i++) {
        routing->visits.items[i].used = false;
    }
}
