/* Fills a draft from segments, without looking at any text. */
#include "core/segment/titles/draft.h"

typedef struct {
    titles_t titles;
    uint32_t *numbers; /* by ordinal: the word's number in the draft plus one, or 0 if unseen */
} titles_input_t;

static uint32_t number_of(titles_input_t *input, uint64_t ordinal, intern_t *words,
                          buffer_t *buffer) {
    const dictionary_t *keys = &input->titles.words.keys;
    if (ordinal >= keys->count) {
        section_damaged(&keys->section, "a title has a word that is not in the dictionary");
        return intern_add(words, SLICE("?"));
    }
    if (!input->numbers[ordinal]) {
        dictionary_cursor_t word = dictionary_at(keys, ordinal);
        input->numbers[ordinal] = intern_add(words, dictionary_word(&word, buffer)) + 1;
    }
    return input->numbers[ordinal] - 1;
}

static void copy_row(titles_draft_t *draft, titles_input_t *input, uint32_t row, buffer_t *buffer) {
    const titles_t *titles = &input->titles;
    title_signals_t signals = titles_signals(titles, row);
    if (signals.length) {
        index_range_t words = titles_words(titles, row);
        for (uint64_t at = words.first; at < words.end; at++) {
            uint32_t number =
                number_of(input, packed_get(&titles->ordinals, at), &draft->words.keys, buffer);
            list_push(&draft->words.list,
                      (struct occurrence){number, (uint32_t)draft->lengths.count});
        }
        buffer_append_slice(&draft->spellings, blobs_get(&titles->spellings, row));
    }
    titles_draft_end_row(draft, signals);
}

static void copy_aliases(occurrences_t *out, const titles_t *titles, const uint32_t *new_rows,
                         buffer_t *buffer) {
    const keyed_rows_t *aliases = &titles->aliases;
    for (dictionary_cursor_t key = dictionary_at(&aliases->keys, 0); !dictionary_done(&key);
         dictionary_next(&key)) {
        index_range_t rows = keyed_rows_of(aliases, (index_range_t){key.ordinal, key.ordinal + 1});
        for (uint64_t at = rows.first; at < rows.end; at++) {
            uint32_t row = titles_row(titles, &aliases->list, at);
            if (row != ROW_NONE && new_rows[row] != ROW_NONE) {
                list_push(&out->list,
                          (struct occurrence){intern_add(&out->keys, dictionary_word(&key, buffer)),
                                              new_rows[row]});
            }
        }
    }
}

static int compare_rows(const void *a, const void *b) {
    return COMPARE(((const struct occurrence *)a)->row, ((const struct occurrence *)b)->row);
}

void titles_merge(file_writer_t *writer, const merge_t *merge) {
    titles_draft_t draft = {0};
    buffer_t buffer = {0};
    titles_input_t *inputs = zalloc_array(merge->source_count, sizeof *inputs);
    bool any = false;
    for (size_t i = 0; i < merge->source_count; i++) {
        inputs[i].titles = titles_open(merge->sources[i].file, merge->sources[i].rows);
        inputs[i].numbers = zalloc_array(inputs[i].titles.words.keys.count + 1, sizeof(uint32_t));
        copy_aliases(&draft.aliases, &inputs[i].titles, merge->sources[i].new_rows, &buffer);
        any |= inputs[i].titles.sorted.rows.count > 0;
    }
    sort_array(draft.aliases.list.items, draft.aliases.list.count, sizeof(struct occurrence),
               compare_rows);
    for (uint32_t row = 0; any && row < merge->rows; row++) {
        copy_row(&draft, &inputs[merge->origins[row].source], merge->origins[row].row, &buffer);
    }
    for (size_t i = 0; i < merge->source_count; i++) {
        free(inputs[i].numbers);
    }
    free(inputs);
    buffer_free(&buffer);
    titles_draft_finish(&draft, writer);
}
