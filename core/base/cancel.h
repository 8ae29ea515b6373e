/* Stops a long job from outside. A thread watches one cancellation at a time, and the loops and
 * waits below it ask whether that has been requested, so no signature between them has to carry it.
 *
 * A request is final for as long as it is watched. So a loop with no error path may just end early,
 * provided that whoever drove it calls cancel_check before using the result. */
#pragma once

#include <stdbool.h>

#include "core/base/failure.h"

/* The longest that a wait goes without asking. */
enum { CANCEL_POLL_MS = 50 };

typedef struct cancellation {
    /* Called on the watching thread, as often as once a row, until it is true. */
    bool (*is_requested)(struct cancellation *self);
    bool seen; /* starts false */
} cancellation_t;

/* Returns the one that this thread watched before, for the caller to put back. Under NULL nothing
 * is cancelled, which is how a cancelled job cleans up. */
cancellation_t *cancel_watch(cancellation_t *cancel);

bool cancel_requested(void);
/* `incomplete` once it is requested. */
MUST_CHECK status_t cancel_check(failure_t *err);
