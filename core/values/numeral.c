/* A numeral is runs of digits with marks between them, an exponent, and signs on either side. */
#include "core/values/numeral.h"

#include <float.h>
#include <unictype.h>
#include <unistr.h>

#include "core/base/number.h"
#include "core/values/blank.h"

enum { LONGEST_NUMERAL_BYTES = 64, MOST_RUNS = 10 };

typedef struct {
    char sign; /* '-', '+', '(' or 0 */
    uint32_t unit;
    slice_t runs[MOST_RUNS];
    char marks[MOST_RUNS]; /* before each run: '.', ',', ' ' or '\'' */
    size_t run_count;
    slice_t exponent; /* with its "e" */
} numeral_parts_t;

static bool starts_with_digit(slice_t text) {
    return text.size && text.data[0] >= '0' && text.data[0] <= '9';
}

static void take_sign(slice_t *text, numeral_parts_t *parts) {
    if (parts->sign) {
        return;
    }
    if (slice_take_any(text, "-") || take_prefix(text, SLICE("\u2212"))) {
        parts->sign = '-';
    } else if (text->size && (text->data[0] == '+' || text->data[0] == '(')) {
        parts->sign = text->data[0];
        *text = slice_from(*text, 1);
    }
}

/* A currency sign may follow one or two capitals, as in R$ and US$. They go above its code point.
 */
static bool take_currency(slice_t *text, numeral_parts_t *parts) {
    slice_t rest = *text;
    uint32_t letters = 0;
    for (int i = 0; i < 2 && rest.size && rest.data[0] >= 'A' && rest.data[0] <= 'Z'; i++) {
        letters = letters << 5 | (uint32_t)(rest.data[0] - 'A' + 1);
        rest = slice_from(rest, 1);
    }
    if (parts->unit || !rest.size || (rest.data[0] != '$' && (uint8_t)rest.data[0] < 0x80)) {
        return false;
    }
    ucs4_t sign;
    size_t size = (size_t)u8_mbtouc(&sign, (const uint8_t *)rest.data, rest.size);
    if (!uc_is_property_currency_symbol(sign)) {
        return false;
    }
    parts->unit = letters << 21 | sign;
    *text = slice_from(rest, size);
    return true;
}

static void take_last_unit(slice_t *text, numeral_parts_t *parts) {
    take_spaces(text);
    if (!parts->unit && slice_take_any(text, "%")) {
        parts->unit = '%';
    }
    take_currency(text, parts);
}

/* Consumes a mark only if a digit follows it. */
static char take_mark(slice_t *text) {
    slice_t rest = *text;
    int mark = slice_take_any(&rest, ".,'")          ? text->data[0]
               : take_space(&rest)                   ? ' '
               : take_prefix(&rest, SLICE("\u2019")) ? '\''
                                                     : 0;
    if (!mark || !starts_with_digit(rest)) {
        return 0;
    }
    *text = rest;
    return (char)mark;
}

static void take_runs(slice_t *text, numeral_parts_t *parts) {
    parts->runs[parts->run_count++] = number_take_digits(text);
    while (parts->run_count < MOST_RUNS && (parts->marks[parts->run_count] = take_mark(text))) {
        parts->runs[parts->run_count++] = number_take_digits(text);
    }
}

static void take_exponent(slice_t *text, numeral_parts_t *parts) {
    slice_t rest = *text;
    if (slice_take_any(&rest, "eE")) {
        slice_take_any(&rest, "+-");
        if (number_take_digits(&rest).size) {
            parts->exponent = (slice_t){text->data, text->size - rest.size};
            *text = rest;
        }
    }
}

static bool is_decimal_mark(char mark) {
    return mark == '.' || mark == ',';
}

static bool split(slice_t text, numeral_parts_t *parts, bool *has_bare_point) {
    take_spaces(&text);
    take_sign(&text, parts);
    if (take_currency(&text, parts)) {
        take_spaces(&text);
        take_sign(&text, parts);
    }
    take_runs(&text, parts);
    if (!parts->runs[0].size && (parts->run_count != 2 || !is_decimal_mark(parts->marks[1]))) {
        return false;
    }
    *has_bare_point = parts->run_count == 1 && slice_take_any(&text, ".");
    take_exponent(&text, parts);
    take_last_unit(&text, parts);
    if (parts->sign == '(' && !slice_take_any(&text, ")")) {
        return false;
    }
    /* Ledgers put the minus last. After plain digits it is more likely a span, as in 1990-. */
    if (!parts->sign && parts->run_count > 1 && slice_take_any(&text, "-")) {
        parts->sign = '-';
    }
    take_last_unit(&text, parts);
    take_spaces(&text);
    return text.size == 0;
}

/* Whether the first `count` runs are a whole number in groups of three, or in India's of two. */
static bool is_grouped(const numeral_parts_t *parts, size_t count) {
    const slice_t *runs = parts->runs;
    size_t group = parts->marks[1] == ',' && count > 2 && runs[1].size == 2 ? 2 : 3;
    bool holds = runs[0].size && runs[0].size <= group && runs[0].data[0] != '0';
    for (size_t i = 1; holds && i < count; i++) {
        holds = parts->marks[i] == parts->marks[1] && runs[i].size == (i + 1 < count ? group : 3);
    }
    return holds && !parts->exponent.size;
}

/* Reads the runs with a point before the one at `whole_count`, if there is one. */
static bool read_number(const numeral_parts_t *parts, size_t whole_count, value_t *number) {
    char plain[LONGEST_NUMERAL_BYTES + 1];
    size_t size = 0;
    if (parts->sign == '-' || parts->sign == '(') {
        plain[size++] = '-';
    }
    for (size_t i = 0; i < parts->run_count; i++) {
        if (i == whole_count) {
            plain[size++] = '.';
        }
        memcpy(plain + size, parts->runs[i].data, parts->runs[i].size);
        size += parts->runs[i].size;
    }
    if (parts->exponent.size) {
        memcpy(plain + size, parts->exponent.data, parts->exponent.size);
        size += parts->exponent.size;
    } else if (whole_count == parts->run_count) {
        *number = value_int(0);
        return number_parse_int((slice_t){plain, size}, &number->integer);
    }
    *number = value_float(0);
    return number_parse_float((slice_t){plain, size}, &number->real);
}

/* Programs print 1.2e35 or 12e+34, so 12e34 is a name. A plus before digits alone is a phone's. */
static bool is_code(const numeral_parts_t *parts, size_t whole_count) {
    size_t digits = 0;
    for (size_t i = 0; i < whole_count; i++) {
        digits += parts->runs[i].size;
    }
    if (digits > 1 && parts->runs[0].data[0] == '0') {
        return true;
    }
    if (whole_count < parts->run_count) {
        return digits > DBL_DECIMAL_DIG;
    }
    return (parts->sign == '+' && !parts->unit) ||
           (parts->exponent.size && starts_with_digit(slice_from(parts->exponent, 1)));
}

static decimal_mark_t mark_named(char mark) {
    return mark == '.' ? MARK_POINT : mark == ',' ? MARK_COMMA : MARK_NONE;
}

/* Accounts show a zero as a dash beside the currency sign: $ - or - €. */
static bool read_dash(slice_t text, numeral_t *out) {
    numeral_parts_t parts = {0};
    take_spaces(&text);
    take_currency(&text, &parts);
    take_spaces(&text);
    if (!slice_take_any(&text, "-")) {
        return false;
    }
    take_spaces(&text);
    take_currency(&text, &parts);
    *out = (numeral_t){.number = value_int(0), .unit = parts.unit};
    return parts.unit && !text.size;
}

/* East Asian keyboards type wide forms of ASCII, which lie in its order from U+FF01 on. */
static slice_t narrowed(slice_t text, char *out) {
    enum { FIRST_WIDE = 0xff01, LAST_WIDE = 0xff5e };
    size_t size = 0;
    for (size_t at = 0, step; at < text.size; at += step) {
        ucs4_t letter;
        step = (size_t)u8_mbtouc(&letter, (const uint8_t *)text.data + at, text.size - at);
        if (letter >= FIRST_WIDE && letter <= LAST_WIDE) {
            out[size++] = (char)(letter - FIRST_WIDE + '!');
        } else {
            memcpy(out + size, text.data + at, step);
            size += step;
        }
    }
    return (slice_t){out, size};
}

bool numeral_parse(slice_t text, numeral_t *out) {
    text = slice_trim(text);
    if (!text.size || text.size > LONGEST_NUMERAL_BYTES) {
        return false;
    }
    char narrow[LONGEST_NUMERAL_BYTES];
    text = memchr(text.data, 0xef, text.size) ? narrowed(text, narrow) : text;
    numeral_parts_t parts = {0};
    bool has_bare_point;
    if (!split(text, &parts, &has_bare_point)) {
        return (parts.unit || parts.sign) && read_dash(text, out);
    }
    size_t count = parts.run_count;
    char first = parts.marks[1];
    char last = parts.marks[count - 1];
    bool has_fraction = is_decimal_mark(last) && (count == 2 || last != first);
    size_t whole_count = count - has_fraction;
    bool is_address = first == '.' && !has_fraction && count == 4 && !parts.unit;
    if (whole_count > 1 && (!is_grouped(&parts, whole_count) || is_address)) {
        return false;
    }
    *out =
        (numeral_t){.unit = parts.unit, .is_code = has_bare_point || is_code(&parts, whole_count)};
    value_t thousands;
    if (has_fraction && count == 2 && is_grouped(&parts, 2) && read_number(&parts, 2, &thousands)) {
        out->open = mark_named(last);
        out->thousands = thousands.integer;
    } else if (has_fraction) {
        out->shows = mark_named(last);
    } else if (is_decimal_mark(first)) {
        out->shows = first == ',' ? MARK_POINT : MARK_COMMA;
    }
    return read_number(&parts, whole_count, &out->number);
}

bool truth_parse(slice_t text, bool loosely, bool *truth) {
    static const char *const words[] = {"false", "true", "0", "1", "f", "t", "n", "y", "no", "yes"};
    text = slice_trim(text);
    for (size_t i = 0; i < (loosely ? COUNT_OF(words) : 2); i++) {
        if (slice_is_any_case(text, words[i])) {
            *truth = i % 2;
            return true;
        }
    }
    return false;
}
