/* The store that is a folder on a local disk. */
#pragma once

#include "core/io/store/store.h"

/* As store_open. */
MUST_CHECK status_t directory_open(store_t **out, const char *path, bool create, failure_t *err);

/* Syncs the folder at `path`, which may be relative to `parent`. Returns false with errno set. */
bool directory_sync(int parent, const char *path);

/* The draft of this key, as whoever last had it left it, to be appended to. One thread has it at a
 * time. Closing its `fd` leaves it for the next. */
MUST_CHECK status_t directory_resume_draft(store_t *store, uint64_t key, draft_t *out,
                                           failure_t *err);
