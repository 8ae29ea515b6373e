/* Local copies of one object store's files, in a folder that all of a user's stores and processes
 * share. Any thread may use one. */
#pragma once

#include "core/io/store/store.h"

typedef struct cache cache_t;

/* `owner` tells the store from every other, and from an earlier one in the same place. With NULL,
 * the cache keeps nothing and its drafts are in memory. */
MUST_CHECK status_t cache_open(cache_t **out, const char *owner, failure_t *err);
void cache_destroy(cache_t **cache);

/* On local disk, for spools. */
const char *cache_scratch(const cache_t *cache);

/* An empty file, open to read and write. It is then kept or discarded, and the caller closes it. */
MUST_CHECK status_t cache_draft(cache_t *cache, draft_t *out, failure_t *err);
/* May evict other files, which stay readable by whoever has them open. A failure costs only a later
 * download, so none is reported. */
void cache_keep(cache_t *cache, draft_t draft, const char *name);
void cache_discard(cache_t *cache, draft_t draft);

/* A descriptor for the caller to close, or -1. */
int cache_find(cache_t *cache, const char *name);
bool cache_has(const cache_t *cache, const char *name);
/* True if the file was there. */
bool cache_drop(cache_t *cache, const char *name);
