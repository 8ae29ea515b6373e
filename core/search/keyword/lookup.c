/* A lookup walks each segment's sorted dictionary. At each word it learns the least later word that
 * could still be wanted, and seeks that one. */
#include "core/search/keyword/lookup.h"

#include "core/search/keyword/near.h"
#include "core/segment/postings/text_index.h"

/* A slice reads about this many words. Opening a dictionary counts as several. */
enum { SLICE_WORDS = 2000, OPENING_WORDS = 10 };

/* The best words so far of one lookup, as in word_list_t. */
typedef struct {
    const word_lookup_t *lookup;
    LIST(buffer_t) words;
    uint32_t edits;
    bool crowded;
} best_words_t;

struct word_finder {
    size_t count;

    /* Where the search stands. A lookup reads every view for one edit before it tries two. */
    size_t lookup;
    uint32_t edits;
    size_t view;
    uint64_t ordinal; /* of the next word to read in that view, or 0 before the first */

    near_walk_t near;
    buffer_t term;   /* the one that is being read */
    buffer_t target; /* the one to seek */
    best_words_t best[];
};

word_finder_t *word_finder_new(const word_lookup_t *lookups, size_t count) {
    word_finder_t *self = zalloc(sizeof *self + count * sizeof *self->best);
    self->count = count;
    self->edits = 1;
    for (size_t i = 0; i < count; i++) {
        self->best[i].lookup = &lookups[i];
    }
    return self;
}

static void keep_first(best_words_t *best, size_t count) {
    while (best->words.count > count) {
        buffer_free(&best->words.items[--best->words.count]);
    }
}

void word_finder_destroy(word_finder_t **finder) {
    word_finder_t *self = *finder;
    if (self) {
        for (size_t i = 0; i < self->count; i++) {
            keep_first(&self->best[i], 0);
            free(self->best[i].words.items);
        }
        buffer_free(&self->term);
        buffer_free(&self->target);
        free(self);
        *finder = NULL;
    }
}

/* Keeping the best words. */

static int compare_words(const word_lookup_t *lookup, slice_t a, slice_t b) {
    return lookup->edits || a.size == b.size ? slice_compare(a, b) : COMPARE(a.size, b.size);
}

static void insert(best_words_t *best, slice_t word) {
    size_t at = 0;
    for (size_t end = best->words.count; at < end;) {
        size_t middle = (at + end) / 2;
        int order = compare_words(best->lookup, buffer_slice(&best->words.items[middle]), word);
        if (order == 0) {
            return;
        }
        at = order < 0 ? middle + 1 : at;
        end = order < 0 ? end : middle;
    }
    list_reserve(&best->words, best->words.count + 1);
    buffer_t *place = best->words.items + at;
    memmove(place + 1, place, (best->words.count++ - at) * sizeof *place);
    *place = (buffer_t){0};
    buffer_append_slice(place, word);
}

static size_t completions_of(const word_lookup_t *lookup) {
    return MINIMUM(lookup->completions, (uint32_t)LOOKUP_MOST_WORDS);
}

static void add_completion(best_words_t *best, slice_t word) {
    insert(best, word);
    keep_first(best, completions_of(best->lookup));
}

static void add_near_words(best_words_t *best, const word_list_t *list) {
    if (!list->edits || (best->edits && best->edits < list->edits)) {
        return;
    }
    if (best->edits != list->edits) {
        keep_first(best, 0);
        best->edits = list->edits;
        best->crowded = false;
    }
    best->crowded |= list->crowded;
    for (size_t i = 0; i < list->words_count && !best->crowded; i++) {
        insert(best, list->words[i]);
        best->crowded = best->words.count > LOOKUP_MOST_WORDS;
    }
    if (best->crowded) {
        keep_first(best, 0);
    }
}

void word_finder_join(word_finder_t *finder, const word_list_t *lists) {
    for (size_t i = 0; i < finder->count; i++) {
        best_words_t *best = &finder->best[i];
        if (best->lookup->edits) {
            add_near_words(best, &lists[i]);
            continue;
        }
        for (size_t word = 0; word < lists[i].words_count; word++) {
            add_completion(best, lists[i].words[word]);
        }
    }
}

word_list_t *word_finder_found(const word_finder_t *finder, arena_t *arena) {
    word_list_t *lists = arena_array(arena, word_list_t, finder->count);
    for (size_t i = 0; i < finder->count; i++) {
        const best_words_t *best = &finder->best[i];
        size_t count = best->words.count;
        lists[i] =
            (word_list_t){arena_array(arena, slice_t, count), count, best->edits, best->crowded};
        for (size_t word = 0; word < count; word++) {
            lists[i].words[word] = arena_copy(arena, buffer_slice(&best->words.items[word]));
        }
    }
    return lists;
}

/* Walking a dictionary. */

typedef struct {
    text_index_t index;
    deleted_stats_t deleted;
    dictionary_cursor_t cursor;
} field_walk_t;

static bool is_live(const field_walk_t *walk) {
    return text_index_documents(&walk->index, &walk->cursor) >
           deleted_stats_documents(&walk->deleted, walk->cursor.ordinal);
}

/* The next three read the cursor's word. They may append to `self->target` a bound below which no
 * later word is wanted, and return false if none is wanted at all. */

static bool read_near_word(word_finder_t *self, const field_walk_t *walk, slice_t word) {
    best_words_t *best = &self->best[self->lookup];
    if (near_walk_distance(&self->near, word) == self->edits && is_live(walk)) {
        add_near_words(best, &(word_list_t){&word, 1, .edits = self->edits});
    }
    near_walk_skip(&self->near, word, &self->target);
    return !best->crowded;
}

static bool read_near_start(word_finder_t *self, const field_walk_t *walk, slice_t word) {
    best_words_t *best = &self->best[self->lookup];
    near_walk_distance(&self->near, word);
    slice_t start = {word.data, near_walk_start_size(&self->near)};
    if (!start.size) {
        near_walk_skip(&self->near, word, &self->target);
    } else if (is_live(walk)) {
        add_near_words(best, &(word_list_t){&start, 1, .edits = self->edits});
        buffer_append_slice(&self->target, start);
        buffer_append_byte(&self->target, UINT8_MAX);
    }
    return !best->crowded;
}

static bool read_completion(word_finder_t *self, const field_walk_t *walk, slice_t word) {
    best_words_t *best = &self->best[self->lookup];
    const word_lookup_t *lookup = best->lookup;
    if (!slice_starts_with(word, lookup->word) || !lookup->completions) {
        return false;
    }
    bool is_full = best->words.count == completions_of(lookup);
    slice_t worst = is_full ? buffer_slice(&best->words.items[best->words.count - 1]) : word;
    if (compare_words(lookup, word, worst) > 0) {
        /* Later words that share this many bytes with it are longer than the worst. */
        buffer_append(&self->target, word.data, worst.size);
        buffer_append_byte(&self->target, UINT8_MAX);
    } else if (is_live(walk)) {
        add_completion(best, word);
    }
    return true;
}

static void aim_at_marker(word_finder_t *self, const word_lookup_t *lookup) {
    self->target.size = 0;
    buffer_append_slice(&self->target, lookup->marker);
}

static dictionary_cursor_t first_word(word_finder_t *self, const dictionary_t *words) {
    const word_lookup_t *lookup = self->best[self->lookup].lookup;
    aim_at_marker(self, lookup);
    if (!lookup->edits && !lookup->exhaustive) {
        buffer_append_slice(&self->target, lookup->word);
    }
    if (!self->target.size) {
        buffer_append_byte(&self->target, TERM_NAME + 1); /* past the marked terms */
    }
    return dictionary_seek(words, buffer_slice(&self->target));
}

/* Goes on in one view, for at most `budget` words. Returns whether it has got through. */
static bool walk_view(word_finder_t *self, const view_t *view, int *budget) {
    const word_lookup_t *lookup = self->best[self->lookup].lookup;
    field_walk_t walk = {.index = text_index_open(segment_file(view->segment), lookup->field),
                         .deleted = deletions_stats(view->deletions, lookup->field)};
    walk.cursor = self->ordinal ? dictionary_at(&walk.index.words, self->ordinal)
                                : first_word(self, &walk.index.words);
    for (*budget -= OPENING_WORDS; !dictionary_done(&walk.cursor);) {
        slice_t term = dictionary_word(&walk.cursor, &self->term);
        if (!slice_starts_with(term, lookup->marker)) {
            break;
        }
        slice_t word = slice_from(term, lookup->marker.size);
        aim_at_marker(self, lookup);
        bool wants_more = !lookup->edits   ? read_completion(self, &walk, word)
                          : lookup->starts ? read_near_start(self, &walk, word)
                                           : read_near_word(self, &walk, word);
        if (!wants_more && !lookup->exhaustive) {
            break;
        }
        dictionary_next(&walk.cursor);
        if (!lookup->exhaustive) {
            dictionary_advance(&walk.cursor, buffer_slice(&self->target));
        }
        if (--*budget <= 0) {
            self->ordinal = walk.cursor.ordinal;
            return false;
        }
    }
    self->ordinal = 0;
    return true;
}

/* Goes on with the current lookup and distance. Returns whether it has got through all views. */
static bool walk_views(word_finder_t *self, const view_t *views, size_t count, int *budget) {
    const word_lookup_t *lookup = self->best[self->lookup].lookup;
    if (lookup->edits && !near_walk_start(&self->near, lookup->word, self->edits)) {
        return true;
    }
    for (; self->view < count; self->view++) {
        if (*budget <= 0 || !walk_view(self, &views[self->view], budget)) {
            return false;
        }
    }
    self->view = 0;
    return true;
}

bool word_finder_search(word_finder_t *finder, const view_t *views, size_t view_count) {
    int budget = SLICE_WORDS;
    while (finder->lookup < finder->count && walk_views(finder, views, view_count, &budget)) {
        const best_words_t *best = &finder->best[finder->lookup];
        if (!best->edits &&
            finder->edits < MINIMUM(best->lookup->edits, (uint32_t)LOOKUP_MOST_EDITS)) {
            finder->edits++;
        } else {
            finder->lookup++;
            finder->edits = 1;
        }
    }
    return finder->lookup == finder->count;
}
