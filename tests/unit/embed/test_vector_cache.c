#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/embed/vector_cache.h"
#include "tests/support/support.h"

enum { DIMENSIONS = 4 };

static uint64_t free_bytes;

static space_t space(store_t *store) {
    (void)store;
    return (space_t){free_bytes, free_bytes};
}

static store_t new_store(uint64_t bytes) {
    static const store_methods_t methods = {.space = space};
    free_bytes = bytes;
    return (store_t){&methods, .scratch = test_folder(), .is_local = true};
}

static vector_cache_t *open_cache(store_t *store, const char *collection, const char *model) {
    field_t field = {SLICE("v"), FIELD_VECTOR, .dimensions = DIMENSIONS, .model = slice_of(model)};
    return vector_cache_open(store, slice_of(collection), &field);
}

static void put(vector_cache_t *cache, int first, int end) {
    for (int i = first; i < end; i++) {
        vector_cache_put(cache, (slice_t){(char *)&i, sizeof i}, (float[DIMENSIONS]){1, (float)i});
    }
}

/* Whatever is found must be right. */
static int count_found(vector_cache_t *cache, int first, int end) {
    int found = 0;
    for (int i = first; i < end; i++) {
        float vector[DIMENSIONS];
        if (vector_cache_get(cache, (slice_t){(char *)&i, sizeof i}, vector)) {
            assert_memory_equal(vector, ((float[DIMENSIONS]){1, (float)i}), sizeof vector);
            found++;
        }
    }
    return found;
}

/* NULL if the store has none. */
static const char *only_file(const store_t *store) {
    glob_t found;
    const char *pattern = arena_printf(test_arena(), "%s/*/*", store->scratch).data;
    const char *path = NULL;
    if (glob(pattern, 0, NULL, &found) == 0) {
        assert_int_equal(found.gl_pathc, 1);
        path = arena_copy(test_arena(), slice_of(found.gl_pathv[0])).data;
    }
    globfree(&found);
    return path;
}

static void what_a_failed_write_leaves_waits_for_the_one_that_stores_it(void **state) {
    (void)state;
    store_t store = new_store(1 << 30);
    vector_cache_t *cache = open_cache(&store, "books", "tiny");
    put(cache, 0, 1000);
    vector_cache_close(&cache, false);

    const char *const others[][2] = {{"films", "tiny"}, {"books", "large"}};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        cache = open_cache(&store, others[i][0], others[i][1]);
        assert_int_equal(count_found(cache, 0, 10), 0);
        vector_cache_close(&cache, false);
    }
    cache = open_cache(&store, "books", "tiny");
    put(cache, 2000, 2010);
    vector_cache_close(&cache, true);

    cache = open_cache(&store, "books", "tiny");
    assert_int_equal(count_found(cache, 0, 1100), 1000);
    vector_cache_close(&cache, true);
    assert_null(only_file(&store));
}

static void it_keeps_to_its_share_of_the_disk_and_survives_damage(void **state) {
    (void)state;
    store_t store = new_store(300 << 10);
    vector_cache_t *cache = open_cache(&store, "books", "tiny");
    put(cache, 0, 2000);
    struct stat info;
    assert_int_equal(stat(only_file(&store), &info), 0);
    assert_in_range(info.st_size, 1, free_bytes / 4);
    int kept = count_found(cache, 0, 2000);
    assert_in_range(kept, 100, 1000);
    assert_int_equal(count_found(cache, 1999, 2000), 1);

    int fd = open(only_file(&store), O_WRONLY | O_CLOEXEC);
    for (off_t offset = 100; offset < info.st_size; offset += 101) {
        assert_int_equal(pwrite(fd, "x", 1, offset), 1);
    }
    close(fd);
    assert_in_range(count_found(cache, 0, 2000), 1, kept - 1);
    vector_cache_close(&cache, false);
}

static void a_sweep_spares_what_is_new_or_in_use(void **state) {
    (void)state;
    store_t store = new_store(1 << 30);
    vector_cache_t *cache = open_cache(&store, "books", "tiny");
    put(cache, 0, 1);
    uint64_t files = 0;
    uint64_t bytes = 0;
    vector_cache_sweep(&store, 0, &files, &bytes);
    vector_cache_close(&cache, false);
    vector_cache_sweep(&store, 3600, &files, &bytes);
    assert_true(only_file(&store) && files == 0);
    vector_cache_sweep(&store, 0, &files, &bytes);
    assert_true(!only_file(&store) && files == 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_a_failed_write_leaves_waits_for_the_one_that_stores_it),
        cmocka_unit_test(it_keeps_to_its_share_of_the_disk_and_survives_damage),
        cmocka_unit_test(a_sweep_spares_what_is_new_or_in_use),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
