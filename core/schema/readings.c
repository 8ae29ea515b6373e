#include "core/schema/readings.h"

#include <float.h>
#include <stdio.h>

#include "core/base/hash.h"
#include "core/values/blank.h"
#include "core/values/figure.h"
#include "core/values/point.h"

static uint32_t agree(uint32_t a, uint32_t b) {
    return !a || a == b ? b : !b ? a : READINGS_MIXED;
}

static void forget_if_text(readings_t *readings) {
    if (readings->seen & SEEN_TEXT) {
        *readings = (readings_t){.seen = readings->seen & (SEEN_TEXT | SEEN_OBJECT)};
    }
}

static void spell_stray(char stray[static STRAY_BYTES], slice_t text) {
    if (text.size < STRAY_BYTES && !memchr(text.data, '\0', text.size)) {
        memcpy(stray, text.data, text.size);
        return;
    }
    size_t size = MINIMUM(text.size - 1, STRAY_BYTES - sizeof STRAY_CUT "01234567");
    while (size && (text.data[size] & 0xc0) == 0x80) {
        size--;
    }
    snprintf(stray, STRAY_BYTES, "%.*s" STRAY_CUT "%08x", (int)size, text.data,
             (unsigned)hash_bytes(text));
}

static void add_stray(readings_t *readings, slice_t text) {
    char carried[STRAY_BYTES] = {0};
    spell_stray(carried, text);
    for (size_t i = 0; i < STRAYS_KEPT && carried[0]; i++) {
        char *kept = readings->strays[i];
        int order = kept[0] ? memcmp(carried, kept, STRAY_BYTES) : -1;
        if (order == 0) {
            return;
        }
        if (order < 0) {
            char displaced[STRAY_BYTES];
            memcpy(displaced, kept, STRAY_BYTES);
            memcpy(kept, carried, STRAY_BYTES);
            memcpy(carried, displaced, STRAY_BYTES);
        }
    }
    readings->seen |= carried[0] ? SEEN_TEXT : 0;
}

readings_t readings_join(readings_t a, readings_t b) {
    a.seen |= b.seen;
    a.length = agree(a.length, b.length);
    a.unit = agree(a.unit, b.unit);
    for (size_t i = 0; i < STRAYS_KEPT && b.strays[i][0]; i++) {
        add_stray(&a, slice_of(b.strays[i]));
    }
    forget_if_text(&a);
    return a;
}

static uint32_t see_number(const value_t *number) {
    return SEEN_NUMBER | (number->kind != VALUE_INT         ? SEEN_FRACTION
                          : int_fits_float(number->integer) ? 0
                                                            : SEEN_WIDE);
}

static uint32_t see_item(const value_t *number) {
    const int64_t longest = INT64_C(1) << FLT_MANT_DIG;
    bool is_long =
        number->kind == VALUE_INT && (number->integer > longest || number->integer < -longest);
    return see_number(number) | (is_long ? SEEN_LONG_ITEM : 0);
}

static uint32_t see_numeral(const numeral_t *numeral, bool is_cell) {
    static const uint32_t shown[MARK_COUNT] = {0, SEEN_DECIMAL_POINT, SEEN_DECIMAL_COMMA};
    static const uint32_t open[MARK_COUNT] = {0, SEEN_OPEN_POINT, SEEN_OPEN_COMMA};
    static const uint32_t in_cell[MARK_COUNT] = {0, SEEN_CELL_POINT, SEEN_CELL_COMMA};
    return (numeral->open ? SEEN_NUMBER : see_number(&numeral->number)) |
           (numeral->unit ? 0 : SEEN_NO_UNIT) | (numeral->is_code ? SEEN_TEXT | SEEN_CODE : 0) |
           (is_cell ? in_cell[numeral->shows]
                    : SEEN_QUOTED | shown[numeral->shows] | open[numeral->open]);
}

static uint32_t see_date(const written_date_t *date) {
    static const uint32_t shown[] = {0, SEEN_DAY_FIRST, SEEN_MONTH_FIRST};
    return SEEN_DATE | shown[date->shows] | (date->is_open ? SEEN_OPEN_ORDER : 0) |
           (date->is_code ? SEEN_DOUBTFUL_DATE
            : date->shows ? SEEN_SURE_ORDER
                          : 0);
}

static uint32_t see_string(const value_t *value, bool is_cell, uint32_t *unit) {
    written_date_t date;
    numeral_t numeral;
    if (written_date_parse(value->text, &date)) {
        return see_date(&date);
    }
    if (date.lacks_century) {
        return SEEN_TEXT | SEEN_FIGURE | SEEN_NO_CENTURY;
    }
    if (numeral_parse(value->text, &numeral)) {
        *unit = numeral.unit;
        return see_numeral(&numeral, is_cell);
    }
    if (truth_parse(value->text, false, &(bool){0})) {
        return SEEN_BOOL | (is_cell ? 0 : SEEN_QUOTED);
    }
    return text_is_blank(value->text)         ? 0
           : point_read(value, &(point_t){0}) ? SEEN_POINT
                                              : SEEN_TEXT;
}

static uint32_t see(const value_t *value, bool is_cell, uint32_t *unit) {
    switch (value->kind) {
    case VALUE_NULL:
        return 0;
    case VALUE_BOOL:
        return SEEN_BOOL;
    case VALUE_TEXT:
        return see_string(value, is_cell, unit);
    case VALUE_BYTES:
        return SEEN_TEXT;
    case VALUE_OBJECT:
        return SEEN_POINT | (is_cell ? 0 : SEEN_OBJECT);
    case VALUE_ARRAY: {
        uint32_t seen = SEEN_UNQUOTED;
        for (size_t i = 0; i < value->count; i++) {
            seen |= see_item(&value->items[i]);
        }
        return seen;
    }
    default:
        return see_number(value) | SEEN_UNQUOTED;
    }
}

/* `seen` is what is known of the string so far, and the result is all of it. */
static uint32_t add_text(readings_t *readings, slice_t text, uint32_t seen) {
    static const uint32_t by_figure[] = {0, SEEN_CODE, SEEN_ORDERED_FIGURE, SEEN_FIGURE};
    if (readings->seen & SEEN_TEXT) {
        return seen;
    }
    seen |= by_figure[figure_of(text)];
    if (seen & SEEN_FIGURES) {
        readings->seen |= seen & SEEN_FIGURES;
    } else {
        readings->seen |= seen & SEEN_CODE;
        add_stray(readings, text);
    }
    return seen;
}

uint32_t readings_add(readings_t *readings, const value_t *value, bool is_cell) {
    uint32_t unit = 0;
    uint32_t seen = see(value, is_cell, &unit);
    if (seen & SEEN_TEXT && value->kind == VALUE_TEXT) {
        seen = add_text(readings, value->text, seen);
    } else {
        uint32_t length = value->kind == VALUE_ARRAY ? (uint32_t)value->count : 1;
        readings->seen |= seen;
        readings->length = agree(readings->length, seen & SEEN_NUMBER ? length : 0);
        readings->unit = agree(readings->unit, unit);
    }
    forget_if_text(readings);
    return seen;
}

date_order_t seen_order(uint32_t seen) {
    seen &= SEEN_DAY_FIRST | SEEN_MONTH_FIRST;
    return seen == SEEN_DAY_FIRST     ? ORDER_DAY_FIRST
           : seen == SEEN_MONTH_FIRST ? ORDER_MONTH_FIRST
                                      : ORDER_UNKNOWN;
}

decimal_mark_t seen_mark(uint32_t seen) {
    uint32_t told = seen & (SEEN_TOLD_POINT | SEEN_TOLD_COMMA);
    seen = told ? told : seen & (SEEN_DECIMAL_POINT | SEEN_DECIMAL_COMMA);
    return seen == SEEN_TOLD_POINT || seen == SEEN_DECIMAL_POINT   ? MARK_POINT
           : seen == SEEN_TOLD_COMMA || seen == SEEN_DECIMAL_COMMA ? MARK_COMMA
                                                                   : MARK_NONE;
}
