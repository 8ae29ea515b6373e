/* Cooperative cancellation. A thread installs one token at a time with cancel_watch. Loops and
 * waits further down the stack poll that token, so the functions in between need not pass it on.
 *
 * A cancelled token stays cancelled. So a loop with no error path may simply end early, provided
 * that its caller runs cancel_check before using the result. */
#pragma once

#include <stdbool.h>

#include "core/base/failure.h"

/* The longest that a blocking wait may go without polling the token. */
enum { CANCEL_POLL_MS = 50 };

typedef struct cancellation {
    /* Polled on the watching thread, as often as once a row, until it returns true. */
    bool (*is_requested)(struct cancellation *self);
    bool seen; /* `is_requested` has returned true */
} cancellation_t;

/* Returns the thread's previous token, for the caller to restore. With NULL nothing is cancelled,
 * which lets a cancelled job clean up. */
cancellation_t *cancel_watch(cancellation_t *cancel);

/* Whether the thread has a token. If not, its waits need not poll. */
bool cancel_is_watched(void);
bool cancel_requested(void);
/* Fails with `incomplete` once the thread's token is cancelled. */
MUST_CHECK status_t cancel_check(failure_t *err);
