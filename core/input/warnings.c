#include "core/input/warnings.h"

#include <unictype.h>
#include <unistr.h>

enum { LONGEST_NUMERIC_BYTES = 48 };

/* True for 1,234, (5), $12, 31/01/2024 or 31 Jan 2024: text with more digits than letters. */
static bool looks_numeric(slice_t text) {
    int balance = 0;
    for (size_t at = 0; at < text.size && text.size <= LONGEST_NUMERIC_BYTES;) {
        ucs4_t letter;
        at += (size_t)u8_mbtouc(&letter, (const uint8_t *)text.data + at, text.size - at);
        balance += uc_is_property_decimal_digit(letter) ? 1 : -(int)uc_is_alpha(letter);
    }
    return balance > 0;
}

void warning_observe(type_warning_t *warning, const value_t *value, bool typed, row_place_t place,
                     arena_t *arena) {
    bool string = !typed && value->kind == VALUE_TEXT && value->text.size;
    warning->values++;
    warning->numeric += typed || (string && looks_numeric(value->text));
    if (string && !warning->first_string.size) {
        warning->first_string = arena_printf(arena, "%.*s", SLICE_ARGS(value->text));
        warning->place = place;
    }
}

slice_t warning_note(const type_warning_t *warning, slice_t field, arena_t *arena) {
    if (!warning->first_string.size || 2 * warning->numeric <= warning->values) {
        return (slice_t){0};
    }
    return arena_printf(arena,
                        "\"%.*s\" is text, which compares letter by letter, because " PLACE_FORMAT
                        " has the string \"%s\"; if it holds numbers or dates, write them as "
                        "-1234.5 or 2024-01-31, and leave missing ones blank",
                        SLICE_ARGS(field), PLACE_ARGS(warning->place), warning->first_string.data);
}

slice_t warning_total_row(const value_t *row, row_place_t place, arena_t *arena) {
    static const char *const LABELS[] = {"total", "totals", "total:", "subtotal", "grand total"};
    if (place.source->notation == NOTATION_JSON) {
        return (slice_t){0};
    }
    /* A generated id may stand before the first cell. */
    for (size_t cell = 0; cell < MINIMUM(row->count, (size_t)2); cell++) {
        const value_t *value = &row->members[cell].value;
        for (size_t i = 0; value->kind == VALUE_TEXT && i < COUNT_OF(LABELS); i++) {
            if (slice_is_any_case(slice_trim(value->text), LABELS[i])) {
                return arena_printf(arena,
                                    PLACE_FORMAT
                                    " says \"%.*s\", and is a document like any other; "
                                    "if it adds up other rows, sums count them twice",
                                    PLACE_ARGS(place), SLICE_ARGS(value->text));
            }
        }
    }
    return (slice_t){0};
}
