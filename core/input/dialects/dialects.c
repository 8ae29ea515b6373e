#include "core/input/dialects/dialects.h"

#include "core/input/dialects/shapes.h"
#include "core/input/dialects/table.h"

/* Those with the surest signs come first. */
static const json_dialect_t *const DIALECTS[] = {
    &BULK_DIALECT,    &ELASTICSEARCH_DIALECT, &GEOJSON_DIALECT,     &JSON_API_DIALECT,
    &ALGOLIA_DIALECT, &PANDAS_DIALECT,        &TABLE_DIALECT,       &KEYED_DIALECT,
    &WEB_API_DIALECT, &MONGODB_DIALECT,       &MEILISEARCH_DIALECT,
};

static bool contains(slice_t name, const char *part) {
    return part && name.size && memmem(name.data, name.size, part, strlen(part));
}

static bool is_kept_raw(const json_dialect_t *dialect, const row_converter_t *converter) {
    const schema_t *known = converter->known;
    bool is_raw = contains(converter->id_field, dialect->raw_field) ||
                  contains(known->id_field, dialect->raw_field);
    for (size_t i = 0; i < known->field_count; i++) {
        is_raw |= contains(known->fields[i].name, dialect->raw_field);
    }
    return is_raw;
}

/* Its place in DIALECTS, or else their count. */
static size_t owner_of(const value_t *row, bool is_wrapped) {
    for (size_t i = 0; row->kind == VALUE_OBJECT && i < COUNT_OF(DIALECTS); i++) {
        if (DIALECTS[i]->owns && !DIALECTS[i]->is_scattered && DIALECTS[i]->owns(row, is_wrapped)) {
            return i;
        }
    }
    return COUNT_OF(DIALECTS);
}

status_t dialects_find_rows(const json_sample_t *sample, json_layout_t *layout, arena_t *arena,
                            failure_t *err) {
    *layout = (json_layout_t){0};
    bool is_row = owner_of(&sample->first, false) < COUNT_OF(DIALECTS);
    for (size_t i = 0; !is_row && !layout->kind && i < COUNT_OF(DIALECTS); i++) {
        TRY(DIALECTS[i]->find_rows ? DIALECTS[i]->find_rows(sample, layout, arena, err)
                                   : STATUS_OK);
    }
    layout->kind = layout->kind ? layout->kind : LAYOUT_OBJECTS;
    return STATUS_OK;
}

static bool take_suffix(slice_t *text, const char *suffix) {
    size_t size = strlen(suffix);
    bool found = text->size >= size && slice_is(slice_from(*text, text->size - size), suffix);
    text->size -= found ? size : 0;
    return found;
}

static json_layout_t table_at(slice_t path, const value_t *first) {
    const char *dot = path.size ? memrchr(path.data, '.', path.size) : NULL;
    slice_t outer = {path.data, dot ? (size_t)(dot - path.data) : 0};
    const value_t *object = shape_at(first, outer);
    object = object && object->kind == VALUE_ARRAY && object->count ? object->items : object;
    return table_layout_of(object, outer, slice_from(path, dot ? outer.size + 1 : 0));
}

json_layout_t dialects_layout_at(slice_t path, const json_sample_t *sample, arena_t *arena) {
    slice_take_any(&path, "."); /* so that jq's .data[] means the same */
    take_suffix(&path, "[]");
    if (take_suffix(&path, "*.*")) {
        take_suffix(&path, ".");
        return (json_layout_t){.kind = LAYOUT_COLUMNS, .path = path};
    }
    json_layout_t table = table_at(path, &sample->first);
    if (table.kind) {
        return table;
    }
    const value_t *found = path.size ? shape_at(&sample->first, path) : NULL;
    bool is_keyed = found && shape_has_only(found, VALUE_OBJECT);
    return (json_layout_t){.kind = LAYOUT_OBJECTS,
                           .path = is_keyed ? shape_path(path, SLICE("*"), arena) : path};
}

void row_converter_free(row_converter_t *converter) {
    arena_free(&converter->conversion.arena);
}

static void begin(row_converter_t *self, const value_t *first) {
    self->has_begun = true;
    size_t owner = owner_of(first, self->conversion.is_wrapped);
    for (size_t i = 0; i < COUNT_OF(DIALECTS); i++) {
        if (i == owner && !is_kept_raw(DIALECTS[i], self)) {
            self->owner = DIALECTS[i];
            self->used |= 1U << i;
        } else if (DIALECTS[i]->is_scattered && !is_kept_raw(DIALECTS[i], self)) {
            self->scattered |= 1U << i;
        }
    }
}

status_t row_converter_run(row_converter_t *converter, json_document_t *row, bool *changed,
                           arena_t *arena, failure_t *err) {
    conversion_t *conversion = &converter->conversion;
    if (!converter->has_begun) {
        begin(converter, &row->document);
    }
    *changed = converter->owner != NULL;
    TRY(*changed ? converter->owner->convert(row, conversion, arena, err) : STATUS_OK);
    for (uint32_t left = converter->scattered; left; left &= left - 1) {
        int number = __builtin_ctz(left);
        if (DIALECTS[number]->owns(&row->document, conversion->is_wrapped)) {
            TRY(DIALECTS[number]->convert(row, conversion, arena, err));
            converter->used |= 1U << number;
            *changed = true;
        }
    }
    return STATUS_OK;
}

status_t row_converter_finish(const row_converter_t *converter, failure_t *err) {
    const json_dialect_t *owner = converter->owner;
    return owner && owner->finish ? owner->finish(&converter->conversion, err) : STATUS_OK;
}

void row_converter_describe(const row_converter_t *converter, buffer_t *out) {
    for (uint32_t left = converter->used; left; left &= left - 1) {
        buffer_printf(out, "%s%s", left == converter->used ? ", as " : " and ",
                      DIALECTS[__builtin_ctz(left)]->name);
    }
}
