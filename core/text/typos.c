/* Hyyrö's bit-parallel form of the distance ("A bit-vector algorithm for computing Levenshtein and
 * Damerau edit distances", 2003). It yields the distance to every prefix along the way. */
#include "core/text/typos.h"

#include <unictype.h>
#include <unistr.h>

#include "core/base/memory.h"

void letters_of(letters_t *out, slice_t word) {
    out->count = 0;
    out->has_digit = false;
    for (size_t at = 0; at < word.size;) {
        ucs4_t letter = (uint8_t)word.data[at];
        at += letter < 0x80
                  ? 1
                  : (size_t)u8_mbtouc(&letter, (const uint8_t *)word.data + at, word.size - at);
        out->has_digit |= letter < 0x80 ? letter - '0' < 10 : uc_decimal_value(letter) >= 0;
        if (out->count < COUNT_OF(out->letters)) {
            out->letters[out->count] = letter;
        }
        out->count += out->count <= COUNT_OF(out->letters);
    }
}

void typed_word_of(typed_word_t *out, slice_t word) {
    *out = (typed_word_t){.word = word};
    letters_of(&out->letters, word);
    out->allowed = out->letters.has_digit ? 0 : typos_allowed(out->letters.count);
    for (size_t i = 0; out->allowed && i < out->letters.count; i++) {
        if (out->letters.letters[i] < COUNT_OF(out->positions)) {
            out->positions[out->letters.letters[i]] |= (uint64_t)1 << i;
        }
    }
}

static uint64_t positions_of(const typed_word_t *typed, uint32_t letter) {
    if (letter < COUNT_OF(typed->positions)) {
        return typed->positions[letter];
    }
    uint64_t positions = 0;
    for (size_t i = 0; i < typed->letters.count; i++) {
        positions |= (uint64_t)(typed->letters.letters[i] == letter) << i;
    }
    return positions;
}

/* Returns the distance to the first `count` letters. `least` gets the least over all prefixes. */
static unsigned distance(const typed_word_t *typed, const uint32_t *letters, size_t count,
                         unsigned *least) {
    size_t last = typed->letters.count - 1;
    unsigned edits = *least = (unsigned)typed->letters.count;
    uint64_t rises = UINT64_MAX; /* the paper's VP; `falls` is VN */
    uint64_t falls = 0;
    uint64_t level = 0; /* the paper's D0 */
    uint64_t before = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t same = positions_of(typed, letters[i]);
        uint64_t swapped = (~level & same) << 1 & before;
        level = (((same & rises) + rises) ^ rises) | same | falls | swapped;
        uint64_t grows = falls | ~(level | rises);
        uint64_t shrinks = level & rises;
        edits += (unsigned)(grows >> last & 1) - (unsigned)(shrinks >> last & 1);
        *least = MINIMUM(*least, edits);
        grows = grows << 1 | 1;
        rises = shrinks << 1 | ~(level | grows);
        falls = level & grows;
        before = same;
    }
    return edits;
}

closeness_t typos_closeness(const typed_word_t *typed, slice_t word) {
    closeness_t best = {EDITS_TOO_MANY, false};
    if (slice_starts_with(word, typed->word)) {
        return (closeness_t){0, word.size == typed->word.size};
    }
    letters_t letters;
    letters_of(&letters, word);
    if (!typed->allowed || letters.has_digit || letters.count < TYPO_SHORTEST) {
        return best;
    }
    size_t count = typed->letters.count;
    size_t read = MINIMUM(letters.count, count + typed->allowed);
    unsigned to_start;
    unsigned to_whole = distance(typed, letters.letters, read, &to_start);
    if (count >= TYPO_SHORTEST_START && to_start <= (count < TYPO_HEAD ? 1U : 2U)) {
        best.edits = (uint8_t)to_start;
    }
    if (read == letters.count && to_whole <= MINIMUM(typed->allowed, best.edits)) {
        best = (closeness_t){(uint8_t)to_whole, true};
    }
    return best;
}
