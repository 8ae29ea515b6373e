/* A small fleet with known documents, for tests that play one fault at a time. */
#pragma once

#include "tests/sim/cluster.h"

enum { SHARDS = 6, DOCUMENTS = 48 };

/* Running and calm, with the documents in the collection "default". */
cluster_t *open_fleet(cluster_plan_t plan);

MUST_CHECK status_t upsert(cluster_t *cluster, uint32_t node, value_t documents, failure_t *err);
/* A document that the search counts, and ranks last. */
void add_one(cluster_t *cluster, uint32_t node, const char *id);

/* A search that goes through every phase. `more` is JSON of further members, after a comma. */
message_t request(const char *more);
MUST_CHECK status_t search(cluster_t *cluster, uint32_t node, const char *more, value_t *response,
                           failure_t *err);
/* The search has the right hits, of `total` in all. */
void assert_whole(const value_t *response, int64_t total);
void assert_answers(cluster_t *cluster, uint32_t node, int64_t total);
