/* A text field is a dictionary whose payloads are addresses of postings, and a section of lengths.
 *
 * Building numbers the words as it meets them, and then groups their occurrences by word with a
 * counting sort. Merging walks the sources' dictionaries side by side. Both feed the same sink,
 * which is why they give the same bytes. */
#include "core/segment/postings/text_index.h"

#include <math.h>

#include "core/base/cancel.h"
#include "core/base/heap.h"
#include "core/base/intern.h"
#include "core/base/limits.h"
#include "core/text/analyzer.h"

#define SECTION_WORDS "words"
#define SECTION_LENGTHS "lengths"

_Static_assert((int)TEXT_VALUE_GAP > LIMIT_SLOP, "a sloppy phrase could span two values");
_Static_assert(LIMIT_DOCUMENT_BYTES / 2 * (TEXT_VALUE_GAP + UINT64_C(1)) < UINT32_MAX,
               "positions could overflow");

/* Comes before the packed lengths. */
typedef struct {
    uint64_t documents;
    uint64_t total_length;
    uint32_t rows;
    uint32_t width;
    length_norm_t norm;
} lengths_head_t;

static bool is_valid(const lengths_head_t *head) {
    return head->width <= BITPACK_WIDEST && head->norm.base >= 0 && head->norm.slope >= 0 &&
           isfinite(head->norm.base + head->norm.slope);
}

text_index_t text_index_open(const file_t *file, slice_t field) {
    if (!text_index_is_readable(file)) {
        section_t nothing = file_section(file, "", field);
        return (text_index_t){
            .words = {nothing}, .postings = {nothing, nothing}, .lengths = nothing};
    }
    section_t lengths = file_section(file, SECTION_LENGTHS, field);
    const lengths_head_t *stored = lengths.size ? section_read(&lengths, 0, sizeof *stored) : NULL;
    lengths_head_t head = stored ? *stored : (lengths_head_t){0};
    if (!is_valid(&head)) {
        section_damaged(&lengths, "the lengths of a field are malformed");
        head = (lengths_head_t){0};
    }
    return (text_index_t){
        .documents = head.documents,
        .total_length = head.total_length,
        .words = dictionary_open(file, SECTION_WORDS, field),
        .postings = postings_file_open(file, field, head.rows),
        .lengths = lengths,
        .length_width = head.width,
        .norm = head.norm,
    };
}

uint32_t text_index_length(const text_index_t *index, uint32_t row) {
    if (row >= index->postings.rows) {
        return 0;
    }
    unsigned width = index->length_width;
    const uint8_t *bits =
        section_read(&index->lengths, sizeof(lengths_head_t) + (uint64_t)row / 8 * width,
                     bitpack_bytes(row % 8 + 1, width));
    return bits ? bitpack_get(bits, row % 8, width) : 0;
}

const uint8_t *text_index_lengths(const text_index_t *index) {
    uint32_t rows = index->postings.rows;
    return rows ? section_read(&index->lengths, sizeof(lengths_head_t),
                               bitpack_bytes(rows, index->length_width))
                : NULL;
}

typedef struct {
    file_writer_t *file;
    const field_t *field;
    const uint32_t *lengths;
    postings_writer_t *postings;
    dictionary_writer_t *words;
} text_sink_t;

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

static text_sink_t sink_start(file_writer_t *file, const schema_t *schema, const field_t *field,
                              const uint32_t *lengths, uint32_t rows) {
    length_norm_t norm = write_lengths(file, schema, field->name, lengths, rows);
    return (text_sink_t){file, field, lengths, postings_writer_new(file, field, rows, norm),
                         dictionary_writer_new(file)};
}

static void sink_end_word(text_sink_t *sink, slice_t word) {
    slice_t address = postings_writer_end_word(sink->postings);
    if (address.size) {
        dictionary_writer_add(sink->words, word, address);
    }
}

static void sink_finish(text_sink_t *sink) {
    postings_writer_finish(&sink->postings);
    dictionary_writer_finish(&sink->words, sink->file, SECTION_WORDS, sink->field->name);
}

/* Building. */

#define VALUE_END UINT32_MAX

typedef struct {
    intern_t words;
    LIST(uint32_t) tokens; /* the number of each word, with VALUE_END after a value's last */
    uint32_t *lengths;
} corpus_t;

typedef struct {
    uint32_t row;
    uint32_t position;
} occurrence_t;

static void read_value(corpus_t *corpus, analyzer_t *analyzer, uint32_t row, slice_t text) {
    size_t before = corpus->tokens.count;
    analyzer_start(analyzer, text);
    for (token_t token; analyzer_next(analyzer, &token);) {
        list_push(&corpus->tokens, intern_add(&corpus->words, token.word));
    }
    if (corpus->tokens.count > before) {
        corpus->lengths[row] += (uint32_t)(corpus->tokens.count - before);
        list_push(&corpus->tokens, VALUE_END);
    }
}

/* Groups the occurrences by word. Those of word w start at starts[w] and end at starts[w + 1];
 * `starts` comes as zeros, two more than there are words. */
static occurrence_t *invert(const corpus_t *corpus, uint32_t rows, size_t *starts) {
    const uint32_t *tokens = corpus->tokens.items;
    for (size_t i = 0; i < corpus->tokens.count; i++) {
        if (tokens[i] != VALUE_END) {
            starts[tokens[i] + 2]++;
        }
    }
    size_t word_count = intern_count(&corpus->words);
    for (size_t word = 0; word < word_count; word++) {
        starts[word + 2] += starts[word + 1];
    }
    occurrence_t *occurrences = zalloc_array(starts[word_count + 1], sizeof *occurrences);
    size_t next = 0;
    for (uint32_t row = 0; row < rows; row++) {
        uint32_t position = 0;
        for (uint32_t left = corpus->lengths[row]; left; left--) {
            occurrences[starts[tokens[next++] + 1]++] = (occurrence_t){row, position++};
            if (tokens[next] == VALUE_END) {
                position += TEXT_VALUE_GAP;
                next++;
            }
        }
    }
    return occurrences;
}

static void write_occurrences(text_sink_t *sink, const occurrence_t *next,
                              const occurrence_t *end) {
    while (next < end) {
        uint32_t count = 1;
        while (next + count < end && next[count].row == next->row) {
            count++;
        }
        __builtin_prefetch(sink->lengths + next[MINIMUM(end - next - 1, 8)].row);
        postings_writer_add_row(sink->postings, next->row, count, sink->lengths[next->row]);
        for (uint32_t i = 0; sink->field->positions && i < count; i++) {
            postings_writer_add_position(sink->postings, next[i].position);
        }
        next += count;
    }
}

/* The hash table and the tokens are freed as early as possible, which lowers peak memory. */
static void write_corpus(file_writer_t *writer, const schema_t *schema, const field_rows_t *rows,
                         corpus_t *corpus) {
    free(corpus->words.slots);
    corpus->words.slots = NULL;
    uint32_t word_count = intern_count(&corpus->words);
    size_t *starts = zalloc_array((size_t)word_count + 2, sizeof *starts);
    occurrence_t *occurrences = invert(corpus, rows->segment_rows, starts);
    free(corpus->tokens.items);
    corpus->tokens.items = NULL;
    uint32_t *sorted = intern_sorted(&corpus->words);
    text_sink_t sink = sink_start(writer, schema, rows->field, corpus->lengths, rows->segment_rows);
    for (uint32_t i = 0; i < word_count && !cancel_requested(); i++) {
        uint32_t word = sorted[i];
        write_occurrences(&sink, occurrences + starts[word], occurrences + starts[word + 1]);
        sink_end_word(&sink, intern_key(&corpus->words, word));
    }
    sink_finish(&sink);
    free(sorted);
    free(occurrences);
    free(starts);
}

status_t text_index_write(file_writer_t *writer, const schema_t *schema, const field_rows_t *rows,
                          failure_t *err) {
    analyzer_t *analyzer;
    TRY(analyzer_new(&analyzer, rows->field->analyzer, err));
    corpus_t corpus = {.lengths = zalloc_array(rows->segment_rows, sizeof(uint32_t))};
    for (size_t i = 0; i < rows->count && !cancel_requested(); i++) {
        const struct field_entry *entry = &rows->entries[i];
        for (size_t value = 0; value < entry->values->count; value++) {
            read_value(&corpus, analyzer, entry->row, entry->values->texts[value]);
        }
    }
    analyzer_destroy(&analyzer);
    if (corpus.tokens.count && !cancel_requested()) {
        write_corpus(writer, schema, rows, &corpus);
    }
    intern_free(&corpus.words);
    free(corpus.tokens.items);
    free(corpus.lengths);
    return cancel_check(err);
}

/* Merging. */

typedef struct {
    const merge_source_t *source;
    text_index_t index;
    dictionary_cursor_t cursor;
    buffer_t word;
    postings_t postings;
    uint32_t new_row; /* of the current posting, after the merge; ROW_NONE at the end */
} text_input_t;

static void skip_dropped_rows(text_input_t *input) {
    input->new_row = ROW_NONE;
    for (postings_t *postings = &input->postings; postings->row < input->source->rows;
         postings_next(postings)) {
        input->new_row = input->source->new_rows[postings->row];
        if (input->new_row != ROW_NONE) {
            break;
        }
    }
}

/* The inputs that have the current word, with the least new row at the root. */
typedef LIST(text_input_t *) input_heap_t;
HEAP_DEFINE(input_heap, text_input_t *, a->new_row < b->new_row)

/* Postings are sparse, so prefetch a later row's new number, and a nearer row's length. */
static void prefetch_rows(const text_sink_t *sink, const text_input_t *input) {
    enum { AHEAD = 4 };
    const postings_t *postings = &input->postings;
    uint32_t last = input->source->rows - 1;
    uint32_t near = postings->rows[MINIMUM(postings->at + AHEAD, postings->parts.size - 1)];
    uint32_t far = postings->rows[MINIMUM(postings->at + 2 * AHEAD, postings->parts.size - 1)];
    __builtin_prefetch(input->source->new_rows + MINIMUM(far, last));
    uint32_t new_row = input->source->new_rows[MINIMUM(near, last)];
    __builtin_prefetch(sink->lengths + (new_row == ROW_NONE ? 0 : new_row));
}

static void copy_row(text_sink_t *sink, text_input_t *input) {
    prefetch_rows(sink, input);
    postings_writer_add_row(sink->postings, input->new_row, postings_count(&input->postings),
                            sink->lengths[input->new_row]);
    if (sink->field->positions) {
        for (positions_t from = postings_positions(&input->postings); positions_next(&from);) {
            postings_writer_add_position(sink->postings, from.position);
        }
    }
}

static void merge_word(text_sink_t *sink, text_input_t **inputs, size_t count) {
    input_heap_t heap = {inputs, count, count};
    for (size_t i = count; i--;) {
        text_index_postings(&inputs[i]->index, &inputs[i]->cursor, &inputs[i]->postings);
        skip_dropped_rows(inputs[i]);
        input_heap_replace(&heap, i, inputs[i]);
    }
    while (inputs[0]->new_row != ROW_NONE) {
        copy_row(sink, inputs[0]);
        postings_next(&inputs[0]->postings);
        skip_dropped_rows(inputs[0]);
        input_heap_replace(&heap, 0, inputs[0]);
    }
    sink_end_word(sink, buffer_slice(&inputs[0]->word));
}

/* Finds the inputs that are on the least word, and returns how many they are. */
static size_t find_least(text_input_t *inputs, size_t input_count, text_input_t **least) {
    size_t count = 0;
    for (text_input_t *input = inputs; input < inputs + input_count; input++) {
        if (dictionary_done(&input->cursor)) {
            continue;
        }
        int order =
            count ? slice_compare(buffer_slice(&input->word), buffer_slice(&least[0]->word)) : 0;
        count = order < 0 ? 0 : count;
        if (order <= 0) {
            least[count++] = input;
        }
    }
    return count;
}

void text_index_merge(file_writer_t *writer, const schema_t *schema, const field_t *field,
                      const merge_t *merge) {
    text_input_t *inputs = zalloc_array(merge->source_count, sizeof *inputs);
    for (size_t i = 0; i < merge->source_count; i++) {
        text_input_t *input = &inputs[i];
        input->source = &merge->sources[i];
        input->index = text_index_open(input->source->file, field->name);
        input->cursor = dictionary_at(&input->index.words, 0);
        dictionary_word(&input->cursor, &input->word);
    }
    uint32_t *lengths = zalloc_array(merge->rows, sizeof *lengths);
    for (uint32_t row = 0; row < merge->rows; row++) {
        struct row_origin origin = merge->origins[row];
        lengths[row] = text_index_length(&inputs[origin.source].index, origin.row);
    }

    text_sink_t sink = sink_start(writer, schema, field, lengths, merge->rows);
    text_input_t **least = zalloc_array(merge->source_count, sizeof *least);
    for (size_t count; (count = find_least(inputs, merge->source_count, least));) {
        merge_word(&sink, least, count);
        for (size_t i = 0; i < count; i++) {
            dictionary_next(&least[i]->cursor);
            dictionary_word(&least[i]->cursor, &least[i]->word);
        }
    }
    sink_finish(&sink);

    for (size_t i = 0; i < merge->source_count; i++) {
        buffer_free(&inputs[i].word);
    }
    free(least);
    free(lengths);
    free(inputs);
}
