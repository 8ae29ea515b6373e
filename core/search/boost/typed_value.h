/* A `text` that is a document's id, or its value in a keyword or int field, finds that document.
 * Nothing is stored for this: each place where the text might be is a filter. */
#pragma once

#include "core/schema/schema.h"
#include "core/text/term.h"

/* No word starts with these bytes, which are not UTF-8. So a typed value is never taken for a word
 * of its field, nor an id for a value of a field whose name is empty. */
enum { TYPED_VALUE_MARKER = 0xfe, TYPED_ID_MARKER = 0xff };

/* terms      one for each place, with a marker and the text as its word. The id's has no field
 * documents  for each term, how many live documents have the text there. Until that has been
 *            counted it has none, and the value can say which rows match but not their scores */
#define FIELDS_typed_value(ONE, MANY) \
    MANY(term, terms)                 \
    MANY(uint64, documents)
RECORD(typed_value);

/* It borrows from the text and the schema. */
typed_value_t typed_value_of(slice_t text, const schema_t *schema, arena_t *arena);

static inline bool typed_term_is_id(const term_t *term) {
    return term->word.size && (uint8_t)term->word.data[0] == TYPED_ID_MARKER;
}

/* Empty unless it is a term of a typed value. */
static inline slice_t typed_term_text(const term_t *term) {
    bool is_typed = term->word.size && (uint8_t)term->word.data[0] >= TYPED_VALUE_MARKER;
    return is_typed ? slice_from(term->word, 1) : (slice_t){0};
}

/* `term_stats` has an entry for each of its terms. */
void typed_value_weigh(typed_value_t *typed, const term_stats_t *term_stats, arena_t *arena);

/* For one that came in a message: `corrupt` if it is malformed. */
MUST_CHECK status_t typed_value_check(const typed_value_t *typed, failure_t *err);
bool typed_value_may_match(const typed_value_t *typed);

/* How many documents have one of its terms. A term that has not been counted is taken for unique.
 */
static inline uint64_t typed_value_documents(const typed_value_t *typed, size_t term) {
    return term < typed->documents_count ? typed->documents[term] : 1;
}

/* Whether the text could be a value of the field. */
bool typed_value_fits(const field_t *field, slice_t text);
