/* The usual table of distances, with a row for each letter of the dictionary's word. Neighbouring
 * words share their first rows, and only the cells near the diagonal can be small enough to matter.
 *
 * A row's least distance never falls in later rows. Once it is too great, no word with that start
 * is near. Once it is just allowed, the next letter must be a typed one that costs no edit. So the
 * walk visits the words that a Levenshtein automaton would, without building one. */
#include "core/search/keyword/near.h"

#include <unistr.h>

#include "core/base/memory.h"

#define NO_LETTER UINT32_MAX

bool near_walk_start(near_walk_t *walk, slice_t typed, unsigned most_edits) {
    letters_of(&walk->typed, typed);
    if (walk->typed.count > TYPO_LONGEST) {
        return false;
    }
    walk->most_edits = most_edits;
    walk->depth = walk->ends[0] = walk->least[0] = 0;
    memset(walk->distances, EDITS_TOO_MANY, sizeof walk->distances);
    for (size_t i = 0; i <= most_edits; i++) {
        walk->distances[0][i] = walk->distances[i][0] = (uint8_t)i;
    }
    return true;
}

/* The first cell of a row that can be small enough. */
static size_t band_start(const near_walk_t *walk, size_t row) {
    return row - MINIMUM(row, walk->most_edits);
}

static void add_row(near_walk_t *walk, uint32_t letter) {
    const uint32_t *typed = walk->typed.letters;
    walk->letters[walk->depth] = letter;
    size_t i = ++walk->depth;
    const uint8_t *above = walk->distances[i - 1];
    uint8_t *row = walk->distances[i];
    unsigned least = row[0];
    size_t last = MINIMUM(i + walk->most_edits, walk->typed.count);
    for (size_t j = MAXIMUM(band_start(walk, i), 1); j <= last; j++) {
        unsigned edits = MINIMUM(above[j], row[j - 1]) + 1U;
        edits = MINIMUM(edits, above[j - 1] + (unsigned)(typed[j - 1] != letter));
        if (i > 1 && j > 1 && typed[j - 2] == letter && typed[j - 1] == walk->letters[i - 2]) {
            edits = MINIMUM(edits, walk->distances[i - 2][j - 2] + 1U);
        }
        row[j] = (uint8_t)edits;
        least = MINIMUM(least, edits);
    }
    walk->least[i] = (uint8_t)least;
}

static bool is_ruled_out(const near_walk_t *walk) {
    return walk->least[walk->depth] > walk->most_edits;
}

unsigned near_walk_distance(near_walk_t *walk, slice_t word) {
    size_t shared = walk->depth; /* rows that may still hold for this word */
    walk->depth = 0;
    for (size_t at = 0; at < word.size && !is_ruled_out(walk);) {
        ucs4_t letter = (uint8_t)word.data[at];
        at += letter < 0x80
                  ? 1
                  : (size_t)u8_mbtouc(&letter, (const uint8_t *)word.data + at, word.size - at);
        if (walk->depth < shared && walk->letters[walk->depth] == letter) {
            walk->depth++;
        } else {
            shared = 0;
            add_row(walk, letter);
        }
        walk->ends[walk->depth] = at;
    }
    return walk->distances[walk->depth][walk->typed.count];
}

size_t near_walk_start_size(const near_walk_t *walk) {
    for (size_t depth = 1; depth <= walk->depth; depth++) {
        if (walk->distances[depth][walk->typed.count] == walk->most_edits) {
            return walk->ends[depth];
        }
    }
    return 0;
}

/* The least letter above the latest word's own that can follow its first `depth` letters at no
 * cost. That covers the second half of a swap, since the row then has a cheap cell before that
 * letter. */
static uint32_t next_free_letter(const near_walk_t *walk, size_t depth) {
    uint32_t next = NO_LETTER;
    size_t end = MINIMUM(depth + walk->most_edits + 1, walk->typed.count);
    for (size_t j = band_start(walk, depth); j < end; j++) {
        uint32_t letter = walk->typed.letters[j];
        if (walk->distances[depth][j] <= walk->most_edits && letter > walk->letters[depth]) {
            next = MINIMUM(next, letter);
        }
    }
    return next;
}

void near_walk_skip(const near_walk_t *walk, slice_t word, buffer_t *bound) {
    if (!is_ruled_out(walk)) {
        return;
    }
    /* The first row allows any letter, since its least distance is 0. */
    size_t depth = walk->depth - 1;
    for (; walk->least[depth] == walk->most_edits; depth--) {
        uint32_t letter = next_free_letter(walk, depth);
        if (letter != NO_LETTER) {
            uint8_t bytes[6];
            buffer_append(bound, word.data, walk->ends[depth]);
            buffer_append(bound, bytes, (size_t)u8_uctomb(bytes, letter, sizeof bytes));
            return;
        }
    }
    /* Any later letter will do here. No text has the byte 255. */
    buffer_append(bound, word.data, walk->ends[depth + 1]);
    buffer_append_byte(bound, UINT8_MAX);
}
