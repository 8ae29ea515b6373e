/* The resources of JSON:API. A document has a resource's id, its type, its attributes, and for each
 * relationship the ids that it points to. */
#include "core/input/dialects/shapes.h"

/* Outside a response, such an object may well be a document as it stands. */
static bool is_resource(const value_t *row, bool is_wrapped) {
    return is_wrapped && value_get(row, "id") && shape_get(row, "attributes", VALUE_OBJECT) &&
           shape_has_no_keys_but(row, "id type attributes relationships links meta");
}

static status_t find_rows(const json_sample_t *sample, json_layout_t *layout, arena_t *arena,
                          failure_t *err) {
    (void)arena;
    (void)err;
    const value_t *data = value_get(&sample->first, "data");
    const value_t *first = data && data->kind == VALUE_ARRAY && data->count ? data->items : data;
    if (first && is_resource(first, true) && !sample_knows(sample, SLICE("data")) &&
        shape_has_no_keys_but(&sample->first, "data included links meta jsonapi")) {
        const value_t *included = shape_get(&sample->first, "included", VALUE_ARRAY);
        *layout = (json_layout_t){.kind = LAYOUT_OBJECTS, .path = SLICE("data")};
        if (included && included->count) {
            layout->note =
                SLICE("the resources in \"included\" were not loaded; --rows included loads them");
        }
    }
    return STATUS_OK;
}

static value_t ids_of(const value_t *linkage, arena_t *arena) {
    if (linkage->kind != VALUE_ARRAY) {
        const value_t *id = value_get(linkage, "id");
        return id ? *id : (value_t){0};
    }
    value_t ids = value_array();
    for (size_t i = 0; i < linkage->count; i++) {
        value_append(&ids, ids_of(&linkage->items[i], arena), arena);
    }
    return ids;
}

static status_t convert(json_document_t *row, conversion_t *conversion, arena_t *arena,
                        failure_t *err) {
    (void)conversion;
    value_t *resource = &row->document;
    const value_t *found = shape_get(resource, "attributes", VALUE_OBJECT);
    value_t attributes = found ? *found : value_object();
    const value_t *relationships = shape_get(resource, "relationships", VALUE_OBJECT);
    for (size_t i = 0; relationships && i < relationships->count; i++) {
        value_t *relationship = &relationships->members[i].value;
        const value_t *linkage = value_get(relationship, "data");
        *relationship = linkage ? ids_of(linkage, arena) : (value_t){0};
    }
    if (!shape_has_no_keys_but(resource, "id type attributes relationships links meta")) {
        return failure_set(err, STATUS_INVALID,
                           "this is no JSON:API resource, as the first row is");
    }
    shape_remove(resource, "attributes links");
    shape_lift(resource, &attributes, "attributes", "id type relationships meta", arena);
    return STATUS_OK;
}

const json_dialect_t JSON_API_DIALECT = {
    .name = "JSON:API resources", .find_rows = find_rows, .owns = is_resource, .convert = convert};
