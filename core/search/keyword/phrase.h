/* Where a phrase occurs, as docs/scoring.md defines it. The index and the highlighter hold
 * positions in different forms, so each brings its own way to read them, and that is inlined. */
#pragma once

#include "core/base/memory.h"
#include "core/base/slice.h"

/* Each callback is about one word of the phrase. A word starts before its first position. */
typedef struct {
    bool (*advance)(void *words, size_t word); /* false if it has no more positions */
    int64_t (*position)(const void *words, size_t word);
    /* The position of the same word, earlier in the phrase; or -1. */
    int64_t (*repeat_position)(const void *words, size_t word);
} phrase_reader_t;

/* Moves every word to its place in the next occurrence; false if there is none.
 *
 * Each word's position implies where the phrase starts. The words move on, no further than they
 * must, until those starts are within the slop of each other and no two words share a position. */
__attribute__((always_inline)) static inline bool phrase_next(phrase_reader_t reader, void *words,
                                                              size_t count, uint32_t slop) {
    int64_t latest_start = INT32_MIN;
    size_t moved = 0; /* each word moves at least once, but only when its turn first comes */
    for (size_t i = 0, settled = 0; settled < count; i = i + 1 < count ? i + 1 : 0) {
        if (i == moved && !reader.advance(words, moved++)) {
            return false;
        }
        int64_t past_repeat = reader.repeat_position(words, i) + 1;
        int64_t least = MAXIMUM(latest_start - slop + (int64_t)i, past_repeat);
        settled++;
        while (reader.position(words, i) < least) {
            if (!reader.advance(words, i)) {
                return false;
            }
            settled = 1;
        }
        int64_t start = reader.position(words, i) - (int64_t)i;
        if (start > latest_start) {
            latest_start = start;
            settled = 1;
        }
    }
    return true;
}
