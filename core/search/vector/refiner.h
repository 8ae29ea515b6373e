/* Takes the vectors that have survived their first parts through the later stages of their codes,
 * and offers those that survive these too. */
#pragma once

#include "core/search/vector/backlog.h"

typedef struct {
    vector_span_t *spans;
    collector_t *collector;
    similarity_t similarity;
    bool offers_estimates;
    scan_scratch_t *scratch;

    vector_backlog_t unread;   /* only the first part has been read */
    vector_backlog_t likely;   /* all parts have, and the estimate reached the cutoff */
    vector_backlog_t unlikely; /* all parts have, and only the bound did */
    size_t slice;              /* how many vectors are taken before the cutoff is looked at again */
    size_t next_round; /* its size, while the likely vectors are being scored; otherwise 0 */
} refiner_t;

/* `spans` and `scratch` are lent for its lifetime. */
refiner_t refiner_of(const vector_search_t *search, vector_span_t *spans, scan_scratch_t *scratch);
void refiner_free(refiner_t *self);

/* Takes vectors of one span, of which the first `parts_read` parts have been sifted. If their block
 * `is_shared`, their other parts are read at once, while the other queries have them in the cache.
 */
void refiner_take(refiner_t *self, uint32_t span, const shortlist_t *list, size_t parts_read,
                  bool is_shared);

/* As refiner_take, for vectors of which nothing has been read. The list is used up. */
void refiner_take_unread(refiner_t *self, uint32_t span, shortlist_t *list);
/* The same for up to a block of the span's next vectors before `end`. False if there are none. */
bool refiner_take_unlisted(refiner_t *self, uint32_t span, uint32_t end);

/* How many originals are scored in a step. */
size_t refiner_step_vectors(const refiner_t *self);

/* These do a step of work and return its span, or NULL if there is none to do. The first scores the
 * likely winners, which raises the cutoff. The second does all that has been put off. */
span_t *refiner_raise_cutoff(refiner_t *self);
span_t *refiner_finish(refiner_t *self);
