#include "core/base/cancel.h"

static _Thread_local cancellation_t *watched;

cancellation_t *cancel_watch(cancellation_t *cancel) {
    cancellation_t *before = watched;
    watched = cancel;
    return before;
}

bool cancel_is_watched(void) {
    return watched;
}

bool cancel_requested(void) {
    cancellation_t *cancel = watched;
    if (cancel && !cancel->seen) {
        cancel->seen = cancel->is_requested(cancel);
    }
    return cancel && cancel->seen;
}

status_t cancel_check(failure_t *err) {
    return cancel_requested() ? failure_set(err, STATUS_INCOMPLETE, "the request was cancelled")
                              : STATUS_OK;
}
