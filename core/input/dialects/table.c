#include "core/input/dialects/table.h"

#include "core/input/dialects/envelope.h"
#include "core/input/dialects/shapes.h"

static bool has_only_words(const value_t *row) {
    bool all = row->count;
    for (size_t i = 0; all && i < row->count; i++) {
        all = row->items[i].kind == VALUE_TEXT && (i || !name_is_label(row->items[i].text));
    }
    return all;
}

json_layout_t table_layout_of(const value_t *object, slice_t path, slice_t key) {
    const value_t *rows = value_member(object, key);
    if (!rows || rows->kind != VALUE_ARRAY || !rows->count || rows->items[0].kind != VALUE_ARRAY ||
        (rows->items[0].count && rows->items[0].items[0].kind == VALUE_OBJECT)) {
        return (json_layout_t){0};
    }
    bool has_columns = shape_get(object, "columns", VALUE_ARRAY);
    return (json_layout_t){.kind = LAYOUT_SPLIT,
                           .path = path,
                           .name = "JSON arrays",
                           .rows_member = key,
                           .has_columns = has_columns,
                           .has_header = !has_columns && has_only_words(rows->items)};
}

static status_t find_rows(const json_sample_t *sample, json_layout_t *layout, arena_t *arena,
                          failure_t *err) {
    (void)arena;
    const value_t *first = &sample->first;
    if (first->kind != VALUE_OBJECT || sample_has_id(sample, first)) {
        return STATUS_OK;
    }
    slice_t dimension = value_get_text(first, "majorDimension"); /* of Google Sheets */
    for (size_t i = 0; i < first->count; i++) {
        slice_t key = first->members[i].key;
        json_layout_t found = table_layout_of(first, (slice_t){0}, key);
        if (!found.kind || !envelope_holds_rows(key) || schema_field(sample->known, key)) {
            continue;
        }
        if (slice_is(dimension, "COLUMNS")) {
            return failure_set(err, STATUS_INVALID,
                               "its arrays are columns; fetch it with majorDimension=ROWS");
        }
        if (dimension.size || (found.has_columns &&
                               shape_has_no_keys_but(first, "columns rows values cursor took"))) {
            *layout = found;
        } else if (sample->is_alone && !sample->is_lines) {
            return failure_set(err, STATUS_INVALID,
                               "its rows could be found in more than one way: give --rows %.*s for "
                               "the arrays in there, or --rows . for the whole as one document",
                               SLICE_ARGS(key));
        }
    }
    return STATUS_OK;
}

const json_dialect_t TABLE_DIALECT = {.find_rows = find_rows};
