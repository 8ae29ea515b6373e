#include <math.h>

#include "proto/membership.h"
#include "tests/support/support.h"

enum { MOST_MEMBERS = 12 };

static membership_t random_membership(random_t *random, size_t count, uint32_t heaviest,
                                      arena_t *arena) {
    membership_t membership = {.members = arena_array(arena, fleet_member_t, count),
                               .members_count = count,
                               .copies = 1 + random_below(random, 3)};
    for (uint32_t i = 0; i < count; i++) {
        membership.members[i] =
            (fleet_member_t){.id = i + 1, .weight = 1 + random_below(random, heaviest)};
    }
    return membership;
}

static size_t shards_on(const placement_t *placement, size_t shards, uint32_t node) {
    size_t count = 0;
    for (uint32_t shard = 0; shard < shards; shard++) {
        count += placement_has(placement, shard, node);
    }
    return count;
}

static void copies_are_on_different_members_that_have_weight(void **state) {
    (void)state;
    for (uint64_t round = 0; round < 2000; round++) {
        arena_t arena = {0};
        random_t random = test_random(round);
        size_t count = 1 + random_below(&random, MOST_MEMBERS);
        size_t shards = 1 + random_below(&random, 40);
        membership_t membership = random_membership(&random, count, 30, &arena);
        membership.members[0].weight *= (double)(round % 2);
        placement_t placement = placement_of(&membership, SLICE("default"), shards, &arena);
        assert_int_equal(placement.copies, MINIMUM(membership.copies, count - !(round % 2)));
        size_t held = 0;
        for (size_t i = 0; i < count; i++) {
            held += membership.members[i].weight > 0
                        ? shards_on(&placement, shards, membership.members[i].id)
                        : 0;
        }
        assert_int_equal(held, shards * placement.copies);
        arena_free(&arena);
    }
}

static void shares_follow_weights(void **state) {
    (void)state;
    for (uint64_t round = 0; round < 500; round++) {
        arena_t arena = {0};
        random_t random = test_random(round);
        /* With so many, no member's share is more than a copy of every shard. */
        size_t count = 9 + random_below(&random, MOST_MEMBERS - 8);
        size_t shards = 1 + random_below(&random, 100);
        membership_t membership = random_membership(&random, count, 4, &arena);
        placement_t placement = placement_of(&membership, SLICE("default"), shards, &arena);
        double total = 0;
        for (size_t i = 0; i < count; i++) {
            total += membership.members[i].weight;
        }
        for (size_t i = 0; i < count; i++) {
            double due =
                (double)(shards * membership.copies) * membership.members[i].weight / total;
            double held = (double)shards_on(&placement, shards, membership.members[i].id);
            require(fabs(held - due) < 1.5, "%g shards, where %g are due", held, due);
        }
        arena_free(&arena);
    }
}

static void a_light_member_beside_a_heavy_one_gets_its_part(void **state) {
    (void)state;
    fleet_member_t members[] = {{.id = 1, .weight = 7}, {.id = 2, .weight = 1}};
    placement_t placement =
        placement_of(&(membership_t){members, 2, .copies = 1}, SLICE("default"), 16, test_arena());
    assert_int_equal(shards_on(&placement, 16, 1), 14);
    assert_int_equal(shards_on(&placement, 16, 2), 2);
}

/* The least that could move is the newcomer's own share. */
static void a_new_member_moves_few_copies(void **state) {
    (void)state;
    size_t least = 0;
    size_t moved = 0;
    for (uint64_t round = 0; round < 300; round++) {
        arena_t arena = {0};
        random_t random = test_random(round);
        size_t shards = 8 + random_below(&random, 57);
        membership_t membership =
            random_membership(&random, 4 + random_below(&random, 5), 3, &arena);
        placement_t after = placement_of(&membership, SLICE("default"), shards, &arena);
        least += shards_on(&after, shards, membership.members[--membership.members_count].id);
        placement_t before = placement_of(&membership, SLICE("default"), shards, &arena);
        for (size_t i = 0; i < shards * after.copies; i++) {
            moved += !placement_has(&before, (uint32_t)(i / after.copies), after.nodes[i]);
        }
        arena_free(&arena);
    }
    assert_in_range(moved, least, least * 3 / 2);
}

/* Nodes must agree, in whatever order their files list the members. */
static void the_order_of_members_does_not_matter(void **state) {
    (void)state;
    for (uint64_t round = 0; round < 300; round++) {
        arena_t arena = {0};
        random_t random = test_random(round);
        size_t count = 2 + random_below(&random, 6);
        uint32_t shards = 1 + random_below(&random, 20);
        membership_t membership = random_membership(&random, count, 3, &arena);
        placement_t listed = placement_of(&membership, SLICE("default"), shards, &arena);
        fleet_member_t first = membership.members[0];
        membership.members[0] = membership.members[count - 1];
        membership.members[count - 1] = first;
        placement_t swapped = placement_of(&membership, SLICE("default"), shards, &arena);
        for (size_t i = 0; i < shards * listed.copies; i++) {
            assert_true(placement_has(&swapped, (uint32_t)(i / listed.copies), listed.nodes[i]));
        }
        arena_free(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_are_on_different_members_that_have_weight),
        cmocka_unit_test(shares_follow_weights),
        cmocka_unit_test(a_light_member_beside_a_heavy_one_gets_its_part),
        cmocka_unit_test(a_new_member_moves_few_copies),
        cmocka_unit_test(the_order_of_members_does_not_matter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
