/* The orients of pandas's to_json. "records" is plain JSON, and "index" is an object keyed by id.
 */
#include "core/input/dialects/grid.h"
#include "core/input/dialects/shapes.h"

static bool is_split(const value_t *object) {
    const value_t *data = shape_get(object, "data", VALUE_ARRAY);
    return shape_has_no_keys_but(object, "columns index data") && data &&
           shape_get(object, "columns", VALUE_ARRAY) &&
           (!data->count || data->items[0].kind == VALUE_ARRAY);
}

static bool is_table(const value_t *object) {
    return shape_has_no_keys_but(object, "schema data") && shape_get(object, "data", VALUE_ARRAY) &&
           shape_get(value_get(object, "schema"), "fields", VALUE_ARRAY);
}

/* The frame's index is the table's key, and one with no name is called "index". */
static json_layout_t table_layout(const value_t *table) {
    json_layout_t layout = {
        .kind = LAYOUT_OBJECTS, .path = SLICE("data"), .name = "a pandas table"};
    const value_t *key = shape_get(value_get(table, "schema"), "primaryKey", VALUE_ARRAY);
    if (key && key->count == 1 && key->items[0].kind == VALUE_TEXT) {
        *(slice_is(key->items[0].text, "index") ? &layout.label_member : &layout.id_member) =
            key->items[0].text;
    }
    return layout;
}

/* Whether the array has any item of another kind, apart from null. */
static bool has_other_than(const value_t *array, value_kind_t kind) {
    bool found = false;
    for (size_t i = 0; array->kind == VALUE_ARRAY && i < array->count; i++) {
        found |= array->items[i].kind != kind && array->items[i].kind != VALUE_NULL;
    }
    return found;
}

/* The orient "values" has no names, but spreadsheets write the same with a header. */
static status_t find_arrays(const json_sample_t *sample, json_layout_t *layout, failure_t *err) {
    bool may_be_header = !has_other_than(&sample->first, VALUE_TEXT);
    if (may_be_header && !has_other_than(&sample->second, VALUE_TEXT)) {
        return failure_set(err, STATUS_INVALID,
                           "its rows are arrays, and the first may or may not name the columns; "
                           "save it with names, as to_json(orient=\"records\") or CSV does");
    }
    *layout = (json_layout_t){.kind = LAYOUT_ARRAYS, .has_header = may_be_header};
    return STATUS_OK;
}

static bool is_series(const value_t *object) {
    bool all = object->count > 1;
    for (size_t i = 0; all && i < object->count; i++) {
        all =
            name_is_label(object->members[i].key) && object->members[i].value.kind != VALUE_OBJECT;
    }
    return all;
}

/* What to_dict("list") gives: arrays of one length, which the outline shows only if it is short. */
static bool may_be_lists(const value_t *object) {
    bool all = shape_has_only(object, VALUE_ARRAY) && object->count > 1;
    for (size_t i = 0; all && i < object->count; i++) {
        const value_t *list = &object->members[i].value;
        all = list->count > 1 && list->count == object->members[0].value.count &&
              list->items[0].kind != VALUE_OBJECT;
    }
    return all;
}

static status_t find_rows(const json_sample_t *sample, json_layout_t *layout, arena_t *arena,
                          failure_t *err) {
    (void)arena;
    const value_t *first = &sample->first;
    if (first->kind == VALUE_ARRAY) {
        return first->count && has_other_than(first, VALUE_OBJECT)
                   ? find_arrays(sample, layout, err)
                   : STATUS_OK;
    }
    if (is_split(first)) {
        *layout = (json_layout_t){.kind = LAYOUT_SPLIT,
                                  .rows_member = SLICE("data"),
                                  .has_columns = true,
                                  .name = "a pandas frame"};
    } else if (is_table(first)) {
        *layout = table_layout(first);
    } else if (!sample->is_alone || sample_has_id(sample, first)) {
        return STATUS_OK;
    } else if ((grid_of(first, sample) == GRID_COLUMNS &&
                !sample_knows(sample, first->members[0].key)) ||
               (may_be_lists(first) && sample->id_of(sample->context, first))) {
        *layout = (json_layout_t){.kind = LAYOUT_COLUMNS, .name = "a pandas frame"};
    } else if (may_be_lists(first) && !sample->is_lines) {
        return failure_set(err, STATUS_INVALID,
                           "its one object has only arrays: give --rows '*.*' if they are columns, "
                           "or --rows . if it is one document");
    } else if (is_series(first) && !sample->is_lines) {
        return failure_set(err, STATUS_INVALID,
                           "it looks like a pandas Series, whose values have no name: save its "
                           "to_frame(), or give --rows . if it is one document");
    }
    return STATUS_OK;
}

const json_dialect_t PANDAS_DIALECT = {.find_rows = find_rows};
