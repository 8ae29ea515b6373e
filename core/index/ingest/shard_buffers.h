/* The parsed documents of a load, which wait in memory by shard until they become a segment. What a
 * shard holds, and how large it counts as, does not depend on the number of threads. */
#pragma once

#include "core/input/input.h"

typedef struct {
    LIST(document_t) documents; /* in the input's order */
    size_t bytes;
    bool is_unsorted; /* false while each id is above the one before, as in an export */
} shard_buffer_t;

typedef struct {
    input_t *input;
    shard_buffer_t *shards;
    size_t shard_count;
    size_t bytes;    /* of all shards */
    uint64_t taken;  /* how many rows of the input */
    uint64_t digest; /* of the documents so far */

    struct shard_arenas *arenas; /* for each thread */
    size_t threads;
    struct task_queue *queue;
    failure_t failure;
} shard_buffers_t;

/* `input` is finished, and is lent until the buffers are destroyed. */
shard_buffers_t *shard_buffers_new(input_t *input, size_t shard_count);
void shard_buffers_destroy(shard_buffers_t **buffers);

/* Takes the input's next rows, until they hold more than `bytes` before parsing, or it ends. An
 * error is that of the first bad row. A long row takes the memory permit, for the caller to
 * release. */
MUST_CHECK status_t shard_buffers_fill(shard_buffers_t *buffers, size_t bytes, failure_t *err);

size_t shard_buffers_fullest(const shard_buffers_t *buffers);
/* Frees the documents of one shard. */
void shard_buffers_clear(shard_buffers_t *buffers, size_t shard);
