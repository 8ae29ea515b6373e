#include "core/base/string_sort.h"
#include "tests/support/support.h"

static slice_t string_at(const void *strings, uint32_t number) {
    return ((const slice_t *)strings)[number];
}

static int compare_stably(const void *left, const void *right, void *strings) {
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int order = slice_compare(string_at(strings, a), string_at(strings, b));
    return order ? order : COMPARE(a, b);
}

/* Few letters, NUL among them, after a shared prefix of any length: many strings are equal, or
 * begin with one another. */
static void it_agrees_with_qsort(void **state) {
    (void)state;
    for (uint64_t round = 0; round < 60; round++) {
        random_t random = test_random(round);
        uint32_t count = random_below(&random, round % 2 ? 1500 : 60);
        size_t prefix = random_below(&random, round % 3 ? 16 : 200);
        slice_t *strings = arena_array(test_arena(), slice_t, count);
        uint32_t *expected = arena_array(test_arena(), uint32_t, count);
        for (uint32_t i = 0; i < count; i++) {
            size_t size = prefix + random_below(&random, 18);
            char *text = arena_alloc(test_arena(), size, 1);
            for (size_t at = prefix; at < size; at++) {
                text[at] = "\0\0\0a\xff"[random_below(&random, 5)];
            }
            strings[i] = (slice_t){text, size};
            expected[i] = i;
        }
        qsort_r(expected, count, sizeof *expected, compare_stably, strings);
        uint32_t *sorted = string_sort(strings, count, string_at);
        assert_memory_equal(sorted, expected, count * sizeof *sorted);
        free(sorted);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_agrees_with_qsort)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
