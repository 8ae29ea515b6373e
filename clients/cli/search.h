/* The parts of `tutti search`. */
#pragma once

#include "clients/cli/command.h"

/* The request that the call's flags describe, with these words (`data` may be NULL) and this
 * vector's values (which may be null). */
MUST_CHECK status_t search_request_of(const call_t *call, slice_t words, slice_t embedded,
                                      value_t values, value_t *request, arena_t *arena,
                                      failure_t *err);

/* --queries: BEIR queries in, and a TREC run out. */
MUST_CHECK status_t search_trec(call_t *call, failure_t *err);

/* A response, for a person. */
MUST_CHECK status_t search_print(const value_t *response, arena_t *arena, failure_t *err);

/* The field that embeds text, and so makes a search by words hybrid; empty if there is none, or the
 * flags ask for something else. */
MUST_CHECK status_t search_find_embedded(call_t *call, slice_t *field, failure_t *err);
