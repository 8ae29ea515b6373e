/* While both queries and writes keep coming, the coordinator polls for the next version between
 * queries and has the replica open it, so that a query seldom waits for that. On each new version
 * it also recomputes the cached suggestions that were served most often. */
#pragma once

#include "actors/coordinator/job/job.h"

/* A new reference to the cache of a version that the replica has published, which becomes the
 * context's newest if it is newer. NULL if its manifest has been evicted meanwhile. */
version_cache_t *refresher_take(job_context_t *context, uint64_t version, int64_t now_ns);

/* True if the message was the replica's answer to the refresher. */
bool refresher_receive(job_context_t *context, const message_t *message, int64_t now_ns);

/* Returns when to be called again. */
int64_t refresher_advance(job_context_t *context, outbox_t *outbox);
