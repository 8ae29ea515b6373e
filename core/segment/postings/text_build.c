/* Builds a text field from documents. The runs of its inversion follow each other by row, so a
 * word's list is its occurrences in one run after another. */
#include "core/base/cancel.h"
#include "core/base/string_sort.h"
#include "core/segment/postings/inversion.h"
#include "core/segment/postings/text_index.h"
#include "core/segment/postings/text_writer.h"
#include "core/text/term.h"

typedef struct {
    text_sources_t sources;
    inversion_t inversion;
} run_sources_t;

/* A word of one run. */
typedef struct {
    slice_t word;
    const inverted_run_t *run;
    uint64_t ordinal;
} run_word_t;

static const inverted_run_t *run_of(const text_sources_t *sources, size_t run) {
    return &((const run_sources_t *)sources)->inversion.runs.items[run];
}

static uint64_t word_count(const text_sources_t *sources, size_t run) {
    return run_of(sources, run)->word_count;
}

static slice_t word_at(const text_sources_t *sources, size_t run, uint64_t ordinal,
                       buffer_t *buffer) {
    (void)buffer;
    return inverted_run_word(run_of(sources, run), ordinal);
}

/* Moves the first `taken` occurrences, which are whole rows, to the batch. */
static void add_occurrences(postings_batch_t *batch, occurrence_list_t *list, size_t taken,
                            const uint32_t *lengths) {
    if (!taken) {
        return;
    }
    const occurrence_t *end = list->items + taken;
    for (const occurrence_t *next = list->items; next < end;) {
        uint32_t count = 1;
        while (next + count < end && next[count].row == next->row) {
            count++;
        }
        uint32_t *gaps = postings_batch_add_row(batch, next->row, count, lengths[next->row]);
        for (uint32_t i = 0, least = 0; gaps && i < count; i++) {
            gaps[i] = next[i].position - least;
            least = next[i].position + 1;
        }
        next += count;
    }
    list->count -= taken;
    memmove(list->items, end, list->count * sizeof *end);
}

/* How many of the occurrences lie before a row. A run may go on with the row that another began. */
static size_t count_before(const occurrence_list_t *list, uint32_t row) {
    size_t count = list->count;
    while (count && list->items[count - 1].row == row) {
        count--;
    }
    return count;
}

static slice_t run_word_at(const void *words, uint32_t number) {
    return ((const run_word_t *)words)[number].word;
}

static void pack(text_sources_t *sources, const word_range_t *ranges, postings_batch_t *batch) {
    LIST(run_word_t) words = {0};
    for (size_t i = 0; i < sources->count; i++) {
        const inverted_run_t *run = run_of(sources, i);
        for (uint64_t at = ranges[i].first; at < ranges[i].end; at++) {
            list_push(&words, (run_word_t){inverted_run_word(run, at), run, at});
        }
    }
    const uint32_t *lengths = ((const run_sources_t *)sources)->inversion.lengths;
    uint32_t *order = string_sort(words.items, (uint32_t)words.count, run_word_at);
    occurrence_list_t waiting = {0};
    for (size_t i = 0; i < words.count; i++) {
        const run_word_t *word = &words.items[order[i]];
        postings_batch_keep_positions(batch, !term_is_marked(word->word));
        inverted_run_read(word->run, word->ordinal, &waiting);
        if (i + 1 < words.count && slice_equal(word->word, words.items[order[i + 1]].word)) {
            uint32_t next_row = words.items[order[i + 1]].run->first_row;
            add_occurrences(batch, &waiting, count_before(&waiting, next_row), lengths);
        } else {
            add_occurrences(batch, &waiting, waiting.count, lengths);
            postings_batch_end_word(batch, word->word);
        }
    }
    free(waiting.items);
    free(order);
    free(words.items);
}

status_t text_index_write(file_writer_t *writer, const schema_t *schema, const field_rows_t *rows,
                          failure_t *err) {
    run_sources_t runs;
    status_t status =
        inversion_build(&runs.inversion, rows, text_index_has_names(schema, rows->field), err);
    if (!status) {
        runs.sources = (text_sources_t){runs.inversion.runs.count, word_count, word_at, pack};
        text_write_extras(writer, rows->field, runs.inversion.extras, rows->segment_rows);
        text_write(writer, schema, rows->field, runs.inversion.lengths, rows->segment_rows,
                   &runs.sources);
    }
    inversion_free(&runs.inversion);
    return status ? status : cancel_check(err);
}
