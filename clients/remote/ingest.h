/* An ingest at a server: the files go up as they are, in parts, and the server reads them. */
#pragma once

#include "clients/remote/server.h"
#include "core/index/ingest/ingest.h"

MUST_CHECK status_t server_ingest(const server_t *server, line_t *line, const ingest_order_t *order,
                                  outcome_t *outcome, ingested_t *report, arena_t *arena,
                                  failure_t *err);
