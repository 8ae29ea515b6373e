/* Local copies of one object store's files, in a folder that all of a user's stores and processes
 * share. Any thread may use one. */
#pragma once

#include "core/io/store/store.h"

typedef struct disk_cache disk_cache_t;

/* `owner` tells the store from every other, and from an earlier one in the same place. With NULL,
 * the cache keeps nothing and its drafts are in memory. */
MUST_CHECK status_t disk_cache_open(disk_cache_t **out, const char *owner, failure_t *err);
void disk_cache_destroy(disk_cache_t **cache);

/* On local disk, for spools. */
const char *disk_cache_scratch(const disk_cache_t *cache);

/* An empty file, open to read and write. The caller keeps or discards it, and then closes it. */
MUST_CHECK status_t disk_cache_draft(disk_cache_t *cache, draft_t *out, failure_t *err);
/* Caches the draft as `name`. Files that this evicts stay readable through open descriptors. A
 * failure costs only a later download, so none is reported. */
void disk_cache_keep(disk_cache_t *cache, draft_t draft, const char *name);
void disk_cache_discard(disk_cache_t *cache, draft_t draft);

/* A descriptor for the caller to close, or -1. */
int disk_cache_find(disk_cache_t *cache, const char *name);
bool disk_cache_has(const disk_cache_t *cache, const char *name);
/* True if the file was there. */
bool disk_cache_drop(disk_cache_t *cache, const char *name);
