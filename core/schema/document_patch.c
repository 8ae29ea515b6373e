/* The patch's members are listed by their dotted names. A walk through the document replaces the
 * values that have those names, and an ordinary merge adds the rest. */
#include "core/schema/document_patch.h"

#include "core/base/hash.h"
#include "core/base/intern.h"
#include "core/base/limits.h"
#include "core/base/merge_patch.h"

/* What the patch has under one dotted name. */
typedef struct {
    const value_t *value; /* or NULL; never an object */
    bool is_object;
    bool is_root;      /* some name starts with this one, which has no dot */
    bool clears_below; /* it is a null or a list, and no field, so it stands for an object */
    bool is_applied;
} patch_entry_t;

typedef struct {
    const schema_t *schema;
    intern_t digests; /* of the names, which may be far longer than their keys */
    LIST(patch_entry_t) entries;
    buffer_t name; /* of the current member, and a dot */
    arena_t *arena;
} patch_walk_t;

/* Returns a member's name. `prefix` is the size of the name of its object, with the dot. */
static slice_t enter(patch_walk_t *walk, size_t prefix, slice_t key) {
    walk->name.size = prefix;
    buffer_append_slice(&walk->name, key);
    buffer_append_byte(&walk->name, '.');
    return (slice_t){walk->name.data, walk->name.size - 1};
}

static slice_t root_of(slice_t name) {
    const char *dot = memchr(name.data, '.', name.size);
    return dot ? (slice_t){name.data, (size_t)(dot - name.data)} : name;
}

/* NULL if there is none, unless it `adds` one; and for a name that is too long for any field. */
static patch_entry_t *entry_of(patch_walk_t *walk, slice_t name, bool adds) {
    if (name.size > LIMIT_FIELD_NAME_BYTES) {
        return NULL;
    }
    XXH128_hash_t digest = XXH3_128bits(name.data, name.size);
    slice_t key = {(const char *)&digest, sizeof digest};
    uint32_t number = adds ? intern_add(&walk->digests, key) : intern_find(&walk->digests, key);
    if (number == walk->entries.count) {
        list_push(&walk->entries, (patch_entry_t){0});
    }
    return number == INTERN_ABSENT ? NULL : &walk->entries.items[number];
}

static status_t list_entries(patch_walk_t *walk, const value_t *patch, size_t prefix,
                             failure_t *err) {
    for (size_t i = 0; i < patch->count; i++) {
        const value_t *value = &patch->members[i].value;
        slice_t name = enter(walk, prefix, patch->members[i].key);
        patch_entry_t *entry = entry_of(walk, name, true);
        if (!entry) {
            continue;
        }
        if (entry->value || (entry->is_object && value->kind != VALUE_OBJECT)) {
            return failure_set(err, STATUS_INVALID, "it has two values for \"%.*s\"",
                               SLICE_ARGS(name));
        }
        entry->is_object = value->kind == VALUE_OBJECT;
        entry->value = entry->is_object ? NULL : value;
        entry->clears_below = (value->kind == VALUE_NULL || value->kind == VALUE_ARRAY) &&
                              !schema_field(walk->schema, name);
        entry_of(walk, root_of(name), true)->is_root = true;
        TRY(value->kind == VALUE_OBJECT ? list_entries(walk, value, name.size + 1, err)
                                        : STATUS_OK);
    }
    return STATUS_OK;
}

/* Whether the patch clears an object whose name ends at a dot in the member's own key. */
static bool is_cleared(patch_walk_t *walk, slice_t name, size_t prefix) {
    for (size_t i = prefix; i < name.size; i++) {
        const patch_entry_t *entry =
            name.data[i] == '.' ? entry_of(walk, (slice_t){name.data, i}, false) : NULL;
        if (entry && entry->clears_below) {
            return true;
        }
    }
    return false;
}

static status_t replace_within(patch_walk_t *walk, value_t *value, size_t prefix, size_t list,
                               failure_t *err);

/* `list` is the size of the name of the outermost list around the member, with the dot, or 0. */
static status_t replace_member(patch_walk_t *walk, member_t *member, size_t prefix, size_t list,
                               bool *stays, failure_t *err) {
    slice_t name = enter(walk, prefix, member->key);
    const patch_entry_t *root = prefix ? NULL : entry_of(walk, root_of(name), false);
    *stays = true;
    if (!prefix && !(root && root->is_root)) {
        return STATUS_OK;
    }
    patch_entry_t *entry = entry_of(walk, name, false);
    if (entry && entry->value && list) {
        return failure_set(err, STATUS_INVALID,
                           "\"%.*s\" lies in the list \"%.*s\"; give the whole list",
                           SLICE_ARGS(name), SLICE_ARGS(((slice_t){name.data, list - 1})));
    }
    if (entry && entry->value) {
        entry->is_applied = true;
        member->value = *entry->value;
        *stays = entry->value->kind != VALUE_NULL;
        return STATUS_OK;
    }
    if (entry && entry->is_object && !list && member->value.kind != VALUE_OBJECT) {
        member->value = value_object();
    }
    *stays = !is_cleared(walk, name, prefix);
    return *stays ? replace_within(walk, &member->value, name.size + 1, list, err) : STATUS_OK;
}

/* An object becomes a copy, and what it was is not written to. */
static status_t replace_within(patch_walk_t *walk, value_t *value, size_t prefix, size_t list,
                               failure_t *err) {
    for (size_t i = 0; value->kind == VALUE_ARRAY && i < value->count; i++) {
        value_t item = value->items[i];
        TRY(replace_within(walk, &item, prefix, list ? list : prefix, err));
    }
    if (value->kind != VALUE_OBJECT) {
        return STATUS_OK;
    }
    value_t copy = value_object();
    for (size_t i = 0; i < value->count; i++) {
        member_t member = value->members[i];
        bool stays;
        TRY(replace_member(walk, &member, prefix, list, &stays, err));
        if (stays) {
            value_add_member(&copy, member.key, member.value, walk->arena);
        }
    }
    *value = copy;
    return STATUS_OK;
}

/* The patch without the values that have been applied, nor the objects that held only those. */
static value_t remainder_of(patch_walk_t *walk, const value_t *patch, size_t prefix) {
    value_t rest = value_object();
    for (size_t i = 0; i < patch->count; i++) {
        member_t member = patch->members[i];
        slice_t name = enter(walk, prefix, member.key);
        const patch_entry_t *entry = entry_of(walk, name, false);
        bool stays = !entry || !entry->is_applied;
        if (member.value.kind == VALUE_OBJECT && member.value.count) {
            member.value = remainder_of(walk, &member.value, name.size + 1);
            stays = member.value.count > 0;
        }
        if (stays) {
            value_add_member(&rest, member.key, member.value, walk->arena);
        }
    }
    return rest;
}

status_t document_patch(value_t *out, const value_t *document, const value_t *patch,
                        const schema_t *schema, arena_t *arena, failure_t *err) {
    patch_walk_t walk = {schema, .arena = arena};
    value_t replaced = *document;
    bool failed = list_entries(&walk, patch, 0, err) || replace_within(&walk, &replaced, 0, 0, err);
    if (!failed) {
        value_t rest = remainder_of(&walk, patch, 0);
        *out = rest.count ? merge_patch(&replaced, &rest, arena) : replaced;
    }
    intern_free(&walk.digests);
    free(walk.entries.items);
    buffer_free(&walk.name);
    return failed ? failure_code(err) : STATUS_OK;
}
