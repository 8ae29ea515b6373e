/* The store that is a folder on a local disk. */
#pragma once

#include "core/io/store/store.h"

/* As store_open. */
MUST_CHECK status_t directory_open(store_t **out, const char *path, bool create, failure_t *err);

/* Syncs the folder at `path`, which may be relative to `parent`. Returns false with errno set. */
bool directory_sync(int parent, const char *path);

/* Opens the draft with this key for appending, with whatever an earlier try left in it. It is
 * locked for one thread at a time. Closing its `fd` leaves the draft for the next try. */
MUST_CHECK status_t directory_resume_draft(store_t *store, uint64_t key, draft_t *out,
                                           failure_t *err);
