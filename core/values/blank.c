#include "core/values/blank.h"

#include "core/base/memory.h"

enum { LONGEST_BLANK_BYTES = 9 };

bool take_space(slice_t *text) {
    return take_prefix(text, SLICE(" ")) || take_prefix(text, SLICE("\u00a0")) ||
           take_prefix(text, SLICE("\u202f")) || take_prefix(text, SLICE("\u2009"));
}

bool take_spaces(slice_t *text) {
    size_t size = text->size;
    while (take_space(text) || slice_take_any(text, "\t\r\n")) {
    }
    return text->size < size;
}

slice_t take_letters(slice_t *text) {
    slice_t letters = {text->data, 0};
    while (letters.size < text->size && ascii_lower(text->data[letters.size]) >= 'a' &&
           ascii_lower(text->data[letters.size]) <= 'z') {
        letters.size++;
    }
    *text = slice_from(*text, letters.size);
    return letters;
}

bool text_is_blank(slice_t text) {
    /* Those of pandas, R, databases, JavaScript and spreadsheets, and what people type. */
    static const char blanks[][LONGEST_BLANK_BYTES + 1] = {
        "nan",    "-nan",     "nat",     "none",    "<na>",     "na",        "n/a",
        "n.a.",   "null",     "(null)",  "nil",     "\\n",      "#n/a",      "undefined",
        "#na",    "#n/a n/a", "#div/0!", "#value!", "#ref!",    "#num!",     "#null!",
        "#name?", "-",        "--",      "---",     "\u2013",   "\u2014",    "?",
        ".",      "inf",      "-inf",    "+inf",    "infinity", "-infinity",
    };
    take_spaces(&text);
    text = slice_trim(text);
    if (!text.size || text.size > LONGEST_BLANK_BYTES) {
        return !text.size;
    }
    for (size_t i = 0; i < COUNT_OF(blanks); i++) {
        if (blanks[i][0] == ascii_lower(text.data[0]) && slice_is_any_case(text, blanks[i])) {
            return true;
        }
    }
    return false;
}
