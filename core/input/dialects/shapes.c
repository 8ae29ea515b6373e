#include "core/input/dialects/shapes.h"

#include "core/base/number.h"
#include "core/values/written_date.h"

bool name_is_among(slice_t name, const char *names) {
    while (*names) {
        size_t size = strcspn(names, " ");
        if (slice_equal(name, (slice_t){names, size})) {
            return true;
        }
        names += size + (names[size] == ' ');
    }
    return false;
}

bool name_is_number(slice_t name) {
    return number_take_digits(&name).size && !name.size;
}

bool name_is_label(slice_t name) {
    return name_is_number(name) || written_date_parse(name, &(written_date_t){0});
}

const value_t *shape_get(const value_t *object, const char *key, value_kind_t kind) {
    const value_t *member = value_get(object, key);
    return member && member->kind == kind ? member : NULL;
}

bool shape_has_only(const value_t *object, value_kind_t kind) {
    bool all = object->kind == VALUE_OBJECT && object->count;
    for (size_t i = 0; all && i < object->count; i++) {
        const value_t *member = &object->members[i].value;
        all = member->kind == kind && !shape_is_tagged(member);
    }
    return all;
}

bool shape_has_no_keys_but(const value_t *object, const char *names) {
    bool all = object->kind == VALUE_OBJECT;
    for (size_t i = 0; all && i < object->count; i++) {
        all = name_is_among(object->members[i].key, names);
    }
    return all;
}

bool shape_is_tagged(const value_t *value) {
    return value->kind == VALUE_OBJECT && value->count &&
           slice_starts_with(value->members[0].key, SLICE("$"));
}

bool shape_path_take(slice_t *path, slice_t key) {
    if (!key.size || !slice_starts_with(*path, key)) {
        return false;
    }
    slice_t rest = slice_from(*path, key.size);
    bool is_whole_key = !rest.size || slice_take_any(&rest, ".");
    *path = is_whole_key ? rest : *path;
    return is_whole_key;
}

const value_t *shape_at(const value_t *value, slice_t path) {
    if (!path.size) {
        return value;
    }
    if (value->kind == VALUE_ARRAY) {
        return value->count ? shape_at(value->items, path) : NULL;
    }
    for (size_t i = 0; value->kind == VALUE_OBJECT && i < value->count; i++) {
        if (shape_path_take(&path, value->members[i].key)) {
            return shape_at(&value->members[i].value, path);
        }
    }
    return NULL;
}

slice_t shape_path(slice_t path, slice_t key, arena_t *arena) {
    return path.size ? arena_printf(arena, "%.*s.%.*s", (int)path.size, path.data, (int)key.size,
                                    key.data)
                     : key;
}

bool sample_has_id(const json_sample_t *sample, const value_t *object) {
    const value_t *id = sample->id_of(sample->context, object);
    return id && (id->kind == VALUE_TEXT || value_is_number(id) || shape_is_tagged(id));
}

bool sample_knows(const json_sample_t *sample, slice_t path) {
    for (size_t i = 0; i < sample->known->field_count; i++) {
        slice_t name = sample->known->fields[i].name;
        if (shape_path_take(&name, path) && name.size) {
            return true;
        }
    }
    return false;
}

void shape_remove(value_t *object, const char *names) {
    size_t kept = 0;
    for (size_t i = 0; i < object->count; i++) {
        if (!name_is_among(object->members[i].key, names)) {
            object->members[kept++] = object->members[i];
        }
    }
    object->count = kept;
}

void shape_lift(value_t *document, const value_t *inner, const char *outer, const char *reserved,
                arena_t *arena) {
    value_t left = value_object();
    for (size_t i = 0; inner && i < inner->count; i++) {
        const member_t *member = &inner->members[i];
        bool stays = name_is_among(member->key, reserved) || slice_is(member->key, outer);
        value_add_member(stays ? &left : document, member->key, member->value, arena);
    }
    if (left.count) {
        value_add(document, outer, left, arena);
    }
}
