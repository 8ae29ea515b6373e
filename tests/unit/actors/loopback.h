/* Networks on this machine's loopback, and a relay that can fail in the ways that a network does.
 */
#pragma once

#include "actors/transport/network.h"
#include "core/base/system.h"
#include "tests/support/support.h"

enum { LOOPBACK_NODES = 4 };

/* The nodes 1 to LOOPBACK_NODES, named "a", "b" and so on. Their ports stay reserved. */
typedef struct {
    network_member_t members[LOOPBACK_NODES];
    node_keys_t secret_keys[LOOPBACK_NODES];
} loopback_t;

loopback_t loopback_new(void);
void loopback_rekey(loopback_t *loopback, uint32_t node);

/* As `node` sees the first `count` members. They are a copy, which the test may alter. */
network_t loopback_network(const loopback_t *loopback, uint32_t node, size_t count);
network_member_t *loopback_member(const network_t *network, uint32_t node);

/* Repeats the statement after it until `condition` holds, and ends the test if it never does. */
#define UNTIL(condition)                                                       \
    for (int64_t deadline_ns_ = clock_now_ns() + 20 * SECOND_NS; !(condition); \
         loopback_pause(deadline_ns_, #condition))
void loopback_pause(int64_t deadline_ns, const char *condition);

typedef struct relay relay_t;

/* Stands between the caller and all channels of a member, whose port it changes to its own. */
relay_t *relay_start(network_member_t *member);
void relay_destroy(relay_t **relay);

/* Closes the connection that is under way when so many more bytes have passed on the channel. */
void relay_cut_after(relay_t *relay, channel_t channel, int64_t bytes);
/* While a channel is held its connections stay open, and nothing passes. */
void relay_hold(relay_t *relay, channel_t channel, bool held);
int64_t relay_passed_bytes(relay_t *relay, channel_t channel);
