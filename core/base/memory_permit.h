/* A first-come, first-served permit that lets only one of a node's workers at a time run a
 * memory-hungry step. Parsing or indexing a text takes up to ten times its size, and a memory
 * budget cannot split a single document.
 *
 * As in cancel.h, the permit is installed per thread, so no function has to pass it on. A thread
 * with none installed never waits. The holder must not block on anything but the store. */
#pragma once

#include <stddef.h>

#include "core/base/failure.h"

/* A step on fewer bytes of input needs no permit. */
enum { MEMORY_PERMIT_BYTES = 4 << 20 };

typedef struct memory_permit memory_permit_t;

memory_permit_t *memory_permit_new(void);
void memory_permit_destroy(memory_permit_t **permit);

/* Installs `permit`, or none if NULL, for the calling thread. Releases any permit that it holds. */
void memory_permit_share(memory_permit_t *permit);

/* Call before a step on `bytes` of input. Waits behind earlier callers, unless the thread holds the
 * permit already. Fails only if the thread is cancelled. */
MUST_CHECK status_t memory_permit_acquire(size_t bytes, failure_t *err);
/* Does nothing unless the thread holds the permit. */
void memory_permit_release(void);
