/* The columns of the span that a summary is reading. A string is read and hashed the first time
 * that its ordinal is met, and is a number from then on. */
#include "core/search/aggregate/state.h"

/* Reading a string takes about as long as clearing this many entries of the table by ordinal. So
 * the table is made only after that many times fewer reads, and a few rows never pay for it. */
enum { ENTRIES_PER_READ = 256, STRING_BYTES_PER_EFFORT = 32 };

void summary_leave_span(summary_t *summary) {
    for (size_t i = 0; summary->span && i < summary->schema.field_count; i++) {
        free(summary->columns[i].strings);
    }
    row_strings_free(&summary->omitted);
    summary->span = NULL;
}

void summary_open_span(summary_t *summary, const span_t *span) {
    summary_leave_span(summary);
    const schema_t *schema = &summary->schema;
    for (size_t i = 0; i < schema->field_count; i++) {
        summary->columns[i] = (span_column_t){
            .column = column_open(segment_file(span->view.segment), &schema->fields[i])};
    }
    summary->span = span;
}

uint32_t summary_read_string(summary_t *summary, span_column_t *source, uint64_t ordinal) {
    const dictionary_t *dictionary = &source->column.strings;
    dictionary_cursor_t cursor = dictionary_at(dictionary, ordinal);
    slice_t string = dictionary_word(&cursor, &summary->word);
    uint32_t number = summary_add_string(summary, string);
    summary->effort_left -= 1 + (int64_t)(string.size / STRING_BYTES_PER_EFFORT);
    if (!source->strings && ++source->reads > dictionary->count / ENTRIES_PER_READ) {
        source->strings = zalloc_array(dictionary->count, sizeof *source->strings);
    }
    if (source->strings) {
        source->strings[ordinal] = 1 + number;
    }
    return number;
}

uint32_t summary_read_row_string(summary_t *summary, span_column_t *source, uint32_t row,
                                 uint64_t index) {
    const column_t *column = &source->column;
    const field_t *field = &summary->schema.fields[source - summary->columns];
    row_strings_t *omitted = &summary->omitted;
    omitted->bytes_read = 0;
    if (!row_strings_read(omitted, summary->span->view.segment, column, field, row)) {
        return summary_string_number(summary, source, column_cell(column, index));
    }
    slice_t string = omitted->items[index - column_row(column, row).first];
    summary->effort_left -=
        (int64_t)((omitted->bytes_read + string.size) / STRING_BYTES_PER_EFFORT);
    return summary_add_string(summary, string);
}
