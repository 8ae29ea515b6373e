/* Writes share commits, and reach the holder of the lease through the inbox, exactly once. */
#include <inttypes.h>

#include "core/base/hash.h"
#include "tests/unit/actors/writers.h"

static slice_t only_batch(const world_t *world) {
    listing_t inbox;
    assert_ok(inbox_list(world->store, &inbox, test_arena(), &err));
    require(inbox.count == 1, "the inbox has %zu batches", inbox.count);
    return inbox.files[0].name;
}

static void writes_that_wait_share_a_commit_and_then_all_rests(void **state) {
    world_t *world = world_of(state);
    process_t *process = process_new(world);
    const result_t *first = submit(process, "a");
    take_turn(process, INGESTOR);
    const result_t *second = submit(process, "b");
    take_turn(process, INGESTOR);
    const result_t *third = submit(process, "c");
    run(process);
    assert_added(first);
    assert_added(second);
    assert_added(third);
    assert_int_equal(second->outcome.version, first->outcome.version + 1);
    assert_int_equal(third->outcome.version, second->outcome.version);
    assert_int_equal(process->merge_checks, MAINTENANCE_WORKERS);

    run_after(process, world->bucket ? 2 * SECOND_NS : 0);
    for (size_t i = 0; i < ROLES; i++) {
        assert_true(process->wake_ns[i] == NEVER_NS);
    }
    lease_t lease = squat(world);
    assert_false(lease.needs_fence);
    lease_release(&lease);
    world_end(world);
}

static void a_full_queue_is_overloaded(void **state) {
    world_t *world = world_of(state);
    process_t *process = process_new(world);
    change_t change = upsert_of("a");
    const result_t *last = NULL;
    for (size_t i = 0; i <= LIMIT_QUEUED_WRITES; i++) {
        last = submit_change(process, change);
    }
    take_turn(process, INGESTOR);
    assert_failed(last, STATUS_OVERLOADED, "4096");
    assert_false(last[-1].answered);
    world_end(world);
}

static void the_holder_commits_the_inbox_and_each_gets_its_result(void **state) {
    world_t *world = world_of(state);
    process_t *waiter = process_new(world);
    process_t *holder = process_new(world);
    lease_t lease = squat(world);
    const result_t *good = submit(waiter, "a");
    change_t doomed = upsert_of("b");
    doomed.conditional = true;
    doomed.if_version = 99;
    const result_t *bad = submit_change(waiter, doomed);
    run(waiter);
    assert_false(good->answered);
    lease_release(&lease);

    write_now(holder, "c");
    assert_int_equal(files_in(world, INBOX_FOLDER), 0);
    run_after(waiter, SECOND_NS);
    assert_added(good);
    assert_failed(bad, STATUS_CONFLICT, "99");
    assert_int_equal(good->outcome.version, holder->results[0].outcome.version);
    assert_int_equal(documents_in(world), 2);
    assert_int_equal(waiter->merge_checks, 0);
    world_end(world);
}

static void take_ten_milliseconds(process_t *holder) {
    let_time_pass(holder->world, 10 * MILLISECOND_NS);
}

static void the_holder_waits_a_while_for_those_it_has_just_served(void **state) {
    world_t *world = world_of(state);
    process_t *waiter = process_new(world);
    process_t *holder = process_new(world);
    lease_t lease = squat(world);
    submit(waiter, "a");
    run(waiter);
    lease_release(&lease);
    holder->before_commit = take_ten_milliseconds;
    write_now(holder, "b");

    const result_t *own = submit(holder, "c");
    run(holder);
    assert_false(own->answered);
    submit(waiter, "d");
    run(waiter);
    holder->before_commit = take_ten_milliseconds;
    run_after(holder, MILLISECOND_NS);
    assert_added(own);
    assert_int_equal(newest_of(world).verdicts_count, 2);

    own = submit(holder, "e");
    run_after(holder, 5 * MILLISECOND_NS);
    assert_false(own->answered);
    run_after(holder, 5 * MILLISECOND_NS);
    assert_added(own);
    world_end(world);
}

static void a_waiter_takes_over_from_a_dead_holder(void **state) {
    world_t *world = world_of(state);
    process_t *waiter = process_new(world);
    lease_t lease = squat(world);
    const result_t *result = submit(waiter, "a");
    run(waiter);
    run_after(waiter, DEFAULT_LEASE_NS - 10 * SECOND_NS);
    assert_false(result->answered);
    lease.needs_fence = true; /* so that it is not released */
    lease_release(&lease);
    run_after(waiter, 11 * SECOND_NS);
    run_after(waiter, SECOND_NS);
    assert_added(result);
    assert_int_equal(files_in(world, INBOX_FOLDER), 0);
    assert_true(files_in(world, LEASE_FOLDER) <= 2);
    world_end(world);
}

static void a_leftover_batch_is_never_applied_twice(void **state) {
    world_t *world = world_of(state);
    process_t *waiter = process_new(world);
    lease_t lease = squat(world);
    submit(waiter, "a");
    run(waiter);
    batch_t batch;
    assert_ok(inbox_read(world->store, only_batch(world), &batch, test_arena(), &err));
    lease_release(&lease);
    process_t *first = process_new(world);
    write_now(first, "b");
    slice_t gone = SLICE("a");
    submit_change(
        first,
        (change_t){.collection = SLICE("default"), .delete_ids = &gone, .delete_ids_count = 1});
    run(first);
    run_after(first, 2 * SECOND_NS);
    assert_int_equal(documents_in(world), 1);

    /* As if the holder had died before it removed the file. */
    assert_ok(inbox_deposit(world->store, &batch, &err));
    process_t *second = process_new(world);
    write_now(second, "c");
    run_after(second, 2 * SECOND_NS);
    assert_int_equal(documents_in(world), 2);
    assert_int_equal(files_in(world, INBOX_FOLDER) + files_in(world, REJECTED_FOLDER), 0);

    /* Without the versions that would tell, it is refused, and its submitter cannot know. */
    remove_all_but_the_newest(world);
    assert_ok(inbox_deposit(world->store, &batch, &err));
    write_now(process_new(world), "d");
    assert_int_equal(documents_in(world), 3);
    assert_int_equal(files_in(world, REJECTED_FOLDER), 1);
    run(waiter);
    assert_failed(&waiter->results[0], STATUS_INCOMPLETE, "may or may not");
    world_end(world);
}

static void a_damaged_batch_is_rejected_and_its_submitter_told(void **state) {
    world_t *world = world_of(state);
    process_t *waiter = process_new(world);
    lease_t lease = squat(world);
    const result_t *result = submit(waiter, "a");
    run(waiter);
    slice_t name = only_batch(world);
    const char *file =
        arena_printf(test_arena(), INBOX_FOLDER "/%.*s.batch", SLICE_ARGS(name)).data;
    slice_t bytes;
    assert_ok(store_get(world->store, file, &bytes, test_arena(), &err));
    assert_ok(store_remove(world->store, file, &err));
    assert_ok(store_put(world->store, file, (slice_t){bytes.data, bytes.size - 1}, &err));
    lease_release(&lease);

    write_now(process_new(world), "b");
    assert_int_equal(files_in(world, INBOX_FOLDER), 0);
    assert_int_equal(files_in(world, REJECTED_FOLDER), 1);
    run_after(waiter, SECOND_NS);
    assert_failed(result, STATUS_CORRUPT, "checksum");
    assert_int_equal(documents_in(world), 1);
    world_end(world);
}

static void a_batch_of_a_newer_format_is_refused_by_name(void **state) {
    world_t *world = world_of(state);
    slice_t rest = SLICE("tutti batch 3\n");
    slice_t bytes = arena_printf(test_arena(), "%016" PRIx64 "\n%s", hash_bytes(rest), rest.data);
    assert_ok(store_put(world->store, INBOX_FOLDER "/newer.batch", bytes, &err));
    write_now(process_new(world), "a");
    assert_fails(inbox_check_rejection(world->store, SLICE("newer"), &err), STATUS_MISMATCH,
                 "newer.batch: it has a format");
    world_end(world);
}

static void a_waiter_gives_up_in_the_end_and_withdraws(void **state) {
    world_t *world = world_of(state);
    process_t *waiter = process_new(world);
    lease_t lease = squat(world);
    const result_t *result = submit(waiter, "a");
    run(waiter);
    run_after(waiter, 9 * DEFAULT_LEASE_NS);
    assert_false(result->answered);
    run_after(waiter, DEFAULT_LEASE_NS);
    assert_failed(result, STATUS_INCOMPLETE, "no verdict in 300000 ms");
    assert_int_equal(files_in(world, INBOX_FOLDER), 0);
    lease_release(&lease);
    world_end(world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(writes_that_wait_share_a_commit_and_then_all_rests),
        ON(directory, a_full_queue_is_overloaded),
        ON_BOTH(the_holder_commits_the_inbox_and_each_gets_its_result),
        ON(directory, the_holder_waits_a_while_for_those_it_has_just_served),
        ON_BOTH(a_waiter_takes_over_from_a_dead_holder),
        ON_BOTH(a_leftover_batch_is_never_applied_twice),
        ON_BOTH(a_damaged_batch_is_rejected_and_its_submitter_told),
        ON_BOTH(a_batch_of_a_newer_format_is_refused_by_name),
        ON(directory, a_waiter_gives_up_in_the_end_and_withdraws),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
