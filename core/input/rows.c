#include "core/input/rows.h"

notation_t row_source_notation(const row_source_t *source, slice_t column) {
    for (size_t i = 0; i < source->mark_count; i++) {
        if (slice_equal(source->marks[i].column, column)) {
            return source->marks[i].decimal == MARK_COMMA ? NOTATION_CELLS_COMMAS
                                                          : NOTATION_CELLS_POINTS;
        }
    }
    return source->notation;
}

rows_t rows_in(const char *scratch) {
    return (rows_t){.heads = spool_new(scratch), .bodies = spool_new(scratch)};
}

void rows_free(rows_t *rows) {
    spool_destroy(&rows->heads);
    spool_destroy(&rows->bodies);
}

void rows_append(rows_t *rows, row_place_t place, slice_t id, slice_t body) {
    row_t row = {place, spool_size(rows->bodies), (uint32_t)body.size, (uint32_t)id.size};
    spool_append(rows->heads, &row, sizeof row);
    spool_append(rows->heads, id.data, id.size);
    spool_append(rows->bodies, body.data, body.size);
    rows->count++;
}

void rows_rewind(rows_t *rows) {
    rows->next_offset = 0;
    rows->visited = 0;
}

status_t rows_advance(rows_t *rows, failure_t *err) {
    assert(rows->visited < rows->count);
    slice_t head;
    TRY(spool_read(rows->heads, rows->next_offset, sizeof rows->current, &head, err));
    memcpy(&rows->current, head.data, sizeof rows->current);
    uint64_t id_offset = rows->next_offset + sizeof rows->current;
    rows->next_offset = id_offset + rows->current.id_size;
    rows->visited++;
    return spool_read(rows->heads, id_offset, rows->current.id_size, &rows->current_id, err);
}

status_t rows_body(rows_t *rows, slice_t *body, failure_t *err) {
    return spool_read(rows->bodies, rows->current.body_offset, rows->current.body_size, body, err);
}
