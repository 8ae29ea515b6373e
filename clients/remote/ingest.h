/* An ingest at a server: the files go up as they are, in parts, and the server reads them. */
#pragma once

#include "clients/remote/server.h"
#include "core/index/ingest/ingest.h"

MUST_CHECK status_t server_ingest(const remote_server_t *server, http_connection_t *connection,
                                  const ingest_job_t *order, value_t *outcome, arena_t *arena,
                                  failure_t *err);
