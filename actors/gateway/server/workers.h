/* Threads that do an event loop's heavy work, at a lower priority than the rest of the process. */
#pragma once

#include <event2/event.h>

#include "core/base/failure.h"

typedef struct workers workers_t;
typedef void work_fn(void *item);

/* For each item, `work` runs on a worker, and then `done` on the loop. */
MUST_CHECK status_t workers_start(workers_t **out, struct event_base *base, work_fn *work,
                                  work_fn *done, failure_t *err);
/* Call this once the loop has stopped. It calls `done` for each item left, worked on or not. */
void workers_destroy(workers_t **workers);

/* Items start in the order of submission. */
void workers_submit(workers_t *workers, void *item);
