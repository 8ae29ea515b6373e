#include "core/search/keyword/foreign.h"

#include <strings.h>
#include <unictype.h>
#include <unistr.h>

#include "core/base/memory.h"

#define DIGITS "0123456789"
#define SPACES " \t\r\n"

/* Each ideograph is a word, so a sign between two is punctuation. */
static bool is_in_word(ucs4_t letter) {
    return uc_is_alnum(letter) && !uc_is_property_ideographic(letter);
}

static bool starts_with_one_of(slice_t text, const char *signs) {
    return text.size && text.data[0] && strchr(signs, text.data[0]);
}

/* What follows the run of `signs`, or of other bytes, that the text starts with. */
static slice_t skip_run(slice_t text, const char *signs, bool of_signs) {
    while (text.size && starts_with_one_of(text, signs) == of_signs) {
        text = slice_from(text, 1);
    }
    return text;
}

bool is_wildcard(slice_t query, size_t at) {
    const uint8_t *bytes = (const uint8_t *)query.data;
    ucs4_t letter;
    bool follows_letter = u8_prev(&letter, bytes + at, bytes) && is_in_word(letter);
    if (bytes[at] == '?' && !follows_letter) {
        return false;
    }
    slice_t rest =
        bytes[at] == '?' ? skip_run(slice_from(query, at), "?", true) : slice_from(query, at + 1);
    bool precedes_letter = rest.size && u8_mbtouc(&letter, (const uint8_t *)rest.data, rest.size) &&
                           is_in_word(letter);
    return precedes_letter || (bytes[at] == '*' && follows_letter);
}

bool starts_with_range(slice_t rest) {
    if (starts_with_one_of(rest, "<>")) {
        return starts_with_one_of(skip_run(slice_from(rest, 1), "=", true), DIGITS);
    }
    if (!starts_with_one_of(rest, "[{")) {
        return false;
    }
    slice_t from = skip_run(slice_from(rest, 1), SPACES, true);
    return slice_starts_with(skip_run(skip_run(from, SPACES "[{(\"", false), SPACES, true),
                             SLICE("TO "));
}

static bool is_distance(slice_t text) {
    return slice_is(text, "s") || slice_is(text, "p") || /* a sentence or a paragraph */
           (text.size && !skip_run(text, DIGITS, true).size);
}

bool starts_with_proximity(slice_t rest, size_t size) {
    static const char *const before_slash[] = {"/", "w/", "n/", "pre/", "adj/", "near/", "onear/"};
    static const char *const in_capitals[] = {"NEAR", "ONEAR", "ADJ"};
    slice_t term = {rest.data, size};
    for (size_t i = 0; i < COUNT_OF(before_slash); i++) {
        size_t name = strlen(before_slash[i]);
        if (size > name && !strncasecmp(term.data, before_slash[i], name) &&
            is_distance(slice_from(term, name))) {
            return true;
        }
    }
    for (size_t i = 0; i < COUNT_OF(in_capitals); i++) {
        slice_t name = slice_of(in_capitals[i]);
        if (slice_starts_with(term, name) &&
            !skip_run(slice_from(term, name.size), DIGITS, true).size) {
            return true;
        }
    }
    return slice_is(term, "<->") || slice_starts_with(rest, SLICE("AROUND("));
}
