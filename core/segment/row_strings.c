#include "core/segment/row_strings.h"

void row_strings_free(row_strings_t *strings) {
    document_reader_destroy(&strings->reader);
    arena_free(&strings->document_arena);
    arena_free(&strings->field_arena);
    *strings = (row_strings_t){0};
}

static void read_document(row_strings_t *self, const segment_t *segment, uint32_t row) {
    self->reader = self->reader ? self->reader : document_reader_new();
    self->segment = segment;
    self->row = row;
    self->field = NULL;
    self->bytes_read += segment_stored_cost(segment, row, self->reader);
    arena_reset(&self->document_arena);
    failure_t damage; /* which the file has recorded */
    if (segment_document(segment, row, false, self->reader, &self->document, &self->document_arena,
                         &damage)) {
        self->document = value_object();
    }
}

static void read_field(row_strings_t *self, const field_t *field) {
    self->field = field;
    arena_reset(&self->field_arena);
    self->count = document_texts(&self->document, field->name, &self->items, &self->field_arena);
    sort_array((slice_t *)self->items, self->count, sizeof *self->items, slice_compare_indirect);
}

bool row_strings_read(row_strings_t *strings, const segment_t *segment, const column_t *column,
                      const field_t *field, uint32_t row) {
    cells_t cells = column->omits ? column_row(column, row) : (cells_t){0};
    if (cells.first == cells.end || column_cell(column, cells.end - 1) != column_omitted(column)) {
        return false;
    }
    if (segment != strings->segment || row != strings->row) {
        read_document(strings, segment, row);
    }
    if (field != strings->field) {
        read_field(strings, field);
    }
    if (strings->count != cells.end - cells.first) {
        section_damaged(&column->head, "a column does not match its documents");
        return false;
    }
    return true;
}
