/* A `text` that is a document's id, or its value in a keyword or int field, finds that document.
 * Nothing is stored for this: each place where the text might be is a filter. */
#pragma once

#include "core/schema/schema.h"
#include "core/segment/view.h"

struct boost_context;
struct scorer;

/* terms      one for each place, with the text as its word. The id's has no field
 * documents  for each term, how many live documents have the text there. Until that has been
 *            counted it has none, and the value can say which rows match but not their scores */
#define FIELDS_typed_value(ONE, MANY) \
    MANY(term, terms)                 \
    MANY(uint64, documents)
RECORD(typed_value);

/* It borrows from the text and the schema. */
typed_value_t typed_value_of(slice_t text, const schema_t *schema, arena_t *arena);

/* As view_add_term_stats, for those of the terms that are of a typed value. */
void typed_value_add_stats(const view_t *view, const schema_t *schema, const term_t *terms,
                           size_t count, term_stats_t *term_stats);
/* `term_stats` has an entry for each of its terms. */
void typed_value_weigh(typed_value_t *typed, const term_stats_t *term_stats, arena_t *arena);

/* For one that came in a message: `corrupt` if it is malformed. */
MUST_CHECK status_t typed_value_check(const typed_value_t *typed, failure_t *err);
bool typed_value_may_match(const typed_value_t *typed);

/* The scorer of one term, or NULL if no document has it. `words_most` is the most that the text's
 * words can score. */
MUST_CHECK status_t typed_value_scorer(struct scorer **out, const typed_value_t *typed, size_t term,
                                       double words_most, const struct boost_context *context,
                                       failure_t *err);
