#include "actors/runtime/doorbell.h"

#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/base/system.h"

/* ThreadSanitizer is kept from seeing these atomics. They would seem to order all of a port's
 * senders with each other, and races between those would go unseen. */
#define UNSANITIZED __attribute__((no_sanitize("thread")))

enum { BELL_QUIET, BELL_RUNG, BELL_AWAITED };

struct doorbell {
    _Atomic uint32_t state; /* the futex */
    _Atomic int32_t unread[PORT_INPUTS];

    /* The rest is guarded by the directory's mutex. */
    uint64_t fleet;
    address_t address;
    uint32_t references;
    bool is_retired;
    bool subscribes;
    doorbell_t *next;
};

static struct {
    pthread_mutex_t mutex;
    doorbell_t *first;
} directory = {PTHREAD_MUTEX_INITIALIZER, NULL};

static void lock_directory(void) {
    pthread_mutex_lock(&directory.mutex);
}

static void unlock_directory(void) {
    pthread_mutex_unlock(&directory.mutex);
}

/* A fork must not leave the mutex locked in the child. The priority registers these handlers before
 * the library's, so that a fork takes this mutex last, as any other thread does. */
__attribute__((constructor(101))) static void guard_forks(void) {
    pthread_atfork(lock_directory, unlock_directory, unlock_directory);
}

doorbell_t *doorbell_acquire(uint64_t fleet, address_t address) {
    lock_directory();
    doorbell_t *bell = directory.first;
    while (bell && (bell->fleet != fleet || bell->address != address || bell->is_retired)) {
        bell = bell->next;
    }
    if (!bell) {
        bell = zalloc(sizeof *bell);
        *bell = (doorbell_t){.fleet = fleet, .address = address, .next = directory.first};
        directory.first = bell;
    }
    bell->references++;
    unlock_directory();
    return bell;
}

static void release(doorbell_t **bell, bool retires) {
    doorbell_t *self = *bell;
    if (!self) {
        return;
    }
    lock_directory();
    self->is_retired |= retires;
    if (--self->references == 0) {
        doorbell_t **link = &directory.first;
        while (*link != self) {
            link = &(*link)->next;
        }
        *link = self->next;
        free(self);
    }
    unlock_directory();
    *bell = NULL;
}

void doorbell_release(doorbell_t **bell) {
    release(bell, false);
}

void doorbell_retire(doorbell_t **bell) {
    release(bell, true);
}

UNSANITIZED void doorbell_count(doorbell_t *bell, port_input_t input, int32_t change) {
    bell->unread[input] += change;
}

UNSANITIZED int32_t doorbell_unread(doorbell_t *bell, port_input_t input) {
    return bell->unread[input];
}

UNSANITIZED void doorbell_ring(doorbell_t *bell) {
    if (atomic_exchange(&bell->state, BELL_RUNG) == BELL_AWAITED) {
        syscall(SYS_futex, &bell->state, FUTEX_WAKE_PRIVATE, 1);
    }
}

void doorbell_subscribe(doorbell_t *bell) {
    lock_directory();
    bell->subscribes = true;
    unlock_directory();
}

void doorbell_ring_subscribers(uint64_t fleet, uint32_t node) {
    lock_directory();
    for (doorbell_t *bell = directory.first; bell; bell = bell->next) {
        if (bell->subscribes && bell->fleet == fleet && address_node(bell->address) == node) {
            doorbell_count(bell, INPUT_BROADCAST, 1);
            doorbell_ring(bell);
        }
    }
    unlock_directory();
}

UNSANITIZED void doorbell_reset(doorbell_t *bell) {
    bell->state = BELL_QUIET;
}

UNSANITIZED void doorbell_wait(doorbell_t *bell, int64_t timeout_ns) {
    uint32_t expected = BELL_QUIET;
    if (atomic_compare_exchange_strong(&bell->state, &expected, BELL_AWAITED)) {
        struct timespec timeout = {timeout_ns / SECOND_NS, timeout_ns % SECOND_NS};
        syscall(SYS_futex, &bell->state, FUTEX_WAIT_PRIVATE, BELL_AWAITED,
                timeout_ns < 0 ? NULL : &timeout);
        bell->state = BELL_QUIET;
    }
}
