/* The text is cut into runs of digits and words, and the marks between them are passed over. */
#include "core/values/figure.h"

#include "core/base/number.h"
#include "core/values/blank.h"
#include "core/values/numeral.h"

enum { LONGEST_FIGURE_BYTES = 64, MOST_RUNS = 8, MOST_WORDS = 5, LONGEST_UNIT_BYTES = 12 };

typedef struct {
    slice_t runs[MOST_RUNS];
    size_t run_count;
    slice_t words[MOST_WORDS];
    size_t word_count;
} figure_parts_t;

static bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

/* Any character outside ASCII counts. */
static bool is_letter(char letter) {
    return (uint8_t)letter >= 0x80 || (ascii_lower(letter) >= 'a' && ascii_lower(letter) <= 'z');
}

static slice_t take_word(slice_t *text) {
    slice_t word = {text->data, 0};
    while (word.size < text->size && is_letter(text->data[word.size])) {
        word.size++;
    }
    *text = slice_from(*text, word.size);
    return word;
}

/* False if it has no digit, or more parts than a figure has. */
static bool split(slice_t text, figure_parts_t *parts) {
    while (text.size) {
        take_spaces(&text);
        if (!text.size || slice_take_any(&text, ".,:/-+'()%$")) {
            continue;
        }
        if (is_digit(text.data[0]) && parts->run_count < MOST_RUNS) {
            parts->runs[parts->run_count++] = number_take_digits(&text);
        } else if (is_letter(text.data[0]) && parts->word_count < MOST_WORDS) {
            parts->words[parts->word_count++] = take_word(&text);
        } else {
            return false;
        }
    }
    return parts->run_count;
}

/* Whether `word` begins one of `names`, which are in lower case and each followed by a space. */
static bool begins_one_of(slice_t word, const char *names) {
    for (; *names; names = strchr(names, ' ') + 1) {
        size_t same = 0;
        while (same < word.size && ascii_lower(word.data[same]) == names[same]) {
            same++;
        }
        if (same == word.size) {
            return true;
        }
    }
    return false;
}

/* In English, German, French, Spanish, Italian, Portuguese and Dutch. */
static bool names_month(const figure_parts_t *parts) {
    static const char months[] =
        "january february march april may june july august september october november december "
        "märz mrz mai juni juli oktober dezember janvier février mars avril juin juillet août "
        "septembre octobre novembre décembre enero febrero marzo abril mayo junio julio agosto "
        "septiembre octubre noviembre diciembre gennaio febbraio aprile maggio giugno luglio "
        "settembre ottobre dicembre janeiro fevereiro março maio junho julho setembro outubro "
        "novembro dezembro januari februari maart mei augustus ";
    static const char weekdays[] = "monday tuesday wednesday thursday friday saturday sunday ";
    bool found = false;
    for (size_t i = 0; i < parts->word_count; i++) {
        slice_t word = parts->words[i];
        bool is_month = word.size >= 3 && begins_one_of(word, months);
        if (!is_month && word.size > 4 && !begins_one_of(word, weekdays)) {
            return false;
        }
        found |= is_month;
    }
    return found;
}

static bool is_year(slice_t run) {
    return run.size == 4 &&
           (slice_starts_with(run, SLICE("19")) || slice_starts_with(run, SLICE("20")));
}

/* 01/2024, Q1 2024 or 3 maja 2024; or 31.02.24. */
static bool has_year_last(const figure_parts_t *parts) {
    const slice_t *runs = parts->runs;
    if (parts->run_count < 2 || runs[0].size > 2 || parts->word_count > 3) {
        return false;
    }
    bool has_three = parts->run_count > 2 && runs[1].size <= 2;
    return is_year(runs[1]) || (has_three && is_year(runs[2])) ||
           (has_three && parts->run_count == 3 && runs[2].size == 2 && !parts->word_count);
}

/* 2024-01, 2024-Q1 or 2024年3月5日. A letter may count quarters or weeks, which need no padding. */
static figure_t after_year(const figure_parts_t *parts) {
    bool is_padded = true;
    for (size_t i = 1; i < parts->run_count; i++) {
        if (parts->runs[i].size > 2) {
            return FIGURE_NONE;
        }
        is_padded &= parts->runs[i].size == 2;
    }
    bool is_counted = parts->word_count && parts->words[0].size == 1 && parts->run_count == 2;
    return is_padded || is_counted ? FIGURE_ORDERED : FIGURE_UNORDERED;
}

/* 9:30, 09:30:15 or 10:30 AM. */
static bool is_clock(slice_t text, const figure_parts_t *parts) {
    size_t digits = number_take_digits(&text).size;
    return digits && digits <= 2 && slice_take_any(&text, ":") &&
           number_take_digits(&text).size == 2 && parts->run_count <= 4 && parts->word_count <= 3;
}

/* 5 kg, 1.2M or USD 5; but a lone capital on plain digits is a seat or a flat, as in 10B. */
static bool is_amount(slice_t text, const figure_parts_t *parts) {
    static const char currencies[] = "usd eur gbp jpy cny chf cad aud nzd sek nok dkk pln czk huf "
                                     "rub inr brl mxn krw zar try sgd hkd ";
    if (!parts->word_count || parts->word_count > 2) {
        return false;
    }
    slice_t word = parts->words[0];
    slice_t before = {text.data, (size_t)(word.data - text.data)};
    slice_t after = slice_from(text, before.size + word.size);
    numeral_t numeral;
    if (!before.size) {
        return word.size == 3 && begins_one_of(word, currencies) && numeral_parse(after, &numeral);
    }
    bool is_seat = before.size == parts->runs[0].size && word.size == 1 && !after.size &&
                   word.data[0] >= 'A' && word.data[0] <= 'Z';
    bool is_unit = text.size - before.size <= LONGEST_UNIT_BYTES &&
                   parts->runs[parts->run_count - 1].data < word.data &&
                   (parts->word_count == 1 || slice_take_any(&after, "/"));
    return is_unit && !is_seat && numeral_parse(before, &numeral) && !numeral.is_code;
}

/* +5 may be a gain or a country's code, but a whole telephone number is longer. */
static bool is_gain(slice_t text) {
    return slice_take_any(&text, "+") && text.size <= 6 && numeral_parse(text, &(numeral_t){0});
}

static bool is_version(slice_t text) {
    size_t dots = 0;
    while (number_take_digits(&text).size && slice_take_any(&text, ".")) {
        dots++;
    }
    return dots >= 2 && !text.size;
}

figure_t figure_of(slice_t text) {
    figure_parts_t parts = {0};
    text = slice_trim(text);
    if (text.size > LONGEST_FIGURE_BYTES || !split(text, &parts)) {
        return FIGURE_NONE;
    }
    if (names_month(&parts) || is_amount(text, &parts) || is_gain(text)) {
        return FIGURE_UNORDERED;
    }
    if (is_clock(text, &parts)) {
        return parts.runs[0].size == 2 && !parts.word_count ? FIGURE_ORDERED : FIGURE_UNORDERED;
    }
    if (is_year(parts.runs[0]) && parts.runs[0].data == text.data && parts.run_count > 1) {
        return after_year(&parts);
    }
    return has_year_last(&parts) ? FIGURE_UNORDERED
           : is_version(text)    ? FIGURE_VERSION
                                 : FIGURE_NONE;
}
