/* Marks, in a document's own text, the words that a query matched. */
#pragma once

#include "core/schema/schema.h"
#include "core/search/keyword/plan.h"

/* Holds analyzers, so it belongs to one thread. */
typedef struct highlighter highlighter_t;

/* `fields` are text fields of the schema. The plan has passed keyword_plan_check. All are lent for
 * the highlighter's lifetime. */
MUST_CHECK status_t highlighter_new(highlighter_t **out, const keyword_plan_t *plan,
                                    const schema_t *schema, const slice_t *fields,
                                    size_t field_count, failure_t *err);
void highlighter_destroy(highlighter_t **highlighter);

/* A hit's "highlights", from its whole document. */
value_t highlighter_mark(highlighter_t *highlighter, const value_t *document, arena_t *arena);
