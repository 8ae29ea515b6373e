#include "core/base/memory_permit.h"

#include <pthread.h>

#include "core/base/cancel.h"
#include "core/base/memory.h"
#include "core/base/system.h"

typedef struct sharer {
    memory_permit_t *memory_permit;
    bool is_queued;
    struct sharer *next;
} sharer_t;

struct memory_permit {
    pthread_mutex_t lock;
    pthread_cond_t moved;
    sharer_t *first; /* holds the permit */
};

static _Thread_local sharer_t self;

memory_permit_t *memory_permit_new(void) {
    memory_permit_t *memory_permit = zalloc(sizeof *memory_permit);
    pthread_mutex_init(&memory_permit->lock, NULL);
    pthread_cond_init(&memory_permit->moved, NULL);
    return memory_permit;
}

void memory_permit_destroy(memory_permit_t **memory_permit) {
    if (*memory_permit) {
        pthread_cond_destroy(&(*memory_permit)->moved);
        pthread_mutex_destroy(&(*memory_permit)->lock);
        free(*memory_permit);
        *memory_permit = NULL;
    }
}

void memory_permit_share(memory_permit_t *memory_permit) {
    memory_permit_release();
    self.memory_permit = memory_permit;
}

/* Returns the queue's link to this thread, or its final NULL link if the thread is not queued. */
static sharer_t **find_place(void) {
    sharer_t **link = &self.memory_permit->first;
    while (*link && *link != &self) {
        link = &(*link)->next;
    }
    return link;
}

/* Joins the queue if need be, and waits a little. Returns whether the thread is first. */
static bool wait_in_queue(memory_permit_t *memory_permit) {
    pthread_mutex_lock(&memory_permit->lock);
    *find_place() = &self;
    if (memory_permit->first != &self) {
        int64_t end_ns = clock_wall_ns() + CANCEL_POLL_MS * MILLISECOND_NS;
        pthread_cond_timedwait(&memory_permit->moved, &memory_permit->lock,
                               &(struct timespec){end_ns / SECOND_NS, end_ns % SECOND_NS});
    }
    bool is_first = memory_permit->first == &self;
    pthread_mutex_unlock(&memory_permit->lock);
    return is_first;
}

status_t memory_permit_acquire(size_t bytes, failure_t *err) {
    if (bytes < MEMORY_PERMIT_BYTES || !self.memory_permit || self.is_queued) {
        return STATUS_OK;
    }
    self.is_queued = true;
    while (!wait_in_queue(self.memory_permit)) {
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
    pthread_mutex_lock(&self.memory_permit->lock);
    *find_place() = self.next;
    self.next = NULL;
    self.is_queued = false;
    pthread_cond_broadcast(&self.memory_permit->moved);
    pthread_mutex_unlock(&self.memory_permit->lock);
}
