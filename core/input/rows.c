#include "core/input/rows.h"

#include "core/base/limits.h"

notation_t row_source_notation(const row_source_t *source, slice_t column) {
    for (size_t i = 0; i < source->mark_count; i++) {
        if (slice_equal(source->marks[i].column, column) && !source->marks[i].is_open) {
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

status_t rows_check_size(size_t size, failure_t *err) {
    return size <= LIMIT_DOCUMENT_BYTES
               ? STATUS_OK
               : failure_set(err, STATUS_LIMIT, "the document takes %zu bytes, and the limit is %d",
                             size, LIMIT_DOCUMENT_BYTES);
}

void rows_append_head(rows_t *rows, row_t row, slice_t id) {
    row.id_size = (uint16_t)id.size;
    spool_append(rows->heads, &row, sizeof row);
    spool_append(rows->heads, id.data, id.size);
    rows->count++;
}

void rows_append(rows_t *rows, row_place_t place, row_action_t action, slice_t id, slice_t body) {
    row_t row = {place, spool_size(rows->bodies), (uint32_t)body.size, .action = (uint16_t)action};
    rows_append_head(rows, row, id);
    spool_append(rows->bodies, body.data, body.size);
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
