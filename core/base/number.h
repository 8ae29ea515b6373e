/* Decimal numbers to and from text, whatever the locale. */
#pragma once

#include "core/base/buffer.h"

/* Consumes and returns the ASCII digits at the front of `rest`, if any. */
slice_t number_take_digits(slice_t *rest);
/* Parses all of `text` as an optional sign and digits; false for other text, or on overflow. */
bool number_parse_int(slice_t text, int64_t *number);
/* Parses all of `text` as a finite decimal number, correctly rounded. */
bool number_parse_float(slice_t text, double *number);

/* Prints few enough digits to read well, and enough to parse back to the same bits. A whole number
 * ends in ".0", so that it stays a float. The number must be finite. */
void number_append_float(buffer_t *out, double number);
/* Prints a float32 so that it parses back to the same bits, either directly or through a double.
 * That double prints as the same text. */
void number_append_float32(buffer_t *out, float number);
/* The slow twin of those two, and their fallback for very large or small numbers. */
void number_append_by_search(buffer_t *out, double number, bool is_float32);

void number_append_int(buffer_t *out, int64_t number);
