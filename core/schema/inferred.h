/* How an inferred field's type and settings follow from its summary, and from nothing else. */
#pragma once

#include "core/schema/schema.h"

/* The inferred field that fits all the values of `readings`. */
field_t field_inferred(slice_t name, readings_t readings);

/* The summary of a field of which only the type and the settings are known, such as one in a schema
 * file or in format 1. */
readings_t field_implied_readings(const field_t *field, bool is_wide);

/* Makes `stored`, an inferred field, fit the values of `incoming` too. It is `invalid` only where
 * no type holds both: a vector, or a point that is an object, beside other values. */
MUST_CHECK status_t field_widen(field_t *stored, const field_t *incoming, arena_t *arena,
                                failure_t *err);

/* Whether it is text only until a later value says more: it has had nothing but blanks, or dates or
 * numbers that can be read in two ways. */
bool field_is_undecided(const field_t *field);

/* Whether it is text that has had numbers, dates or the like, and few other values or none. */
static inline bool field_is_text_by_mishap(const field_t *field) {
    return field->inferred && field->type == FIELD_TEXT && field->readings.seen & SEEN_KINDS;
}

/* Whether it is such text, or has figures, and so its bytes are not in the order of its values.
 * Those of codes such as 02134 are. */
bool field_has_false_order(const field_t *field);

/* For an inferred text field, appends why it is text and how to change that: "because …". */
void field_explain_text(const field_t *field, buffer_t *out);
/* Fails with `invalid` and that explanation. `use` is such as "sort by". */
MUST_CHECK status_t field_refuse_text(const field_t *field, const char *use, failure_t *err);

/* For the messages about a value that can be read in two ways. */
#define ORDER_REMEDY                                                                      \
    "say which comes first with --date-order dmy or mdy in an ingest, or give the field " \
    "{\"type\": \"date\", \"date_order\": \"dmy\"} or \"mdy\" with `alter`"
#define CENTURY_REMEDY "the years 30 to 68 may be of either century, so write them with four digits"
#define MARK_REMEDY                                                                        \
    "name the decimal mark with --decimal point or comma in an ingest, or give the field " \
    "{\"type\": \"float\", \"decimal\": \"point\"} or \"comma\" with `alter`"
