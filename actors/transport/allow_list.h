/* Which messages may pass from one node to another, and on which channel. */
#pragma once

#include "actors/transport/network.h"
#include "proto/message.h"

/* `forbidden` unless the message is from an actor of the node `sender`, and is of a type that such
 * an actor has reason to send to such a recipient on another node. */
MUST_CHECK status_t allow_list_check(const message_t *envelope, uint32_t sender, failure_t *err);

/* Whether it is a cutoff from the coordinator of `sender`: all that its broadcast may carry. */
bool allow_list_is_broadcast(const message_t *envelope, uint32_t sender);

/* Both depend only on the two addresses, so messages between two actors stay in order. */
channel_t allow_list_channel(const message_t *envelope);
uint16_t allow_list_substream(const message_t *envelope);
