#include "core/base/intern.h"

#include "tests/support/support.h"

static void keys_keep_their_numbers_as_the_table_grows(void **state) {
    (void)state;
    enum { COUNT = 5000 };
    intern_t table = {0};
    assert_int_equal(intern_find(&table, SLICE("0")), INTERN_ABSENT);
    for (uint32_t i = 0; i < COUNT; i++) {
        assert_int_equal(intern_add(&table, arena_printf(test_arena(), "%u", i)), i);
    }
    for (uint32_t i = 0; i < COUNT; i++) {
        slice_t key = arena_printf(test_arena(), "%u", i);
        assert_int_equal(intern_add(&table, key), i);
        assert_int_equal(intern_find(&table, key), i);
        assert_slice(intern_key(&table, i), key.data);
    }
    assert_int_equal(intern_count(&table), COUNT);
    assert_int_equal(intern_find(&table, SLICE("-1")), INTERN_ABSENT);
    intern_free(&table);
}

/* Short keys are read with overlapping loads, which must cover every byte and no more. */
static void keys_that_differ_in_one_byte_stay_apart(void **state) {
    (void)state;
    intern_t table = {0};
    for (size_t round = 0; round < 2; round++) {
        uint32_t expected = 0;
        for (size_t size = 0; size < 20; size++) {
            for (size_t changed = 0; changed <= size; changed++) {
                char *key = arena_alloc(test_arena(), size, 1);
                memset(key + changed, 'x', changed < size ? 1 : 0);
                assert_int_equal(intern_add(&table, (slice_t){key, size}), expected++);
            }
        }
    }
    intern_free(&table);
}

static void keys_sort_by_unsigned_bytes(void **state) {
    (void)state;
    intern_t table = {0};
    const slice_t keys[] = {SLICE("\xff"), SLICE("a\0"), SLICE(""), SLICE("a")};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        intern_add(&table, keys[i]);
    }
    uint32_t *sorted = intern_sorted(&table);
    const uint32_t expected[] = {2, 3, 1, 0};
    assert_memory_equal(sorted, expected, sizeof expected);
    free(sorted);
    intern_free(&table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_keep_their_numbers_as_the_table_grows),
        cmocka_unit_test(keys_that_differ_in_one_byte_stay_apart),
        cmocka_unit_test(keys_sort_by_unsigned_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
