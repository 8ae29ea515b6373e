#include "tests/unit/index/meddling.h"

#include "core/base/memory.h"

static store_t *inner(store_t *store) {
    return ((meddler_t *)store)->inner;
}

static status_t chance_to_fail(store_t *store, failure_t *err) {
    meddler_t *self = (meddler_t *)store;
    return ++self->calls == self->failing_call ? failure_set(err, STATUS_IO, "planted fault")
                                               : STATUS_OK;
}

static status_t start_draft(store_t *store, draft_t *out, failure_t *err) {
    TRY(chance_to_fail(store, err));
    return store_draft(inner(store), out, err);
}

static void abandon(store_t *store, draft_t draft) {
    store_abandon(inner(store), draft);
}

static status_t publish(store_t *store, draft_t draft, const char *name, failure_t *err) {
    meddler_t *self = (meddler_t *)store;
    if (self->rival && slice_starts_with(slice_of(name), SLICE(STORE_VERSIONS))) {
        void (*rival)(void *) = self->rival;
        self->rival = NULL;
        rival(self->context);
    }
    if (self->loses_reply) {
        TRY(store_publish(self->inner, draft, name, err));
        return chance_to_fail(store, err);
    }
    if (chance_to_fail(store, err)) {
        abandon(store, draft);
        return failure_code(err);
    }
    return store_publish(self->inner, draft, name, err);
}

static status_t open_file(store_t *store, const char *name, int *fd, failure_t *err) {
    TRY(chance_to_fail(store, err));
    return store_open_file(inner(store), name, fd, err);
}

static status_t file_exists(store_t *store, const char *name, bool *exists, failure_t *err) {
    TRY(chance_to_fail(store, err));
    return store_exists(inner(store), name, exists, err);
}

static status_t list(store_t *store, const char *folder, listing_t *out, arena_t *arena,
                     failure_t *err) {
    ((meddler_t *)store)->listings++;
    TRY(chance_to_fail(store, err));
    return store_list(inner(store), folder, out, arena, err);
}

static status_t remove_file(store_t *store, const char *name, failure_t *err) {
    return store_remove(inner(store), name, err);
}

static status_t sync_folder(store_t *store, const char *folder, failure_t *err) {
    return store_sync_folder(inner(store), folder, err);
}

static status_t check_path(store_t *store, failure_t *err) {
    return store_check_path(inner(store), err);
}

static owner_state_t owner_state(store_t *store, uint64_t owner) {
    return store_owner_state(inner(store), owner);
}

static void destroy(store_t *store) {
    store_destroy(&((meddler_t *)store)->inner);
    free(store);
}

meddler_t *meddle(test_database_t *database) {
    static const store_methods_t methods = {
        .draft = start_draft,
        .publish = publish,
        .abandon = abandon,
        .open_file = open_file,
        .exists = file_exists,
        .list = list,
        .remove = remove_file,
        .destroy = destroy,
        .sync_folder = sync_folder,
        .check_path = check_path,
        .owner_state = owner_state,
    };
    meddler_t *self = zalloc(sizeof *self);
    self->inner = database->store;
    self->store = *self->inner;
    self->store.methods = &methods;
    database->store = &self->store;
    return self;
}

uint64_t version_of(const test_database_t *database) {
    return snapshot_manifest(database->snapshot)->version;
}

size_t count_files(const test_database_t *database, const char *folder) {
    listing_t listing;
    assert_ok(store_list(database->store, folder, &listing, test_arena(), &err));
    return listing.count;
}

void assert_no_strays(const test_database_t *database) {
    arena_t arena = {0};
    intern_t needed = {0};
    size_t versions = count_files(database, STORE_VERSIONS);
    for (uint64_t version = 1; version <= versions; version++) {
        manifest_t manifest;
        assert_ok(manifest_read(&manifest, database->store, version, &arena, &err));
        manifest_files(&manifest, &needed);
    }
    listing_t listing;
    assert_ok(store_list(database->store, MANIFEST_FILES, &listing, &arena, &err));
    for (size_t i = 0; i < listing.count; i++) {
        slice_t name = listing.files[i].name;
        require(intern_find(&needed, name) != INTERN_ABSENT, "%s is a stray", name.data);
    }
    assert_int_equal(listing.count, intern_count(&needed));
    assert_int_equal(count_files(database, "_drafts"), 0);
    intern_free(&needed);
    arena_free(&arena);
}

void assert_outcome(outcome_t outcome, uint64_t added, uint64_t replaced, uint64_t deleted) {
    assert_int_equal(outcome.added, added);
    assert_int_equal(outcome.replaced, replaced);
    assert_int_equal(outcome.deleted, deleted);
}

int64_t number_of(const test_database_t *database, const char *id) {
    value_t document = test_database_get(database, slice_of(id));
    const value_t *number = value_get(&document, "n");
    return number ? number->integer : -1;
}

value_t vector_documents(size_t first, size_t count) {
    arena_t *arena = test_arena();
    value_t documents = value_sized(VALUE_ARRAY, count, arena);
    for (size_t i = 0; i < count; i++) {
        random_t random = {first + i};
        value_t vector = value_sized(VALUE_ARRAY, 8, arena);
        for (size_t j = 0; j < vector.count; j++) {
            vector.items[j] = value_float(random_unit(&random) - 0.5);
        }
        value_t *document = &documents.items[i];
        *document = value_object();
        value_add(document, "id", value_text(arena_printf(arena, "d%zu", first + i)), arena);
        value_add(document, "n", value_count(first + i), arena);
        value_add(document, "v", vector, arena);
    }
    return documents;
}
