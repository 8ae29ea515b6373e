/* Runs the real roles of one node or several on one thread, under a seeded network and simulated
 * time.
 *
 * Every message goes through the real codec and takes a random time. Those from one address to
 * another stay in order, except cutoffs. When one is lost between nodes, the replicas at both ends
 * hear `link_failure` within 200 ms. Idle time costs nothing. */
#pragma once

#include "actors/node/node.h"
#include "tests/support/support.h"

typedef struct sim sim_t;

/* What becomes of one message on its way to one actor. */
typedef struct {
    address_t recipient; /* the message's `to`, unless that is the broadcast address */
    unsigned copies;     /* 1; 0 drops it */
    int64_t delay_ns;    /* on top of the network's own */
} fate_t;

/* Sees each message as it is sent, and may change it and its fate. */
typedef void sim_hook_fn(void *context, message_t *message, fate_t *fate);

typedef void sim_watcher_fn(void *context, const message_t *message);

/* Ids of nodes are below this. */
enum { SIM_NODES = 7 };

/* What the network does to messages from one node to another. All zeros is a sound link. */
typedef struct {
    double loss;      /* the chance; 1 cuts the link */
    int64_t delay_ns; /* at most */
} wire_t;

/* With no node yet. */
sim_t *sim_new(uint64_t seed);
/* A node that is alone is first left to finish its work. */
void sim_destroy(sim_t **sim);

/* The options' seed and time are filled in. */
void sim_start(sim_t *sim, role_setup_t options);
/* Ends a node between two turns. What was on its way there is lost, and its requests stay
 * unanswered. */
void sim_kill(sim_t *sim, uint32_t node);
/* A frozen node takes no turns, and its messages wait for it. */
void sim_freeze(sim_t *sim, uint32_t node, bool frozen);
/* Keeps one actor busy. */
void sim_stall(sim_t *sim, address_t actor, int64_t duration_ns);
/* For what a role calls, such as a file source: makes the turn in hand take longer. */
void sim_spend(sim_t *sim, int64_t duration_ns);
/* The chance that a send by one of the node's actors bounces, as with no descriptors left. */
void sim_set_bounces(sim_t *sim, uint32_t node, double chance);
uint64_t sim_bounces(const sim_t *sim);
/* NULL while it is not running. */
const node_t *sim_node(const sim_t *sim, uint32_t node);
wire_t *sim_wire(sim_t *sim, uint32_t from, uint32_t to);
bool sim_is_running(const sim_t *sim, uint32_t node);
bool sim_is_frozen(const sim_t *sim, uint32_t node);
int64_t sim_now_ns(const sim_t *sim);

/* NULL removes the hook. */
void sim_set_hook(sim_t *sim, sim_hook_fn *hook, void *context);
/* Like a hook, but it only looks, and so costs no copy. NULL removes it. */
void sim_set_watcher(sim_t *sim, sim_watcher_fn *watcher, void *context);
/* For hooks: the receipt in a scanner's shard stats, completion frame or documents. */
receipt_t *receipt_of(message_t *message);
/* Delivers a message with whatever `from` it has, unseen by the hook. A hook may call this. */
void sim_inject(sim_t *sim, const message_t *message, int64_t delay_ns);

/* Runs until nothing more would ever happen, or for a time. Only a node that is alone settles. */
void sim_settle(sim_t *sim);
void sim_run_for(sim_t *sim, int64_t duration_ns);
/* Runs until a message of this type is on its way between nodes, and returns the node that it is
 * for; 0 if the time passes first. */
uint32_t sim_run_until_sent(sim_t *sim, message_type_t type, int64_t duration_ns);
/* How many turns the scanners have had. */
uint64_t sim_slices(const sim_t *sim);

/* The client, which is on every node. A request goes to the coordinator of the node in its `to`.
 * Unless it has an id it is given one, which is returned. */
uint64_t sim_send(sim_t *sim, message_t *request);
bool sim_is_answered(const sim_t *sim, uint64_t id);
/* Runs until the request is answered. `body` is lent until the next wait. */
MUST_CHECK status_t sim_await(sim_t *sim, uint64_t id, value_t *body, failure_t *err);

/* A search of the collection "default": sent, or sent and awaited. */
uint64_t sim_send_search(sim_t *sim, value_t request);
MUST_CHECK status_t sim_search(sim_t *sim, value_t request, value_t *response, failure_t *err);
