/* Whether the strings of a field look like the names of their rows: short, mostly letters, one to a
 * row, and mostly distinct. The answers do not depend on the order of the rows. */
#pragma once

#include "core/base/arena.h"

/* All zeros is empty. */
typedef struct {
    uint64_t values;
    uint64_t rows; /* that have any */
    uint64_t last_row;
    uint64_t bytes;
    uint64_t letters;   /* among the bytes; a space counts as one */
    uint64_t addresses; /* values that are a URL, a path or an e-mail address */
    uint64_t *least;    /* the least few hashes of the values, ascending and distinct */
    size_t least_count;
} name_tally_t;

/* `row` counts from 1. */
void name_tally_add(name_tally_t *tally, slice_t text, uint64_t row, arena_t *arena);

/* `rows` counts all rows, with or without a value. Too few of them show nothing. */
bool name_tally_has_names(const name_tally_t *tally, uint64_t rows);
