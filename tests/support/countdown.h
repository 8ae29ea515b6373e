/* A cancellation token that is requested once it has been polled a given number of times. */
#pragma once

#include <stdint.h>

#include "core/base/cancel.h"

typedef struct {
    cancellation_t cancellation;
    uint64_t asked;
    uint64_t due;
} countdown_t;

static inline bool countdown_is_due(cancellation_t *cancellation) {
    countdown_t *countdown = (countdown_t *)cancellation;
    return ++countdown->asked >= countdown->due;
}

static inline countdown_t countdown_from(uint64_t polls) {
    return (countdown_t){.cancellation = {.is_requested = countdown_is_due}, .due = polls};
}
