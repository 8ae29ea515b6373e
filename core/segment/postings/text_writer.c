#include "core/segment/postings/text_writer.h"

#include "core/base/cancel.h"
#include "core/base/parallel.h"
#include "core/segment/file/packed.h"
#include "core/segment/postings/text_format.h"
#include "core/segment/postings/wide_prefixes.h"

/* A task's words are counted once in each source. Tasks are many, since their lists differ in
 * length. */
enum { TASKS_PER_THREAD = 16, LEAST_TASK_WORDS = 256, MOST_TASK_WORDS = 4096, LEAST_STEP = 32 };

typedef struct {
    text_sources_t *sources;
    postings_writer_t *postings;
    double task_share;    /* of each source's words, that a task takes at most */
    word_range_t *ranges; /* the last that were cut */
    buffer_t bound;
    buffer_t word;
} text_writer_t;

typedef struct {
    word_range_t *ranges;
    postings_batch_t *batch;
} packing_task_t;

/* Returns the norm under the segment's own statistics. */
static length_norm_t write_lengths(file_writer_t *file, const schema_t *schema, slice_t field,
                                   const uint32_t *lengths, uint32_t rows) {
    lengths_head_t head = {.rows = rows};
    for (uint32_t row = 0; row < rows; row++) {
        head.documents += lengths[row] > 0;
        head.total_length += lengths[row];
    }
    if (head.documents) {
        buffer_t bits = {0};
        head.norm =
            length_norm(schema->k1, schema->b, (double)head.total_length / (double)head.documents);
        head.width = bitpack_append(&bits, lengths, rows, 0);
        file_writer_begin(file, SECTION_LENGTHS, field);
        file_writer_append(file, &head, sizeof head);
        file_writer_append(file, bits.data, bits.size);
        buffer_free(&bits);
    }
    return head.norm;
}

void text_write_extras(file_writer_t *file, const field_t *field, const uint32_t *extras,
                       uint32_t rows) {
    while (rows && !extras[rows - 1]) {
        rows--;
    }
    if (rows) {
        packed_writer_t *packed = packed_writer_new(file);
        for (uint32_t row = 0; row < rows; row++) {
            packed_writer_add(packed, extras[row]);
        }
        packed_writer_finish(&packed, file, SECTION_EXTRAS, field->name);
    }
}

static double choose_task_share(const text_sources_t *sources) {
    uint64_t words = 0;
    for (size_t i = 0; i < sources->count; i++) {
        words += sources->word_count(sources, i);
    }
    uint64_t task_words = words / (parallel_threads() * TASKS_PER_THREAD);
    task_words =
        MINIMUM(MAXIMUM(task_words, (uint64_t)LEAST_TASK_WORDS), (uint64_t)MOST_TASK_WORDS);
    return (double)task_words / (double)MAXIMUM(words, 1U);
}

static int compare_with_bound(text_writer_t *writer, size_t source, uint64_t ordinal) {
    return slice_compare(writer->sources->word_at(writer->sources, source, ordinal, &writer->word),
                         buffer_slice(&writer->bound));
}

/* Ends a source's range before its first word that is not below the bound. */
static void shorten_range(text_writer_t *writer, size_t source) {
    word_range_t *range = &writer->ranges[source];
    for (uint64_t first = range->first; first < range->end;) {
        uint64_t middle = first + (range->end - first) / 2;
        if (compare_with_bound(writer, source, middle) < 0) {
            first = middle + 1;
        } else {
            range->end = middle;
        }
    }
}

/* Each source offers its share of words. The one whose offer stops at the least word keeps it
 * whole, which ends the cutting even on damaged sources. Returns whether any word is left for
 * later. */
static bool cut_ranges(text_writer_t *writer) {
    const text_sources_t *sources = writer->sources;
    size_t limiting = SIZE_MAX;
    for (size_t i = 0; i < sources->count; i++) {
        uint64_t words = sources->word_count(sources, i);
        uint64_t step = LEAST_STEP + (uint64_t)(writer->task_share * (double)words);
        word_range_t *range = &writer->ranges[i];
        *range = (word_range_t){range->end, MINIMUM(range->end + step, words)};
        if (range->end < words &&
            (limiting == SIZE_MAX || compare_with_bound(writer, i, range->end) < 0)) {
            limiting = i;
            writer->bound.size = 0;
            buffer_append_slice(&writer->bound,
                                sources->word_at(sources, i, range->end, &writer->word));
        }
    }
    for (size_t i = 0; limiting != SIZE_MAX && i < sources->count; i++) {
        if (i != limiting) {
            shorten_range(writer, i);
        }
    }
    return limiting != SIZE_MAX;
}

static void pack_ranges(void *context, void *argument, size_t thread) {
    (void)thread;
    text_sources_t *sources = ((const text_writer_t *)context)->sources;
    packing_task_t *task = argument;
    sources->pack(sources, task->ranges, task->batch);
    postings_batch_close(task->batch);
}

static void write_batch(void *context, void *argument) {
    packing_task_t *task = argument;
    postings_writer_add(((text_writer_t *)context)->postings, &task->batch);
    free(task->ranges);
}

void text_write(file_writer_t *file, const schema_t *schema, const field_t *field,
                const uint32_t *lengths, uint32_t rows, text_sources_t *sources) {
    static const task_type_t type = {sizeof(packing_task_t), pack_ranges, write_batch, NULL};
    length_norm_t norm = write_lengths(file, schema, field->name, lengths, rows);
    dictionary_writer_t *words = dictionary_writer_new(file);
    text_writer_t writer = {.sources = sources,
                            .postings = postings_writer_new(file, field->name, words),
                            .task_share = choose_task_share(sources),
                            .ranges = zalloc_array(sources->count, sizeof(word_range_t))};
    task_queue_t *queue = task_queue_new(&type, &writer);
    for (bool more = true; more && !cancel_requested();) {
        more = cut_ranges(&writer);
        size_t size = sources->count * sizeof(word_range_t);
        packing_task_t *task = task_queue_next(queue);
        task->ranges = memcpy(zalloc(size), writer.ranges, size);
        task->batch = postings_batch_new(field, rows, norm, file_writer_scratch(file));
        task_queue_submit(queue);
    }
    task_queue_destroy(&queue);
    postings_writer_finish(&writer.postings);
    dictionary_writer_finish(&words, file, SECTION_WORDS, field->name);
    if (text_index_has_names(schema, field)) {
        wide_prefixes_write(file, field, lengths, rows, sources);
    }
    free(writer.ranges);
    buffer_free(&writer.bound);
    buffer_free(&writer.word);
}
