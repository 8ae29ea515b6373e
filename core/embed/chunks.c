#include "core/embed/chunks.h"

#include <unictype.h>
#include <unigbrk.h>
#include <unistr.h>

enum { RUN_PER_TOKEN = 3, SYLLABLE_TOKENS = 3 };

/* From the worst place for a cut to the best. */
typedef enum {
    BOUNDARY_CODE_POINT,
    BOUNDARY_CHARACTER,
    BOUNDARY_WORD,
    BOUNDARY_SENTENCE,
    BOUNDARY_LINE,
    BOUNDARY_PARAGRAPH,
} boundary_t;

typedef struct {
    slice_t text;
    size_t offset;
    size_t tokens;
    size_t letters; /* how many came last, in a row */
    size_t spaces;
    size_t line_ends;   /* among those spaces */
    ucs4_t last;        /* code point */
    bool ends_sentence; /* the text before those spaces does */
} chunk_walk_t;

static bool is_space(ucs4_t point) {
    return point == ' ' || (point >= '\t' && point <= '\r');
}

static bool is_letter(ucs4_t point) {
    return (point | 0x20) >= 'a' && (point | 0x20) <= 'z';
}

/* Quotes and brackets that close belong to the sentence before them. */
static bool is_closing(ucs4_t point) {
    return point == '"' || point == '\'' || uc_is_general_category(point, UC_CLOSE_PUNCTUATION) ||
           uc_is_general_category(point, UC_FINAL_QUOTE_PUNCTUATION);
}

static size_t peek(const chunk_walk_t *walk, ucs4_t *point) {
    slice_t rest = slice_from(walk->text, walk->offset);
    return (size_t)u8_mbtouc(point, (const uint8_t *)rest.data, rest.size);
}

static void step(chunk_walk_t *walk) {
    ucs4_t point;
    walk->offset += peek(walk, &point);
    walk->last = point;
    walk->letters = is_letter(point) ? walk->letters + 1 : 0;
    if (is_space(point)) {
        walk->tokens += ++walk->spaces % RUN_PER_TOKEN == 0;
        walk->line_ends += point == '\n';
        return;
    }
    bool is_syllable = (point >= 0xAC00 && point <= 0xD7A3) || point > 0xFFFF;
    walk->tokens += walk->letters ? walk->letters % RUN_PER_TOKEN == 1
                    : is_syllable ? SYLLABLE_TOKENS
                                  : 1;
    walk->ends_sentence =
        !walk->letters && (uc_is_property_sentence_terminal(point) ||
                           (walk->ends_sentence && !walk->spaces && is_closing(point)));
    walk->spaces = walk->line_ends = 0;
}

/* Scripts without spaces have full stops of their own, which are not ASCII. */
static boundary_t boundary_here(const chunk_walk_t *walk) {
    ucs4_t next;
    peek(walk, &next);
    if (walk->line_ends) {
        return walk->line_ends > 1 ? BOUNDARY_PARAGRAPH : BOUNDARY_LINE;
    }
    if (walk->spaces) {
        return walk->ends_sentence ? BOUNDARY_SENTENCE : BOUNDARY_WORD;
    }
    if (walk->ends_sentence && walk->last > 0x7F && !is_closing(next)) {
        return BOUNDARY_SENTENCE;
    }
    if (is_space(next)) {
        return BOUNDARY_WORD;
    }
    return uc_is_grapheme_break(walk->last, next) ? BOUNDARY_CHARACTER : BOUNDARY_CODE_POINT;
}

size_t chunk_count_tokens(slice_t text) {
    chunk_walk_t walk = {.text = text};
    while (walk.offset < text.size) {
        step(&walk);
    }
    return walk.tokens;
}

/* Where the first chunk of a text that is not empty ends. */
static size_t find_cut(slice_t text, size_t tokens) {
    chunk_walk_t walk = {.text = text};
    step(&walk);
    size_t cut = walk.offset;
    boundary_t best = BOUNDARY_CODE_POINT;
    while (walk.tokens <= tokens) {
        if (walk.offset == text.size) {
            return text.size;
        }
        boundary_t boundary = 2 * walk.tokens >= tokens ? boundary_here(&walk) : best;
        if (boundary >= best) {
            best = boundary;
            cut = walk.offset;
        }
        step(&walk);
    }
    return cut;
}

static slice_t skip_spaces(slice_t text) {
    while (text.size && is_space((uint8_t)text.data[0])) {
        text = slice_from(text, 1);
    }
    return text;
}

slice_t chunk_take(slice_t *rest, size_t tokens) {
    slice_t chunk = *rest;
    if (!chunk.size || find_cut(chunk, tokens) == chunk.size) {
        *rest = (slice_t){0};
        return chunk;
    }
    chunk = skip_spaces(chunk);
    size_t cut = chunk.size ? find_cut(chunk, tokens) : 0;
    *rest = skip_spaces(slice_from(chunk, cut));
    return slice_trim((slice_t){chunk.data, cut});
}
