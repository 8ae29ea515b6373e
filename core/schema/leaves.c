#include "core/schema/leaves.h"

#include "core/base/limits.h"
#include "core/schema/stored_document.h"

typedef struct {
    const schema_t *schema;
    leaf_fn *visit;
    void *context;
    char *name; /* of the current value; has room for the longest name and a dot */
} leaf_walk_t;

static bool has_type(const leaf_t *leaf, field_type_t type) {
    return leaf->field && leaf->field->type == type;
}

static bool has_field_below(const leaf_walk_t *walk, const leaf_t *leaf) {
    walk->name[leaf->name.size] = '.';
    for (size_t i = 0; i < leaf->value->count; i++) {
        slice_t key = leaf->value->members[i].key;
        slice_t name = {walk->name, leaf->name.size + 1 + key.size};
        if (key.size && name.size <= LIMIT_FIELD_NAME_BYTES) {
            memcpy(walk->name + leaf->name.size + 1, key.data, key.size);
            if (schema_field_in_use(walk->schema, name)) {
                return true;
            }
        }
    }
    return false;
}

static bool is_blank(const value_t *object) {
    for (size_t i = 0; i < object->count; i++) {
        if (object->members[i].value.kind != VALUE_NULL) {
            return false;
        }
    }
    return true;
}

/* An invalid point in a geo field is a leaf too, so that the visitor can report it. */
static bool object_is_leaf(const leaf_walk_t *walk, const leaf_t *leaf) {
    bool point = point_read(leaf->value, &(point_t){0});
    bool geo = has_type(leaf, FIELD_GEO);
    if (point == geo) {
        return point;
    }
    return !is_blank(leaf->value) && !has_field_below(walk, leaf);
}

/* An array of numbers is a leaf. In a vector field, so is any array that starts with a number. */
static bool array_is_leaf(const leaf_t *leaf) {
    const value_t *array = leaf->value;
    size_t numbers = 0;
    size_t enough = has_type(leaf, FIELD_VECTOR) ? 1 : array->count;
    while (numbers < MINIMUM(enough, array->count) && value_is_number(&array->items[numbers])) {
        numbers++;
    }
    return numbers && numbers == enough;
}

static status_t visit_members(const leaf_walk_t *walk, const value_t *object, size_t prefix_size,
                              failure_t *err);

static status_t visit_value(const leaf_walk_t *walk, leaf_t leaf, failure_t *err) {
    const value_t *value = leaf.value;
    if (value->kind == VALUE_OBJECT && point_is_blank(value) && !has_field_below(walk, &leaf)) {
        return STATUS_OK;
    }
    if (value->kind == VALUE_OBJECT && !object_is_leaf(walk, &leaf)) {
        walk->name[leaf.name.size] = '.';
        return visit_members(walk, value, leaf.name.size + 1, err);
    }
    if (value->kind == VALUE_ARRAY && !array_is_leaf(&leaf)) {
        for (size_t i = 0; i < value->count; i++) {
            leaf.value = &value->items[i];
            TRY(visit_value(walk, leaf, err));
        }
        return STATUS_OK;
    }
    return value->kind == VALUE_NULL ? STATUS_OK : walk->visit(walk->context, &leaf, err);
}

static status_t visit_members(const leaf_walk_t *walk, const value_t *object, size_t prefix_size,
                              failure_t *err) {
    for (size_t i = 0; i < object->count; i++) {
        const member_t *member = &object->members[i];
        slice_t name = {walk->name, prefix_size + member->key.size};
        if (name.size > LIMIT_FIELD_NAME_BYTES) {
            return failure_set(
                err, STATUS_LIMIT,
                "the key \"%.*s\" makes a field name of %zu bytes, and the limit is %d",
                SLICE_ARGS(member->key), name.size, LIMIT_FIELD_NAME_BYTES);
        }
        if (member->key.size) {
            memcpy(walk->name + prefix_size, member->key.data, member->key.size);
        }
        if (!schema_is_bare_id(walk->schema, name) && !is_cells_member(member)) {
            leaf_t leaf = {name, schema_field_in_use(walk->schema, name), &member->value};
            TRY(visit_value(walk, leaf, err));
        }
    }
    return STATUS_OK;
}

status_t leaves_visit(const value_t *object, const schema_t *schema, leaf_fn *visit, void *context,
                      failure_t *err) {
    if (object->kind != VALUE_OBJECT) {
        return failure_set(err, STATUS_INVALID, "a document must be an object, not %s",
                           value_kind_name(object->kind));
    }
    static const schema_t no_fields = {0};
    char name[LIMIT_FIELD_NAME_BYTES + 1];
    leaf_walk_t walk = {schema ? schema : &no_fields, visit, context, name};
    return visit_members(&walk, object, 0, err);
}
