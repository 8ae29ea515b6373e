/* While both queries and versions keep coming, the coordinator looks for the next version between
 * queries, and has the replica open it, so that a query seldom has to wait for that. On any new
 * version, it asks again for the suggestions that were most in demand. */
#pragma once

#include "actors/coordinator/job/job.h"

/* Notes that a version is wanted now. */
void refresher_note_query(job_context_t *context, int64_t now_ns);

/* Makes this the context's newest version cache, unless it has a later one. */
void refresher_adopt(job_context_t *context, const manifest_t *manifest, int64_t now_ns);

/* True if the message was the replica's answer to the refresher. */
bool refresher_receive(job_context_t *context, const message_t *message, int64_t now_ns);

/* Returns when to be called again. */
int64_t refresher_advance(job_context_t *context, outbox_t *outbox);
