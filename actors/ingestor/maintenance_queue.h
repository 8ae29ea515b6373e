/* The tasks of a maintenance worker, of which the first is the current one. Equal requests share a
 * task that has not yet started. All zeros is the empty queue. */
#pragma once

#include "actors/ingestor/requesters.h"
#include "core/index/maintain/alteration_wait.h"

typedef struct task {
    struct task *next;
    arena_t arena;
    message_type_t type;
    slice_t collection;
    slice_t token; /* the id of the stored token that asked, or empty */
    slice_t body;  /* packed, without the token */
    requesters_t requesters;

    /* For the maintenance worker. */
    bool started;
    unsigned conflicts;
    uint64_t conflict_version; /* from which the write was prepared that conflicted last */
    alteration_wait_t wait;
    bool is_in_round; /* a `merge_due` has started a round over the collections */
    bool merged;      /* in that round */
} maintenance_task_t;

typedef struct {
    maintenance_task_t *first;
} maintenance_queue_t;

void maintenance_queue_free(maintenance_queue_t *queue);

/* A request's body may name its "token". A `merge_due` is never refused. */
MUST_CHECK status_t maintenance_queue_add(maintenance_queue_t *queue, const message_t *request,
                                          failure_t *err);
/* Adds a `merge_due` that nobody waits for, unless there is one. */
void maintenance_queue_add_merge_due(maintenance_queue_t *queue);
/* Removes the requester. A task that has not started is dropped with its last requester. */
void maintenance_queue_cancel(maintenance_queue_t *queue, const message_t *cancel);

/* Answers the first task's requesters, and removes it. */
void maintenance_queue_finish(maintenance_queue_t *queue, const answer_t *answer, outbox_t *outbox);
/* Moves the first task to the end. */
void maintenance_queue_rotate(maintenance_queue_t *queue);
