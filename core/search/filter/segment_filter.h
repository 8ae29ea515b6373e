/* A filter's conditions, checked against the schema and then resolved on one segment at a time. */
#pragma once

#include "core/search/filter/filter.h"
#include "core/segment/columns/column.h"

/* A sieve for each condition, in the same order, so that its operands follow it. */
typedef struct sieve {
    const condition_t *condition;
    const field_t *field; /* NULL for AND, OR, NOT and ids */
    intervals_t cells;
    intervals_t longitudes;

    column_t column;
    intervals_t stored; /* what passes in this segment: stored cells, or for ids their rows */
} sieve_t;

/* A filter that makes no sense, or has no conditions, is `corrupt`. */
MUST_CHECK status_t sieves_new(sieve_t **out, const filter_t *filter, const schema_t *schema,
                               arena_t *arena, failure_t *err);

/* Sets the last two members. */
void sieve_resolve(sieve_t *sieve, const segment_t *segment, arena_t *arena);

static inline const sieve_t *sieve_after(const sieve_t *sieve) {
    return sieve + sieve->condition->size;
}

/* Whether a value of a geo column is in the sieve's ring. */
bool sieve_ring_holds(const sieve_t *sieve, uint64_t number);

/* Clears the bits of those rows of a block that fail. Returns the effort, in units of the
 * tenth of a microsecond or so that one plain comparison takes. */
uint64_t sieve_block(const sieve_t *sieve, uint32_t block, block_bits_t *rows);

/* The slow twin. It reads `column`, but not `stored` or the box around a ring. */
bool sieve_row(const sieve_t *sieve, const segment_t *segment, uint32_t row, buffer_t *scratch);
