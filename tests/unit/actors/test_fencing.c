/* On an object store a lease can lapse. It is renewed, and a holder that loses it is fenced. */
#include "tests/unit/actors/writers.h"

static void outlast_the_lease_while_renewing(process_t *holder) {
    process_t *waiter = process_new(holder->world);
    const result_t *result = submit(waiter, "waiting");
    for (int i = 0; i < 12; i++) {
        take_turn(holder, RENEWER);
        run_after(waiter, DEFAULT_LEASE_NS / 4);
        assert_false(result->answered);
    }
    assert_int_equal(files_in(holder->world, LEASE_FOLDER), 2);
}

static void a_long_commit_keeps_its_lease(void **state) {
    world_t *world = world_of(state);
    process_t *holder = process_new(world);
    holder->before_commit = outlast_the_lease_while_renewing;
    write_now(holder, "a");
    assert_int_equal(newest_of(world).generation, 1);
    assert_int_equal(documents_in(world), 2);
    world_end(world);
}

static size_t rival_writes;
static bool rival_cleans_up;

static void be_overtaken(process_t *frozen) {
    let_time_pass(frozen->world, DEFAULT_LEASE_NS + 2 * SECOND_NS);
    process_t *rival = process_new(frozen->world);
    for (size_t i = 0; i < rival_writes; i++) {
        write_now(rival, arena_printf(test_arena(), "rival%zu", i).data);
    }
    if (rival_cleans_up) {
        remove_all_but_the_newest(frozen->world);
    }
}

static void a_frozen_holder_is_fenced_and_submits_again(void **state) {
    for (size_t round = 0; round < 6; round++) {
        rival_writes = 1 + round / 2;
        rival_cleans_up = round % 2;
        world_t *world = world_of(state);
        process_t *frozen = process_new(world);
        write_now(frozen, "a");
        frozen->before_commit = be_overtaken;
        const result_t *result = submit(frozen, "b");
        run(frozen);
        assert_false(result->answered);
        assert_int_equal(documents_in(world), 1 + rival_writes);
        assert_int_equal(files_in(world, STORE_VERSIONS), rival_cleans_up ? 1 : 2 + rival_writes);

        run_after(frozen, 100 * MILLISECOND_NS);
        run_after(processes[1], 100 * MILLISECOND_NS);
        run_after(frozen, SECOND_NS);
        assert_added(result);
        assert_int_equal(documents_in(world), 2 + rival_writes);
        world_end(world);
    }
}

/* One that dies between its put and its check leaves its manifest behind. */
static void a_stale_manifest_deceives_no_reader(void **state) {
    for (rival_writes = 1; rival_writes <= 2; rival_writes++) {
        world_t *world = world_of(state);
        process_t *frozen = process_new(world);
        write_now(frozen, "a");
        write_now(frozen, "b");
        const char *name = STORE_VERSIONS "/00000000000000000002.json";
        slice_t stale;
        assert_ok(store_get(world->store, name, &stale, test_arena(), &err));
        assert_ok(store_remove(world->store, name, &err));
        rival_cleans_up = true;
        be_overtaken(frozen);
        assert_ok(store_put(world->store, name, stale, &err));

        for (uint64_t known = 0; known <= 2; known++) {
            uint64_t newest;
            bool is_newest;
            assert_ok(manifest_find_newest(world->store, known, &newest, &err));
            assert_ok(manifest_is_newest(world->store, known, &is_newest, &err));
            assert_int_equal(newest, 2 + rival_writes);
            assert_false(is_newest);
        }
        commit_results_t results = {0};
        assert_fails(commit_results_load(&results, world->store, 1, 2 + rival_writes, &err),
                     STATUS_EXPIRED, "version");
        commit_results_free(&results);
        world_end(world);
    }
}

static void a_commit_whose_reply_is_lost_is_recognised(void **state) {
    world_t *world = world_of(state);
    process_t *process = process_new(world);
    process->loses_reply = true;
    write_now(process, "a");
    assert_int_equal(newest_of(world).version, 1);
    world_end(world);
}

static void a_database_without_its_leases_can_be_written(void **state) {
    world_t *world = world_of(state);
    process_t *original = process_new(world);
    for (int i = 0; i < 3; i++) {
        write_now(original, arena_printf(test_arena(), "%d", i).data);
        run_after(original, 2 * SECOND_NS);
    }
    listing_t leases;
    assert_ok(store_list(world->store, LEASE_FOLDER, &leases, test_arena(), &err));
    assert_int_equal(leases.count, 2);
    for (size_t i = 0; i < leases.count; i++) {
        assert_ok(store_remove(world->store, leases.files[i].name.data, &err));
    }
    process_t *restored = process_new(world);
    const result_t *result = submit(restored, "a");
    run(restored);
    run_after(restored, SECOND_NS);
    assert_added(result);
    assert_int_equal(newest_of(world).generation, 4);
    world_end(world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON(objects, a_long_commit_keeps_its_lease),
        ON(objects, a_frozen_holder_is_fenced_and_submits_again),
        ON(objects, a_stale_manifest_deceives_no_reader),
        ON(objects, a_commit_whose_reply_is_lost_is_recognised),
        ON(objects, a_database_without_its_leases_can_be_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
