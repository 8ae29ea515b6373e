/* Turns a library request into a message for the fleet, and the answer into a response. */
#pragma once

#include "core/base/progress.h"
#include "core/io/store/store.h"
#include "proto/api/write.h"
#include "proto/message.h"

typedef struct {
    api_call_t call; /* has no operation if this is an ingest */
    message_t request;
    ingested_t report; /* of an ingest */
} library_call_t;

/* A copy moves files between two stores, and so is done on the caller's thread, with no fleet. */
#define COPY_VERB "copy"
MUST_CHECK status_t verb_copy(value_t *out, const value_t *body, store_t *store, arena_t *arena,
                              failure_t *err);

/* An ingest reads its files and builds its segments here, on the caller's thread. */
MUST_CHECK status_t verb_prepare(library_call_t *out, slice_t verb, const question_t *question,
                                 store_t *store, progress_t *progress, arena_t *arena,
                                 failure_t *err);
/* The response may borrow from the answer. */
MUST_CHECK status_t verb_conclude(value_t *out, const library_call_t *call, const answer_t *answer,
                                  arena_t *arena, failure_t *err);
