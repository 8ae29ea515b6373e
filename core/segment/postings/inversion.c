/* A run numbers its words as it meets them, sorts them, and then groups their occurrences by word
 * with a counting sort. */
#include "core/segment/postings/inversion.h"

#include "core/base/cancel.h"
#include "core/base/parallel.h"
#include "core/segment/postings/corpus.h"
#include "core/segment/postings/text_index.h"

enum { LEAST_RUN_BYTES = 32 << 10, MOST_RUN_BYTES = 4 << 20, RUNS_PER_THREAD = 2 };

typedef struct {
    const field_rows_t *rows;
    bool has_names;
    inversion_t *out;
    analyzer_t **analyzers; /* one for each thread */
} inverter_t;

typedef struct {
    const struct field_entry *first;
    const struct field_entry *end;
    inverted_run_t run;
} inversion_task_t;

/* A value that has words. */
typedef struct {
    uint32_t row;
    uint32_t entries; /* how many of the corpus's are its */
} value_entries_t;

/* Fills in the run's words. Returns, by each word's number, where its occurrences start. */
static uint32_t *sort_words(inverted_run_t *run, const corpus_t *corpus) {
    run->word_count = intern_count(&corpus->terms);
    uint32_t *places = zalloc_array(run->word_count, sizeof *places);
    for (size_t i = 0; i < corpus->entries.count; i++) {
        places[entry_term(corpus->entries.items[i])]++;
    }
    uint32_t *sorted = intern_sorted(&corpus->terms);
    run->starts = zalloc_array(run->word_count + 1, sizeof *run->starts);
    run->letters = zalloc(corpus->terms.keys.size);
    for (uint32_t i = 0; i < run->word_count; i++) {
        slice_t word = intern_key(&corpus->terms, sorted[i]);
        struct word_start start = run->starts[i];
        memcpy(run->letters + start.letter, word.data, word.size);
        run->starts[i + 1] = (struct word_start){start.letter + (uint32_t)word.size,
                                                 start.occurrence + places[sorted[i]]};
        places[sorted[i]] = start.occurrence;
    }
    free(sorted);
    return places;
}

static void place_occurrences(inverted_run_t *run, const uint32_t *entry, uint32_t *places,
                              const value_entries_t *values, size_t value_count) {
    run->occurrences = zalloc_array(run->starts[run->word_count].occurrence, sizeof(occurrence_t));
    occurrence_t last = {.row = ROW_NONE};
    for (size_t i = 0; i < value_count; i++) {
        /* A row's first word comes one after UINT32_MAX, at 0. */
        last.position = values[i].row == last.row ? last.position + TEXT_VALUE_GAP : UINT32_MAX;
        last.row = values[i].row;
        for (const uint32_t *end = entry + values[i].entries; entry < end; entry++) {
            last.position += !(*entry & ENTRY_SHARES_POSITION);
            run->occurrences[places[entry_term(*entry)]++] = last;
        }
    }
}

static void invert_run(void *context, void *argument, size_t thread) {
    const inverter_t *inverter = context;
    inversion_task_t *task = argument;
    corpus_t corpus = {.analyzer = inverter->analyzers[thread],
                       .has_written_forms = analyzer_stems(inverter->rows->field->analyzer),
                       .has_names = inverter->has_names};
    LIST(value_entries_t) values = {0};
    for (const struct field_entry *entry = task->first; entry < task->end; entry++) {
        for (size_t i = 0; i < entry->values->count && !cancel_requested(); i++) {
            size_t before = corpus.entries.count;
            uint32_t words = corpus_add(&corpus, entry->values->texts[i]);
            uint32_t entries = (uint32_t)(corpus.entries.count - before);
            if (words) {
                list_push(&values, (value_entries_t){entry->row, entries});
                inverter->out->lengths[entry->row] += words;
                inverter->out->extras[entry->row] += entries - words;
            }
        }
    }
    uint32_t *places = sort_words(&task->run, &corpus);
    if (values.count) {
        place_occurrences(&task->run, corpus.entries.items, places, values.items, values.count);
    }
    corpus_free(&corpus);
    free(values.items);
    free(places);
}

static void keep_run(void *context, void *argument) {
    const inverter_t *inverter = context;
    inversion_task_t *task = argument;
    list_push(&inverter->out->runs, task->run);
    task->run = (inverted_run_t){0};
}

static size_t text_bytes(const struct field_entry *entry) {
    size_t bytes = 0;
    for (size_t i = 0; i < entry->values->count; i++) {
        bytes += entry->values->texts[i].size;
    }
    return bytes;
}

/* From a sample of the rows, since it only decides where to cut. */
static size_t estimate_bytes(const field_rows_t *rows) {
    size_t step = rows->count / 1024 + 1;
    size_t total = 0;
    for (size_t i = 0; i < rows->count; i += step) {
        total += step * text_bytes(&rows->entries[i]);
    }
    return total;
}

/* Long runs repeat fewer words. Towards the end they get shorter, so that the threads finish
 * together. */
static size_t choose_run_bytes(size_t total, size_t taken) {
    size_t threads = parallel_threads();
    size_t left = MAXIMUM(total - MINIMUM(taken, total), total / 16);
    size_t share = threads == 1 ? MOST_RUN_BYTES : left / (threads * RUNS_PER_THREAD);
    return MINIMUM(MAXIMUM(share, (size_t)LEAST_RUN_BYTES), (size_t)MOST_RUN_BYTES);
}

static void invert_runs(inverter_t *inverter) {
    static const task_type_t type = {sizeof(inversion_task_t), invert_run, keep_run, NULL};
    const field_rows_t *rows = inverter->rows;
    size_t total = estimate_bytes(rows);
    task_queue_t *queue = task_queue_new(&type, inverter);
    for (size_t next = 0, taken = 0; next < rows->count && !cancel_requested();) {
        inversion_task_t *task = task_queue_next(queue);
        task->first = rows->entries + next;
        for (size_t end = taken + choose_run_bytes(total, taken); next < rows->count && taken < end;
             next++) {
            taken += text_bytes(&rows->entries[next]);
        }
        task->end = rows->entries + next;
        task_queue_submit(queue);
    }
    task_queue_destroy(&queue);
}

status_t inversion_build(inversion_t *out, const field_rows_t *rows, bool has_names,
                         failure_t *err) {
    *out = (inversion_t){.lengths = zalloc_array(rows->segment_rows, sizeof *out->lengths),
                         .extras = zalloc_array(rows->segment_rows, sizeof *out->extras)};
    size_t threads = parallel_threads();
    inverter_t inverter = {rows, has_names, out, zalloc_array(threads, sizeof(analyzer_t *))};
    status_t status = STATUS_OK;
    for (size_t i = 0; !status && i < threads; i++) {
        status = analyzer_new(&inverter.analyzers[i], rows->field->analyzer, err);
    }
    if (!status) {
        invert_runs(&inverter);
    }
    for (size_t i = 0; i < threads; i++) {
        analyzer_destroy(&inverter.analyzers[i]);
    }
    free(inverter.analyzers);
    return status ? status : cancel_check(err);
}

void inversion_free(inversion_t *inversion) {
    for (size_t i = 0; i < inversion->runs.count; i++) {
        free(inversion->runs.items[i].starts);
        free(inversion->runs.items[i].letters);
        free(inversion->runs.items[i].occurrences);
    }
    free(inversion->runs.items);
    free(inversion->lengths);
    free(inversion->extras);
}
