/* Lets one of a node's workers at a time take a step that needs much memory. Parsing or indexing a
 * text takes up to ten times its size, and no budget can divide one document.
 *
 * As with cancel.h, a thread says once which turn it shares, so no signature has to carry it. A
 * thread that shares none never waits. A holder must not wait for anything but the store. */
#pragma once

#include <stddef.h>

#include "core/base/failure.h"

/* A step on fewer bytes of input needs no turn. */
enum { MEMORY_PERMIT_BYTES = 4 << 20 };

typedef struct memory_permit memory_permit_t;

memory_permit_t *memory_permit_new(void);
void memory_permit_destroy(memory_permit_t **memory_permit);

/* For the calling thread; NULL is none. It first releases the turn that it holds, if any. */
void memory_permit_share(memory_permit_t *memory_permit);

/* Before a step on so many bytes: waits for those who asked earlier, unless the thread holds the
 * turn already. It fails only if the thread is cancelled. */
MUST_CHECK status_t memory_permit_acquire(size_t bytes, failure_t *err);
/* Does nothing unless the thread holds the turn. */
void memory_permit_release(void);
