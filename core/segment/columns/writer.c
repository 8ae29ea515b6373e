/* Building and merging each go over the rows twice: to learn the column's shape and its strings,
 * and then to feed the same sink, which is why they give the same bytes. Only a
 * build decides to omit strings, and a merge keeps what each of its sources has. */
#include "core/base/intern.h"
#include "core/segment/columns/column.h"
#include "core/segment/columns/format.h"

/* Padding makes filters several times quicker. It may multiply a column's size by up to this. */
enum { MOST_PADDING = 4 };
enum { PROSE_BYTES = 256 };

typedef struct {
    uint32_t rows;
    uint32_t rows_with_value;
    uint64_t values;
} column_shape_t;

typedef struct {
    uint64_t cell;
    uint64_t longitude; /* of a point, whose `cell` is the latitude */
} column_entry_t;

typedef struct {
    file_writer_t *file;
    const field_t *field;
    column_head_t head;
    counted_word_t *pages; /* NULL if every row has one value */
    LIST(counted_word_t) words;
    uint64_t values;
    uint64_t row_start; /* the first value of the row that is being added */
    planes_writer_t *cells;
    planes_writer_t *longitudes; /* NULL except in a geo field */
    uint64_t *lasts;             /* NULL unless some row has two values */
} column_sink_t;

static column_sink_t sink_start(file_writer_t *file, const field_t *field, column_shape_t shape) {
    bool single = shape.values == shape.rows_with_value;
    bool padded = single && shape.values * MOST_PADDING >= shape.rows;
    bool dense = single && shape.rows_with_value == shape.rows;
    return (column_sink_t){
        .file = file,
        .field = field,
        .head = {field->type, padded ? LAYOUT_PADDED : LAYOUT_LISTED, shape.rows,
                 shape.rows_with_value},
        .pages = dense ? NULL : zalloc_array(page_count(shape.rows), sizeof(counted_word_t)),
        .cells = planes_writer_new(file),
        .longitudes = field->type == FIELD_GEO ? planes_writer_new(file) : NULL,
        .lasts = single ? NULL : zalloc_array(bitset_words(shape.values), sizeof(uint64_t)),
    };
}

static void mark_present(column_sink_t *sink, uint32_t row) {
    counted_word_t *page = &sink->pages[row / 64 / 64];
    if (!page->bits) {
        page->before = sink->words.count;
    }
    if (!bitset_test(&page->bits, row / 64 % 64)) {
        bitset_set(&page->bits, row / 64 % 64);
        list_push(&sink->words, (counted_word_t){.before = sink->row_start});
    }
    assert(sink->words.count);
    bitset_set(&sink->words.items[sink->words.count - 1].bits, row % 64);
}

static void sink_add(column_sink_t *sink, uint32_t row, column_entry_t entry) {
    do {
        planes_writer_add(sink->cells, entry.cell);
        if (sink->longitudes) {
            planes_writer_add(sink->longitudes, entry.longitude);
        }
    } while (++sink->values <= row && sink->head.layout == LAYOUT_PADDED);
}

static void sink_end_row(column_sink_t *sink, uint32_t row) {
    if (sink->pages) {
        mark_present(sink, row);
    }
    if (sink->lasts) {
        bitset_set(sink->lasts, sink->values - 1);
    }
    sink->row_start = sink->values;
}

static void sink_finish(column_sink_t *sink) {
    file_writer_t *file = sink->file;
    slice_t name = sink->field->name;
    file_writer_begin(file, SECTION_COLUMN, name);
    file_writer_append(file, &sink->head, sizeof sink->head);
    if (sink->pages) {
        file_writer_append(file, sink->pages, page_count(sink->head.rows) * sizeof(counted_word_t));
        file_writer_append(file, sink->words.items, sink->words.count * sizeof(counted_word_t));
    }
    planes_writer_finish(&sink->cells, file, SECTION_CELLS, name);
    if (sink->longitudes) {
        planes_writer_finish(&sink->longitudes, file, SECTION_LONGITUDES, name);
    }
    if (sink->lasts) {
        file_writer_begin(file, SECTION_LASTS, name);
        file_writer_append(file, sink->lasts, bitset_words(sink->values) * sizeof(uint64_t));
    }
    free(sink->lasts);
    free(sink->pages);
    free(sink->words.items);
}

static column_entry_t entry_of_point(point_t point) {
    return (column_entry_t){cell_of_float(point.lat), cell_of_float(point.lon)};
}

/* Building. */

/* For a loop over the entries. Each lies in its own document, so later ones are prefetched. */
static inline const field_values_t *values_in_turn(const field_rows_t *rows, size_t entry) {
    enum { ENTRIES_AHEAD = 32 };
    if (entry + ENTRIES_AHEAD < rows->count) {
        __builtin_prefetch(rows->entries[entry + ENTRIES_AHEAD].values);
        __builtin_prefetch(rows->entries[entry + ENTRIES_AHEAD / 2].values->texts);
    }
    return rows->entries[entry].values;
}

/* Whether most values could be omitted, and one is long. Neither URLs nor tags with an outlier are
 * prose, since those are often grouped by. */
static bool is_prose(const field_rows_t *rows, uint64_t count) {
    uint64_t longer = 0;
    bool is_long = false;
    for (size_t i = 0; i < rows->count; i++) {
        const field_values_t *values = values_in_turn(rows, i);
        for (const slice_t *text = values->texts; text < values->texts + values->count; text++) {
            longer += text->size > NEVER_OMITTED_BYTES;
            is_long |= text->size > PROSE_BYTES && !slice_starts_with(*text, SLICE("http"));
        }
    }
    return is_long && 2 * longer > count;
}

/* Writes the dictionary. Returns each value's ordinal, in an array that the caller frees. */
static uint32_t *write_strings(file_writer_t *file, const field_rows_t *rows, uint64_t count) {
    bool omits = rows->field->inferred && rows->field->type == FIELD_TEXT && is_prose(rows, count);
    intern_t strings = {0};
    uint32_t *ordinals = zalloc_array(count, sizeof *ordinals);
    for (size_t i = 0, next = 0; i < rows->count; i++) {
        const field_values_t *values = values_in_turn(rows, i);
        for (size_t j = 0; j < values->count; j++) {
            bool is_omitted = omits && values->texts[j].size > NEVER_OMITTED_BYTES;
            ordinals[next++] = intern_add(&strings, is_omitted ? OMITTED_STRING : values->texts[j]);
        }
    }
    uint32_t *sorted = intern_sorted(&strings);
    uint32_t *ranks = zalloc_array(intern_count(&strings), sizeof *ranks);
    dictionary_writer_t *dictionary = dictionary_writer_new(file);
    for (uint32_t rank = 0; rank < intern_count(&strings); rank++) {
        ranks[sorted[rank]] = rank;
        dictionary_writer_add(dictionary, intern_key(&strings, sorted[rank]), (slice_t){0});
    }
    dictionary_writer_finish(&dictionary, file, SECTION_STRINGS, rows->field->name);
    for (uint64_t i = 0; i < count; i++) {
        ordinals[i] = ranks[ordinals[i]];
    }
    free(ranks);
    free(sorted);
    intern_free(&strings);
    return ordinals;
}

static column_entry_t entry_of(const field_t *field, const field_values_t *values, size_t index) {
    if (field->type == FIELD_GEO) {
        return entry_of_point(values->points[index]);
    }
    if (field->type != FIELD_FLOAT) {
        return (column_entry_t){.cell = cell_of_int(values->integers[index])};
    }
    /* The values are ints if the document was parsed before the field widened. */
    return (column_entry_t){.cell = cell_of_float(document_number(values, index))};
}

static int compare_entries(const void *left, const void *right) {
    const column_entry_t *a = left;
    const column_entry_t *b = right;
    return a->cell != b->cell ? COMPARE(a->cell, b->cell) : COMPARE(a->longitude, b->longitude);
}

void column_write(file_writer_t *writer, const field_rows_t *rows) {
    column_shape_t shape = {.rows = rows->segment_rows, .rows_with_value = (uint32_t)rows->count};
    size_t longest = 0;
    for (size_t i = 0; i < rows->count; i++) {
        size_t count = values_in_turn(rows, i)->count;
        shape.values += count;
        longest = MAXIMUM(longest, count);
    }
    const field_t *field = rows->field;
    uint32_t *ordinals =
        field_has_strings(field) ? write_strings(writer, rows, shape.values) : NULL;
    column_entry_t *entries = zalloc_array(longest, sizeof *entries);
    column_sink_t sink = sink_start(writer, field, shape);
    for (size_t i = 0, next = 0; i < rows->count; i++) {
        const field_values_t *values = values_in_turn(rows, i);
        for (size_t j = 0; j < values->count; j++) {
            entries[j] =
                ordinals ? (column_entry_t){.cell = ordinals[next++]} : entry_of(field, values, j);
        }
        sort_array(entries, values->count, sizeof *entries, compare_entries);
        for (size_t j = 0; j < values->count; j++) {
            sink_add(&sink, rows->entries[i].row, entries[j]);
        }
        sink_end_row(&sink, rows->entries[i].row);
    }
    sink_finish(&sink);
    free(entries);
    free(ordinals);
}

/* Merging. */

typedef struct {
    column_t column;
    /* By old ordinal: first whether a surviving row has the string, and later its new ordinal. */
    uint64_t *ordinals;
    dictionary_cursor_t cursor;
    buffer_t string;
} column_input_t;

static column_shape_t measure(column_input_t *inputs, const merge_t *merge) {
    column_shape_t shape = {.rows = merge->rows};
    for (uint32_t row = 0; row < merge->rows; row++) {
        column_input_t *input = &inputs[merge->origins[row].source];
        cells_t cells = column_row(&input->column, merge->origins[row].row);
        shape.rows_with_value += cells.first < cells.end;
        shape.values += cells.end - cells.first;
        for (uint64_t i = cells.first; input->column.strings.count && i < cells.end; i++) {
            input->ordinals[column_cell(&input->column, i)] = true;
        }
    }
    return shape;
}

static void skip_unused(column_input_t *input) {
    while (!dictionary_done(&input->cursor) && !input->ordinals[input->cursor.ordinal]) {
        dictionary_next(&input->cursor);
    }
    dictionary_word(&input->cursor, &input->string);
}

static column_input_t *least_input(column_input_t *inputs, size_t count) {
    column_input_t *least = NULL;
    for (column_input_t *input = inputs; input < inputs + count; input++) {
        if (!dictionary_done(&input->cursor) &&
            (!least ||
             slice_compare(buffer_slice(&input->string), buffer_slice(&least->string)) < 0)) {
            least = input;
        }
    }
    return least;
}

static void merge_strings(file_writer_t *file, slice_t field, column_input_t *inputs,
                          size_t count) {
    for (column_input_t *input = inputs; input < inputs + count; input++) {
        input->cursor = dictionary_at(&input->column.strings, 0);
        skip_unused(input);
    }
    dictionary_writer_t *dictionary = dictionary_writer_new(file);
    uint64_t ordinal = 0;
    for (column_input_t *least; (least = least_input(inputs, count)); ordinal++) {
        slice_t string = buffer_slice(&least->string);
        dictionary_writer_add(dictionary, string, (slice_t){0});
        /* `string` points into `least`, the first source that has it, so that one advances last. */
        for (size_t i = count; i-- > (size_t)(least - inputs);) {
            column_input_t *input = &inputs[i];
            if (!dictionary_done(&input->cursor) &&
                slice_equal(buffer_slice(&input->string), string)) {
                input->ordinals[input->cursor.ordinal] = ordinal;
                dictionary_next(&input->cursor);
                skip_unused(input);
            }
        }
    }
    dictionary_writer_finish(&dictionary, file, SECTION_STRINGS, field);
}

static column_entry_t merged_entry(const field_t *field, const column_input_t *input,
                                   uint64_t number) {
    if (field->type == FIELD_GEO) {
        return entry_of_point(column_point(&input->column, number));
    }
    uint64_t cell = column_cell(&input->column, number);
    return (column_entry_t){.cell = input->column.strings.count ? input->ordinals[cell] : cell};
}

static void merge_rows(column_sink_t *sink, const column_input_t *inputs, const merge_t *merge) {
    for (uint32_t row = 0; row < merge->rows; row++) {
        const column_input_t *input = &inputs[merge->origins[row].source];
        cells_t cells = column_row(&input->column, merge->origins[row].row);
        for (uint64_t i = cells.first; i < cells.end; i++) {
            sink_add(sink, row, merged_entry(sink->field, input, i));
        }
        if (cells.first < cells.end) {
            sink_end_row(sink, row);
        }
    }
}

void column_merge(file_writer_t *writer, const field_t *field, const merge_t *merge) {
    column_input_t *inputs = zalloc_array(merge->source_count, sizeof *inputs);
    bool has_values = false;
    for (size_t i = 0; i < merge->source_count; i++) {
        inputs[i].column = column_open(merge->sources[i].file, field);
        inputs[i].ordinals = zalloc_array(inputs[i].column.strings.count, sizeof(uint64_t));
        has_values |= inputs[i].column.rows_with_value > 0;
    }
    column_shape_t shape = has_values ? measure(inputs, merge) : (column_shape_t){0};
    if (shape.rows_with_value) {
        merge_strings(writer, field->name, inputs, merge->source_count);
        column_sink_t sink = sink_start(writer, field, shape);
        merge_rows(&sink, inputs, merge);
        sink_finish(&sink);
    }
    for (size_t i = 0; i < merge->source_count; i++) {
        free(inputs[i].ordinals);
        buffer_free(&inputs[i].string);
    }
    free(inputs);
}
