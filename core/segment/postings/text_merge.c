/* Merges a text field: walks the sources' dictionaries side by side, and interleaves each word's
 * lists by their new rows. No text is analysed again, and positions are copied as the gaps that
 * they are. */
#include <pthread.h>

#include "core/base/heap.h"
#include "core/segment/postings/text_index.h"
#include "core/segment/postings/text_writer.h"
#include "core/text/term.h"

/* A batch holds its current list in memory, and the positions of that list's last block. So *long*
 * lists are merged one at a time: those with more rows than this, or with a row that has the word
 * more often than this. */
enum { LONG_LIST_ROWS = 2 << 20, LONG_LIST_COUNT = LONG_LIST_ROWS / POSTINGS_BLOCK };

typedef struct {
    text_sources_t sources;
    const field_t *field;
    const merge_t *merge;
    text_index_t *indexes;
    uint32_t *lengths; /* by new row */
    pthread_mutex_t long_list;
} text_merger_t;

typedef struct {
    const merge_source_t *source;
    const text_index_t *index;
    dictionary_cursor_t cursor;
    uint64_t end; /* of the cursor's range */
    buffer_t word;

    /* The word's list, and the postings of its unpacked block that the merge keeps. */
    postings_t postings;
    positions_t positions;
    uint32_t new_row; /* of kept[at]; ROW_NONE at the end */
    uint32_t at;
    uint32_t size;
    uint32_t highest_count;
    struct kept_posting {
        uint32_t new_row;
        uint32_t count;
        uint32_t length;
        uint64_t first_gap; /* an index into `positions` */
    } kept[POSTINGS_BLOCK];
} text_input_t;

/* Rows are sparse, so each look-up may miss the cache. In loops of their own, the misses overlap.
 */
static void read_block(const text_merger_t *merger, text_input_t *input) {
    postings_t *postings = &input->postings;
    const postings_block_t *parts = &postings->parts;
    uint32_t size = 0;
    uint32_t highest_count = 0;
    uint64_t gaps = 0;
    for (uint32_t i = 0; i < parts->size && postings->rows[i] < input->source->rows; i++) {
        uint32_t new_row = input->source->new_rows[postings->rows[i]];
        uint32_t count = bitpack_get(parts->counts, i, parts->count_width) + 1;
        input->kept[size] = (struct kept_posting){new_row, count, 0, gaps};
        size += new_row != ROW_NONE;
        gaps += count;
        highest_count = MAXIMUM(highest_count, count);
    }
    for (uint32_t i = 0; i < size; i++) {
        input->kept[i].length = merger->lengths[input->kept[i].new_row];
    }
    if (size && merger->field->positions && !term_is_marked(buffer_slice(&input->word))) {
        input->positions = postings_block_positions(postings, gaps);
        size = input->positions.bits ? size : 0; /* damage, which the merge reports */
    }
    input->at = 0;
    input->size = size;
    input->highest_count = highest_count;
}

/* Reads the unpacked block, or the first later one that has a posting to keep. */
static void find_kept(const text_merger_t *merger, text_input_t *input) {
    postings_t *postings = &input->postings;
    for (read_block(merger, input); !input->size && postings->block + 1 < postings->block_count;
         read_block(merger, input)) {
        postings_load_block(postings, postings->block + 1);
    }
    input->new_row = input->size ? input->kept[0].new_row : ROW_NONE;
}

/* Copies the current posting, and those after it in its block whose new rows are below `limit`. */
static void copy_postings(const text_merger_t *merger, text_input_t *input, uint32_t limit,
                          postings_batch_t *batch) {
    const positions_t positions = input->positions;
    const struct kept_posting *posting = input->kept + input->at;
    const struct kept_posting *end = input->kept + input->size;
    do {
        uint32_t count = posting->count;
        uint32_t *gaps = postings_batch_add_row(batch, posting->new_row, count, posting->length);
        for (uint32_t i = 0; gaps && i < count; i++) {
            gaps[i] = bitpack_get(positions.bits, posting->first_gap + i, positions.width);
        }
    } while (++posting < end && posting->new_row < limit);
    input->at = (uint32_t)(posting - input->kept);
    input->new_row = posting < end ? posting->new_row : ROW_NONE;
    if (posting == end && input->postings.block + 1 < input->postings.block_count) {
        postings_load_block(&input->postings, input->postings.block + 1);
        find_kept(merger, input);
    }
}

/* The inputs that have the current word, with the least new row at the root. */
typedef LIST(text_input_t *) input_heap_t;
HEAP_DEFINE(input_heap, text_input_t *, a->new_row < b->new_row)

static void merge_word(text_merger_t *merger, text_input_t **inputs, size_t count,
                       postings_batch_t *batch) {
    input_heap_t heap = {inputs, count, count};
    uint64_t rows = 0;
    for (size_t i = count; i--;) {
        text_index_postings(inputs[i]->index, &inputs[i]->cursor, &inputs[i]->postings);
        rows += inputs[i]->postings.documents;
        find_kept(merger, inputs[i]);
        input_heap_replace(&heap, i, inputs[i]);
    }
    postings_batch_keep_positions(batch, !term_is_marked(buffer_slice(&inputs[0]->word)));
    bool is_long = false;
    while (inputs[0]->new_row != ROW_NONE) {
        if (!is_long && (rows > LONG_LIST_ROWS || inputs[0]->highest_count > LONG_LIST_COUNT)) {
            is_long = true;
            pthread_mutex_lock(&merger->long_list);
        }
        uint32_t limit = ROW_NONE;
        for (size_t child = 1; child < MINIMUM(count, 3U); child++) {
            limit = MINIMUM(limit, inputs[child]->new_row);
        }
        copy_postings(merger, inputs[0], limit, batch);
        input_heap_replace(&heap, 0, inputs[0]);
    }
    postings_batch_end_word(batch, buffer_slice(&inputs[0]->word));
    if (is_long) {
        pthread_mutex_unlock(&merger->long_list);
    }
}

/* Finds the inputs that are on the least word, and returns how many they are. */
static size_t find_least(text_input_t *inputs, size_t input_count, text_input_t **least) {
    size_t count = 0;
    for (text_input_t *input = inputs; input < inputs + input_count; input++) {
        if (input->cursor.ordinal >= input->end) {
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

static void pack(text_sources_t *sources, const word_range_t *ranges, postings_batch_t *batch) {
    text_merger_t *merger = (text_merger_t *)sources;
    text_input_t *inputs = zalloc_array(sources->count, sizeof *inputs);
    for (size_t i = 0; i < sources->count; i++) {
        text_input_t *input = &inputs[i];
        input->source = &merger->merge->sources[i];
        input->index = &merger->indexes[i];
        input->cursor = dictionary_at(&input->index->words, ranges[i].first);
        input->end = ranges[i].end;
        dictionary_word(&input->cursor, &input->word);
    }
    text_input_t **least = zalloc_array(sources->count, sizeof *least);
    for (size_t count; (count = find_least(inputs, sources->count, least));) {
        merge_word(merger, least, count, batch);
        for (size_t i = 0; i < count; i++) {
            dictionary_next(&least[i]->cursor);
            dictionary_word(&least[i]->cursor, &least[i]->word);
        }
    }
    for (size_t i = 0; i < sources->count; i++) {
        buffer_free(&inputs[i].word);
    }
    free(least);
    free(inputs);
}

static uint64_t word_count(const text_sources_t *sources, size_t source) {
    return ((const text_merger_t *)sources)->indexes[source].words.count;
}

static slice_t word_at(const text_sources_t *sources, size_t source, uint64_t ordinal,
                       buffer_t *buffer) {
    dictionary_cursor_t cursor =
        dictionary_at(&((const text_merger_t *)sources)->indexes[source].words, ordinal);
    return dictionary_word(&cursor, buffer);
}

static void merge_extras(file_writer_t *writer, const text_merger_t *merger) {
    const merge_t *merge = merger->merge;
    packed_t *sources = zalloc_array(merge->source_count, sizeof *sources);
    for (size_t i = 0; i < merge->source_count; i++) {
        sources[i] = text_extras_open(merge->sources[i].file, merger->field->name);
    }
    uint32_t *extras = zalloc_array(merge->rows, sizeof *extras);
    for (uint32_t row = 0; row < merge->rows; row++) {
        extras[row] = text_extras_of(&sources[merge->origins[row].source], merge->origins[row].row);
    }
    text_write_extras(writer, merger->field, extras, merge->rows);
    free(extras);
    free(sources);
}

void text_index_merge(file_writer_t *writer, const schema_t *schema, const field_t *field,
                      const merge_t *merge) {
    text_merger_t merger = {.sources = {merge->source_count, word_count, word_at, pack},
                            .field = field,
                            .merge = merge,
                            .indexes = zalloc_array(merge->source_count, sizeof(text_index_t)),
                            .lengths = zalloc_array(merge->rows, sizeof(uint32_t)),
                            .long_list = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < merge->source_count; i++) {
        merger.indexes[i] = text_index_open(merge->sources[i].file, field->name);
    }
    merge_extras(writer, &merger);
    for (uint32_t row = 0; row < merge->rows; row++) {
        struct row_origin origin = merge->origins[row];
        merger.lengths[row] = text_index_length(&merger.indexes[origin.source], origin.row);
    }
    text_write(writer, schema, field, merger.lengths, merge->rows, &merger.sources);
    pthread_mutex_destroy(&merger.long_list);
    free(merger.lengths);
    free(merger.indexes);
}
