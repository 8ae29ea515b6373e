/* What every kind of store must do. It runs on a folder and on memory://; or, if TUTTI_TEST_STORE
 * has a URL, on fresh prefixes under that. */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/system.h"
#include "core/io/store/store.h"
#include "tests/support/support.h"

static const char *root;

/* With characters that a URL, a signature and XML must each escape. */
static const char *new_location(void) {
    return arena_printf(test_arena(), "%s/%016" PRIx64 "/a b+c&d=é", root, entropy_u64()).data;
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

static slice_t get(store_t *store, const char *name) {
    slice_t bytes;
    assert_ok(store_get(store, name, &bytes, test_arena(), &err));
    return bytes;
}

static bool exists(store_t *store, const char *name) {
    bool found;
    assert_ok(store_exists(store, name, &found, &err));
    return found;
}

static void assert_maps_to(store_t *store, const char *name, slice_t bytes) {
    int fd;
    assert_ok(store_open_file(store, name, &fd, &err));
    assert_int_equal(lseek(fd, 0, SEEK_END), bytes.size);
    void *mapped = mmap(NULL, bytes.size, PROT_READ, MAP_SHARED, fd, 0);
    require(mapped != MAP_FAILED && memcmp(mapped, bytes.data, bytes.size) == 0, "%s differs",
            name);
    munmap(mapped, bytes.size);
    close(fd);
}

static void files_are_created_once(void **state) {
    (void)state;
    store_t *store = create(new_location());
    slice_t bytes;
    int fd;
    assert_fails(store_get(store, "a/x", &bytes, test_arena(), &err), STATUS_NOT_FOUND, "a/x");
    assert_fails(store_open_file(store, "a/x", &fd, &err), STATUS_NOT_FOUND, "a/x");
    assert_ok(store_put(store, "a/x", SLICE("first"), &err));
    assert_fails(store_put(store, "a/x", SLICE("second"), &err), STATUS_CONFLICT, "a/x");
    assert_fails(store_put(store, "a/x", SLICE("first"), &err), STATUS_CONFLICT, "a/x");
    assert_slice(get(store, "a/x"), "first");
    assert_maps_to(store, "a/x", SLICE("first"));

    assert_true(exists(store, "a/x"));
    assert_ok(store_remove(store, "a/x", &err));
    assert_ok(store_remove(store, "a/x", &err));
    assert_false(exists(store, "a/x"));
    assert_fails(store_open_file(store, "a/x", &fd, &err), STATUS_NOT_FOUND, "a/x");
    assert_int_equal(list(store, "_drafts").count, 0);
    store_destroy(&store);
}

static void listings_are_sorted_and_hide_drafts(void **state) {
    (void)state;
    store_t *store = create(new_location());
    draft_t draft;
    assert_ok(store_draft(store, &draft, &err));
    assert_ok(fd_write(draft.fd, SLICE("12345"), "a draft", &err));
    assert_int_equal(list(store, "a").count, 0);
    assert_ok(store_put(store, "a/z", SLICE("1"), &err));
    assert_ok(store_put(store, "a/b", SLICE(""), &err));
    assert_ok(store_put(store, "ab/c", SLICE("1"), &err));
    assert_ok(store_publish(store, draft, "a/m", &err));
    assert_slice(get(store, "a/b"), "");

    listing_t listing = list(store, "a");
    assert_int_equal(listing.count, 3);
    assert_slice(listing.files[0].name, "a/b");
    assert_slice(listing.files[1].name, "a/m");
    assert_slice(listing.files[2].name, "a/z");
    assert_int_equal(listing.files[1].size, 5);
    assert_true(llabs(listing.now_ns - listing.files[1].modified_ns) < 3600 * SECOND_NS);
    assert_true(llabs(listing.now_ns - clock_wall_ns()) < 3600 * SECOND_NS);
    store_destroy(&store);
}

static const char *numbered(size_t number) {
    return arena_printf(test_arena(), "a/%02zu", number).data;
}

static void listings_span_pages_and_start_anywhere(void **state) {
    (void)state;
    enum { FILES = 10 };
    store_t *store = create(new_location());
    for (size_t i = 0; i < FILES; i++) {
        assert_ok(store_put(store, numbered(2 * i + 1), SLICE("1"), &err));
    }
    for (size_t after = 0; after <= 2 * FILES; after++) {
        listing_t listing;
        assert_ok(store_list_after(store, "a", numbered(after), &listing, test_arena(), &err));
        size_t skipped = (after + 1) / 2;
        assert_int_equal(listing.count, FILES - skipped);
        for (size_t i = 0; i < listing.count; i++) {
            assert_slice(listing.files[i].name, numbered(2 * (skipped + i) + 1));
        }
    }
    store_destroy(&store);
}

static void a_file_of_several_parts_is_whole_and_created_once(void **state) {
    (void)state;
    enum { WORDS = (11 << 20) / sizeof(uint64_t) };
    uint64_t *words = arena_array(test_arena(), uint64_t, WORDS);
    random_t random = test_random(0);
    for (size_t i = 0; i < WORDS; i++) {
        words[i] = random_next(&random);
    }
    slice_t bytes = {(const char *)words, WORDS * sizeof *words};
    store_t *store = create(new_location());
    assert_ok(store_put(store, "a/x", bytes, &err));
    assert_true(store_is_cached(store, "a/x"));
    assert_fails(store_put(store, "a/x", slice_from(bytes, 1), &err), STATUS_CONFLICT, "a/x");
    bool dropped = store_uncache(store, "a/x");
    assert_true(store_is_cached(store, "a/x") != dropped);
    assert_maps_to(store, "a/x", bytes);
    assert_true(store_is_cached(store, "a/x"));
    assert_ok(store_remove(store, "a/x", &err));
    store_destroy(&store);
}

static void one_store_sees_what_another_does(void **state) {
    (void)state;
    const char *location = new_location();
    store_t *reader;
    assert_fails(store_open(&reader, location, false, &err), STATUS_NOT_FOUND, "no database");
    store_t *writer = create(location);
    assert_fails(store_open(&reader, location, false, &err), STATUS_NOT_FOUND, "no database");
    assert_ok(store_put(writer, STORE_VERSIONS "/1", SLICE("1"), &err));
    assert_ok(store_open(&reader, location, false, &err));

    assert_ok(store_put(writer, "a/x", SLICE("old"), &err));
    assert_maps_to(reader, "a/x", SLICE("old"));
    assert_ok(store_remove(writer, "a/x", &err));
    assert_ok(store_put(writer, "a/x", SLICE("new"), &err));
    assert_slice(get(reader, "a/x"), "new");
    store_destroy(&reader);

    const char *taken = arena_printf(test_arena(), "%s/a", location).data;
    assert_fails(store_open(&reader, taken, true, &err), STATUS_INVALID, "is not empty");
    store_destroy(&writer);
}

enum { RACERS = 6, RACES = 5 };

typedef struct {
    store_t *store;
    atomic_int wins[RACES];
    atomic_int losses;
} race_t;

/* All write the same bytes, so no racer can tell its own file by them. */
static void *run_races(void *context) {
    race_t *race = context;
    for (int i = 0; i < RACES; i++) {
        failure_t err;
        char name[] = {'a', '/', (char)('0' + i), 0};
        status_t status = store_put(race->store, name, SLICE("same"), &err);
        race->wins[i] += status == STATUS_OK;
        race->losses += status == STATUS_CONFLICT;
    }
    return NULL;
}

static void a_race_has_one_winner(void **state) {
    (void)state;
    race_t race = {.store = create(new_location())};
    pthread_t threads[RACERS];
    for (size_t i = 0; i < RACERS; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, run_races, &race), 0);
    }
    for (size_t i = 0; i < RACERS; i++) {
        pthread_join(threads[i], NULL);
    }
    for (size_t i = 0; i < RACES; i++) {
        assert_int_equal(race.wins[i], 1);
    }
    assert_int_equal(race.losses, RACES * (RACERS - 1));
    store_destroy(&race.store);
}

static int run_on(const char *location) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_are_created_once),
        cmocka_unit_test(listings_are_sorted_and_hide_drafts),
        cmocka_unit_test(listings_span_pages_and_start_anywhere),
        cmocka_unit_test(a_file_of_several_parts_is_whole_and_created_once),
        cmocka_unit_test(one_store_sees_what_another_does),
        cmocka_unit_test(a_race_has_one_winner),
    };
    root = location;
    return cmocka_run_group_tests_name(location, tests, NULL, NULL);
}

int main(void) {
    setenv("AWS_EC2_METADATA_DISABLED", "true", 1);
    setenv("TUTTI_CACHE", test_folder(), 1);
    setenv("TUTTI_STORE_PAGE_KEYS", "3", 1);
    setenv("TUTTI_STORE_PART_MIB", "5", 1);
    const char *url = getenv("TUTTI_TEST_STORE");
    return url ? run_on(url) : run_on(test_folder()) + run_on("memory://conformance");
}
