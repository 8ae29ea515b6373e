/* How well a title fits what was typed, and its score. docs/suggest.md defines both. */
#pragma once

#include "core/search/suggest/plan.h"
#include "core/segment/titles/titles.h"

typedef enum {
    KIND_SEMANTIC,
    KIND_EXACT,
    KIND_PREFIX,
    KIND_SYNONYM,
    KIND_ABBREVIATION,
    KIND_INFIX,
    KIND_FUZZY,
    KIND_COUNT
} suggestion_kind_t;

enum {
    BASE_EXACT = 150,
    BASE_SYNONYM = 100,
    BASE_PREFIX = 90,
    BASE_ABBREVIATION = 90,
    BASE_SYNONYM_START = 60,
    BASE_INFIX = 30,
    BONUS_WHOLE_WORD = 25,
};

/* A `base` of 0 is no fit. */
typedef struct {
    suggestion_kind_t kind;
    uint32_t base;
    uint32_t edits;
} fit_t;

/* The score never falls as `base` or the popularity rises, or as the edits or the length fall,
 * rounding included. So scoring the best value of each gives an upper bound. */
float fit_score(fit_t fit, title_signals_t signals, double popularity_weight);

/* Whether `fit` scores more than `other` does on the same title. Either may be no fit. */
bool fit_beats(fit_t fit, fit_t other);

/* Lowers `base` if the title starts with `typed` only when accents and punctuation are ignored. */
uint32_t fit_respelled_base(uint32_t base, slice_t typed, slice_t title);

/* The interpretations of what was typed. Each but the first costs an edit. */
typedef enum {
    READ_AS_TYPED,
    READ_SHORTENED, /* without a last word that is too short to be corrected */
    READ_SPLIT,     /* one word as two, with no typos; the first must be a whole word */
} reading_kind_t;

typedef struct {
    const slice_t *words;
    size_t count;
    reading_kind_t kind;
} suggest_reading_t;

/* Lists the readings, and returns their count. The first is READ_AS_TYPED. */
size_t suggest_readings(const suggest_plan_t *plan, suggest_reading_t **readings, arena_t *arena);

/* How close a word of the reading is to a word of the title. */
typedef closeness_t relate_fn(const void *context, size_t typed, size_t word);

typedef struct {
    uint32_t word;
    closeness_t closeness;
} pairing_t;

/* Fits a reading to a title of `word_count` words, and sets a pairing for each typed word. */
fit_t fit_title(const suggest_reading_t *reading, relate_fn *relate, const void *context,
                size_t word_count, pairing_t *pairings);
