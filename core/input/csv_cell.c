#include "core/input/csv_cell.h"

#include <float.h>

#include "core/base/json.h"
#include "core/base/number.h"
#include "core/schema/leaves.h"

enum { LONGEST_NUMBER_BYTES = 64 };

/* [-]whole[mark fraction][exponent] */
typedef struct {
    slice_t whole;
    decimal_mark_t mark;
    slice_t fraction;
    slice_t exponent; /* all the rest */
} numeral_t;

static numeral_t split_numeral(slice_t rest) {
    numeral_t numeral = {0};
    slice_take_any(&rest, "-");
    numeral.whole = number_take_digits(&rest);
    numeral.mark = slice_take_any(&rest, ".")   ? MARK_POINT
                   : slice_take_any(&rest, ",") ? MARK_COMMA
                                                : MARK_NONE;
    numeral.fraction = number_take_digits(&rest);
    numeral.exponent = rest;
    return numeral;
}

/* Whether programs print numbers this way. 12e34 is an identifier: they print 1.2e35 or 12e+34. */
static bool is_plain_number(slice_t text) {
    numeral_t numeral = split_numeral(text);
    if (numeral.whole.size > 1 && numeral.whole.data[0] == '0') {
        return false;
    }
    if (numeral.mark) {
        return numeral.fraction.size && numeral.whole.size <= DBL_DECIMAL_DIG;
    }
    slice_t exponent = numeral.exponent;
    return numeral.whole.size &&
           (exponent.size == 0 ||
            (exponent.size > 2 && (exponent.data[1] == '+' || exponent.data[1] == '-')));
}

static bool parse_number(slice_t text, notation_t notation, value_t *number) {
    *number = value_int(0);
    if (text.size == 0 || text.size > LONGEST_NUMBER_BYTES) {
        return false;
    }
    if (number_parse_int(text, &number->integer)) {
        return true;
    }
    char copy[LONGEST_NUMBER_BYTES];
    bool whole = true;
    for (size_t i = 0; i < text.size; i++) {
        char letter = text.data[i];
        copy[i] = (char)(letter == ',' && notation == NOTATION_CELLS_COMMAS ? '.' : letter);
        whole &= letter != '.' && letter != ',' && letter != 'e' && letter != 'E';
    }
    *number = value_float(0);
    return !whole && number_parse_float((slice_t){copy, text.size}, &number->real);
}

value_t csv_cell_scalar(slice_t cell, notation_t notation) {
    slice_t text = slice_trim(cell);
    value_t number;
    if (is_plain_number(text) && parse_number(text, notation, &number)) {
        return number;
    }
    bool truth = slice_is_any_case(text, "true");
    return truth || slice_is_any_case(text, "false") ? value_bool(truth) : value_text(cell);
}

bool csv_cell_json(slice_t cell, value_t *value, arena_t *arena) {
    slice_t text = slice_trim(cell);
    failure_t ignored;
    return text.size && (text.data[0] == '[' || text.data[0] == '{') &&
           json_parse(value, text, arena, &ignored) == STATUS_OK;
}

/* In a column that the user declared numeric, 007 and +33 are numbers too. */
static value_t number_value(slice_t cell, notation_t notation, const field_t *field) {
    value_t value;
    if (field->inferred || !parse_number(cell, notation, &value)) {
        value = csv_cell_scalar(cell, notation);
    }
    if (field->type == FIELD_FLOAT && value.kind == VALUE_INT &&
        leaf_int_fits_float(value.integer)) {
        return value_float((double)value.integer);
    }
    return value;
}

value_t csv_cell_value(slice_t cell, notation_t notation, const field_t *field, arena_t *arena) {
    if (field->type == FIELD_TEXT || field->type == FIELD_KEYWORD) {
        return value_text(cell);
    }
    value_t value;
    if (csv_cell_json(cell, &value, arena)) {
        return value;
    }
    cell = slice_trim(cell);
    if (field->type == FIELD_INT || field->type == FIELD_FLOAT) {
        return number_value(cell, notation, field);
    }
    if (field->type == FIELD_BOOL) {
        bool digit = !field->inferred && (slice_is(cell, "0") || slice_is(cell, "1"));
        return digit ? value_bool(slice_is(cell, "1")) : csv_cell_scalar(cell, notation);
    }
    return value_text(cell);
}

decimal_mark_t csv_cell_mark(slice_t cell, bool *ambiguous) {
    numeral_t numeral = split_numeral(slice_trim(cell));
    *ambiguous = numeral.whole.size >= 1 && numeral.whole.size <= 3 &&
                 numeral.whole.data[0] != '0' && numeral.fraction.size == 3 &&
                 numeral.exponent.size == 0;
    return numeral.mark;
}
