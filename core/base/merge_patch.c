#include "core/base/merge_patch.h"

#include "core/base/intern.h"

value_t merge_patch(const value_t *target, const value_t *patch, arena_t *arena) {
    if (patch->kind != VALUE_OBJECT) {
        return *patch;
    }
    value_t merged = value_object();
    intern_t keys = {0};
    LIST(const value_t *) unused = {0}; /* the patch's values, by the number of the key */
    for (size_t i = 0; i < patch->count; i++) {
        if (intern_add(&keys, patch->members[i].key) == unused.count) {
            list_push(&unused, &patch->members[i].value);
        }
    }
    for (size_t i = 0; target->kind == VALUE_OBJECT && i < target->count; i++) {
        const member_t *member = &target->members[i];
        uint32_t number = intern_find(&keys, member->key);
        const value_t *update = number < unused.count ? unused.items[number] : NULL;
        if (!update) {
            value_add_member(&merged, member->key, member->value, arena);
        } else if (update->kind != VALUE_NULL) {
            value_add_member(&merged, member->key, merge_patch(&member->value, update, arena),
                             arena);
            unused.items[number] = NULL;
        }
    }
    for (uint32_t i = 0; i < unused.count; i++) {
        if (unused.items[i] && unused.items[i]->kind != VALUE_NULL) {
            value_add_member(&merged, arena_copy(arena, intern_key(&keys, i)),
                             merge_patch(&(value_t){0}, unused.items[i], arena), arena);
        }
    }
    free(unused.items);
    intern_free(&keys);
    return merged;
}
