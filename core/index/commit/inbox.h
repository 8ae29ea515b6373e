/* Where a process that lacks the lease leaves its changes, for the lease's holder to commit. */
#pragma once

#include "core/index/commit/change.h"
#include "core/io/store/store.h"

#define INBOX_FOLDER "_inbox"
#define REJECTED_FOLDER "_rejected"

/* The id of a process's `number`-th change. */
slice_t inbox_change_id(uint64_t process, uint64_t number, arena_t *arena);
/* The part of a batch's name that is the same for all of one process. */
slice_t inbox_submitter(slice_t name);

/* Names the file after the first change's id. It is not synced, since nothing is promised yet. */
MUST_CHECK status_t inbox_deposit(store_t *store, const batch_t *batch, failure_t *err);

/* Lists the waiting batches. The names have no folder or extension, and are not C strings. */
MUST_CHECK status_t inbox_list(store_t *store, listing_t *out, arena_t *arena, failure_t *err);
/* `not_found` if it has been withdrawn, and `corrupt` or `mismatch` if it cannot be decoded. */
MUST_CHECK status_t inbox_read(store_t *store, slice_t name, batch_t *out, arena_t *arena,
                               failure_t *err);
MUST_CHECK status_t inbox_remove(store_t *store, slice_t name, failure_t *err);
/* Moves a batch to REJECTED_FOLDER. */
MUST_CHECK status_t inbox_reject(store_t *store, slice_t name, failure_t *err);
/* Fails if the batch was rejected: with the reason that it cannot be decoded, or as `expired`. */
MUST_CHECK status_t inbox_check_rejection(store_t *store, slice_t name, failure_t *err);

/* Adds the names of the files that waiting changes have put in the store. */
MUST_CHECK status_t inbox_files(store_t *store, intern_t *names, failure_t *err);
