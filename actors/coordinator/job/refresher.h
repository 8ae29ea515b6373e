/* While both queries and writes keep coming, the coordinator polls for the next version between
 * queries and has the replica open it, so that a query seldom waits for that. On each new version
 * it also recomputes the cached suggestions that were served most often. */
#pragma once

#include "actors/coordinator/job/job.h"

/* Makes a version cache for this manifest the context's newest, if the version is newer. */
void refresher_adopt(job_context_t *context, const manifest_t *manifest, int64_t now_ns);

/* True if the message was the replica's answer to the refresher. */
bool refresher_receive(job_context_t *context, const message_t *message, int64_t now_ns);

/* Returns when to be called again. */
int64_t refresher_advance(job_context_t *context, outbox_t *outbox);
