#include "core/schema/es_mapping.h"

#include "core/base/json.h"
#include "core/base/merge_patch.h"
#include "core/schema/es_fields.h"
#include "core/schema/es_settings.h"
#include "core/schema/schema_file.h"

static const value_t *object_under(const value_t *value, const char *key) {
    const value_t *member = value_get(value, key);
    return member && member->kind == VALUE_OBJECT ? member : NULL;
}

/* An index or a property may be named as a schema's key is, such as "title". And the "fields" of a
 * schema may have one that is named "mappings" or "properties", with its "type". */
static bool belongs_to_schema(const member_t *member) {
    const value_t *value = &member->value;
    const value_t *inner = object_under(value, "mappings");
    inner = inner ? inner : object_under(value, "properties");
    bool is_foreign = value_get_text(value, "type").size ||
                      (inner && !slice_is(member->key, "fields")) ||
                      object_under(object_under(value, "mappings"), "properties");
    const record_type_t *schema = schema_file_record();
    for (size_t i = 0; !is_foreign && i < schema->field_count; i++) {
        if (slice_equal(member->key, schema->fields[i].name)) {
            return true;
        }
    }
    return false;
}

static bool has_mappings(const value_t *value) {
    const value_t *mappings = object_under(value, "mappings");
    return mappings && !value_get_text(mappings, "type").size;
}

static bool all_members(const value_t *object, bool (*is)(const value_t *)) {
    for (size_t i = 0; i < object->count; i++) {
        if (!is(&object->members[i].value)) {
            return false;
        }
    }
    return object->count;
}

static bool have_same_mappings(const value_t *a, const value_t *b) {
    buffer_t json[2] = {0};
    json_append(&json[0], value_get(a, "mappings"));
    json_append(&json[1], value_get(b, "mappings"));
    bool same = slice_equal(buffer_slice(&json[0]), buffer_slice(&json[1]));
    buffer_free(&json[0]);
    buffer_free(&json[1]);
    return same;
}

/* An alias or a pattern answers with each of its indices. */
static status_t only_index(value_t *index, const value_t *indices, failure_t *err) {
    const member_t *members = indices->members;
    for (size_t i = 1; i < indices->count; i++) {
        if (!have_same_mappings(&members[0].value, &members[i].value)) {
            return failure_set(err, STATUS_INVALID,
                               "the indices \"%.*s\" and \"%.*s\" differ; give the mapping of one",
                               SLICE_ARGS(members[0].key), SLICE_ARGS(members[i].key));
        }
    }
    *index = members[0].value;
    return STATUS_OK;
}

/* Gives an object with "mappings", and perhaps "settings" and "aliases"; or null. */
static status_t find_index(value_t *index, const value_t *given, arena_t *arena, failure_t *err) {
    const value_t *properties = object_under(given, "properties");
    *index = (value_t){0};
    if (has_mappings(given)) {
        *index = *given;
    } else if (has_mappings(object_under(given, "template"))) {
        *index = *object_under(given, "template");
    } else if (all_members(given, has_mappings)) {
        return only_index(index, given, err);
    } else if (properties && !value_get_text(properties, "type").size) {
        *index = value_with("mappings", *given, arena);
    } else if (all_members(given, es_is_property)) {
        *index = value_with("mappings", value_with("properties", *given, arena), arena);
    }
    return STATUS_OK;
}

/* Up to version 6, the mapping lay under the name of its type of document, such as "_doc". */
static status_t find_mapping(const value_t **mapping, const value_t *index, failure_t *err) {
    const value_t *mappings = value_get(index, "mappings");
    bool has_types = !value_get(mappings, "properties") && all_members(mappings, es_is_property) &&
                     value_get(&mappings->members[0].value, "properties");
    if (has_types && mappings->count > 1) {
        return failure_set(err, STATUS_INVALID,
                           "it has several types, such as \"%.*s\" and \"%.*s\"; give one of them",
                           SLICE_ARGS(mappings->members[0].key),
                           SLICE_ARGS(mappings->members[1].key));
    }
    *mapping = has_types ? &mappings->members[0].value : mappings;
    return STATUS_OK;
}

static status_t convert_index(value_t *schema, value_t *notes, const value_t *index, arena_t *arena,
                              failure_t *err) {
    const value_t *settings = object_under(index, "settings");
    const value_t *aliases = object_under(index, "aliases");
    const value_t *mapping;
    value_t fields;
    es_losses_t losses = {0};
    TRY(find_mapping(&mapping, index, err));
    TRY(es_fields(&fields, &losses, mapping, settings, arena, err));
    *schema = value_with("fields", fields, arena);
    value_t bm25 = es_bm25(settings, arena);
    if (bm25.kind) {
        value_add(schema, "bm25", bm25, arena);
    }
    for (size_t i = 0; aliases && i < aliases->count; i++) {
        es_losses_add(&losses, aliases->members[i].key, SLICE("an alias of the index"), arena);
    }
    if (settings && settings->count) {
        es_losses_add(&losses, SLICE(""),
                      SLICE("the index's settings, apart from its stemmers and BM25's parameters"),
                      arena);
    }
    slice_t read =
        arena_printf(arena, "read the schema as an Elasticsearch mapping, of %zu field%s",
                     fields.count, fields.count == 1 ? "" : "s");
    value_append(notes, value_text(read), arena);
    es_losses_to_notes(&losses, notes, arena);
    return STATUS_OK;
}

status_t es_mapping_to_schema(value_t *schema, value_t *notes, const value_t *given, arena_t *arena,
                              failure_t *err) {
    value_t own = value_object();
    value_t foreign = value_object();
    for (size_t i = 0; given->kind == VALUE_OBJECT && i < given->count; i++) {
        const member_t *member = &given->members[i];
        value_add_member(belongs_to_schema(member) ? &own : &foreign, member->key, member->value,
                         arena);
    }
    *notes = value_array();
    value_t index;
    value_t converted;
    if (find_index(&index, &foreign, arena, err) ||
        (index.kind && convert_index(&converted, notes, &index, arena, err))) {
        return failure_wrap(err, "the Elasticsearch mapping");
    }
    *schema = index.kind ? merge_patch(&converted, &own, arena) : *given;
    if (value_get(&own, "title") && !value_get(schema, "title")) {
        value_add(schema, "title", (value_t){0},
                  arena); /* that null means none, and is no deletion */
    }
    return STATUS_OK;
}
