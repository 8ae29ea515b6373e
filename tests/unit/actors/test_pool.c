#include "actors/coordinator/job/size_class.h"
#include "actors/runtime/pool.h"
#include "tests/support/support.h"

enum { MIB = 1 << 20 };

static void a_large_claim_is_not_overtaken(void **state) {
    (void)state;
    pool_t pool = {.capacity_bytes = 10};
    pool_claim_t first = {.owner = 1};
    pool_claim_t large = {.owner = 2};
    pool_claim_t small = {.owner = 3};
    assert_true(pool_claim(&pool, &first, 4));
    assert_false(pool_claim(&pool, &large, 99));
    assert_false(pool_claim(&pool, &small, 1));
    assert_null(pool_grant_next(&pool));
    pool_release(&first);
    assert_ptr_equal(pool_grant_next(&pool), &large);
    assert_null(pool_grant_next(&pool));
    pool_release(&large);
    assert_ptr_equal(pool_grant_next(&pool), &small);
    pool_release(&small);
    pool_release(&small);
    assert_int_equal(pool_used_bytes(&pool), 0);
    pool_free(&pool);
}

static void a_claim_that_gives_up_lets_the_next_in(void **state) {
    (void)state;
    pool_t pool = {.capacity_bytes = 10};
    pool_claim_t claims[4] = {0};
    const uint64_t sizes[] = {4, 7, 3, 3};
    for (size_t i = 0; i < COUNT_OF(claims); i++) {
        pool_claim(&pool, &claims[i], sizes[i]);
    }
    pool_release(&claims[1]);
    assert_ptr_equal(pool_grant_next(&pool), &claims[2]);
    assert_ptr_equal(pool_grant_next(&pool), &claims[3]);
    assert_int_equal(pool_used_bytes(&pool), 10);
    pool_free(&pool);
}

static void it_never_grants_too_much_or_leaves_room_unused(void **state) {
    (void)state;
    random_t random = test_random(0);
    pool_t pool = {.capacity_bytes = 100};
    pool_claim_t claims[12] = {0};
    for (int step = 0; step < 10000; step++) {
        pool_claim_t *claim = &claims[random_below(&random, COUNT_OF(claims))];
        if (claim->pool) {
            pool_release(claim);
        } else {
            claim->owner = random_below(&random, 3);
            pool_claim(&pool, claim, 1 + random_below(&random, 120));
        }
        while (pool_grant_next(&pool)) {
        }
        uint64_t used = pool_used_bytes(&pool);
        assert_true(used <= pool.capacity_bytes || pool.granted.count == 1);
        assert_true(!pool.waiting.count ||
                    (used && used + pool.waiting.items[0]->bytes > pool.capacity_bytes));
    }
    pool_free(&pool);
}

static void owners_take_turns(void **state) {
    (void)state;
    static const uint64_t owners[] = {1, 1, 1, 1, 1, 2, 2, 3};
    static const size_t order[] = {0, 1, 5, 7, 2, 6, 3, 4};
    for (int by_clients = 0; by_clients < 2; by_clients++) {
        pool_t pool = {.capacity_bytes = (uint64_t)3 * MIB, .is_held_by_clients = by_clients};
        pool_claim_t claims[COUNT_OF(owners)] = {0};
        for (size_t i = 0; i < COUNT_OF(claims); i++) {
            claims[i].owner = owners[i];
            assert_int_equal(pool_claim(&pool, &claims[i], (uint64_t)2 * MIB), i == 0);
        }
        for (size_t i = 1; i < COUNT_OF(order); i++) {
            pool_release(&claims[order[i - 1]]);
            assert_ptr_equal(pool_grant_next(&pool), &claims[order[i]]);
        }
        pool_free(&pool);
    }
}

static void overlapping_claims_of_one_owner_do_not_starve_a_large_one(void **state) {
    (void)state;
    pool_t pool = {.capacity_bytes = (uint64_t)30 * MIB, .is_held_by_clients = true};
    pool_claim_t first = {.owner = 1};
    pool_claim_t second = first;
    pool_claim_t vast = {.owner = 2};
    pool_claim_t newcomers = {.owner = 3};
    assert_true(pool_claim(&pool, &first, (uint64_t)2 * MIB));
    assert_false(pool_claim(&pool, &vast, (uint64_t)30 * MIB));
    assert_false(pool_claim(&pool, &second, (uint64_t)2 * MIB));
    assert_true(pool_claim(&pool, &newcomers, (uint64_t)2 * MIB));
    pool_release(&newcomers);
    pool_release(&first);
    assert_ptr_equal(pool_grant_next(&pool), &vast);
    pool_free(&pool);
}

static void a_pool_leaves_room_for_other_owners_and_small_claims(void **state) {
    (void)state;
    pool_t pool = {.capacity_bytes = (uint64_t)30 * MIB, .is_held_by_clients = true};
    pool_claim_t first = {.owner = 1};
    pool_claim_t second = first;
    pool_claim_t third = first;
    pool_claim_t small = first;
    pool_claim_t others = {.owner = 2};
    pool_claim_t vast = {.owner = 3};
    assert_true(pool_claim(&pool, &first, (uint64_t)15 * MIB));
    assert_false(pool_claim(&pool, &second, (uint64_t)10 * MIB));
    assert_false(pool_claim(&pool, &third, (uint64_t)2 * MIB)); /* it fits, but is behind */
    assert_true(pool_claim(&pool, &small, MIB));
    assert_true(pool_claim(&pool, &others, (uint64_t)10 * MIB));
    assert_true(pool_claim_blocks_others(&first));
    assert_false(pool_claim_blocks_others(&others) || pool_claim_blocks_others(&small));
    assert_false(pool_claim(&pool, &vast, (uint64_t)99 * MIB));
    assert_null(pool_grant_next(&pool));

    pool_release(&first);
    assert_ptr_equal(pool_grant_next(&pool), &second);
    assert_null(pool_grant_next(&pool)); /* it is now the turn of the third owner */
    assert_int_equal(pool_used_bytes(&pool), 21 * MIB);
    pool_release(&second);
    pool_release(&others);
    assert_ptr_equal(pool_grant_next(&pool), &vast);
    pool_release(&vast);
    assert_ptr_equal(pool_grant_next(&pool), &third);
    pool_free(&pool);
}

/* Otherwise a read could pass in one class that the last would refuse. */
static void each_class_has_more_room_than_the_one_before(void **state) {
    (void)state;
    for (int is_server = 0; is_server < 2; is_server++) {
        for (size_class_t size = SIZE_SMALL; size < SIZE_LARGE; size++) {
            const size_limits_t *a = size_class_limits(size, is_server);
            const size_limits_t *b = size_class_limits(size + 1, is_server);
            assert_true(a->response_bytes <= b->response_bytes &&
                        a->block_bytes <= b->block_bytes && a->key_bytes <= b->key_bytes &&
                        a->summary_bytes <= b->summary_bytes &&
                        a->summary_items <= b->summary_items);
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
        cmocka_unit_test(owners_take_turns),
        cmocka_unit_test(overlapping_claims_of_one_owner_do_not_starve_a_large_one),
        cmocka_unit_test(a_pool_leaves_room_for_other_owners_and_small_claims),
        cmocka_unit_test(each_class_has_more_room_than_the_one_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
