/* The title is fitted again, on its text this time, to learn which of its words were paired. */
#include "core/search/suggest/marks.h"

#include <unistr.h>

#include "core/base/limits.h"
#include "core/text/fold.h"

marker_t marker_of(const suggest_plan_t *plan, analyzer_t *analyzer, arena_t *arena) {
    marker_t marker = {.analyzer = analyzer};
    marker.reading_count = suggest_readings(plan, &marker.readings, arena);
    return marker;
}

typedef struct {
    const suggest_reading_t *reading;
    const typed_word_t *typed; /* NULL if there are no typos */
    const token_t *tokens;
} token_words_t;

static closeness_t relate(const void *context, size_t typed, size_t word) {
    const token_words_t *title = context;
    slice_t text = title->tokens[word].word;
    slice_t start = title->reading->words[typed];
    return title->typed ? typos_closeness(&title->typed[typed], text)
                        : (closeness_t){slice_starts_with(text, start) ? 0 : EDITS_TOO_MANY,
                                        text.size == start.size};
}

typedef struct {
    uint32_t word;
    uint32_t end; /* in the text's bytes */
} word_mark_t;

/* How many bytes of a word as written fold to its first `size` bytes, trailing accents included. */
static size_t written_size(slice_t written, size_t size) {
    if (ascii_prefix_size(written) == written.size) {
        return MINIMUM(size, written.size);
    }
    buffer_t folded = {0};
    size_t taken = 0;
    while (taken < MINIMUM(written.size, (size_t)4 * LIMIT_WORD_BYTES)) {
        ucs4_t letter;
        size_t next = taken + (size_t)u8_mbtouc(&letter, (const uint8_t *)written.data + taken,
                                                written.size - taken);
        size_t before = folded.size;
        folded.size = 0;
        fold_append(&folded, (slice_t){written.data, next});
        if (before >= size && folded.size > before) {
            break;
        }
        taken = next;
    }
    buffer_free(&folded);
    return taken;
}

static int compare_marks(const void *a, const void *b) {
    return COMPARE(((const word_mark_t *)a)->word, ((const word_mark_t *)b)->word);
}

/* Returns how many words are marked. */
static size_t find_marks(const marker_t *marker, bool is_fuzzy, slice_t text, const token_t *tokens,
                         size_t token_count, word_mark_t *marks) {
    fit_t best = {0};
    size_t count = 0;
    for (size_t i = 0; i < (is_fuzzy ? marker->reading_count : 1); i++) {
        const suggest_reading_t *reading = &marker->readings[i];
        pairing_t pairings[LIMIT_SUGGEST_WORDS];
        token_words_t title = {
            reading, is_fuzzy && reading->kind != READ_SPLIT ? marker->typed : NULL, tokens};
        fit_t fit = fit_title(reading, relate, &title, token_count, pairings);
        if (!fit_beats(fit, best)) {
            continue;
        }
        best = fit;
        for (count = 0; count < reading->count; count++) {
            const token_t *token = &tokens[pairings[count].word];
            slice_t written = {text.data + token->start, token->end - token->start};
            size_t size = pairings[count].closeness.whole
                              ? written.size
                              : written_size(written, reading->words[count].size);
            marks[count] = (word_mark_t){pairings[count].word, token->start + (uint32_t)size};
        }
    }
    sort_array(marks, count, sizeof *marks, compare_marks);
    return count;
}

static value_t code_points(slice_t text, size_t size) {
    return value_count(u8_mbsnlen((const uint8_t *)text.data, size));
}

value_t marker_mark(marker_t *marker, slice_t text, suggestion_kind_t kind, arena_t *arena) {
    value_t ranges = value_array();
    if (kind == KIND_SYNONYM || kind == KIND_ABBREVIATION || kind == KIND_SEMANTIC) {
        return ranges;
    }
    if (kind == KIND_FUZZY && !marker->typed) {
        marker->typed = arena_array(arena, typed_word_t, marker->readings->count);
        for (size_t i = 0; i < marker->readings->count; i++) {
            typed_word_of(&marker->typed[i], marker->readings->words[i]);
        }
    }
    arena_t scratch = {0};
    token_t *tokens = NULL;
    size_t token_count = 0;
    analyzer_start_without_signs(marker->analyzer, text);
    for (token_t token; analyzer_next(marker->analyzer, &token);) {
        token.word = arena_copy(&scratch, token.word);
        arena_push(&scratch, tokens, token_count, token);
    }
    word_mark_t marks[LIMIT_SUGGEST_WORDS];
    size_t count =
        tokens ? find_marks(marker, kind == KIND_FUZZY, text, tokens, token_count, marks) : 0;
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && marks[last + 1].word == marks[last].word + 1 &&
               marks[last].end == tokens[marks[last].word].end) {
            last++;
        }
        value_t range = value_sized(VALUE_ARRAY, 2, arena);
        range.items[0] = code_points(text, tokens[marks[first].word].start);
        range.items[1] = code_points(text, marks[last].end);
        value_append(&ranges, range, arena);
    }
    arena_free(&scratch);
    return ranges;
}
