#include "core/base/memory_turn.h"

#include <pthread.h>

#include "core/base/cancel.h"
#include "core/base/memory.h"
#include "core/base/system.h"

typedef struct sharer {
    memory_turn_t *turn;
    bool is_queued;
    struct sharer *next;
} sharer_t;

struct memory_turn {
    pthread_mutex_t lock;
    pthread_cond_t moved;
    sharer_t *first; /* holds the turn */
};

static _Thread_local sharer_t self;

memory_turn_t *memory_turn_new(void) {
    memory_turn_t *turn = zalloc(sizeof *turn);
    pthread_mutex_init(&turn->lock, NULL);
    pthread_cond_init(&turn->moved, NULL);
    return turn;
}

void memory_turn_destroy(memory_turn_t **turn) {
    if (*turn) {
        pthread_cond_destroy(&(*turn)->moved);
        pthread_mutex_destroy(&(*turn)->lock);
        free(*turn);
        *turn = NULL;
    }
}

void memory_turn_share(memory_turn_t *turn) {
    memory_turn_release();
    self.turn = turn;
}

/* The link to this thread, or else the end of the queue. */
static sharer_t **find_place(void) {
    sharer_t **link = &self.turn->first;
    while (*link && *link != &self) {
        link = &(*link)->next;
    }
    return link;
}

/* Joins the queue if need be, and waits a little. Returns whether the thread is first. */
static bool wait_in_queue(memory_turn_t *turn) {
    pthread_mutex_lock(&turn->lock);
    *find_place() = &self;
    if (turn->first != &self) {
        int64_t end_ns = clock_wall_ns() + CANCEL_POLL_MS * MILLISECOND_NS;
        pthread_cond_timedwait(&turn->moved, &turn->lock,
                               &(struct timespec){end_ns / SECOND_NS, end_ns % SECOND_NS});
    }
    bool is_first = turn->first == &self;
    pthread_mutex_unlock(&turn->lock);
    return is_first;
}

status_t memory_turn_take(size_t bytes, failure_t *err) {
    if (bytes < MEMORY_TURN_BYTES || !self.turn || self.is_queued) {
        return STATUS_OK;
    }
    self.is_queued = true;
    while (!wait_in_queue(self.turn)) {
        if (cancel_check(err)) {
            memory_turn_release();
            return failure_code(err);
        }
    }
    return STATUS_OK;
}

void memory_turn_release(void) {
    if (!self.is_queued) {
        return;
    }
    pthread_mutex_lock(&self.turn->lock);
    *find_place() = self.next;
    self.next = NULL;
    self.is_queued = false;
    pthread_cond_broadcast(&self.turn->moved);
    pthread_mutex_unlock(&self.turn->lock);
}
