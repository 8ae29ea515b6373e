/* What the values of one input say of one field, and the field that follows from that. */
#pragma once

#include "core/input/warnings.h"

enum { LENGTHS_KEPT = 8 };

/* How many values were lists of `length` numbers. A row's lone numbers count once, as length 1. */
typedef struct {
    size_t length;
    uint64_t count;
    row_place_t first;
} length_t;

/* Start with all zeros. */
typedef struct {
    readings_t readings;
    uint32_t seen; /* all that readings_add has returned */
    type_warning_t warning;
    example_t misfit; /* the first value that the known field's type did not take */

    length_t lengths[LENGTHS_KEPT];
    uint64_t length_total; /* including lengths that did not fit in `lengths` */
    uint64_t others;       /* values that are neither numbers nor blank */
    uint64_t last_lone_row;
    uint32_t file_dimensions; /* where a file of vectors fills the field */
} field_tally_t;

/* Where a value was found. */
typedef struct {
    slice_t name;
    const field_t *known; /* or NULL */
    uint64_t row;         /* from 1 */
    row_place_t place;
    arena_t *arena; /* for what the tally keeps */
    arena_t *scratch;
} tally_context_t;

/* Adds a leaf's value, or a CSV cell. It is `invalid` if that is a list that was printed in part.
 */
MUST_CHECK status_t field_tally_add(field_tally_t *tally, const value_t *value,
                                    const tally_context_t *context, failure_t *err);

/* What the user has said of the values that can be read in two ways. */
typedef struct {
    date_order_t date_order;
    decimal_mark_t decimal;
} told_t;

/* The field that fits these values and those of `known`, which may be NULL. Values that no type
 * holds beside the others are left for document_parse to refuse, with their rows. */
MUST_CHECK status_t field_tally_field(const field_tally_t *tally, slice_t name,
                                      const field_t *known, told_t told, field_t *out,
                                      arena_t *arena, failure_t *err);
