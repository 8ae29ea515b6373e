/* Starts a plain thread, which unlike a czmq actor can be joined. */
#pragma once

#include <pthread.h>
#include <string.h>

#include "core/base/failure.h"

MUST_CHECK static inline status_t thread_start(pthread_t *thread, void *(*run)(void *),
                                               void *argument, failure_t *err) {
    int error = pthread_create(thread, NULL, run, argument);
    return error ? failure_set(err, STATUS_IO, "start a thread: %s", strerror(error)) : STATUS_OK;
}
