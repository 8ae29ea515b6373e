/* Several nodes' writing roles on one store, each run by hand, under clocks that the test moves. */
#include <inttypes.h>

#include "actors/runtime/roles.h"
#include "core/base/hash.h"
#include "core/base/limits.h"
#include "core/index/commit/index_writer.h"
#include "core/io/store/bucket/memory.h"
#include "tests/support/support.h"

enum { INGESTOR, COMMITTER, RENEWER, ROLES };
enum { MOST_WRITES = LIMIT_QUEUED_WRITES + 2 };

typedef struct {
    const char *location;
    const char *bucket; /* NULL for a directory */
    store_t *store;     /* the test's own */
    int64_t now_ns;
} world_t;

typedef struct {
    bool answered;
    failure_t failure;
    outcome_t outcome;
} result_t;

typedef struct process process_t;
struct process {
    store_t *store;
    const store_methods_t *own_methods;
    store_methods_t methods;                   /* those, but for `publish` */
    void (*before_commit)(process_t *process); /* called once */
    bool loses_reply;

    outbox_t outbox;
    world_t *world;
    role_t *roles[ROLES];
    int64_t wake_ns[ROLES];
    address_t speaker;
    LIST(message_t) mail;
    result_t *results;
    size_t writes;
    size_t tends;
};

static world_t *world_new(bool directory) {
    static int count;
    world_t *world = arena_array(test_arena(), world_t, 1);
    world->bucket = directory ? NULL : arena_printf(test_arena(), "world%d", ++count).data;
    world->location =
        directory ? test_folder() : arena_printf(test_arena(), "memory://%s", world->bucket).data;
    assert_ok(store_open(&world->store, world->location, true, &err));
    return world;
}

static void let_time_pass(world_t *world, int64_t duration_ns) {
    world->now_ns += duration_ns;
    if (world->bucket) {
        memory_advance(world->bucket, duration_ns);
    }
}

static size_t files_in(const world_t *world, const char *folder) {
    listing_t listing;
    assert_ok(store_list(world->store, folder, &listing, test_arena(), &err));
    return listing.count;
}

static manifest_t newest_of(const world_t *world) {
    uint64_t version;
    manifest_t manifest;
    assert_ok(manifest_find_newest(world->store, 0, &version, &err));
    assert_ok(manifest_read(&manifest, world->store, version, test_arena(), &err));
    return manifest;
}

static uint64_t documents_in(const world_t *world) {
    manifest_t manifest = newest_of(world);
    const collection_entry_t *collection = manifest_collection(&manifest, SLICE("default"));
    return collection ? collection_documents(collection) : 0;
}

static void remove_all_but_the_newest(const world_t *world) {
    listing_t listing;
    assert_ok(store_list(world->store, STORE_VERSIONS, &listing, test_arena(), &err));
    for (size_t i = 0; i + 1 < listing.count; i++) {
        assert_ok(store_remove(world->store, listing.files[i].name.data, &err));
    }
}

static void post(outbox_t *outbox, message_t *message) {
    process_t *process = (process_t *)((char *)outbox - offsetof(process_t, outbox));
    message->from = process->speaker;
    if (address_kind(message->to) == ACTOR_CLIENT) {
        result_t *result = &process->results[message->id];
        assert_false(result->answered);
        *result = (result_t){.answered = true, .failure = message->answer.failure};
        if (!result->failure.code) {
            assert_ok(record_decode(outcome_record(), &result->outcome, &message->answer.body,
                                    test_arena(), &err));
        }
    } else if (address_kind(message->to) == ACTOR_MAINTENANCE) {
        process->tends++;
    } else {
        message_t copy;
        message_clone(&copy, message, test_arena());
        list_push(&process->mail, copy);
    }
}

static process_t *processes[4];
static size_t process_count;

static status_t publish(store_t *store, draft_t draft, const char *name, failure_t *err) {
    size_t i = 0;
    while (processes[i]->store != store) {
        i++;
    }
    process_t *process = processes[i];
    bool commits = slice_starts_with(slice_of(name), SLICE(STORE_VERSIONS));
    void (*hook)(process_t *) = commits ? process->before_commit : NULL;
    if (hook) {
        process->before_commit = NULL;
        hook(process);
    }
    TRY(process->own_methods->publish(store, draft, name, err));
    return commits && process->loses_reply ? failure_set(err, STATUS_UNAVAILABLE, "no reply")
                                           : STATUS_OK;
}

static process_t *process_new(world_t *world) {
    static uint64_t seed;
    process_t *process = arena_array(test_arena(), process_t, 1);
    processes[process_count++] = process;
    assert_ok(store_open(&process->store, world->location, true, &err));
    process->own_methods = process->store->methods;
    process->methods = *process->own_methods;
    process->methods.publish = publish;
    process->store->methods = &process->methods;

    role_setup_t setup = {.seed = ++seed,
                          .lease_ns = DEFAULT_LEASE_NS,
                          .membership = membership_standalone(),
                          .store = process->store};
    process->roles[INGESTOR] = ingestor_new(&setup);
    process->roles[COMMITTER] = committer_new(&setup);
    process->roles[RENEWER] = renewer_new(&setup);
    process->outbox.send = post;
    process->world = world;
    process->results = arena_array(test_arena(), result_t, MOST_WRITES);
    return process;
}

static void world_end(world_t *world) {
    while (process_count) {
        process_t *process = processes[--process_count];
        for (size_t i = 0; i < ROLES; i++) {
            process->roles[i]->destroy(process->roles[i]);
        }
        free(process->mail.items);
        store_destroy(&process->store);
    }
    store_destroy(&world->store);
}

/* False if the role had nothing to do. */
static bool take_turn(process_t *process, size_t index) {
    role_t *role = process->roles[index];
    bool due = process->wake_ns[index] <= process->world->now_ns;
    address_t interrupted = process->speaker;
    process->speaker = role->address;
    process->outbox.now_ns = process->world->now_ns;
    size_t kept = 0;
    for (size_t i = 0; i < process->mail.count; i++) {
        message_t message = process->mail.items[i];
        if (message.to == role->address) {
            role->receive(role, &message, &process->outbox);
            due = true;
        } else {
            process->mail.items[kept++] = message;
        }
    }
    process->mail.count = kept;
    if (due) {
        process->wake_ns[index] = role->advance(role, &process->outbox);
    }
    process->speaker = interrupted;
    return due;
}

/* Until it waits for time to pass. */
static void run(process_t *process) {
    while (take_turn(process, INGESTOR) || take_turn(process, COMMITTER) ||
           take_turn(process, RENEWER)) {
    }
}

static void run_after(process_t *process, int64_t duration_ns) {
    let_time_pass(process->world, duration_ns);
    run(process);
}

static change_t upsert_of(const char *id) {
    value_t *body = arena_array(test_arena(), value_t, 1);
    *body = test_json("{'upsert':[{'id':'%s','n':1}]}", id);
    change_t change;
    assert_ok(change_parse(&change, SLICE("default"), body, test_arena(), &err));
    return change;
}

static const result_t *submit_change(process_t *process, change_t change) {
    list_push(&process->mail, (message_t){.type = MESSAGE_write,
                                          .to = process->roles[INGESTOR]->address,
                                          .id = process->writes,
                                          .write = change});
    return &process->results[process->writes++];
}

static const result_t *submit(process_t *process, const char *id) {
    return submit_change(process, upsert_of(id));
}

/* Applied a second time, it would have replaced itself. */
static void assert_added(const result_t *result) {
    require(result->answered && !result->failure.code, "no success: %s", result->failure.message);
    assert_int_equal(result->outcome.added, 1);
    assert_int_equal(result->outcome.replaced, 0);
}

static void assert_failed(const result_t *result, status_t code, const char *words) {
    require(result->failure.code == code && strstr(result->failure.message, words), "%s: %s",
            status_name(result->failure.code), result->failure.message);
}

static void write_now(process_t *process, const char *id) {
    const result_t *result = submit(process, id);
    run(process);
    assert_added(result);
}

/* The lease of someone who does nothing with it. */
static lease_t squat(world_t *world) {
    lease_t lease = lease_open(world->store, UINT64_MAX, DEFAULT_LEASE_NS);
    assert_ok(lease_acquire(&lease, 0, &err));
    assert_true(lease.held);
    return lease;
}

static slice_t only_batch(const world_t *world) {
    listing_t inbox;
    assert_ok(inbox_list(world->store, &inbox, test_arena(), &err));
    require(inbox.count == 1, "the inbox has %zu batches", inbox.count);
    return inbox.files[0].name;
}

static bool on_directory = true;
static bool on_objects = false;

static world_t *world_of(void **state) {
    return world_new(*(bool *)*state);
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
    assert_int_equal(process->tends, MAINTENANCE_WORKERS);

    run_after(process, world->bucket ? 2 * SECOND_NS : 0);
    for (size_t i = 0; i < ROLES; i++) {
        assert_true(process->wake_ns[i] == NEVER_NS);
    }
    lease_t lease = squat(world);
    assert_false(lease.needs_fence);
    lease_close(&lease);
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

static void the_holder_commits_the_inbox_and_each_hears_its_change_result(void **state) {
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
    lease_close(&lease);

    write_now(holder, "c");
    assert_int_equal(files_in(world, INBOX_FOLDER), 0);
    run_after(waiter, SECOND_NS);
    assert_added(good);
    assert_failed(bad, STATUS_CONFLICT, "99");
    assert_int_equal(good->outcome.version, holder->results[0].outcome.version);
    assert_int_equal(documents_in(world), 2);
    assert_int_equal(waiter->tends, 0);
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
    lease_close(&lease);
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
    lease_close(&lease);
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
    lease_close(&lease);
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
    lease_close(&lease);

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
    lease_close(&lease);
    world_end(world);
}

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

#define ON(kind, test) \
    { #test " on " #kind, test, NULL, NULL, &on_##kind }
#define ON_BOTH(test) ON(directory, test), ON(objects, test)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(writes_that_wait_share_a_commit_and_then_all_rests),
        ON(directory, a_full_queue_is_overloaded),
        ON_BOTH(the_holder_commits_the_inbox_and_each_hears_its_change_result),
        ON(directory, the_holder_waits_a_while_for_those_it_has_just_served),
        ON_BOTH(a_waiter_takes_over_from_a_dead_holder),
        ON_BOTH(a_leftover_batch_is_never_applied_twice),
        ON_BOTH(a_damaged_batch_is_rejected_and_its_submitter_told),
        ON_BOTH(a_batch_of_a_newer_format_is_refused_by_name),
        ON(directory, a_waiter_gives_up_in_the_end_and_withdraws),
        ON(objects, a_long_commit_keeps_its_lease),
        ON(objects, a_frozen_holder_is_fenced_and_submits_again),
        ON(objects, a_stale_manifest_deceives_no_reader),
        ON(objects, a_commit_whose_reply_is_lost_is_recognised),
        ON(objects, a_database_without_its_leases_can_be_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
