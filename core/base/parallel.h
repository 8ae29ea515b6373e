/* Spreads one job over several cores, with results that do not depend on how many.
 *
 * The job's own thread cuts the work into tasks and submits them to a queue. Any thread may *run* a
 * task, which is pure computation on memory. The job's thread then *collects* the tasks in the
 * order that it submitted them. So whatever has an order (reading input, writing a file, choosing
 * the error to report, polling for cancellation) stays on that thread, as if there were no others.
 *
 * As in cancel.h, the pool is installed per thread, so no function has to pass it on. A thread with
 * none runs and collects each task as it submits it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The helper threads that a node's jobs share. They start when a job first has work for them. */
typedef struct thread_pool thread_pool_t;

/* A job runs on its own thread and on `threads` - 1 helpers. With `yields`, the helpers have a low
 * priority, and so take the time that other threads leave. */
thread_pool_t *thread_pool_new(size_t threads, bool yields);
/* No queue may be using it. */
void thread_pool_destroy(thread_pool_t **pool);
/* Installs `pool`, or none if NULL, for the calling thread. */
void thread_pool_install(thread_pool_t *pool);

/* How many threads may run the calling thread's tasks: at least 1. */
size_t parallel_threads(void);

/* Put this much between what two threads write often, so that they share no cache line. */
enum { PARALLEL_GAP_BYTES = 128 };

/* A queue holds at most 32 tasks, which bounds its memory if each is small. So a task that holds
 * more than this, because of one large item, should be drained before the next is filled. */
enum { TASK_LARGE_BYTES = 1 << 20 };

typedef struct {
    size_t size; /* of a task, which starts as zeros and is used again after `collect` */
    /* `thread` is below parallel_threads(), and no two of a queue's tasks run with the same one at
     * once, so it can index scratch memory. A helper watches no cancellation: keep tasks short. */
    void (*run)(void *context, void *task, size_t thread);
    void (*collect)(void *context, void *task);
    void (*release)(void *task); /* frees what a task keeps between uses; may be NULL */
} task_type_t;

/* It belongs to the thread that made it. */
typedef struct task_queue task_queue_t;

task_queue_t *task_queue_new(const task_type_t *type, void *context);
/* Drains it first. */
void task_queue_destroy(task_queue_t **queue);

/* The task to fill. It is the same one until task_queue_submit. */
void *task_queue_next(task_queue_t *queue);
/* May run and collect earlier tasks, and waits for them if the queue is full. */
void task_queue_submit(task_queue_t *queue);
/* Returns once every task that was submitted has been collected. */
void task_queue_drain(task_queue_t *queue);
