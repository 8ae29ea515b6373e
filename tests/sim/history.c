#include "tests/sim/history_call.h"

call_t *call_new(history_t *history, message_type_t type, uint32_t node) {
    call_t *call = arena_array(&history->world.arena, call_t, 1);
    *call = (call_t){.type = type, .node = node};
    list_push(&history->calls, call);
    return call;
}

void call_send(history_t *history, call_t *call, message_t *request) {
    request->type = call->type;
    request->to = address_of(call->node, ACTOR_COORDINATOR, 0);
    call->is_doomed = history->has_lost_store && call->node == 1;
    call->id = sim_send(history->cluster->sim, request);
}

bool history_explains(const history_t *history, const failure_t *failure) {
    status_t code = failure->code;
    return code == STATUS_UNAVAILABLE || code == STATUS_INCOMPLETE ||
           (history->has_filled_disk &&
            (failure_is_disk_full(failure) || strstr(failure->message, "No space left"))) ||
           (history->had_lost_store && strstr(failure->message, "tutti fleet recover"));
}

bool history_is_redundant(const history_t *history) {
    const cluster_plan_t *plan = &history->cluster->plan;
    return !plan->shares_store && plan->copies > 1 && history->fewest_members > 2 &&
           !history->has_lost_disk;
}

bool history_collect(history_t *history) {
    sim_t *sim = history->cluster->sim;
    history->fewest_members =
        MINIMUM(history->fewest_members, history->cluster->membership.members_count);
    bool waits = false;
    FOR_EACH_CALL (call, history) {
        if (call->id && sim_is_answered(sim, call->id)) {
            answer_t answer;
            answer.failure.code = sim_await(sim, call->id, &answer.body, &answer.failure);
            call->id = 0;
            read_store(history);
            check(history, !call->is_doomed || answer.failure.code,
                  "n1 answers a request of type %d from a store that is lost", call->type);
            bool reads = call->type == MESSAGE_search || call->type == MESSAGE_suggest;
            (reads ? judge_read : judge_change)(history, call, &answer);
        }
        waits |= call->id != 0;
    }
    return waits;
}

void history_drain(history_t *history) {
    for (int64_t waited_ns = 0, pause_ns; history_collect(history); waited_ns += pause_ns) {
        FOR_EACH_CALL (call, history) {
            check(history, !call->id || waited_ns < 60 * SECOND_NS,
                  "n%u never answers a request of type %d", call->node, call->type);
        }
        pause_ns = MILLISECOND_NS + waited_ns / 4;
        cluster_run_for(history->cluster, pause_ns);
    }
}

void history_excuse(history_t *history, uint32_t node) {
    history->is_promised[node] = false;
    FOR_EACH_CALL (call, history) {
        call->is_promised &= call->node != node;
    }
}

/* An answer that left the node just before its end still arrives. */
void history_forget(history_t *history, uint32_t node) {
    cluster_run_for(history->cluster, MILLISECOND_NS);
    history_collect(history);
    FOR_EACH_CALL (call, history) {
        call->id = call->node == node ? 0 : call->id;
    }
}

/* A search gives up on another node by cancelling its work there. The cancel does not say whose it
 * is, so it counts only where a node has just one search. */
static void note_failover(history_t *history, const message_t *message) {
    uint32_t node = address_node(message->from);
    bool is_remote = address_node(message->to) != node;
    if (message->type == MESSAGE_rank || message->type == MESSAGE_fetch) {
        history->phases[node] = message->type == MESSAGE_rank ? PHASE_RANKING : PHASE_FETCHING;
    }
    if (message->type != MESSAGE_cancel || !is_remote ||
        address_kind(message->to) != ACTOR_SCANNER) {
        return;
    }
    call_t *search = NULL;
    size_t searches = 0;
    FOR_EACH_CALL (call, history) {
        if (call->id && call->node == node && call->type == MESSAGE_search) {
            search = call;
            searches++;
        }
    }
    if (searches == 1) {
        bool gathers = address_kind(message->from) == ACTOR_AGGREGATOR;
        search->failed_over[gathers ? PHASE_STATISTICS : history->phases[node]] = true;
    }
}

/* A version may be cleaned up soon, so it is read in the turn that commits it. */
static void watch(void *context, const message_t *message) {
    history_t *history = context;
    actor_kind_t sender = address_kind(message->from);
    history->may_have_cleaned |= message->type == MESSAGE_cleanup || history->has_filled_disk;
    if (sender == ACTOR_COMMITTER) {
        read_store(history);
    }
    note_failover(history, message);
}

history_t *history_new(cluster_t *cluster, chronicle_t *chronicle) {
    static const char *const metrics[] = {"cosine", "dot", "l2"};
    world_shape_t shape = {.ids = 30,
                           .dimensions = 3,
                           .metric = metrics[random_below(&cluster->random, COUNT_OF(metrics))],
                           .columns = true};
    history_t *history = zalloc(sizeof *history);
    *history = (history_t){.cluster = cluster,
                           .chronicle = chronicle,
                           .world = world_new(shape, (random_t){random_next(&cluster->random)}),
                           .observer = test_database_open(cluster->hosts[1].location),
                           .fewest_members = cluster->membership.members_count};
    world_t *world = &history->world;
    history->doubtful = arena_array(&world->arena, bool, shape.ids);
    sim_set_watcher(cluster->sim, watch, history);
    world->has_other_vectors = true;
    /* The schema changes with the second batch, and then no more. */
    world_write(world, 0);
    world_delete(world, 1);
    value_add(&world->schema, "suggest", test_json("{'field':'title'}"), &world->arena);
    write_first(history);
    history_drain(history);
    check(history, history->acknowledged, "%s", "the first write fails");
    return history;
}

void history_destroy(history_t **history) {
    history_t *self = *history;
    read_store(self);
    FOR_EACH_CALL (call, self) {
        self->chronicle->applied_unacknowledged += call->applied && !call->acknowledged;
    }
    sim_set_watcher(self->cluster->sim, NULL, NULL);
    if (!self->has_lost_store) {
        test_database_close(&self->observer);
    }
    free(self->versions.items);
    free(self->returns.items);
    world_free(&self->world);
    free(self->calls.items);
    free(self);
    *history = NULL;
}
