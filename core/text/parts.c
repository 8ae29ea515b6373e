/* A word is cut at its punctuation into pieces, and each piece into parts where its letters change
 * case or meet digits. */
#include "core/text/parts.h"

#include "core/base/limits.h"
#include "core/text/joins.h"
#include "core/text/letters.h"

typedef struct {
    tokens_t *out;
    const token_t *word;
    slice_t text; /* up to the word's end */
} word_cutter_t;

static void add(const word_cutter_t *cutter, token_kind_t kind, size_t start, size_t end) {
    if (end - start < cutter->word->end - cutter->word->start) {
        list_push(cutter->out, (token_t){.start = (uint32_t)start,
                                         .end = (uint32_t)end,
                                         .kind = kind,
                                         .position = cutter->word->position,
                                         .span = 1});
    }
}

/* Where the next character starts, past the marks of the one at `at`. */
static size_t step(slice_t text, size_t at) {
    letter_t letter = letter_at(text, at);
    do {
        at += letter.size;
        letter = letter_at(text, at);
    } while (letter.class == LETTER_MARK);
    return at;
}

/* The last of several capitals starts a part in HTTPServer, but not in URLs or IPv6. */
static bool starts_part(slice_t piece, size_t at, letter_class_t before, letter_class_t class) {
    if (!class_is_alphanumeric(before) || !class_is_alphanumeric(class)) {
        return false;
    }
    if (class != LETTER_UPPER || before != LETTER_UPPER) {
        return (class == LETTER_DIGIT) != (before == LETTER_DIGIT) ||
               (class == LETTER_UPPER && before == LETTER_LOWER);
    }
    size_t next = step(piece, at);
    return letter_at(piece, next).class == LETTER_LOWER &&
           letter_at(piece, step(piece, next)).class == LETTER_LOWER;
}

static size_t part_end(slice_t piece, size_t at) {
    for (letter_class_t before = LETTER_NONE; at < piece.size;) {
        letter_t letter = letter_at(piece, at);
        if (starts_part(piece, at, before, letter.class)) {
            break;
        }
        before = letter.class == LETTER_MARK ? before : letter.class;
        at += letter.size;
    }
    return at;
}

/* The signs of notepad++ are left out of its part, but C++ is not C. */
static void add_part(const word_cutter_t *cutter, size_t start, size_t end) {
    size_t bare = end;
    while (bare > start && cutter->text.data[bare - 1] == '+') {
        bare--;
    }
    add(cutter, TOKEN_PART, start, bare - start > 1 ? bare : end);
}

static void add_piece(const word_cutter_t *cutter, size_t start, size_t end) {
    slice_t piece = {cutter->text.data, end};
    for (size_t at = start, next; at < end; at = next) {
        next = part_end(piece, at);
        if (at == start && next < end) {
            add(cutter, TOKEN_PIECE, start, end);
        }
        add_part(cutter, at, next);
    }
}

/* Whether the apostrophe at `at` begins the ending of an English contraction. Neither half of don't
 * or we'll is a word that was meant. */
static bool is_contraction(slice_t text, size_t at) {
    static const char *const endings[] = {"t", "d", "m", "ll", "re", "ve"};
    size_t start = at + letter_at(text, at).size;
    char lowered[3];
    slice_t ending = {lowered, 0};
    while (ending.size < sizeof lowered &&
           class_is_letter(letter_at(text, start + ending.size).class)) {
        lowered[ending.size] = ascii_lower(text.data[start + ending.size]);
        ending.size++;
    }
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        if (slice_is(ending, endings[i])) {
            return true;
        }
    }
    return false;
}

static size_t piece_end(slice_t text, size_t start) {
    size_t at = start;
    for (letter_class_t before = LETTER_NONE; at < text.size;) {
        letter_t letter = letter_at(text, at);
        if (class_separates(letter.class) && !letter_is_in_number(text, at, before) &&
            !(letter.class == LETTER_APOSTROPHE && at > start && is_contraction(text, at))) {
            break;
        }
        before = letter.class;
        at += letter.size;
    }
    return at;
}

void parts_find(tokens_t *out, slice_t text, const token_t *word) {
    if (word->end - word->start > LIMIT_WORD_BYTES) {
        return;
    }
    text.size = word->end;
    word_cutter_t cutter = {out, word, text};
    size_t pieces = 0;
    letter_class_t before = LETTER_NONE;
    for (size_t start = word->start, end; start < text.size; start = step(text, end)) {
        end = piece_end(text, start);
        letter_class_t after = letter_at(text, end).class;
        /* A lone letter beside an apostrophe is an elided article, or a possessive. */
        bool is_stray =
            (before == LETTER_APOSTROPHE || after == LETTER_APOSTROPHE) && step(text, start) >= end;
        if (!is_stray) {
            add_piece(&cutter, start, end);
        }
        pieces += start < end;
        before = after;
    }
    if (pieces > 1) {
        joins_add(out, text, word->start, word, 1);
    }
}
