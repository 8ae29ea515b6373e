/* The classes of characters that decide where a name is split, and where words are joined. */
#pragma once

#include "core/base/slice.h"

typedef enum {
    LETTER_NONE, /* past the end of the text */
    LETTER_SEPARATOR,
    LETTER_APOSTROPHE,
    LETTER_SIGN, /* an emoji, or the + and # of C++ and C# */
    LETTER_MARK, /* belongs to the character before it */
    LETTER_DIGIT,
    LETTER_LOWER,
    LETTER_UPPER,
    LETTER_CASELESS,
    LETTER_CJK, /* Han, kana or Hangul */
} letter_class_t;

typedef struct {
    uint32_t code;
    letter_class_t class;
    uint32_t size; /* in UTF-8 */
} letter_t;

letter_t letter_beyond_ascii(slice_t text, size_t at);

/* The character that starts at byte `at`. Broken UTF-8 is a separator. */
static inline letter_t letter_at(slice_t text, size_t at) {
    if (at >= text.size) {
        return (letter_t){0};
    }
    uint8_t byte = (uint8_t)text.data[at];
    switch (byte) {
    case 'a' ... 'z':
        return (letter_t){byte, LETTER_LOWER, 1};
    case 'A' ... 'Z':
        return (letter_t){byte, LETTER_UPPER, 1};
    case '0' ... '9':
        return (letter_t){byte, LETTER_DIGIT, 1};
    case '\'':
        return (letter_t){byte, LETTER_APOSTROPHE, 1};
    case '+':
    case '#':
        return (letter_t){byte, LETTER_SIGN, 1};
    default:
        return byte < 0x80 ? (letter_t){byte, LETTER_SEPARATOR, 1} : letter_beyond_ascii(text, at);
    }
}

static inline bool class_is_letter(letter_class_t class) {
    return class >= LETTER_LOWER;
}

static inline bool class_is_alphanumeric(letter_class_t class) {
    return class >= LETTER_DIGIT;
}

static inline bool class_separates(letter_class_t class) {
    return class == LETTER_SEPARATOR || class == LETTER_APOSTROPHE;
}

/* Whether the character at `at` is punctuation within a number, as in 3.14 and 3,000. `before` is
 * the class of the one before it. */
bool letter_is_in_number(slice_t text, size_t at, letter_class_t before);

/* Symbols that are mostly typography, such as © and ™, are not emoji here. Nor are skin tones. */
bool letter_is_emoji(uint32_t code);
