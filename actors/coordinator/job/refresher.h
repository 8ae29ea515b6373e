/* While both queries and versions keep coming, the coordinator looks for the next version between
 * queries, and has the replica open it, so that a query seldom has to wait for that. On any new
 * version, it asks again for the suggestions that were most in demand. */
#pragma once

#include "actors/coordinator/job/job.h"

/* Notes that a version is wanted now. */
void lookout_note_query(desk_t *desk, int64_t now_ns);

/* Makes this the desk's newest catalog, unless it has a later one. */
void lookout_adopt(desk_t *desk, const manifest_t *manifest, int64_t now_ns);

/* True if the message was the replica's answer to the lookout. */
bool lookout_receive(desk_t *desk, const message_t *message, int64_t now_ns);

/* Returns when to be called again. */
int64_t lookout_advance(desk_t *desk, outbox_t *outbox);
