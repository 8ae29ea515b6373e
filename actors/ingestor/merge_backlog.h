/* The collections in which a maintenance worker has yet to look for merges, so that it need not
 * look at all of them after each commit. All zeros is the backlog that has seen no version. */
#pragma once

#include "core/index/manifest/manifest.h"

typedef struct {
    manifest_t seen; /* at the start of the round */
    arena_t arena;   /* of `seen` */
    intern_t round;  /* names */
    uint32_t taken;  /* how many of those */
    intern_t next_round;
} merge_backlog_t;

void merge_backlog_free(merge_backlog_t *backlog);

/* Puts a collection in the next round, even if it does not change. */
void merge_backlog_add(merge_backlog_t *backlog, slice_t name);
/* Starts a round with the collections that were added, that have changed since the last round
 * started, or that it left. */
void merge_backlog_start_round(merge_backlog_t *backlog, const manifest_t *newest);
/* The round's next collection that still exists, or NULL at its end. */
const collection_entry_t *merge_backlog_take(merge_backlog_t *backlog, const manifest_t *newest);
