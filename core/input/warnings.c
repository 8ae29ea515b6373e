#include "core/input/warnings.h"

#include <unictype.h>
#include <unistr.h>

#include "core/base/json.h"
#include "core/schema/inferred.h"

enum { LONGEST_NUMERIC_BYTES = 48, SHORTEST_HASH_BYTES = 24 };

/* An ObjectId, a UUID or a hash. */
static bool is_hexadecimal(slice_t text) {
    bool is_long = text.size >= SHORTEST_HASH_BYTES;
    while (is_long && slice_take_any(&text, "0123456789abcdefABCDEF-")) {
    }
    return is_long && !text.size;
}

/* True for 1,234, (5), $12, 31/01/2024 or 31 Jan 2024: text with more digits than letters. */
static bool looks_numeric(slice_t text) {
    int balance = 0;
    for (size_t at = 0; at < text.size && text.size <= LONGEST_NUMERIC_BYTES;) {
        ucs4_t letter;
        at += (size_t)u8_mbtouc(&letter, (const uint8_t *)text.data + at, text.size - at);
        balance += uc_is_property_decimal_digit(letter) ? 1 : -(int)uc_is_alpha(letter);
    }
    return balance > 0 && !is_hexadecimal(text);
}

void example_keep(example_t *example, const value_t *value, row_place_t place, arena_t *arena) {
    enum { SHOWN_BYTES = 80 };
    if (example->place.source) {
        return;
    }
    buffer_t json = {0};
    json_append(&json, value);
    size_t size = MINIMUM(json.size, (size_t)SHOWN_BYTES);
    while (size < json.size && (json.data[size] & 0xc0) == 0x80) {
        size--;
    }
    *example = (example_t){
        arena_printf(arena, "%.*s%s", (int)size, json.data, size < json.size ? "..." : ""), place};
    buffer_free(&json);
}

void warning_observe(type_warning_t *warning, const value_t *value, uint32_t seen,
                     row_place_t place, arena_t *arena) {
    bool is_string = value->kind == VALUE_TEXT;
    warning->values += seen != 0;
    if (!seen && is_string && slice_trim(value->text).size) {
        example_keep(&warning->blank, value, place, arena);
    } else if (seen & SEEN_TEXT && is_string) {
        warning->numeric += seen & SEEN_FIGURE || looks_numeric(value->text);
        example_keep(&warning->text, value, place, arena);
    } else {
        warning->numeric += (seen & (SEEN_NUMBER | SEEN_DATE)) != 0;
    }
}

static slice_t note_on_text(const type_warning_t *warning, const field_t *field, arena_t *arena) {
    if (!field->inferred || 2 * warning->numeric <= warning->values) {
        return (slice_t){0};
    }
    buffer_t note = {0};
    buffer_printf(&note, "\"%.*s\" is text, which compares letter by letter, ",
                  SLICE_ARGS(field->name));
    if (warning->text.place.source && !(field->readings.seen & SEEN_NO_CENTURY)) {
        buffer_printf(&note,
                      "because " PLACE_FORMAT " has the string %s; if it holds numbers or dates, "
                      "write them as -1234.5 or 2024-01-31, and leave missing ones blank",
                      PLACE_ARGS(warning->text.place), warning->text.json.data);
    } else {
        field_explain_text(field, &note);
    }
    slice_t copy = arena_copy(arena, buffer_slice(&note));
    buffer_free(&note);
    return copy;
}

slice_t warning_note(const type_warning_t *warning, const field_t *field, arena_t *arena) {
    if (field->type == FIELD_TEXT || field->type == FIELD_KEYWORD) {
        return note_on_text(warning, field, arena);
    }
    if (!warning->blank.place.source) {
        return (slice_t){0};
    }
    return arena_printf(arena, PLACE_FORMAT ": %s in \"%.*s\" is read as a missing value",
                        PLACE_ARGS(warning->blank.place), warning->blank.json.data,
                        SLICE_ARGS(field->name));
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
