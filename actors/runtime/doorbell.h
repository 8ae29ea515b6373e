/* How a sender tells a port that a message is in one of its sockets, and wakes its thread.
 *
 * libzmq can do that itself, but once a read has found a socket empty, the next message costs about
 * ten system calls on the socket's mailbox. A doorbell counts the messages instead, so that a port
 * reads only what is there, and it wakes a sleeping thread with one futex call.
 *
 * Like inproc endpoints, doorbells are found by name, by a port and its senders in any order. Any
 * thread may ring one. Only its port takes messages and waits. */
#pragma once

#include "proto/address.h"

/* A port's sockets, in the order served: a cutoff is worth most when it is early, and work that has
 * begun comes before a client's new request. */
typedef enum { INPUT_BROADCAST, INPUT_ACTORS, INPUT_CLIENTS, PORT_INPUTS } port_input_t;

typedef struct doorbell doorbell_t;

doorbell_t *doorbell_acquire(uint64_t fleet, address_t address);
void doorbell_release(doorbell_t **bell);
/* doorbell_release for its port. The name is then free for a new doorbell. */
void doorbell_retire(doorbell_t **bell);

/* Adds to an input's count: 1 after a send, and -1 after a read. A read may be counted first. */
void doorbell_count(doorbell_t *bell, port_input_t input, int32_t change);
int32_t doorbell_unread(doorbell_t *bell, port_input_t input);
void doorbell_ring(doorbell_t *bell);

/* From now on, doorbell_ring_subscribers includes this one. */
void doorbell_subscribe(doorbell_t *bell);
/* Counts a broadcast at each of a node's subscribers, and rings it. */
void doorbell_ring_subscribers(uint64_t fleet, uint32_t node);

/* To wait, call doorbell_reset, look at the counts, and then call doorbell_wait. That returns at
 * once if the bell has rung since the reset, and may return early. A timeout of -1 is no limit. */
void doorbell_reset(doorbell_t *bell);
void doorbell_wait(doorbell_t *bell, int64_t timeout_ns);
