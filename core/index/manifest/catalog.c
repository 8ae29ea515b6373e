/* Deltas are made and applied on the entries' JSON, so a new member of an entry needs no code. */
#include "core/index/manifest/catalog.h"

#include "core/base/memory.h"

typedef struct {
    shared_item_t item;
    arena_t arena;
    collection_entry_t entry;
} catalog_item_t;

static void destroy_item(shared_item_t *item) {
    arena_free(&((catalog_item_t *)item)->arena);
    free(item);
}

const collection_entry_t *catalog_get(const shared_map_t *catalog, slice_t name) {
    const catalog_item_t *found = (const catalog_item_t *)shared_map_get(catalog, name);
    return found ? &found->entry : NULL;
}

static bool are_equal(const value_t *a, const value_t *b) {
    if (a->kind != b->kind || a->kind == VALUE_NULL) {
        return a->kind == b->kind;
    }
    if (a->kind == VALUE_TEXT || a->kind == VALUE_BYTES) {
        return slice_equal(a->text, b->text);
    }
    if (a->kind < VALUE_ARRAY) { /* `integer` has the bits of a float too */
        return a->kind == VALUE_BOOL ? a->flag == b->flag : a->integer == b->integer;
    }
    bool equal = a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++) {
        equal = a->kind == VALUE_ARRAY ? are_equal(&a->items[i], &b->items[i])
                                       : slice_equal(a->members[i].key, b->members[i].key) &&
                                             are_equal(&a->members[i].value, &b->members[i].value);
    }
    return equal;
}

/* No collection is all zeros. */
static value_t encode(const collection_entry_t *entry, arena_t *arena) {
    return record_encode(collection_entry_record(), entry ? entry : &(collection_entry_t){0},
                         arena);
}

/* Removes the members that are the same in `other`, a record of the same type. */
static void omit_equal_members(value_t *record, const value_t *other) {
    size_t kept = 0;
    for (size_t i = 0; i < record->count; i++) {
        if (!are_equal(&record->members[i].value, &other->members[i].value)) {
            record->members[kept++] = record->members[i];
        }
    }
    record->count = kept;
}

bool catalog_put(shared_map_t **catalog, const collection_entry_t *entry) {
    const collection_entry_t *stored = catalog_get(*catalog, entry->name);
    if (stored ? record_equal(collection_entry_record(), stored, entry) : !entry->shards_count) {
        return false;
    }
    if (entry->shards_count == 0) {
        shared_map_remove(catalog, entry->name);
        return true;
    }
    catalog_item_t *copy = zalloc(sizeof *copy);
    record_clone(collection_entry_record(), &copy->entry, entry, &copy->arena);
    copy->item.key = copy->entry.name;
    copy->item.destroy = destroy_item;
    shared_map_put(catalog, &copy->item);
    return true;
}

/* The list that is a member of `object`; an empty one if there is none. */
static value_t list_in(const value_t *object, const char *key) {
    const value_t *list = value_get(object, key);
    return list && list->kind == VALUE_ARRAY ? *list : value_array();
}

static slice_t file_of(const value_t *segment) {
    return value_get_text(value_get(segment, "file"), "name");
}

/* Replaces each segment that the old shard had, unchanged, with its position there. A commit keeps
 * the order of a shard's segments, so each search starts after the last match. */
static void shorten_shard(value_t *shard, const value_t *old_shard, arena_t *arena) {
    value_t zeros = record_encode(segment_entry_record(), &(segment_entry_t){0}, arena);
    value_t segments = list_in(shard, "segments");
    value_t old = list_in(old_shard, "segments");
    for (size_t i = 0, next = 0; i < segments.count; i++) {
        size_t at = next;
        while (at < old.count &&
               !slice_equal(file_of(&old.items[at]), file_of(&segments.items[i]))) {
            at++;
        }
        if (at < old.count && are_equal(&old.items[at], &segments.items[i])) {
            segments.items[i] = value_count(at);
        } else {
            omit_equal_members(&segments.items[i], &zeros);
        }
        next = at < old.count ? at + 1 : next;
    }
}

static value_t delta_of(const collection_entry_t *from, const collection_entry_t *to,
                        arena_t *arena) {
    value_t old = encode(from, arena);
    value_t delta = encode(to, arena);
    old.members[0].value = (value_t){0}; /* keeps the name */
    omit_equal_members(&delta, &old);
    value_t shards = list_in(&delta, "shards");
    value_t old_shards = list_in(&old, "shards");
    for (size_t i = 0; i < shards.count; i++) {
        const value_t *old_shard = i < old_shards.count ? &old_shards.items[i] : NULL;
        if (old_shard && are_equal(&shards.items[i], old_shard)) {
            shards.items[i] = (value_t){0};
        } else {
            shorten_shard(&shards.items[i], old_shard, arena);
        }
    }
    return delta;
}

value_t catalog_delta(const shared_map_t *from, const shared_map_t *to, arena_t *arena) {
    slice_t *names;
    size_t count = shared_map_differences(from, to, &names, arena);
    value_t deltas = value_array();
    for (size_t i = 0; i < count; i++) {
        const collection_entry_t *entry = catalog_get(to, names[i]);
        value_t delta =
            entry ? delta_of(catalog_get(from, names[i]), entry, arena) : value_text(names[i]);
        if (!entry || delta.count > 1) {
            value_append(&deltas, delta, arena);
        }
    }
    return deltas;
}

static status_t take_old(value_t *out, value_t old, int64_t position, failure_t *err) {
    if (position < 0 || (uint64_t)position >= old.count) {
        return failure_set(err, STATUS_CORRUPT, "it keeps a shard or segment that was not there");
    }
    *out = old.items[position];
    return STATUS_OK;
}

/* Puts back in `delta` all that delta_of left out. */
static status_t expand(value_t *delta, const value_t *old, arena_t *arena, failure_t *err) {
    value_t shards = list_in(delta, "shards");
    value_t old_shards = list_in(old, "shards");
    for (size_t i = 0; i < shards.count; i++) {
        value_t segments = list_in(&shards.items[i], "segments");
        value_t kept = list_in(i < old_shards.count ? &old_shards.items[i] : NULL, "segments");
        for (value_t *at = segments.items; at && at < segments.items + segments.count; at++) {
            TRY(at->kind == VALUE_INT ? take_old(at, kept, at->integer, err) : STATUS_OK);
        }
        if (shards.items[i].kind == VALUE_NULL) {
            TRY(take_old(&shards.items[i], old_shards, (int64_t)i, err));
        }
    }
    for (size_t i = 0; i < old->count; i++) {
        if (!value_member(delta, old->members[i].key)) {
            value_add_member(delta, old->members[i].key, old->members[i].value, arena);
        }
    }
    return STATUS_OK;
}

static status_t apply_one(shared_map_t **catalog, const value_t *given, arena_t *arena,
                          failure_t *err) {
    if (given->kind == VALUE_TEXT) {
        shared_map_remove(catalog, given->text);
        return STATUS_OK;
    }
    value_t delta = value_clone(given, arena);
    value_t old = encode(catalog_get(*catalog, value_get_text(given, "name")), arena);
    collection_entry_t entry;
    TRY(delta.kind == VALUE_OBJECT ? expand(&delta, &old, arena, err) : STATUS_OK);
    TRY(record_decode(collection_entry_record(), &entry, &delta, arena, err));
    TRY(collection_check(&entry, err));
    catalog_put(catalog, &entry);
    return STATUS_OK;
}

status_t catalog_apply(shared_map_t **catalog, const value_t *delta, failure_t *err) {
    if (delta && delta->kind != VALUE_ARRAY) {
        return failure_set(err, STATUS_CORRUPT, "its collections are not a list");
    }
    arena_t arena = {0};
    status_t status = STATUS_OK;
    for (size_t i = 0; !status && delta && i < delta->count; i++) {
        arena_reset(&arena);
        status = apply_one(catalog, &delta->items[i], &arena, err);
    }
    arena_free(&arena);
    return status;
}
