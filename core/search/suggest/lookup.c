#include "core/search/suggest/lookup.h"

#include "core/base/limits.h"

static word_matches_t *matches_of(const titles_t *titles, const suggest_reading_t *reading,
                                  arena_t *arena) {
    word_matches_t *matches = arena_array(arena, word_matches_t, reading->count);
    for (size_t i = 0; i < reading->count; i++) {
        matches[i].started =
            keyed_rows_find(&titles->words, reading->words[i], &matches[i].is_word);
        if (reading->kind == READ_SPLIT && i == 0) {
            matches->started.end = matches->started.first + matches->is_word;
            if (!matches->is_word) {
                break;
            }
        }
    }
    return matches;
}

void lookup_open(title_lookup_t *lookup, const file_t *file, uint32_t rows,
                 const suggest_reading_t *readings, arena_t *arena) {
    *lookup = (title_lookup_t){titles_open(file, rows), readings, 1,
                               arena_array(arena, word_matches_t *, TYPO_LONGEST)};
    lookup->matches[0] = matches_of(&lookup->titles, readings, arena);
}

void lookup_allow_typos(title_lookup_t *lookup, size_t reading_count, arena_t *arena) {
    const titles_t *titles = &lookup->titles;
    for (size_t i = 0; i < lookup->readings->count; i++) {
        typed_word_t typed;
        typed_word_of(&typed, lookup->readings->words[i]);
        variants_find(&titles->variants, &titles->words.keys, &typed, &lookup->matches[0][i].near);
    }
    for (; lookup->reading_count < reading_count; lookup->reading_count++) {
        const suggest_reading_t *reading = &lookup->readings[lookup->reading_count];
        lookup->matches[lookup->reading_count] =
            reading->kind == READ_SPLIT ? matches_of(titles, reading, arena) : lookup->matches[0];
    }
}

void lookup_close(title_lookup_t *lookup) {
    for (size_t i = 0; lookup->matches && i < lookup->readings->count; i++) {
        free(lookup->matches[0][i].near.items);
    }
}

typedef struct {
    const word_matches_t *matches;
    const uint32_t *ordinals;
} ordinal_words_t;

static int compare_near(const void *ordinal, const void *near) {
    return COMPARE(*(const uint32_t *)ordinal, ((const near_word_t *)near)->ordinal);
}

static closeness_t relate(const void *context, size_t typed, size_t word) {
    const ordinal_words_t *title = context;
    const word_matches_t *matches = &title->matches[typed];
    uint32_t ordinal = title->ordinals[word];
    if (ordinal >= matches->started.first && ordinal < matches->started.end) {
        return (closeness_t){0, matches->is_word && ordinal == matches->started.first};
    }
    const near_words_t *near = &matches->near;
    const near_word_t *found =
        near->count ? bsearch(&ordinal, near->items, near->count, sizeof *found, compare_near)
                    : NULL;
    return found ? found->closeness : (closeness_t){EDITS_TOO_MANY, false};
}

fit_t lookup_fit(const title_lookup_t *lookup, uint32_t row, title_words_t *scratch) {
    index_range_t words = titles_words(&lookup->titles, row);
    scratch->count = 0;
    for (uint64_t at = words.first; at < words.end; at++) {
        list_push(scratch, (uint32_t)packed_get(&lookup->titles.ordinals, at));
    }
    fit_t best = {0};
    for (size_t i = 0; i < lookup->reading_count; i++) {
        pairing_t pairings[LIMIT_SUGGEST_WORDS];
        ordinal_words_t title = {lookup->matches[i], scratch->items};
        fit_t fit = fit_title(&lookup->readings[i], relate, &title, scratch->count, pairings);
        best = fit_beats(fit, best) ? fit : best;
    }
    return best;
}

/* A lower bound search for `key`, a list of ordinals, among titles that share its first word. */
static uint64_t seek_title(const titles_t *titles, index_range_t within, const uint64_t *key,
                           size_t count) {
    while (within.first < within.end) {
        uint64_t middle = within.first + (within.end - within.first) / 2;
        uint32_t row = titles_row(titles, &titles->sorted, middle);
        index_range_t words = row == ROW_NONE ? (index_range_t){0} : titles_words(titles, row);
        int order = 0;
        for (size_t i = 1; i < count && order == 0; i++) {
            uint64_t at = words.first + i;
            uint64_t ordinal = at < words.end ? packed_get(&titles->ordinals, at) : 0;
            order = at < words.end ? COMPARE(ordinal, key[i]) : -1;
        }
        *(order < 0 ? &within.first : &within.end) = middle + (order < 0);
    }
    return within.first;
}

/* The titles that start with all but the last of `count` ordinals, and go on with one of `last`. */
static index_range_t find_titles(const titles_t *titles, uint64_t *key, size_t count,
                                 index_range_t last) {
    if (count == 1 || last.first == last.end) {
        return titles_starting(titles, last);
    }
    index_range_t found = titles_starting(titles, (index_range_t){key[0], key[0] + 1});
    key[count - 1] = last.first;
    found.first = seek_title(titles, found, key, count);
    key[count - 1] = last.end;
    found.end = seek_title(titles, found, key, count);
    return found;
}

started_titles_t lookup_started(const title_lookup_t *lookup) {
    const titles_t *titles = &lookup->titles;
    const word_matches_t *matches = lookup->matches[0];
    size_t count = lookup->readings->count;
    if (count == 0) {
        return (started_titles_t){.end = titles->sorted.rows.count};
    }
    uint64_t key[LIMIT_SUGGEST_WORDS + 1] = {0};
    for (size_t i = 0; i + 1 < count; i++) {
        key[i] = matches[i].started.first;
        if (!matches[i].is_word) {
            return (started_titles_t){0};
        }
    }
    const word_matches_t *last = &matches[count - 1];
    index_range_t all = find_titles(titles, key, count, last->started);
    if (!last->is_word || all.first == all.end) {
        return (started_titles_t){all.first, all.first, all.first, all.end};
    }
    index_range_t whole = find_titles(
        titles, key, count, (index_range_t){last->started.first, last->started.first + 1});
    key[count - 1] = last->started.first;
    return (started_titles_t){all.first, seek_title(titles, whole, key, count + 1), whole.end,
                              all.end};
}

static uint64_t count_rows(const keyed_rows_t *words, index_range_t ordinals) {
    index_range_t rows = keyed_rows_of(words, ordinals);
    return rows.end - rows.first;
}

const word_matches_t *lookup_rarest(const title_lookup_t *lookup, size_t reading) {
    const word_matches_t *all = lookup->matches[reading];
    const word_matches_t *rarest = all;
    size_t count = lookup->readings[reading].count;
    uint64_t fewest = UINT64_MAX;
    for (const word_matches_t *matches = all; count > 1 && matches < all + count; matches++) {
        uint64_t rows = count_rows(&lookup->titles.words, matches->started);
        for (size_t i = 0; i < matches->near.count && rows < fewest; i++) {
            uint64_t ordinal = matches->near.items[i].ordinal;
            rows += count_rows(&lookup->titles.words, (index_range_t){ordinal, ordinal + 1});
        }
        rarest = rows < fewest ? matches : rarest;
        fewest = MINIMUM(fewest, rows);
    }
    return rarest;
}
