/* No word crosses ASCII white space, so the text can be cut there into runs. In a run of pure ASCII
 * the rules of UAX #29 reduce to a table of byte classes. Other runs go to libunistring. */
#include "core/text/splitter.h"

#include <unictype.h>
#include <unistr.h>
#include <uniwbrk.h>

#include "core/text/fold.h"
#include "core/text/letters.h"

enum {
    LETTER = 1,
    DIGIT = 2,
    CONNECTOR = 4,
    CAPITAL = 8,
    IN_WORD = LETTER | DIGIT | CONNECTOR,
    /* Punctuation that joins: shifted right, the flag is the class needed on both sides. */
    JOINS_SHIFT = 4,
    JOINS_LETTERS = LETTER << JOINS_SHIFT,
    JOINS_DIGITS = DIGIT << JOINS_SHIFT,
};

static const uint8_t ascii_classes[128] = {
    ['a' ... 'z'] = LETTER,
    ['A' ... 'Z'] = LETTER | CAPITAL,
    ['0' ... '9'] = DIGIT,
    ['_'] = CONNECTOR,
    [':'] = JOINS_LETTERS,
    [','] = JOINS_DIGITS,
    [';'] = JOINS_DIGITS,
    ['.'] = JOINS_LETTERS | JOINS_DIGITS,
    ['\''] = JOINS_LETTERS | JOINS_DIGITS,
};

static unsigned class_of(char byte) {
    return ascii_classes[(uint8_t)byte];
}

static bool joins_neighbours(const char *at) {
    return class_of(at[0]) >> JOINS_SHIFT & class_of(at[-1]) & class_of(at[1]);
}

static bool is_plain(slice_t word, unsigned seen) {
    if (seen != (LETTER | CAPITAL)) {
        return seen == LETTER || seen == DIGIT;
    }
    size_t at = 1;
    while (at < word.size && class_of(word.data[at]) == LETTER) {
        at++;
    }
    return at == word.size;
}

static bool next_ascii(splitter_t *splitter, slice_t *word) {
    const char *text = splitter->text.data;
    size_t end = splitter->ascii_end;
    for (size_t at = splitter->position; at < end; at++) {
        size_t start = at;
        unsigned seen = 0;
        while (at < end && (class_of(text[at]) & IN_WORD ||
                            (seen && at + 1 < end && joins_neighbours(text + at)))) {
            seen |= class_of(text[at++]);
        }
        if (seen & (LETTER | DIGIT)) {
            *word = (slice_t){text + start, at - start};
            splitter->position = at;
            splitter->is_folded = !(seen & CAPITAL);
            splitter->is_plain = is_plain(*word, seen);
            return true;
        }
    }
    splitter->position = MAXIMUM(splitter->position, end);
    return false;
}

static size_t decode(slice_t text, size_t at, ucs4_t *letter) {
    return (size_t)u8_mbtouc(letter, (const uint8_t *)text.data + at, text.size - at);
}

static bool has_letter_or_digit(slice_t piece) {
    for (size_t at = 0; at < piece.size;) {
        ucs4_t letter;
        at += decode(piece, at, &letter);
        if (uc_is_general_category_withtable(letter, UC_CATEGORY_MASK_L | UC_CATEGORY_MASK_N) &&
            uc_wordbreak_property(letter) != WBP_EXTEND) {
            return true;
        }
    }
    return false;
}

static bool starts_with_emoji(slice_t piece) {
    ucs4_t letter;
    decode(piece, 0, &letter);
    return letter_is_emoji(letter);
}

static bool next_unicode(splitter_t *splitter, slice_t *word) {
    while (splitter->position < splitter->unicode_end) {
        size_t start = splitter->position;
        do {
            splitter->position++;
        } while (splitter->position < splitter->unicode_end &&
                 !splitter->breaks.data[splitter->position - splitter->ascii_end]);
        *word = (slice_t){splitter->text.data + start, splitter->position - start};
        if (has_letter_or_digit(*word) || (!splitter->skips_signs && starts_with_emoji(*word))) {
            splitter->is_folded = splitter->is_plain = false;
            return true;
        }
    }
    return false;
}

static bool is_syllable(ucs4_t letter) {
    const uc_script_t *script = uc_script(letter);
    return uc_wordbreak_property(letter) == WBP_KATAKANA ||
           (script && (strcmp(script->name, "Hangul") == 0 || strcmp(script->name, "Han") == 0));
}

/* To depart from UAX #29, we give libunistring a substitute character that has the same size in
 * UTF-8 and breaks as we want. */
static ucs4_t substitute(ucs4_t letter, ucs4_t previous) {
    enum { THIN_SPACE = 0x2009, MARK = 0x3099, IDEOGRAPH = 0x4e00, FAR_IDEOGRAPH = 0x20000 };
    switch (letter) {
    case 0 ... 0x10ff:
        return letter;
    case 0x202f: /* the narrow space of French punctuation, which would join words */
        return THIN_SPACE;
    case 0x1160 ... 0x11ff: /* the vowel and last consonant of a decomposed Hangul syllable */
    case 0xd7b0 ... 0xd7ff:
        return is_syllable(previous) ? MARK : IDEOGRAPH;
    default:
        return !is_syllable(letter) ? letter : letter <= 0xffff ? IDEOGRAPH : FAR_IDEOGRAPH;
    }
}

static void find_breaks(splitter_t *splitter, size_t start, size_t end) {
    slice_t run = {splitter->text.data + start, end - start};
    uint8_t *shown = memcpy(buffer_reserve(&splitter->substituted, run.size), run.data, run.size);
    ucs4_t previous = 0;
    for (size_t at = 0; at < run.size;) {
        ucs4_t letter;
        size_t size = decode(run, at, &letter);
        ucs4_t other = substitute(letter, previous);
        if (other != letter) {
            u8_uctomb(shown + at, other, (int)size);
        }
        previous = letter;
        at += size;
    }
    u8_wordbreaks(shown, run.size, buffer_reserve(&splitter->breaks, run.size));
    splitter->ascii_end = start;
    splitter->unicode_end = end;
}

static bool is_blank(char byte) {
    return (uint8_t)byte <= ' ';
}

static void find_next_run(splitter_t *splitter) {
    slice_t text = splitter->text;
    size_t start = splitter->position + ascii_prefix_size(slice_from(text, splitter->position));
    if (start == text.size) {
        splitter->ascii_end = splitter->unicode_end = text.size;
        return;
    }
    size_t end = start;
    while (start > splitter->position && !is_blank(text.data[start - 1])) {
        start--;
    }
    while (end < text.size && !is_blank(text.data[end])) {
        end++;
    }
    find_breaks(splitter, start, end);
}

void splitter_start(splitter_t *splitter, slice_t text) {
    splitter->text = text;
    splitter->skips_signs = false;
    splitter->position = splitter->ascii_end = splitter->unicode_end = 0;
}

void splitter_start_slowly(splitter_t *splitter, slice_t text) {
    splitter_start(splitter, text);
    if (text.size) {
        find_breaks(splitter, 0, text.size);
    }
}

/* How many bytes of `rest`, which follows `word`, are signs that belong to it: ++ after an ASCII
 * letter, or # after a lone one. In a#b and page#top, it only separates. */
static size_t signs_after(slice_t word, slice_t rest) {
    if (!class_is_letter(letter_at(word, word.size - 1).class)) {
        return 0;
    }
    if (slice_starts_with(rest, SLICE("++"))) {
        return slice_starts_with(rest, SLICE("+++")) ? 0 : 2;
    }
    bool is_lone = word.size == 1 || strchr("._:", word.data[word.size - 2]);
    letter_t next = letter_at(rest, 1);
    return rest.data[0] == '#' && is_lone && next.code != '#' && !class_is_letter(next.class);
}

bool splitter_next(splitter_t *splitter, slice_t *word) {
    while (!next_ascii(splitter, word) && !next_unicode(splitter, word)) {
        if (splitter->position == splitter->text.size) {
            return false;
        }
        find_next_run(splitter);
    }
    slice_t rest = slice_from(splitter->text, splitter->position);
    if (rest.size && (rest.data[0] == '+' || rest.data[0] == '#') && !splitter->skips_signs) {
        size_t signs = signs_after(*word, rest);
        word->size += signs;
        splitter->position += signs;
        splitter->is_plain &= !signs;
    }
    return true;
}

void splitter_free(splitter_t *splitter) {
    buffer_free(&splitter->breaks);
    buffer_free(&splitter->substituted);
}
