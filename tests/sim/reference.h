/* What a search must answer, by brute force: a function of the schema, the live documents and the
 * request, all as JSON. It follows the manual, and shares only the analyzers and the portable
 * functions with the engine. Requests must be valid, with `filter` and `query` as the trees of
 * generator.h: the reference parses nothing. */
#pragma once

#include "tests/support/support.h"

typedef struct reference reference_t;

/* Both arguments are lent, and the reference lives in `arena`. */
reference_t *reference_new(const value_t *schema, value_t documents, arena_t *arena);

/* The first page, in the form that response.h compares, or {"error": code}. Each score is also
 * checked against its formula as a textbook writes it. */
value_t reference_search(const reference_t *reference, const value_t *request, arena_t *arena);
/* The same with the hits of all its pages. */
value_t reference_search_all(const reference_t *reference, const value_t *request, arena_t *arena);
