/* A role is an actor's state machine: messages and the time go in, and messages come out. It has no
 * socket, clock, thread or unseeded randomness, so a test can drive it as the shell does. */
#pragma once

#include "core/base/system.h"
#include "proto/message.h"

#define NEVER_NS INT64_MAX

/* A role's only access to the outside, lent for one call. */
typedef struct outbox {
    int64_t now_ns;
    /* Fills in `from`, and encodes the message before it returns. It never blocks, and a message
     * within the node is never lost: see send_queue.h. */
    void (*send)(struct outbox *outbox, message_t *message);
} outbox_t;

static inline void outbox_send(outbox_t *outbox, message_t *message) {
    outbox->send(outbox, message);
}

/* The first member of each role's state. */
typedef struct role {
    address_t address;
    /* The message is lent for the call. One that the role does not expect is dropped. */
    void (*receive)(struct role *role, const message_t *message, outbox_t *outbox);
    /* Does a slice of work, after any messages. Returns when to call again if none arrives. */
    int64_t (*advance)(struct role *role, outbox_t *outbox);
    void (*destroy)(struct role *role);
} role_t;

/* The `advance` of a role that acts only on messages. */
static inline int64_t role_idle(role_t *role, outbox_t *outbox) {
    (void)role, (void)outbox;
    return NEVER_NS;
}

/* The `destroy` of a role that owns nothing. */
static inline void role_free(role_t *role) {
    free(role);
}
