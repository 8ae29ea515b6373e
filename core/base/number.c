#include "core/base/number.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>

/* glibc returns a static object for the "C" locale, so there is nothing to cache or free. */
static locale_t plain_locale(void) {
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

slice_t number_take_digits(slice_t *rest) {
    slice_t digits = {rest->data, 0};
    while (digits.size < rest->size && rest->data[digits.size] >= '0' &&
           rest->data[digits.size] <= '9') {
        digits.size++;
    }
    *rest = slice_from(*rest, digits.size);
    return digits;
}

bool number_parse_int(slice_t text, int64_t *number) {
    bool negative = text.size && text.data[0] == '-';
    size_t first = text.size && (negative || text.data[0] == '+') ? 1 : 0;
    *number = 0;
    for (size_t i = first; i < text.size; i++) {
        int digit = text.data[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, negative ? -digit : digit, number)) {
            return false;
        }
    }
    return first < text.size;
}

bool number_parse_float(slice_t text, double *number) {
    char copy[400];
    if (text.size == 0 || text.size >= sizeof copy) {
        return false;
    }
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    if (strspn(copy, "0123456789+-.eE") != text.size) { /* strtod also takes hex and "nan" */
        return false;
    }
    char *end;
    *number = strtod_l(copy, &end, plain_locale());
    return end == copy + text.size && isfinite(*number);
}

static bool reads_back(const char *text, double number, bool is_float32) {
    double read = strtod(text, NULL);
    return is_float32 ? (float)read == number && strtof(text, NULL) == number : read == number;
}

void number_append_by_search(buffer_t *out, double number, bool is_float32) {
    assert(isfinite(number));
    char text[40];
    locale_t previous = uselocale(plain_locale());
    for (int digits = is_float32 ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if (reads_back(text, number, is_float32)) {
            break;
        }
    }
    /* Print it with a double's precision, which decides when %g switches to an exponent. */
    if (is_float32 && strstr(text, "e+")) {
        snprintf(text, sizeof text, "%.*g", DBL_DIG, strtod(text, NULL));
    }
    uselocale(previous);
    buffer_append_slice(out, slice_of(text));
    if (!strpbrk(text, ".e")) {
        buffer_append_slice(out, SLICE(".0"));
    }
}

/* Writes `magnitude` with a point before its last `decimals` digits, if any. */
static void append_digits(buffer_t *out, bool negative, uint64_t magnitude, int decimals) {
    char text[32];
    char *first = text + sizeof text;
    for (int place = 0; magnitude || place <= decimals; place++, magnitude /= 10) {
        if (place == decimals && decimals) {
            *--first = '.';
        }
        *--first = (char)('0' + magnitude % 10);
    }
    if (negative) {
        *--first = '-';
    }
    buffer_append(out, first, (size_t)(text + sizeof text - first));
}

void number_append_int(buffer_t *out, int64_t number) {
    append_digits(out, number < 0, number < 0 ? -(uint64_t)number : (uint64_t)number, 0);
}

/* Whether the number is exactly halfway between two float32s: its extra 29 bits are 1000…. */
static bool lies_between_floats(double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return (bits & 0x1fffffff) == 0x10000000;
}

/* The fast path, without printf. Dividing an exact integer by an exact power of ten rounds just as
 * strtod does, so we can try more and more decimals until the number reads back. The first try has
 * FLT_DIG or DBL_DIG digits: if fewer would do, it is those with zeros after them. */
static bool append_plain(buffer_t *out, double number, bool is_float32) {
    static const double scales[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
                                    1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19};
    double size = fabs(number);
    if (size < 0x1p-13 || size >= 1e6) {
        return false;
    }
    int decimals = (is_float32 ? FLT_DIG : DBL_DIG) + 3;
    for (size_t i = 1; size * 1e4 >= scales[i] && decimals > 1; i++) {
        decimals--;
    }
    for (; size * scales[decimals] < 1e15; decimals++) {
        double digits = rint(size * scales[decimals]);
        double read = digits / scales[decimals];
        if (is_float32 ? (float)read == size && !lies_between_floats(read) : read == size) {
            uint64_t magnitude = (uint64_t)(int64_t)digits;
            for (; decimals > 1 && magnitude % 10 == 0; decimals--) {
                magnitude /= 10;
            }
            append_digits(out, number < 0, magnitude, decimals);
            return true;
        }
    }
    return false;
}

void number_append_float(buffer_t *out, double number) {
    if (!append_plain(out, number, false)) {
        number_append_by_search(out, number, false);
    }
}

void number_append_float32(buffer_t *out, float number) {
    if (!append_plain(out, number, true)) {
        number_append_by_search(out, number, true);
    }
}
