/* Corrects a text by what the whole collection holds: its words that no live document has, and the
 * text as a name. It does so in up to two rounds of questions, which its caller gets answered. */
#pragma once

#include "core/search/keyword/lookup.h"
#include "core/search/keyword/query.h"

/* What was typed, and the words that stand in for it. */
typedef struct {
    slice_t from;
    slice_t *to;
    size_t count;
} word_correction_t;

typedef struct {
    term_t *terms; /* whose statistics are wanted */
    size_t term_count;
    word_lookup_t *lookups;
    size_t lookup_count;
} corrector_question_t;

typedef struct {
    const term_stats_t *term_stats;
    const word_list_t *found;
} corrector_answer_t;

typedef struct corrector corrector_t;

/* It lives in the arena, and changes the query. `exhaustive` is as in word_lookup_t. */
corrector_t *corrector_new(keyword_query_t *query, bool exhaustive, arena_t *arena);

/* Takes the answer to the last question, if there was one, and sets the next; or NULL at the end.
 */
MUST_CHECK status_t corrector_step(corrector_t *corrector, const corrector_answer_t *answer,
                                   const corrector_question_t **question, failure_t *err);

/* At the end: the corrections that were made, in the order of the text. */
size_t corrector_corrections(const corrector_t *corrector, const word_correction_t **out);
