/* Which messages may pass from one node to another, and by which way. */
#pragma once

#include "actors/transport/network.h"
#include "proto/message.h"

/* Of a message's envelope: `forbidden` unless it is from an actor of `sender`, and is one that such
 * an actor has reason to send to such a recipient on another node. */
MUST_CHECK status_t allow_list_check(const message_t *envelope, uint32_t sender, failure_t *err);

/* Whether it is the one thing that the broadcast of `sender` may carry. */
bool allow_list_is_broadcast(const message_t *envelope, uint32_t sender);

/* Both depend on the two addresses alone, so messages between those keep their order. */
channel_t allow_list_channel(const message_t *envelope);
uint16_t allow_list_substream(const message_t *envelope);
