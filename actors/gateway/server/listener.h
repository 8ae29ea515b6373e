/* The socket that a gateway listens on, and its TLS. */
#pragma once

#include "actors/gateway/server/server.h"

/* Sets the server's `listener` and `tls`, and appends its address to `url`. */
MUST_CHECK status_t server_listen(server_t *server, const gateway_options_t *options, buffer_t *url,
                                  failure_t *err);
/* Accepting pauses when the process is out of descriptors, until this is called. */
void server_resume_listening(server_t *server);
void server_stop_listening(server_t *server);
