#include "core/input/json_outline.h"

#include "core/base/limits.h"
#include "core/base/memory_permit.h"
#include "core/input/json_rows.h"

/* A row's own members are kept up to the limit on fields, so that its id is among them. */
enum { ROW_MEMBERS = LIMIT_FIELDS + 1, INNER_ELEMENTS = 64, DEEPEST = 8, ALL_VALUES = 200000 };
enum { TEXT_BYTES = LIMIT_FIELD_NAME_BYTES, ALL_TEXT_BYTES = 4 << 20 };

typedef struct {
    json_rows_t rows;
    size_t values;
    size_t text_bytes;
    arena_t *arena;
} outliner_t;

static bool keeps_text(outliner_t *self, slice_t text) {
    bool keeps = text.size <= TEXT_BYTES && self->text_bytes < ALL_TEXT_BYTES;
    self->text_bytes += keeps ? text.size : 0;
    return keeps;
}

static status_t outline_value(outliner_t *self, int letter, int depth, value_t *out,
                              failure_t *err);

/* Only a file's one object can have columns. In an item of an array, so many plain values are part
 * of a document, which is refused without waiting for its end. */
static status_t skip_element(outliner_t *self, int letter, size_t *plain_bytes, failure_t *err) {
    json_cursor_t *cursor = &self->rows.cursor;
    if (letter == '{' || letter == '[' || !self->rows.array.closer) {
        return json_cursor_skip(cursor, err);
    }
    slice_t text;
    TRY(json_cursor_take(cursor, &text, err));
    *plain_bytes += text.size + 1;
    if (*plain_bytes <= LIMIT_DOCUMENT_BYTES) {
        return STATUS_OK;
    }
    cursor->is_broken = true;
    return failure_set(err, STATUS_LIMIT, "the first row is too large");
}

static status_t outline_elements(outliner_t *self, json_container_t *container, int depth,
                                 value_t *out, failure_t *err) {
    json_cursor_t *cursor = &self->rows.cursor;
    for (size_t plain_bytes = 0;;) {
        TRY(json_cursor_next(cursor, container, err));
        if (container->letter == JSON_END) {
            return STATUS_OK;
        }
        value_t element;
        if (out->count >= (depth ? INNER_ELEMENTS : ROW_MEMBERS)) {
            TRY(skip_element(self, container->letter, &plain_bytes, err));
        } else if (out->kind == VALUE_ARRAY) {
            TRY(outline_value(self, container->letter, out->count ? DEEPEST : depth + 1, &element,
                              err));
            value_append(out, element, self->arena);
        } else {
            slice_t key = arena_copy(self->arena,
                                     keeps_text(self, container->key) ? container->key : SLICE(""));
            TRY(outline_value(self, container->letter, depth + 1, &element, err));
            value_add_member(out, key, element, self->arena);
        }
    }
}

/* A scalar that cannot be parsed is null. */
static status_t outline_value(outliner_t *self, int letter, int depth, value_t *out,
                              failure_t *err) {
    json_cursor_t *cursor = &self->rows.cursor;
    self->values++;
    if (letter != '{' && letter != '[') {
        slice_t text;
        failure_t ignored;
        TRY(json_cursor_take(cursor, &text, err));
        *out = letter == '"' ? value_text(SLICE("")) : (value_t){0};
        if (keeps_text(self, text) &&
            json_text_parse(cursor->stream, text, 0, NULL, out, self->arena, &ignored)) {
            *out = (value_t){0};
        }
        return STATUS_OK;
    }
    *out = letter == '{' ? value_object() : value_array();
    if (depth >= DEEPEST || self->values > ALL_VALUES) {
        return json_cursor_skip(cursor, err);
    }
    json_container_t container = json_cursor_enter(cursor);
    status_t status = outline_elements(self, &container, depth, out, err);
    arena_free(&container.arena);
    return status;
}

static status_t outline_rows(outliner_t *self, json_sample_t *sample, failure_t *err) {
    int letter;
    value_t first;
    TRY(json_rows_seek(&self->rows, &letter, err));
    if (letter == JSON_END) {
        return STATUS_OK;
    }
    bool is_item = self->rows.array.closer;
    TRY(outline_value(self, letter, 0, &first, err));
    sample->first = first;
    TRY(json_rows_seek(&self->rows, &letter, err));
    sample->is_alone = letter == JSON_END && !is_item;
    return letter == '[' ? outline_value(self, letter, 0, &sample->second, err) : STATUS_OK;
}

status_t json_outline(json_sample_t *sample, stream_t *stream, const char *scratch, arena_t *arena,
                      failure_t *err) {
    outliner_t outliner = {.rows = json_rows_of(stream), .arena = arena};
    stream_mark(stream, scratch);
    status_t status = outline_rows(&outliner, sample, err);
    uint64_t passed_bytes = stream_rewind(stream);
    memory_permit_release(); /* which the stream acquires for a long string */
    if (!status || !outliner.rows.cursor.is_broken) {
        return status;
    }
    /* The rows' reader would say only that a wrapper which is broken late is too large. */
    return status == STATUS_INVALID && passed_bytes > LIMIT_DOCUMENT_BYTES ? status : STATUS_OK;
}
