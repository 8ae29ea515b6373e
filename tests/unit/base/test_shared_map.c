/* Many versions of a shared map, each against a plain array. */
#include "core/base/memory.h"
#include "core/base/shared_map.h"
#include "tests/support/support.h"

enum { KEYS = 9000, VERSIONS = 6 }; /* more keys than leaves */

typedef struct {
    shared_map_t *map;
    shared_item_t *items[KEYS];
} version_t;

static slice_t keys[KEYS];
static size_t live_items;

static void destroy(shared_item_t *item) {
    live_items--;
    free(item);
}

static void change(version_t *version, random_t *random) {
    size_t key = random_below(random, KEYS);
    version->items[key] = NULL;
    if (random_below(random, 4) == 0) {
        shared_map_remove(&version->map, keys[key]);
        return;
    }
    shared_item_t *item = version->items[key] = zalloc(sizeof *item);
    *item = (shared_item_t){.key = keys[key], .destroy = destroy};
    live_items++;
    shared_map_put(&version->map, item);
}

static void assert_differences(const version_t *a, const version_t *b) {
    arena_t arena = {0};
    slice_t *found;
    size_t count = shared_map_differences(a->map, b->map, &found, &arena);
    size_t expected = 0;
    for (size_t key = 0; key < KEYS; key++) {
        assert_ptr_equal(shared_map_get(a->map, keys[key]), a->items[key]);
        if (a->items[key] != b->items[key]) {
            require(expected < count, "%s is not among the differences", keys[key].data);
            assert_slice(found[expected], keys[key].data);
            expected++;
        }
    }
    assert_int_equal(count, expected);
    arena_free(&arena);
}

static void versions_keep_their_own_items_and_free_them_all(void **state) {
    (void)state;
    static version_t versions[VERSIONS];
    random_t random = test_random(0);
    for (size_t key = 0; key < KEYS; key++) {
        keys[key] = arena_printf(test_arena(), "%05zu", key);
    }
    for (int round = 0; round < 60; round++) {
        version_t *version = &versions[random_below(&random, VERSIONS)];
        const version_t *other = &versions[random_below(&random, VERSIONS)];
        if (version != other && random_below(&random, 2)) {
            shared_map_release(&version->map);
            *version = *other;
            shared_map_retain(version->map);
        }
        for (size_t left = (size_t)1 << random_below(&random, 13); left; left--) {
            change(version, &random);
        }
        assert_differences(version, other);
        assert_differences(other, version);
    }
    arena_t arena = {0};
    for (size_t i = 0; i < VERSIONS; i++) {
        shared_map_keep_in(versions[i].map, &arena);
    }
    assert_true(live_items > 0);
    arena_free(&arena);
    assert_int_equal(live_items, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(versions_keep_their_own_items_and_free_them_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
