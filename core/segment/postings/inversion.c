/* A run numbers its words as it meets them, sorts them, and then groups their occurrences by word
 * with a counting sort. They then wait for the other runs, so they are packed as varints: twice the
 * gap from the last position in the row, or else twice the position plus 1, and the gap of rows. */
#include "core/segment/postings/inversion.h"

#include "core/base/bits.h"
#include "core/base/cancel.h"
#include "core/base/parallel.h"
#include "core/segment/postings/corpus.h"
#include "core/segment/postings/text_index.h"
#include "core/text/term.h"

enum { LEAST_RUN_BYTES = 32 << 10, MOST_RUN_BYTES = 4 << 20, RUNS_PER_THREAD = 2 };
enum { MOST_RUN_ENTRIES = 1 << 20 };

typedef struct {
    const field_rows_t *rows;
    bool has_names;
    inversion_t *out;
    analyzer_t **analyzers; /* one for each thread */
} inverter_t;

typedef struct {
    const struct field_entry *first;
    const struct field_entry *end;
    LIST(inverted_run_t) runs;
} inversion_task_t;

/* The entries that a run has of one value. */
typedef struct {
    uint32_t row;
    uint32_t entries;
    bool continues; /* the value began in an earlier run */
} stretch_t;

typedef struct {
    inversion_task_t *task;
    corpus_t corpus;
    LIST(stretch_t) stretches;
    occurrence_t last; /* that was placed, in this run or the one before */
} run_builder_t;

/* Returns, by each word's number, where its occurrences start in the order of `sorted`. */
static uint32_t *find_places(const corpus_t *corpus, const uint32_t *sorted) {
    uint32_t word_count = intern_count(&corpus->terms);
    uint32_t *places = zalloc_array(word_count, sizeof *places);
    for (size_t i = 0; i < corpus->entries.count; i++) {
        places[entry_term(corpus->entries.items[i])]++;
    }
    for (uint32_t i = 0, place = 0; i < word_count; i++) {
        uint32_t count = places[sorted[i]];
        places[sorted[i]] = place;
        place += count;
    }
    return places;
}

/* Leaves in `places` where each word's occurrences end. */
static occurrence_t *place_occurrences(run_builder_t *builder, uint32_t *places) {
    occurrence_t *occurrences = zalloc_array(builder->corpus.entries.count, sizeof *occurrences);
    const uint32_t *entry = builder->corpus.entries.items;
    occurrence_t last = builder->last;
    for (size_t i = 0; i < builder->stretches.count; i++) {
        stretch_t stretch = builder->stretches.items[i];
        if (stretch.row != last.row) {
            last = (occurrence_t){stretch.row, UINT32_MAX}; /* so that its first word is at 0 */
        } else if (!stretch.continues) {
            last.position += TEXT_VALUE_GAP;
        }
        for (const uint32_t *end = entry + stretch.entries; entry < end; entry++) {
            last.position += !(*entry & ENTRY_SHARES_POSITION);
            occurrences[places[entry_term(*entry)]++] = last;
        }
    }
    builder->last = last;
    return occurrences;
}

static void pack_occurrences(buffer_t *out, const occurrence_t *next, const occurrence_t *end,
                             uint32_t first_row, bool has_positions) {
    for (occurrence_t last = {first_row, 0}; next < end; next++) {
        uint32_t position = has_positions ? next->position : 0;
        if (next->row == last.row) {
            varint_append(out, 2 * (uint64_t)(position - last.position));
        } else {
            varint_append(out, 2 * (uint64_t)position + 1);
            varint_append(out, next->row - last.row);
        }
        last = (occurrence_t){next->row, position};
    }
}

void inverted_run_read(const inverted_run_t *run, uint64_t ordinal, occurrence_list_t *out) {
    const struct word_start *start = &run->starts[ordinal];
    slice_t bytes = {run->occurrences + start->occurrence, start[1].occurrence - start->occurrence};
    list_reserve(out, out->count + bytes.size);
    occurrence_t last = {run->first_row, 0};
    size_t count = out->count;
    for (uint64_t step, rows; varint_take(&bytes, &step);) {
        if (step % 2 && varint_take(&bytes, &rows)) {
            last = (occurrence_t){last.row + (uint32_t)rows, 0};
        }
        last.position += (uint32_t)(step / 2);
        out->items[count++] = last;
    }
    out->count = count;
}

/* Makes a run of the corpus, if that has anything, and frees it. */
static void end_run(run_builder_t *builder) {
    const intern_t *words = &builder->corpus.terms;
    if (builder->stretches.count) {
        uint32_t *sorted = intern_sorted(words);
        uint32_t *places = find_places(&builder->corpus, sorted);
        occurrence_t *occurrences = place_occurrences(builder, places);
        inverted_run_t run = {.word_count = intern_count(words),
                              .first_row = builder->stretches.items[0].row,
                              .starts = zalloc_array(intern_count(words) + 1, sizeof *run.starts),
                              .letters = zalloc(words->keys.size)};
        buffer_t packed = {0};
        for (uint32_t i = 0, first = 0; i < run.word_count; first = places[sorted[i++]]) {
            slice_t word = intern_key(words, sorted[i]);
            memcpy(run.letters + run.starts[i].letter, word.data, word.size);
            pack_occurrences(&packed, occurrences + first, occurrences + places[sorted[i]],
                             run.first_row, !term_is_marked(word));
            run.starts[i + 1] = (struct word_start){run.starts[i].letter + (uint32_t)word.size,
                                                    (uint32_t)packed.size};
        }
        run.occurrences = list_reallocate(packed.data, &(size_t){0}, packed.size, 1);
        list_push(&builder->task->runs, run);
        free(occurrences);
        free(places);
        free(sorted);
    }
    builder->stretches.count = 0;
    corpus_free(&builder->corpus);
}

static void add_value(run_builder_t *builder, inversion_t *out, uint32_t row, slice_t text) {
    corpus_t *corpus = &builder->corpus;
    size_t first = corpus->entries.count;
    stretch_t stretch = {.row = row};
    corpus_start(corpus, text);
    while (!corpus_read(corpus, MOST_RUN_ENTRIES)) {
        corpus_t rest = corpus_split(corpus);
        stretch.entries = (uint32_t)(corpus->entries.count - first);
        list_push(&builder->stretches, stretch);
        out->extras[row] += stretch.entries;
        end_run(builder);
        *corpus = rest;
        first = 0;
        stretch.continues = true;
    }
    if (corpus->words) {
        stretch.entries = (uint32_t)(corpus->entries.count - first);
        list_push(&builder->stretches, stretch);
        out->extras[row] += stretch.entries - corpus->words;
        out->lengths[row] += corpus->words;
    }
}

static void invert_run(void *context, void *argument, size_t thread) {
    const inverter_t *inverter = context;
    inversion_task_t *task = argument;
    run_builder_t builder = {
        .task = task,
        .corpus = {.analyzer = inverter->analyzers[thread],
                   .has_written_forms = analyzer_stems(inverter->rows->field->analyzer),
                   .has_names = inverter->has_names},
        .last = {.row = ROW_NONE}};
    for (const struct field_entry *entry = task->first; entry < task->end; entry++) {
        for (size_t i = 0; i < entry->values->count && !cancel_requested(); i++) {
            add_value(&builder, inverter->out, entry->row, entry->values->texts[i]);
        }
    }
    end_run(&builder);
    free(builder.stretches.items);
}

static void keep_run(void *context, void *argument) {
    const inverter_t *inverter = context;
    inversion_task_t *task = argument;
    for (size_t i = 0; i < task->runs.count; i++) {
        list_push(&inverter->out->runs, task->runs.items[i]);
    }
    free(task->runs.items);
    *task = (inversion_task_t){0};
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
