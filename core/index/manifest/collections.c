/* Finds, lists and edits the collections of a manifest. */
#include "core/index/manifest/checkpoint.h"

static collection_entry_t *find_edit(const manifest_t *manifest, slice_t name) {
    for (size_t i = manifest->edits_count; i-- > 0;) {
        if (slice_equal(manifest->edits[i]->name, name)) {
            return manifest->edits[i];
        }
    }
    return NULL;
}

const collection_entry_t *manifest_collection(const manifest_t *manifest, slice_t name) {
    const collection_entry_t *edit = find_edit(manifest, name);
    if (edit) {
        return edit->shards_count ? edit : NULL;
    }
    return catalog_get(manifest->catalog, name);
}

collection_entry_t *manifest_edit(manifest_t *manifest, slice_t name, arena_t *arena) {
    collection_entry_t *edit = find_edit(manifest, name);
    if (!edit) {
        const collection_entry_t *stored = catalog_get(manifest->catalog, name);
        edit = arena_array(arena, collection_entry_t, 1);
        *edit = stored ? *stored : (collection_entry_t){.name = arena_copy(arena, name)};
        arena_push(arena, manifest->edits, manifest->edits_count, edit);
    }
    return edit;
}

/* Returns whether that altered the catalog. */
static bool apply_edits(manifest_t *manifest, arena_t *arena) {
    shared_map_t *catalog = shared_map_retain(manifest->catalog);
    bool altered = false;
    for (size_t i = 0; i < manifest->edits_count; i++) {
        altered |= catalog_put(&catalog, manifest->edits[i]);
    }
    manifest->catalog = shared_map_keep_in(catalog, arena);
    manifest->edits = NULL;
    manifest->edits_count = 0;
    return altered;
}

status_t manifest_settle(manifest_t *manifest, bool *altered, arena_t *arena, failure_t *err) {
    for (size_t i = 0; i < manifest->edits_count; i++) {
        TRY(manifest->edits[i]->shards_count ? collection_check(manifest->edits[i], err)
                                             : STATUS_OK);
    }
    *altered = apply_edits(manifest, arena);
    return STATUS_OK;
}

manifest_t manifest_copy(const manifest_t *manifest, arena_t *arena) {
    manifest_t copy;
    record_clone(manifest_record(), &copy, manifest, arena);
    apply_edits(&copy, arena);
    checkpoint_hold(copy.checkpoint, arena);
    return copy;
}

collections_t manifest_changed_collections(const manifest_t *manifest, const manifest_t *other,
                                           arena_t *arena) {
    slice_t *names;
    size_t count = shared_map_differences(manifest->catalog, other->catalog, &names, arena);
    collections_t found = {arena_array(arena, const collection_entry_t *, count), 0};
    for (size_t i = 0; i < count; i++) {
        found.items[found.count] = catalog_get(manifest->catalog, names[i]);
        found.count += found.items[found.count] != NULL;
    }
    return found;
}

collections_t manifest_collections(const manifest_t *manifest, arena_t *arena) {
    manifest_t settled = *manifest;
    apply_edits(&settled, arena);
    return manifest_changed_collections(&settled, &(manifest_t){0}, arena);
}

status_t manifest_require(const manifest_t *manifest, slice_t name, bool lists_others,
                          const collection_entry_t **collection, failure_t *err) {
    enum { MOST_NAMED = 20 };
    TRY(collection_check_name(name, err));
    *collection = manifest_collection(manifest, name);
    if (*collection) {
        return STATUS_OK;
    }
    arena_t arena = {0};
    collections_t others =
        lists_others ? manifest_collections(manifest, &arena) : (collections_t){0};
    buffer_t names = {0};
    size_t count = 0;
    for (size_t i = 0; i < others.count; i++) {
        slice_t other = others.items[i]->name;
        if (!collection_is_internal(other) && count++ < MOST_NAMED) {
            buffer_printf(&names, "%s%.*s", names.size ? ", " : "", SLICE_ARGS(other));
        }
    }
    if (count > MOST_NAMED) {
        buffer_printf(&names, " and %zu more", count - MOST_NAMED);
    }
    failure_format(err, STATUS_NOT_FOUND, "there is no collection \"%.*s\"%s%s", SLICE_ARGS(name),
                   lists_others ? "; the database has " : "",
                   names.size     ? names.data
                   : lists_others ? "none"
                                  : "");
    buffer_free(&names);
    arena_free(&arena);
    return failure_code(err);
}

file_entries_t manifest_file_entries(const manifest_t *manifest, collections_t collections,
                                     arena_t *arena) {
    file_entries_t files = {0};
    for (size_t i = 0; i < manifest->checkpoints_count; i++) {
        arena_push(arena, files.items, files.count, &manifest->checkpoints[i]);
    }
    for (size_t i = 0; i < collections.count; i++) {
        collection_file_entries(collections.items[i], &files, arena);
    }
    return files;
}

void manifest_files_beyond(const manifest_t *manifest, const manifest_t *other, intern_t *names) {
    arena_t arena = {0};
    manifest_t settled = *manifest;
    apply_edits(&settled, &arena);
    collections_t changed = manifest_changed_collections(&settled, other, &arena);
    for (size_t i = 0; i < manifest->checkpoints_count; i++) {
        intern_add(names, manifest->checkpoints[i].name);
    }
    for (size_t i = 0; i < changed.count; i++) {
        collection_files(changed.items[i], names);
    }
    arena_free(&arena);
}

void manifest_files(const manifest_t *manifest, intern_t *names) {
    manifest_files_beyond(manifest, &(manifest_t){0}, names);
}
