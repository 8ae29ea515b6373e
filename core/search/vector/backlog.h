/* Vectors whose further work is put off, since a higher score cutoff may spare it. A backlog is
 * worked off in *rounds*, each of which takes the vectors with the best estimates. */
#pragma once

#include "core/search/vector/scratch.h"
#include "core/search/vector/span.h"

typedef struct backlog_page backlog_page_t;

/* Set the first two members, and leave the rest zero. Vectors may be added at any time. */
typedef struct {
    const vector_span_t *spans; /* a vector's span is given as a position among these */
    scan_scratch_t *scratch;

    size_t count;
    size_t page_count;
    backlog_page_t *first;
    backlog_page_t *last;
    backlog_page_t *next; /* that the round will take from; NULL between rounds */
    float least;          /* estimate that the round takes */
} vector_backlog_t;

void backlog_free(vector_backlog_t *self);
void backlog_free_spares(scan_scratch_t *scratch);

/* A scan whose backlog is full does the work at once. That bounds its memory. */
bool backlog_is_full(const vector_backlog_t *self);

/* Splits an ascending list as the kernel does. The low vectors go to the backlog, and `high` is set
 * to the others. It may be the list. */
void backlog_add_low(vector_backlog_t *self, uint32_t span, shortlist_t list, split_t how,
                     shortlist_t *high);
void backlog_add(vector_backlog_t *self, uint32_t span, shortlist_t list);

/* Begins a round for about the `wanted` best vectors, unless the backlog is empty. */
void backlog_begin_round(vector_backlog_t *self, size_t wanted);

/* The span of the round's next vectors. */
uint32_t backlog_next_span(const vector_backlog_t *self);

/* Sets `list`, which has room for a block, to the round's next vectors: about `most` if
 * those fit, ascending.
 * Returns the span that they are all of. Drops the vectors that it passes if their bound has lost.
 */
uint32_t backlog_take(vector_backlog_t *self, float score_cutoff, size_t most, shortlist_t *list);
