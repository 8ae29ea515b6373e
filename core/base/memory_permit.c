#include "core/base/memory_permit.h"

#include <pthread.h>

#include "core/base/cancel.h"
#include "core/base/memory.h"
#include "core/base/system.h"

typedef struct waiter {
    memory_permit_t *permit;
    bool is_queued;
    struct waiter *next;
} permit_waiter_t;

struct memory_permit {
    pthread_mutex_t lock;
    pthread_cond_t moved;
    permit_waiter_t *first; /* holds the permit */
};

static _Thread_local permit_waiter_t self;

memory_permit_t *memory_permit_new(void) {
    memory_permit_t *permit = zalloc(sizeof *permit);
    pthread_mutex_init(&permit->lock, NULL);
    pthread_cond_init(&permit->moved, NULL);
    return permit;
}

void memory_permit_destroy(memory_permit_t **permit) {
    if (*permit) {
        pthread_cond_destroy(&(*permit)->moved);
        pthread_mutex_destroy(&(*permit)->lock);
        free(*permit);
        *permit = NULL;
    }
}

void memory_permit_share(memory_permit_t *permit) {
    memory_permit_release();
    self.permit = permit;
}

/* Returns the queue's link to this thread, or its final NULL link if the thread is not queued. */
static permit_waiter_t **find_place(void) {
    permit_waiter_t **link = &self.permit->first;
    while (*link && *link != &self) {
        link = &(*link)->next;
    }
    return link;
}

/* Joins the queue if need be, and waits a little. Returns whether the thread is first. */
static bool wait_in_queue(memory_permit_t *permit) {
    pthread_mutex_lock(&permit->lock);
    *find_place() = &self;
    if (permit->first != &self) {
        int64_t end_ns = clock_wall_ns() + CANCEL_POLL_MS * MILLISECOND_NS;
        pthread_cond_timedwait(&permit->moved, &permit->lock,
                               &(struct timespec){end_ns / SECOND_NS, end_ns % SECOND_NS});
    }
    bool is_first = permit->first == &self;
    pthread_mutex_unlock(&permit->lock);
    return is_first;
}

status_t memory_permit_acquire(size_t bytes, failure_t *err) {
    if (bytes < MEMORY_PERMIT_BYTES || !self.permit || self.is_queued) {
        return STATUS_OK;
    }
    self.is_queued = true;
    while (!wait_in_queue(self.permit)) {
        if (cancel_check(err)) {
            memory_permit_release();
            return failure_code(err);
        }
    }
    return STATUS_OK;
}

void memory_permit_release(void) {
    if (!self.is_queued) {
        return;
    }
    pthread_mutex_lock(&self.permit->lock);
    *find_place() = self.next;
    self.next = NULL;
    self.is_queued = false;
    pthread_cond_broadcast(&self.permit->moved);
    pthread_mutex_unlock(&self.permit->lock);
}
