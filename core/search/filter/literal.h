/* The values that a filter names, and where each falls among those of a field. */
#pragma once

#include "core/schema/schema.h"

typedef struct {
    value_t value;
    /* A number's text, which may be more exact than `value`. A tree's numbers have none. */
    slice_t digits;
} literal_t;

/* A cell, or a number beyond the cells on either side. */
typedef __int128 wide_cell_t;

/* The cells before `first` are less than a literal, and those from `end` on are greater. Between
 * them is one cell, or none, or all the instants of a day. */
typedef struct {
    wide_cell_t first;
    wide_cell_t end;
} cell_range_t;

/* For an int, float, bool or date field. */
MUST_CHECK status_t literal_cell_range(const literal_t *literal, const field_t *field,
                                       cell_range_t *range, failure_t *err);

/* What readings_add says of it as a value, or 0 if it can only be text and is no figure. */
uint32_t literal_kind(const literal_t *literal);

/* `invalid` if comparing it with an inferred text field would treat a date or a number as bytes. */
MUST_CHECK status_t literal_check_text(const literal_t *literal, const field_t *field,
                                       bool is_range, failure_t *err);

MUST_CHECK status_t literal_string(const literal_t *literal, const field_t *field, slice_t *string,
                                   failure_t *err);

/* Reads an angle from -`most` to `most`. `what` names it for errors, as in "a latitude". */
MUST_CHECK status_t literal_degrees(const literal_t *literal, const char *what, double most,
                                    double *degrees, failure_t *err);

/* Reads a distance from a string such as "25km". */
MUST_CHECK status_t literal_distance(const literal_t *literal, double *distance_m, failure_t *err);

/* The metres in a unit of distance; 0 if there is no such unit. */
double literal_unit_m(slice_t name);
