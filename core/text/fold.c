/* Case folding and NFKD decompose a word into base letters and marks. We drop the marks that people
 * omit when they type, respell the letters that Unicode does not decompose (æ as ae), and recompose
 * the rest, so that a prefix in bytes is also a prefix in visible characters. */
#include "core/text/fold.h"

#include <unicase.h>
#include <unictype.h>
#include <uninorm.h>
#include <unistr.h>

/* The ASCII spelling of a letter, or NULL if the letter is kept. */
static const char *respelling(ucs4_t letter) {
    static const struct {
        ucs4_t letter;
        char spelling[4];
    } table[] = {
        {U'æ', "ae"}, {U'ð', "d"}, {U'ø', "o"}, {U'þ', "th"}, {U'đ', "d"}, {U'ħ', "h"},
        {U'ı', "i"},  {U'ł', "l"}, {U'ŋ', "n"}, {U'œ', "oe"}, {U'ŧ', "t"}, {U'ə', "e"},
        {U'ʻ', "'"},  {U'ʼ', "'"}, {U'‘', "'"}, {U'’', "'"},
    };
    for (size_t i = 0; i < COUNT_OF(table) && table[i].letter <= letter; i++) {
        if (table[i].letter == letter) {
            return table[i].spelling;
        }
    }
    return NULL;
}

/* In Cyrillic, й, ї and ў are letters of their own. Stress marks and the dots of ё are optional. */
static bool makes_cyrillic_letter(ucs4_t base, ucs4_t mark) {
    enum { GRAVE = 0x300, ACUTE = 0x301 };
    return base >= 0x400 && base <= 0x52f && base != U'е' && mark != GRAVE && mark != ACUTE;
}

static bool is_optional(ucs4_t letter, ucs4_t previous) {
    switch (letter) {
    case 0x300 ... 0x36f: /* the accents of Latin, Greek and Cyrillic */
        return !makes_cyrillic_letter(previous, letter);
    case 0x1ab0 ... 0x1aff: /* rarer accents, and those of symbols */
    case 0x1dc0 ... 0x1dff:
    case 0x20d0 ... 0x20ff:
    case 0xfe20 ... 0xfe2f:
    case 0x1f3fb ... 0x1f3ff: /* the skin tones of emoji */
    case 0x640:               /* the stroke that stretches Arabic */
        return true;
    case 0x591 ... 0x5c7: /* the vowel points of Hebrew and Arabic */
    case 0x64b ... 0x670:
        return uc_is_general_category_withtable(letter, UC_CATEGORY_MASK_Mn);
    default:
        return uc_is_property_default_ignorable_code_point(letter);
    }
}

static void append_without_marks(buffer_t *out, const uint8_t *letters, size_t size) {
    ucs4_t previous = 0;
    for (size_t at = 0; at < size;) {
        ucs4_t letter;
        size_t letter_size = (size_t)u8_mbtouc(&letter, letters + at, size - at);
        const char *spelling = respelling(letter);
        if (spelling) {
            buffer_append_slice(out, slice_of(spelling));
        } else if (!is_optional(letter, previous)) {
            buffer_append(out, letters + at, letter_size);
        }
        previous = letter;
        at += letter_size;
    }
}

static void compose_from(buffer_t *out, size_t start) {
    size_t size = 0;
    uint8_t *composed =
        u8_normalize(UNINORM_NFC, (uint8_t *)out->data + start, out->size - start, NULL, &size);
    assert(composed);
    out->size = start;
    buffer_append(out, composed, size);
    free(composed);
}

void fold_append(buffer_t *out, slice_t word) {
    size_t size = 0;
    uint8_t *letters =
        u8_casefold((const uint8_t *)word.data, word.size, NULL, UNINORM_NFKD, NULL, &size);
    assert(letters);
    size_t start = out->size;
    append_without_marks(out, letters, size);
    free(letters);
    if (ascii_prefix_size(slice_from(buffer_slice(out), start)) < out->size - start) {
        compose_from(out, start);
    }
}
