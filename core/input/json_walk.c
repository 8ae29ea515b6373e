#include "core/input/json_walk.h"

#include <inttypes.h>

#include "core/base/json.h"
#include "core/base/limits.h"
#include "core/input/dialects/shapes.h"
#include "core/input/json_table.h"

static status_t take_row(json_walk_t *walk, int letter, slice_t label, failure_t *err) {
    json_cursor_t *cursor = &walk->rows.cursor;
    json_text_t row = {.label = label, .line = cursor->line};
    TRY(json_rows_require_object(cursor, letter, err));
    TRY(json_cursor_take(cursor, &row.text, err));
    return walk->take(walk->context, &row, err);
}

/* A value that is being followed down a path. */
typedef struct {
    slice_t path; /* what is left of it */
    int depth;
    bool *has_arrived; /* is set when the path's end is reached */
} descent_t;

static status_t descend(json_walk_t *walk, int letter, descent_t descent, failure_t *err);

static status_t take_labelled(json_walk_t *walk, json_container_t *object, failure_t *err) {
    buffer_t label = {0};
    json_append(&label, &(value_t){.kind = VALUE_TEXT, .text = object->key});
    status_t status = take_row(walk, object->letter, buffer_slice(&label), err);
    buffer_free(&label);
    return status;
}

static status_t visit_element(json_walk_t *walk, json_container_t *container, descent_t descent,
                              failure_t *err) {
    descent.depth++;
    if (container->closer == ']') {
        return descend(walk, container->letter, descent, err);
    }
    if (!shape_path_take(&descent.path, container->key)) {
        if (!shape_path_take(&descent.path, SLICE("*"))) {
            return json_cursor_skip(&walk->rows.cursor, err);
        }
        if (!descent.path.size && container->letter == '{' && walk->layout.kind == LAYOUT_OBJECTS) {
            *descent.has_arrived = true;
            return take_labelled(walk, container, err);
        }
    }
    return descend(walk, container->letter, descent, err);
}

static status_t refuse_path(const json_walk_t *walk, uint64_t line, failure_t *err) {
    return failure_set(
        err, STATUS_INVALID, "%s line %" PRIu64 ": this object has no rows at \"%.*s\"%s",
        stream_name(walk->rows.cursor.stream), line, SLICE_ARGS(walk->layout.path),
        walk->wrappers
            ? ", as the first has; if the file's objects are the documents, give --rows ."
            : "");
}

/* Each item of an array must lead to the path's end, or else its rows would be missed. */
static status_t visit_elements(json_walk_t *walk, json_container_t *container, descent_t descent,
                               failure_t *err) {
    bool is_array = container->closer == ']';
    bool *outer = descent.has_arrived;
    *outer |= is_array || slice_is(descent.path, "*");
    for (;;) {
        TRY(json_cursor_next(&walk->rows.cursor, container, err));
        if (container->letter == JSON_END) {
            return STATUS_OK;
        }
        uint64_t line = walk->rows.cursor.line;
        bool has_arrived = false;
        descent.has_arrived = is_array ? &has_arrived : outer;
        TRY(visit_element(walk, container, descent, err));
        TRY(is_array && !has_arrived ? refuse_path(walk, line, err) : STATUS_OK);
    }
}

static status_t descend(json_walk_t *walk, int letter, descent_t descent, failure_t *err) {
    json_cursor_t *cursor = &walk->rows.cursor;
    if (!descent.path.size && letter != '[') {
        *descent.has_arrived = true;
        if (walk->layout.kind == LAYOUT_OBJECTS) {
            return take_row(walk, letter, (slice_t){0}, err);
        }
        TRY(json_rows_require_object(cursor, letter, err));
        return json_table_read(walk, err);
    }
    if ((letter != '{' && letter != '[') || descent.depth > LIMIT_NESTING) {
        return json_cursor_skip(cursor, err);
    }
    json_container_t container = json_cursor_enter(cursor);
    status_t status = visit_elements(walk, &container, descent, err);
    arena_free(&container.arena);
    return status;
}

status_t json_walk(json_walk_t *walk, failure_t *err) {
    if (walk->layout.kind == LAYOUT_ARRAYS) {
        return json_table_read_arrays(walk, err);
    }
    for (;; walk->wrappers++) {
        int letter;
        bool has_arrived = false;
        TRY(json_rows_seek(&walk->rows, &letter, err));
        if (letter == JSON_END) {
            return STATUS_OK;
        }
        TRY(descend(walk, letter, (descent_t){walk->layout.path, 0, &has_arrived}, err));
        TRY(has_arrived ? STATUS_OK : refuse_path(walk, walk->rows.row_line, err));
    }
}
