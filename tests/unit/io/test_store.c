#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/io/store/store.h"
#include "tests/support/support.h"

enum { NOBODY = 65534 };

static const char *path_in(const char *folder, const char *name) {
    return arena_printf(test_arena(), "%s/%s", folder, name).data;
}

static store_t *create(const char *location) {
    store_t *store;
    assert_ok(store_open(&store, location, true, &err));
    return store;
}

static listing_t list(store_t *store, const char *folder) {
    listing_t listing;
    assert_ok(store_list(store, folder, &listing, test_arena(), &err));
    return listing;
}

static void wrong_locations_are_named(void **state) {
    (void)state;
    const char *folder = test_folder();
    store_t *store = create(folder);
    assert_ok(store_put(store, "notes/letter", SLICE("dear"), &err));
    store_destroy(&store);

    const char *file = path_in(folder, "notes/letter");
    for (int creating = 0; creating < 2; creating++) {
        assert_fails(store_open(&store, file, creating, &err), STATUS_INVALID, "is a file");
        assert_fails(store_open(&store, "ftp://x/y", creating, &err), STATUS_INVALID, "ftp://");
        assert_fails(store_open(&store, "file://db", creating, &err), STATUS_INVALID, "absolute");
        assert_fails(store_open(&store, "", creating, &err), STATUS_INVALID, "empty");
    }
    assert_fails(store_open(&store, path_in(folder, "notes"), true, &err), STATUS_INVALID,
                 "is not empty (it has letter)");
    assert_fails(store_open(&store, folder, false, &err), STATUS_NOT_FOUND, "no database");
    assert_fails(store_open(&store, path_in(folder, "none"), false, &err), STATUS_NOT_FOUND,
                 "no database");
    assert_int_equal(access(file, F_OK), 0);
}

static void a_file_url_names_a_folder(void **state) {
    (void)state;
    const char *folder = test_folder();
    store_t *store = create(arena_printf(test_arena(), "file://%s/my%%20db", folder).data);
    assert_ok(store_put(store, STORE_VERSIONS "/1", SLICE("1"), &err));
    store_destroy(&store);
    assert_ok(store_open(&store, path_in(folder, "my db"), false, &err));
    store_destroy(&store);
}

static void an_unused_store_leaves_no_trace(void **state) {
    (void)state;
    const char *folder = test_folder();
    const char *path = path_in(folder, "new/db/");
    store_t *store = create(path);
    assert_ok(store_put(store, "a/x", SLICE("1"), &err));
    assert_ok(store_remove(store, "a/x", &err));
    store_destroy(&store);
    assert_int_equal(rmdir(folder), 0);
}

static void tidying_spares_a_store_in_use(void **state) {
    (void)state;
    const char *path = path_in(test_folder(), "db");
    store_t *first = create(path);
    store_t *second = create(path);
    draft_t draft;
    assert_ok(store_draft(second, &draft, &err));
    store_destroy(&first);
    assert_ok(store_publish(second, draft, "a/x", &err));
    store_destroy(&second);
}

static void a_killed_writer_blocks_nobody(void **state) {
    (void)state;
    const char *path = path_in(test_folder(), "db");
    pid_t child = fork();
    if (child == 0) {
        draft_t draft;
        assert_ok(store_draft(create(path), &draft, &err));
        raise(SIGKILL);
    }
    assert_int_equal(waitpid(child, NULL, 0), child);

    store_t *store;
    assert_fails(store_open(&store, path, false, &err), STATUS_NOT_FOUND, "no database");
    store = create(path);
    assert_int_equal(list(store, "_drafts").count, 1);
    assert_ok(store_put(store, STORE_VERSIONS "/1", SLICE("1"), &err));
    store_destroy(&store);
    assert_ok(store_open(&store, path, false, &err));
    assert_int_equal(list(store, "_drafts").count, 0);
    store_destroy(&store);
}

static void a_read_only_store_can_be_read(void **state) {
    (void)state;
    const char *folder = test_folder();
    umask(022);
    store_t *store = create(folder);
    assert_ok(store_put(store, STORE_VERSIONS "/1", SLICE("1"), &err));
    store_destroy(&store);

    assert_int_equal(chmod(folder, 0555), 0);
    assert_int_equal(chmod(path_in(folder, ".."), 0755), 0);
    uid_t user = geteuid();
    assert_int_equal(seteuid(user ? user : NOBODY), 0); /* nothing is read-only to root */
    slice_t bytes;
    assert_ok(store_open(&store, folder, false, &err));
    assert_ok(store_get(store, STORE_VERSIONS "/1", &bytes, test_arena(), &err));
    assert_int_equal(faccessat(AT_FDCWD, store_scratch(store), W_OK, AT_EACCESS), 0);
    assert_fails(store_put(store, "a/x", bytes, &err), STATUS_IO, "Permission denied");
    store_destroy(&store);
    assert_int_equal(seteuid(user), 0);
    assert_int_equal(chmod(folder, 0755), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrong_locations_are_named),
        cmocka_unit_test(a_file_url_names_a_folder),
        cmocka_unit_test(an_unused_store_leaves_no_trace),
        cmocka_unit_test(tidying_spares_a_store_in_use),
        cmocka_unit_test(a_killed_writer_blocks_nobody),
        cmocka_unit_test(a_read_only_store_can_be_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
