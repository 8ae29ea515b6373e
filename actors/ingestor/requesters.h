/* The clients that wait for the answer to one piece of work. */
#pragma once

#include "actors/runtime/role.h"

typedef struct {
    address_t address;
    uint64_t id; /* of its request */
} requester_t;

typedef LIST(requester_t) requesters_t;

static inline void requesters_add(requesters_t *list, const message_t *request) {
    list_push(list, (requester_t){request->from, request->id});
}

/* Removes the requester that sent `cancel`. False if it is not in the list. */
static inline bool requesters_remove(requesters_t *list, const message_t *cancel) {
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].address == cancel->from && list->items[i].id == cancel->id) {
            list->items[i] = list->items[--list->count];
            return true;
        }
    }
    return false;
}

/* Sends the answer to every requester, and empties the list. */
static inline void requesters_answer(requesters_t *list, const answer_t *answer, outbox_t *outbox) {
    for (size_t i = 0; i < list->count; i++) {
        requester_t to = list->items[i];
        outbox_send(outbox, MESSAGE(answer, to.address, to.id, answer->failure, answer->body));
    }
    list->count = 0;
}
