/* The requests that wait for a steward, of which the first is in hand. Equal ones share a run that
 * has not yet started. All zeros is the empty queue. */
#pragma once

#include "actors/runtime/role.h"

typedef struct {
    address_t address;
    uint64_t id;
} requester_t;

typedef struct chore {
    struct chore *next;
    arena_t arena;
    message_type_t type;
    slice_t collection;
    slice_t token; /* the id of the stored token that asked, or empty */
    slice_t body;  /* packed, without the token */
    LIST(requester_t) requesters;

    /* For the steward. */
    bool started;
    unsigned conflicts;
    size_t next_collection; /* that a `tend` looks at */
    bool merged;            /* in this round over the collections */
} chore_t;

typedef struct {
    chore_t *first;
} upkeep_queue_t;

void upkeep_queue_free(upkeep_queue_t *queue);

/* A request's body may name its "token". A `tend` is never refused. */
MUST_CHECK status_t upkeep_queue_add(upkeep_queue_t *queue, const message_t *request,
                                     failure_t *err);
/* Adds a `tend` that nobody waits for, unless there is one. */
void upkeep_queue_add_tend(upkeep_queue_t *queue);
/* Forgets the requester. A chore that has not started goes with its last. */
void upkeep_queue_cancel(upkeep_queue_t *queue, const message_t *cancel);

/* Answers the first chore's requesters, and removes it. */
void upkeep_queue_finish(upkeep_queue_t *queue, const answer_t *answer, outbox_t *outbox);
/* Moves the first chore to the end. */
void upkeep_queue_rotate(upkeep_queue_t *queue);
