#include "core/input/json_rows.h"

status_t json_rows_require_object(json_cursor_t *cursor, int letter, failure_t *err) {
    return letter == '{' ? STATUS_OK : json_cursor_refuse(cursor, "a document, in { }", err);
}

status_t json_rows_seek(json_rows_t *rows, int *letter, failure_t *err) {
    json_cursor_t *cursor = &rows->cursor;
    for (;;) {
        if (rows->array.closer) {
            TRY(json_cursor_next(cursor, &rows->array, err));
            *letter = rows->array.letter;
            if (*letter != JSON_END) {
                break;
            }
            rows->array.closer = 0;
        }
        TRY(json_cursor_peek(cursor, letter, err));
        if (*letter == '[') {
            rows->array = json_cursor_enter(cursor);
        } else if (*letter == JSON_RECORD_SEPARATOR) {
            json_cursor_pass(cursor);
        } else {
            TRY(*letter == JSON_END ? STATUS_OK : json_rows_require_object(cursor, *letter, err));
            break;
        }
    }
    rows->row_line = cursor->line;
    return STATUS_OK;
}

status_t json_rows_next(json_rows_t *rows, value_t *row, bool *found, arena_t *arena,
                        failure_t *err) {
    int letter;
    slice_t text;
    TRY(json_rows_seek(rows, &letter, err));
    *found = letter != JSON_END;
    if (!*found) {
        return STATUS_OK;
    }
    TRY(json_rows_require_object(&rows->cursor, letter, err));
    TRY(json_cursor_take(&rows->cursor, &text, err));
    return json_text_parse(rows->cursor.stream, text, rows->row_line, NULL, row, arena, err);
}
