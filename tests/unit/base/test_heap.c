/* The heap against sorting. */
#include "core/base/heap.h"
#include "core/base/random.h"
#include "tests/support/support.h"

enum { ITEMS = 200 };

typedef LIST(uint32_t) numbers_t;
HEAP_DEFINE(numbers, uint32_t, a < b)

/* Item numbers, ordered by `keys`. */
typedef struct {
    LIST(uint32_t);
    uint32_t keys[ITEMS];
    size_t places[ITEMS];
} keyed_t;
HEAP_DEFINE_TRACKED(keyed, uint32_t, heap->keys[a] < heap->keys[b], heap->places[item] = place)

static int compare_numbers(const void *a, const void *b) {
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void offers_keep_the_greatest_and_pops_ascend(void **state) {
    (void)state;
    random_t random = {1};
    for (size_t most = 0; most <= ITEMS; most++) {
        uint32_t all[ITEMS];
        numbers_t heap = {0};
        for (size_t i = 0; i < ITEMS; i++) {
            all[i] = random_below(&random, ITEMS / 2);
            numbers_offer(&heap, most, all[i]);
        }
        sort_array(all, ITEMS, sizeof *all, compare_numbers);
        assert_int_equal(heap.count, most);
        for (size_t i = ITEMS - most; i < ITEMS; i++) {
            assert_int_equal(numbers_pop(&heap), all[i]);
        }
        free(heap.items);
    }
}

static void a_tracked_item_can_be_replaced_where_it_is(void **state) {
    (void)state;
    random_t random = {2};
    keyed_t heap = {0};
    for (uint32_t item = 0; item < ITEMS; item++) {
        heap.keys[item] = random_below(&random, 1000);
        keyed_push(&heap, item);
    }
    for (uint32_t item = 0; item < ITEMS; item++) {
        assert_int_equal(heap.items[heap.places[item]], item);
        heap.keys[item] += random_below(&random, 1000);
        keyed_replace(&heap, heap.places[item], item);
    }
    uint32_t sorted[ITEMS];
    memcpy(sorted, heap.keys, sizeof sorted);
    sort_array(sorted, ITEMS, sizeof *sorted, compare_numbers);
    for (size_t i = 0; i < ITEMS; i++) {
        assert_int_equal(heap.keys[keyed_pop(&heap)], sorted[i]);
    }
    free(heap.items);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(offers_keep_the_greatest_and_pops_ascend),
        cmocka_unit_test(a_tracked_item_can_be_replaced_where_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
