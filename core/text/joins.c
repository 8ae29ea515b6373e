#include "core/text/joins.h"

#include "core/text/letters.h"

/* A telephone number has seven digits or more, whereas 1/2 and 10-20 are not 12 and 1020. */
enum { MOST_BYTES = 64, LEAST_DIGITS = 7 };

static bool is_short_number(slice_t text) {
    size_t digits = 0;
    for (size_t at = 0; at < text.size;) {
        letter_t letter = letter_at(text, at);
        if (class_is_letter(letter.class)) {
            return false;
        }
        digits += letter.class == LETTER_DIGIT;
        at += letter.size;
    }
    return digits < LEAST_DIGITS;
}

void joins_add(tokens_t *out, slice_t text, uint32_t start, const token_t *last, uint32_t span) {
    slice_t whole = {text.data + start, last->end - start};
    if (whole.size <= MOST_BYTES && span <= TOKEN_MOST_SPAN && !is_short_number(whole)) {
        list_push(out, (token_t){.start = start,
                                 .end = last->end,
                                 .kind = TOKEN_JOINED,
                                 .position = last->position + 1 - span,
                                 .span = span});
    }
}

static bool is_link(uint32_t code) {
    enum { HYPHEN = 0x2010, UNBROKEN_HYPHEN = 0x2011 };
    return code == '-' || code == '/' || code == '.' || code == '&' || code == HYPHEN ||
           code == UNBROKEN_HYPHEN;
}

/* Where a word must start to be linked to this one; 0 if none can be. */
static uint32_t find_link(slice_t text, const token_t *word, letter_class_t first) {
    letter_t next = letter_at(text, word->end);
    if (first == LETTER_CJK) {
        return next.class == LETTER_CJK ? word->end : 0;
    }
    uint32_t start = word->end;
    if (is_link(next.code)) {
        start += next.size;
        next = letter_at(text, start);
    } else if (letter_at(text, word->end - 1).class != LETTER_SIGN) { /* as in C++11 */
        return 0;
    }
    return first != LETTER_SIGN && class_is_alphanumeric(next.class) && next.class != LETTER_CJK
               ? start
               : 0;
}

void joins_find(tokens_t *out, word_chain_t *chain, slice_t text, const token_t *word) {
    if (chain->next_start && chain->next_start == word->start) {
        joins_add(out, text, chain->last_start, word, 2);
    } else {
        *chain = (word_chain_t){.start = word->start};
    }
    letter_class_t first = letter_at(text, word->start).class;
    chain->words++;
    chain->last_start = word->start;
    chain->next_start = find_link(text, word, first);
    if (!chain->next_start && chain->words > 2 && first != LETTER_CJK) {
        joins_add(out, text, chain->start, word, chain->words);
    }
}

void joins_append(buffer_t *out, slice_t folded) {
    letter_class_t before = LETTER_NONE;
    for (size_t at = 0; at < folded.size;) {
        letter_t letter = letter_at(folded, at);
        if (!class_separates(letter.class) || letter_is_in_number(folded, at, before)) {
            buffer_append(out, folded.data + at, letter.size);
        }
        before = letter.class;
        at += letter.size;
    }
}
