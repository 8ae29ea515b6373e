/* Segments share words, so a true count needs the words themselves, even past the limit. */
#include "core/search/keyword/expansion.h"

#include "core/base/intern.h"
#include "core/base/limits.h"
#include "core/segment/postings/text_index.h"

struct expansion {
    const term_t *prefixes;
    size_t count;
    size_t total; /* of the words of all prefixes */
    size_t most_words;
    buffer_t word;
    intern_t words[]; /* for each prefix */
};

expansion_t *expansion_new(const term_t *prefixes, size_t count) {
    expansion_t *self = zalloc(sizeof *self + count * sizeof *self->words);
    self->prefixes = prefixes;
    self->count = count;
    self->most_words = SIZE_MAX;
    return self;
}

void expansion_destroy(expansion_t **expansion) {
    expansion_t *self = *expansion;
    if (self) {
        for (size_t i = 0; i < self->count; i++) {
            intern_free(&self->words[i]);
        }
        buffer_free(&self->word);
        free(self);
        *expansion = NULL;
    }
}

void expansion_set_bound(expansion_t *expansion, size_t most_words) {
    expansion->most_words = most_words;
}

static bool has_room(const expansion_t *expansion) {
    return expansion->total <= expansion->most_words;
}

static void add_word(expansion_t *expansion, size_t prefix, slice_t word) {
    uint32_t next = intern_count(&expansion->words[prefix]);
    expansion->total += intern_add(&expansion->words[prefix], word) == next;
}

void expansion_add_view(expansion_t *expansion, const view_t *view) {
    for (size_t i = 0; i < expansion->count && has_room(expansion); i++) {
        term_t prefix = expansion->prefixes[i];
        text_index_t index = text_index_open(segment_file(view->segment), prefix.field);
        deleted_stats_t dead = deletions_stats(view->deletions, prefix.field);
        dictionary_cursor_t cursor = dictionary_seek(&index.words, prefix.word);
        for (; !dictionary_done(&cursor) && has_room(expansion); dictionary_next(&cursor)) {
            slice_t word = dictionary_word(&cursor, &expansion->word);
            if (!slice_starts_with(word, prefix.word)) {
                break;
            }
            if (text_index_documents(&index, &cursor) >
                deleted_stats_documents(&dead, cursor.ordinal)) {
                add_word(expansion, i, word);
            }
        }
    }
}

void expansion_add_lists(expansion_t *expansion, const word_list_t *lists) {
    for (size_t i = 0; i < expansion->count; i++) {
        for (size_t word = 0; word < lists[i].words_count && has_room(expansion); word++) {
            add_word(expansion, i, lists[i].words[word]);
        }
    }
}

status_t expansion_check_bound(const expansion_t *expansion, failure_t *err) {
    if (has_room(expansion)) {
        return STATUS_OK;
    }
    return failure_set(err, STATUS_LIMIT,
                       "the query's prefixes start more than %zu words, and the limit is %d for "
                       "each and %d for all; make them longer",
                       expansion->most_words, LIMIT_PREFIX_WORDS, LIMIT_CLAUSES);
}

status_t expansion_check(const expansion_t *expansion, failure_t *err) {
    TRY(expansion_check_bound(expansion, err));
    for (size_t i = 0; i < expansion->count; i++) {
        term_t prefix = expansion->prefixes[i];
        uint32_t count = intern_count(&expansion->words[i]);
        if (count > LIMIT_PREFIX_WORDS) {
            return failure_set(err, STATUS_LIMIT,
                               "the prefix \"%.*s*\" starts %u words in field \"%.*s\", and the "
                               "limit is %d; make it longer",
                               SLICE_ARGS(prefix.word), count, SLICE_ARGS(prefix.field),
                               LIMIT_PREFIX_WORDS);
        }
    }
    return STATUS_OK;
}

word_list_t *expansion_lists(const expansion_t *expansion, arena_t *arena) {
    word_list_t *lists = arena_array(arena, word_list_t, expansion->count);
    for (size_t i = 0; i < expansion->count; i++) {
        const intern_t *words = &expansion->words[i];
        uint32_t count = intern_count(words);
        lists[i] = (word_list_t){arena_array(arena, slice_t, count), count};
        uint32_t *order = intern_sorted(words);
        for (uint32_t rank = 0; rank < count; rank++) {
            lists[i].words[rank] = arena_copy(arena, intern_key(words, order[rank]));
        }
        free(order);
    }
    return lists;
}
