#include "core/search/suggest/fit.h"

#include <unicase.h>
#include <unictype.h>
#include <unistr.h>

enum { PENALISED_LENGTH = 150, SHORTEST_TO_SPLIT = 7, SHORTEST_HALF = 3, PENALTY_RESPELLED = 25 };

static double points_of(fit_t fit, uint32_t length) {
    double points = fit.base - 0.1 * MINIMUM(length, (uint32_t)PENALISED_LENGTH);
    points = fit.edits ? 20 + points / 4 : points;
    for (uint32_t edit = 1; edit < fit.edits; edit++) {
        points *= 0.15;
    }
    return points;
}

float fit_score(fit_t fit, title_signals_t signals, double popularity_weight) {
    double score =
        points_of(fit, signals.length) * (1 + 0.5 * popularity_weight * signals.log_popularity);
    return (float)(fit.edits ? 1 - 100 / (100 + score) : score);
}

/* An edit costs more than any base can make up. */
bool fit_beats(fit_t fit, fit_t other) {
    if (!fit.base || !other.base) {
        return fit.base;
    }
    return fit.edits != other.edits ? fit.edits < other.edits : fit.base > other.base;
}

/* Takes the next character in lower case, or a run of white space as one space. */
static ucs4_t take_character(slice_t *text) {
    ucs4_t taken = 0;
    while (text->size) {
        ucs4_t next;
        size_t size = (size_t)u8_mbtouc(&next, (const uint8_t *)text->data, text->size);
        bool is_space = uc_is_space(next);
        if (taken == ' ' && !is_space) {
            break;
        }
        *text = slice_from(*text, size);
        if (!is_space) {
            return uc_tolower(next);
        }
        taken = ' ';
    }
    return taken;
}

static slice_t without_indent(slice_t text) {
    slice_t rest = text;
    return take_character(&rest) == ' ' ? rest : text;
}

static bool is_literal(slice_t typed, slice_t title) {
    typed = without_indent(typed);
    title = without_indent(title);
    bool same = true;
    while (same && typed.size) {
        same = title.size && take_character(&typed) == take_character(&title);
    }
    return same;
}

/* Text typed without accents or punctuation may mean any spelling; text with them means them. */
uint32_t fit_respelled_base(uint32_t base, slice_t typed, slice_t title) {
    if (is_literal(typed, title)) {
        return base;
    }
    bool is_plain = true;
    for (size_t i = 0; i < typed.size; i++) {
        is_plain &= (uint8_t)typed.data[i] < 0x80 && !uc_is_punct((ucs4_t)typed.data[i]);
    }
    return is_plain ? base - PENALTY_RESPELLED : base / 2;
}

size_t suggest_readings(const suggest_plan_t *plan, suggest_reading_t **readings, arena_t *arena) {
    size_t count = 0;
    *readings = NULL;
    arena_push(arena, *readings, count,
               (suggest_reading_t){plan->words, plan->words_count, READ_AS_TYPED});
    slice_t word = plan->words_count ? plan->words[plan->words_count - 1] : (slice_t){0};
    letters_t letters;
    letters_of(&letters, word);
    if (plan->words_count > 1 && letters.count < TYPO_SHORTEST_START && !letters.has_digit) {
        arena_push(arena, *readings, count,
                   (suggest_reading_t){plan->words, plan->words_count - 1, READ_SHORTENED});
    }
    if (plan->words_count != 1 || letters.count < SHORTEST_TO_SPLIT ||
        letters.count > TYPO_LONGEST || letters.has_digit) {
        return count;
    }
    for (size_t cut = 0, passed = 0; passed + SHORTEST_HALF <= letters.count; passed++) {
        if (passed >= SHORTEST_HALF) {
            slice_t *halves = arena_array(arena, slice_t, 2);
            halves[0] = (slice_t){word.data, cut};
            halves[1] = slice_from(word, cut);
            arena_push(arena, *readings, count, (suggest_reading_t){halves, 2, READ_SPLIT});
        }
        cut += (size_t)u8_mblen((const uint8_t *)word.data + cut, word.size - cut);
    }
    return count;
}

static bool is_taken(const pairing_t *pairings, size_t count, size_t word) {
    for (size_t i = 0; i < count; i++) {
        if (pairings[i].word == word) {
            return true;
        }
    }
    return false;
}

static bool is_allowed(const suggest_reading_t *reading, size_t typed, closeness_t closeness) {
    return reading->kind != READ_SPLIT || (closeness.edits == 0 && (typed == 1 || closeness.whole));
}

/* Each typed word in turn takes the closest word that is left, and the first among equals. */
static bool pair_words(const suggest_reading_t *reading, relate_fn *relate, const void *context,
                       size_t word_count, pairing_t *pairings) {
    for (size_t typed = 0; typed < reading->count; typed++) {
        pairing_t best = {.closeness.edits = EDITS_TOO_MANY};
        for (size_t word = 0; word < word_count && best.closeness.edits; word++) {
            closeness_t closeness = relate(context, typed, word);
            if (closeness.edits < best.closeness.edits && is_allowed(reading, typed, closeness) &&
                !is_taken(pairings, typed, word)) {
                best = (pairing_t){(uint32_t)word, closeness};
            }
        }
        if (best.closeness.edits == EDITS_TOO_MANY) {
            return false;
        }
        pairings[typed] = best;
    }
    return true;
}

fit_t fit_title(const suggest_reading_t *reading, relate_fn *relate, const void *context,
                size_t word_count, pairing_t *pairings) {
    size_t count = reading->count;
    if (count > word_count || !pair_words(reading, relate, context, word_count, pairings)) {
        return (fit_t){0};
    }
    uint32_t edits = reading->kind != READ_AS_TYPED;
    bool is_start = true;
    for (size_t i = 0; i < count; i++) {
        edits += pairings[i].closeness.edits;
        is_start &= pairings[i].word == i && (pairings[i].closeness.whole || i + 1 == count);
    }
    bool ends_whole = count && pairings[count - 1].closeness.whole;
    uint32_t bonus = count == 1 && ends_whole ? BONUS_WHOLE_WORD : 0;
    fit_t fit = !is_start ? (fit_t){KIND_INFIX, BASE_INFIX + bonus, edits}
                : ends_whole && count == word_count
                    ? (fit_t){KIND_EXACT, BASE_EXACT, edits}
                    : (fit_t){KIND_PREFIX, BASE_PREFIX + bonus, edits};
    fit.kind = edits ? KIND_FUZZY : fit.kind;
    return fit;
}
