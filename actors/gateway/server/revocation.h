/* Ends the requests in flight of a revoked token. The revocation may have gone through any node or
 * the command line, so the tokens of long requests are looked up periodically. */
#pragma once

#include "actors/gateway/server/server.h"

/* Looks up the stored tokens that are due for a check. Call it several times a second. */
void revocation_check(server_t *server, int64_t now_ns);
/* False if the answer is not to one of those look-ups. */
bool revocation_take_answer(server_t *server, zmq_msg_t *frame, uint64_t id);
