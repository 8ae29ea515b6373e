#include "actors/transport/allow_list.h"

#include <inttypes.h>

#include "actors/transport/frame.h"

/* A coordinator may also relay a client's request to its worker, cancel it, and be answered. */
static const struct {
    message_type_t type;
    actor_kind_t from;
    actor_kind_t to;
} ALLOWED[] = {
    {MESSAGE_heartbeat, ACTOR_REPLICA, ACTOR_REPLICA},
    {MESSAGE_replicate, ACTOR_COORDINATOR, ACTOR_REPLICA},
    {MESSAGE_cancel, ACTOR_COORDINATOR, ACTOR_REPLICA},
    {MESSAGE_published, ACTOR_REPLICA, ACTOR_COORDINATOR},
    {MESSAGE_rank, ACTOR_COORDINATOR, ACTOR_SCANNER},
    {MESSAGE_cutoff, ACTOR_COORDINATOR, ACTOR_SCANNER},
    {MESSAGE_fetch, ACTOR_COORDINATOR, ACTOR_SCANNER},
    {MESSAGE_cancel, ACTOR_COORDINATOR, ACTOR_SCANNER},
    {MESSAGE_credit, ACTOR_COORDINATOR, ACTOR_SCANNER},
    {MESSAGE_candidates, ACTOR_SCANNER, ACTOR_COORDINATOR},
    {MESSAGE_completion, ACTOR_SCANNER, ACTOR_COORDINATOR},
    {MESSAGE_fetched, ACTOR_SCANNER, ACTOR_COORDINATOR},
    {MESSAGE_shard_stats_request, ACTOR_AGGREGATOR, ACTOR_SCANNER},
    {MESSAGE_cancel, ACTOR_AGGREGATOR, ACTOR_SCANNER},
    {MESSAGE_credit, ACTOR_AGGREGATOR, ACTOR_SCANNER},
    {MESSAGE_shard_stats, ACTOR_SCANNER, ACTOR_AGGREGATOR},
};

static bool serves_queries(actor_kind_t kind) {
    return kind == ACTOR_COORDINATOR || kind == ACTOR_AGGREGATOR || kind == ACTOR_SCANNER ||
           kind == ACTOR_REPLICA;
}

static bool is_allowed(message_type_t type, actor_kind_t from, actor_kind_t to) {
    for (size_t i = 0; i < COUNT_OF(ALLOWED); i++) {
        if (ALLOWED[i].type == type && ALLOWED[i].from == from && ALLOWED[i].to == to) {
            return true;
        }
    }
    if (type == MESSAGE_answer) {
        return !serves_queries(from) && to == ACTOR_COORDINATOR;
    }
    bool is_cancellable = to == ACTOR_INGESTOR || to == ACTOR_MAINTENANCE || to == ACTOR_UPLOAD;
    return from == ACTOR_COORDINATOR && !serves_queries(to) &&
           (type == MESSAGE_cancel ? is_cancellable : message_worker(type) == to);
}

status_t allow_list_check(const message_t *envelope, uint32_t sender, failure_t *err) {
    if (address_node(envelope->from) != sender) {
        return failure_set(err, STATUS_FORBIDDEN,
                           "a message under the key of node number %u claims to be from number %u",
                           sender, address_node(envelope->from));
    }
    if (!is_allowed(envelope->type, address_kind(envelope->from), address_kind(envelope->to))) {
        return failure_set(err, STATUS_FORBIDDEN,
                           "a message of type %#x may not pass from actor %" PRIx32
                           " to actor %" PRIx32,
                           envelope->type, envelope->from, envelope->to);
    }
    return STATUS_OK;
}

bool allow_list_is_broadcast(const message_t *envelope, uint32_t sender) {
    return envelope->type == MESSAGE_cutoff &&
           envelope->from == address_of(sender, ACTOR_COORDINATOR, 0);
}

channel_t allow_list_channel(const message_t *envelope) {
    return serves_queries(address_kind(envelope->from)) &&
                   serves_queries(address_kind(envelope->to))
               ? CHANNEL_STREAM
               : CHANNEL_BULK;
}

uint16_t allow_list_substream(const message_t *envelope) {
    if (address_kind(envelope->from) == ACTOR_REPLICA &&
        address_kind(envelope->to) == ACTOR_REPLICA) {
        return 0;
    }
    return (uint16_t)(1 + (envelope->from + envelope->to) % (SUBSTREAMS - 1));
}
