#include "core/text/letters.h"

#include <unictype.h>
#include <unistr.h>
#include <uniwbrk.h>

bool letter_is_emoji(uint32_t code) {
    enum { FIRST_PICTURE = 0x2300 };
    return code >= FIRST_PICTURE && uc_is_property_emoji(code) &&
           !uc_is_property_emoji_modifier(code);
}

static letter_class_t class_of_letter(ucs4_t code) {
    switch (code) {
    case 0x1100 ... 0x11ff:
    case 0x2e80 ... 0x9fff:
    case 0xac00 ... 0xd7ff:
    case 0xf900 ... 0xfaff:
    case 0xff66 ... 0xffdc:
    case 0x20000 ... 0x3ffff:
        return LETTER_CJK;
    default:
        if (uc_is_general_category_withtable(code, UC_CATEGORY_MASK_Ll)) {
            return LETTER_LOWER;
        }
        return uc_is_general_category_withtable(code, UC_CATEGORY_MASK_Lu | UC_CATEGORY_MASK_Lt)
                   ? LETTER_UPPER
                   : LETTER_CASELESS;
    }
}

static letter_class_t class_of(ucs4_t code) {
    if (code == U'’' || code == U'‘' || code == U'ʼ' || code == U'ʻ') {
        return LETTER_APOSTROPHE;
    }
    int breaks = uc_wordbreak_property(code);
    if (breaks == WBP_EXTEND || breaks == WBP_FORMAT || breaks == WBP_ZWJ) {
        return LETTER_MARK;
    }
    if (breaks == WBP_NUMERIC) {
        return LETTER_DIGIT;
    }
    if (uc_is_general_category_withtable(code, UC_CATEGORY_MASK_L | UC_CATEGORY_MASK_N)) {
        return class_of_letter(code);
    }
    return letter_is_emoji(code) ? LETTER_SIGN : LETTER_SEPARATOR;
}

letter_t letter_beyond_ascii(slice_t text, size_t at) {
    ucs4_t code;
    int size = u8_mbtouc(&code, (const uint8_t *)text.data + at, text.size - at);
    return (letter_t){code, class_of(code), (uint32_t)size};
}

bool letter_is_in_number(slice_t text, size_t at, letter_class_t before) {
    letter_t letter = letter_at(text, at);
    if (before != LETTER_DIGIT || letter_at(text, at + letter.size).class != LETTER_DIGIT) {
        return false;
    }
    int breaks = uc_wordbreak_property(letter.code);
    return breaks == WBP_MIDNUM || breaks == WBP_MIDNUMLET || breaks == WBP_SQ;
}
