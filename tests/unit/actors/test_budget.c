#include "actors/coordinator/budget.h"
#include "actors/coordinator/size_class.h"
#include "tests/support/support.h"

static void a_large_claim_is_not_overtaken(void **state) {
    (void)state;
    budget_t budget = {.capacity = 10};
    claim_t first = {0};
    claim_t large = {0};
    claim_t small = {0};
    budget_claim(&budget, &first, 4);
    budget_claim(&budget, &large, 99);
    budget_claim(&budget, &small, 1);
    assert_true(!first.is_waiting && large.is_waiting && small.is_waiting && !budget.has_woken);
    claim_release(&first);
    assert_true(!large.is_waiting && small.is_waiting && budget.has_woken);
    assert_int_equal(budget.granted, 10);
    claim_release(&large);
    assert_false(small.is_waiting);
    claim_release(&small);
    claim_release(&small);
    assert_int_equal(budget.granted, 0);
}

static void a_claim_that_gives_up_lets_the_next_in(void **state) {
    (void)state;
    budget_t budget = {.capacity = 10};
    claim_t claims[4] = {0};
    const uint64_t sizes[] = {4, 7, 3, 3};
    for (size_t i = 0; i < COUNT_OF(claims); i++) {
        budget_claim(&budget, &claims[i], sizes[i]);
    }
    claim_release(&claims[1]);
    assert_true(!claims[2].is_waiting && !claims[3].is_waiting);
    assert_int_equal(budget.granted, 10);
}

static void it_never_grants_too_much_or_leaves_room_unused(void **state) {
    (void)state;
    random_t random = test_random(0);
    budget_t budget = {.capacity = 100};
    claim_t claims[12] = {0};
    for (int step = 0; step < 10000; step++) {
        claim_t *claim = &claims[random_below(&random, COUNT_OF(claims))];
        if (claim->budget) {
            claim_release(claim);
        } else {
            budget_claim(&budget, claim, random_below(&random, 120));
        }
        uint64_t granted = 0;
        bool some_wait = false;
        for (size_t i = 0; i < COUNT_OF(claims); i++) {
            granted += claims[i].is_waiting ? 0 : claims[i].bytes;
            some_wait |= claims[i].is_waiting;
        }
        assert_true(granted == budget.granted && granted <= budget.capacity);
        assert_true(some_wait ? granted + budget.waiting->bytes > budget.capacity
                              : !budget.waiting);
    }
}

/* Otherwise a read could pass in one class that the last would refuse. */
static void each_class_has_more_room_than_the_one_before(void **state) {
    (void)state;
    for (int is_server = 0; is_server < 2; is_server++) {
        for (size_class_t size = SIZE_SMALL; size < SIZE_LARGE; size++) {
            const bounds_t *a = bounds_of(size, is_server);
            const bounds_t *b = bounds_of(size + 1, is_server);
            assert_true(
                a->response_bytes <= b->response_bytes && a->block_bytes <= b->block_bytes &&
                a->key_bytes <= b->key_bytes && a->prefix_words <= b->prefix_words &&
                a->summary_bytes <= b->summary_bytes && a->summary_items <= b->summary_items);
            assert_int_equal(size_class_for(size, a->most), size);
            assert_int_equal(size_class_for(size, (needs_t){.hits = a->most.hits + 1}), size + 1);
        }
    }
    assert_int_equal(size_class_for(SIZE_SMALL, (needs_t){.request_bytes = 1 << 30}), SIZE_LARGE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_claim_is_not_overtaken),
        cmocka_unit_test(a_claim_that_gives_up_lets_the_next_in),
        cmocka_unit_test(it_never_grants_too_much_or_leaves_room_unused),
        cmocka_unit_test(each_class_has_more_room_than_the_one_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
