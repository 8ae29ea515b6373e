/* No comparison rounds: a number is placed between the two values of the field's type that enclose
 * it. Only against a float field does a fraction mean the nearest float, as in a document. */
#include "core/search/filter/literal.h"

#include <math.h>

#include "core/base/json.h"
#include "core/base/number.h"
#include "core/schema/inferred.h"
#include "core/segment/columns/column.h"

/* Further from 0 than any int. */
#define FAR ((wide_cell_t)1 << 64)

static status_t refuse(const literal_t *literal, const char *expected, failure_t *err) {
    buffer_t json = {0};
    json_append(&json, &literal->value);
    slice_t shown = literal->digits.size ? literal->digits : buffer_slice(&json);
    if (literal->value.kind == VALUE_NULL) {
        failure_format(err, STATUS_INVALID,
                       "expected %s, found null; NOT EXISTS finds missing values", expected);
    } else {
        failure_format(err, STATUS_INVALID, "expected %s, found %s: %.*s", expected,
                       value_kind_name(literal->value.kind), SLICE_ARGS(shown));
    }
    buffer_free(&json);
    return failure_code(err);
}

static status_t mismatch(const literal_t *literal, const field_t *field, const char *expected,
                         failure_t *err) {
    (void)refuse(literal, expected, err);
    return failure_wrap(err, "field \"%.*s\" is of type %s", SLICE_ARGS(field->name),
                        field_type_name(field->type));
}

/* A number's sign, its whole part (at most FAR), and whether it has a fraction. */
typedef struct {
    bool negative;
    wide_cell_t whole;
    bool fraction;
} magnitude_t;

static magnitude_t magnitude_of_float(double real) {
    double size = MINIMUM(fabs(real), (double)FAR);
    return (magnitude_t){real < 0, (wide_cell_t)size, size != floor(size)};
}

static wide_cell_t append_digit(wide_cell_t number, int digit) {
    return MINIMUM(number * 10 + digit, FAR);
}

/* `text` is a number that number_parse_float accepts. */
static magnitude_t magnitude_of_digits(slice_t text) {
    magnitude_t magnitude = {.negative = text.data[0] == '-'};
    text = slice_from(text, text.data[0] == '-' || text.data[0] == '+');
    size_t end = 0;
    while (end < text.size && text.data[end] != 'e' && text.data[end] != 'E') {
        end++;
    }
    int64_t exponent = 0;
    if (end < text.size && !number_parse_int(slice_from(text, end + 1), &exponent)) {
        exponent = INT64_MIN; /* the number is finite, so it is tiny or 0 */
    }
    const char *point = memchr(text.data, '.', end);
    wide_cell_t whole_digits = (wide_cell_t)exponent + (point ? point - text.data : (ptrdiff_t)end);
    for (size_t i = 0; i < end; i++) {
        if (text.data[i] == '.') {
            continue;
        }
        if (whole_digits-- > 0) {
            magnitude.whole = append_digit(magnitude.whole, text.data[i] - '0');
        } else {
            magnitude.fraction |= text.data[i] != '0';
        }
    }
    for (; whole_digits > 0 && magnitude.whole > 0 && magnitude.whole < FAR; whole_digits--) {
        magnitude.whole = append_digit(magnitude.whole, 0);
    }
    return magnitude;
}

static cell_range_t only(uint64_t cell) {
    return (cell_range_t){cell, (wide_cell_t)cell + 1};
}

static cell_range_t among_ints(const literal_t *literal) {
    if (literal->value.kind == VALUE_INT) {
        return only(cell_of_int(literal->value.integer));
    }
    magnitude_t size = literal->digits.size ? magnitude_of_digits(literal->digits)
                                            : magnitude_of_float(literal->value.real);
    wide_cell_t ceiling =
        cell_of_int(0) + (size.negative ? -size.whole : size.whole + size.fraction);
    return (cell_range_t){ceiling, ceiling + !size.fraction};
}

static cell_range_t among_floats(const value_t *number) {
    double nearest = value_number(number);
    cell_range_t range = only(cell_of_float(nearest));
    if (number->kind == VALUE_INT && (wide_cell_t)nearest < number->integer) {
        range.first = range.end;
    } else if (number->kind == VALUE_INT && (wide_cell_t)nearest > number->integer) {
        range.end = range.first;
    }
    return range;
}

/* Where documents have had "96" or "true" in quotes, a filter may have them too. */
static literal_t unquoted(const literal_t *literal, const field_t *field) {
    numeral_t numeral;
    bool truth;
    if (literal->value.kind != VALUE_TEXT || !(field->readings.seen & SEEN_QUOTED)) {
        return *literal;
    }
    if (numeral_parse(literal->value.text, &numeral) && (!numeral.open || field->decimal)) {
        return (literal_t){.value = numeral_value(&numeral, field->decimal)};
    }
    return truth_parse(literal->value.text, false, &truth) ? (literal_t){.value = value_bool(truth)}
                                                           : *literal;
}

/* 30.06.23 is taken too, where it shows the order that the field's own dates have. */
static bool read_date(const value_t *value, const field_t *field, date_t *date) {
    written_date_t written;
    return value->kind == VALUE_TEXT && written_date_parse(value->text, &written) &&
           (!written.is_code || (written.shows && written.shows == field->date_order)) &&
           written_date_in_order(&written, ORDER_UNKNOWN, date);
}

status_t literal_cell_range(const literal_t *given, const field_t *field, cell_range_t *range,
                            failure_t *err) {
    const literal_t read = unquoted(given, field);
    const literal_t *literal = &read;
    const value_t *value = &literal->value;
    if (field->type == FIELD_BOOL) {
        if (value->kind != VALUE_BOOL) {
            return mismatch(literal, field, "true or false", err);
        }
        *range = only(cell_of_int(value->flag));
    } else if (field->type == FIELD_DATE) {
        date_t date;
        if (!read_date(value, field, &date)) {
            return mismatch(literal, field,
                            "a real date in ISO 8601, such as 2024-02-29 or 2024-02-29T12:00:00Z, "
                            "or one that can be read in only one way",
                            err);
        }
        *range = only(cell_of_int(date.time_us));
        range->end += date.whole_day ? DAY_US - 1 : 0;
    } else if (value_is_number(value)) {
        *range = field->type == FIELD_INT ? among_ints(literal) : among_floats(value);
    } else if (literal_kind(literal) & SEEN_DATE) {
        return failure_set(
            err, STATUS_INVALID,
            "field \"%.*s\" is of type %s: expected a number, found a date; if its numbers are "
            "times, give it {\"type\": \"date\"} and their \"epoch\" with `alter`",
            SLICE_ARGS(field->name), field_type_name(field->type));
    } else {
        return mismatch(literal, field, "a number", err);
    }
    return STATUS_OK;
}

uint32_t literal_kind(const literal_t *literal) {
    uint32_t seen = literal->value.kind == VALUE_TEXT || value_is_number(&literal->value)
                        ? readings_add(&(readings_t){0}, &literal->value, false)
                        : 0;
    return seen & SEEN_TEXT ? seen & SEEN_FIGURE : seen;
}

static bool has_digit(const value_t *value) {
    bool found = false;
    for (size_t i = 0; value->kind == VALUE_TEXT && i < value->text.size; i++) {
        found |= value->text.data[i] >= '0' && value->text.data[i] <= '9';
    }
    return found;
}

status_t literal_check_text(const literal_t *literal, const field_t *field, bool is_range,
                            failure_t *err) {
    bool is_mishap = field_is_text_by_mishap(field);
    if (!field->inferred || !(is_range || is_mishap)) {
        return STATUS_OK;
    }
    uint32_t kind = literal_kind(literal);
    /* Equal strings are equal values, unless the field spells a date in another way. */
    bool is_date = kind & SEEN_DATE &&
                   (is_range || (field->readings.seen & SEEN_DATE && !(kind & SEEN_NEEDS_ORDER)));
    bool is_number = kind & SEEN_NUMBER && (is_range || !(kind & SEEN_QUOTED));
    bool is_figure = is_range && (kind & SEEN_FIGURE ||
                                  (field_has_false_order(field) && has_digit(&literal->value)));
    return is_date     ? field_refuse_text(field, "compare a date with", err)
           : is_number ? field_refuse_text(field, "compare a number with", err)
           : is_figure
               ? field_refuse_text(field, "take a range of dates, times or amounts from", err)
               : STATUS_OK;
}

status_t literal_string(const literal_t *literal, const field_t *field, slice_t *string,
                        failure_t *err) {
    if (literal->value.kind != VALUE_TEXT) {
        return mismatch(literal, field, "a string in quotes", err);
    }
    *string = literal->value.text;
    return STATUS_OK;
}

status_t literal_degrees(const literal_t *literal, const char *what, double most, double *degrees,
                         failure_t *err) {
    if (!value_is_number(&literal->value)) {
        return refuse(literal, what, err);
    }
    *degrees = value_number(&literal->value);
    if (fabs(*degrees) > most) {
        return failure_set(err, STATUS_INVALID, "%s is from %g to %g, not %.15g", what, -most, most,
                           *degrees);
    }
    return STATUS_OK;
}

static const struct {
    const char *name;
    double metres;
} UNITS[] = {{"m", 1}, {"km", 1000}, {"mi", 1609.344}};

double literal_unit_m(slice_t name) {
    for (size_t i = 0; i < COUNT_OF(UNITS); i++) {
        if (slice_is_any_case(name, UNITS[i].name)) {
            return UNITS[i].metres;
        }
    }
    return 0;
}

status_t literal_distance(const literal_t *literal, double *distance_m, failure_t *err) {
    slice_t text = literal->value.kind == VALUE_TEXT ? literal->value.text : (slice_t){0};
    size_t end = text.size;
    while (end && text.data[end - 1] > '9') {
        end--;
    }
    double unit_m = literal_unit_m(slice_from(text, end));
    double number;
    if (unit_m == 0 || !number_parse_float(slice_trim((slice_t){text.data, end}), &number) ||
        number < 0) {
        return refuse(literal, "a distance of 0 or more in m, km or mi, such as 25km", err);
    }
    *distance_m = number * unit_m;
    return STATUS_OK;
}
