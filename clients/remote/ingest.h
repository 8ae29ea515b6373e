/* An ingest on a server: the files are uploaded unchanged, in parts, and the server parses them. */
#pragma once

#include "clients/remote/server.h"
#include "core/index/ingest/ingest.h"

MUST_CHECK status_t server_ingest(const remote_server_t *server, http_connection_t *connection,
                                  const ingest_job_t *job, value_t *outcome, arena_t *arena,
                                  failure_t *err);
