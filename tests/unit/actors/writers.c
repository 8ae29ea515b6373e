#include "tests/unit/actors/writers.h"

#include "core/io/store/bucket/memory.h"
#include "proto/api/write.h"

static world_t *world_new(bool directory) {
    static int count;
    world_t *world = arena_array(test_arena(), world_t, 1);
    world->bucket = directory ? NULL : arena_printf(test_arena(), "world%d", ++count).data;
    world->location =
        directory ? test_folder() : arena_printf(test_arena(), "memory://%s", world->bucket).data;
    assert_ok(store_open(&world->store, world->location, true, &err));
    return world;
}

void let_time_pass(world_t *world, int64_t duration_ns) {
    world->now_ns += duration_ns;
    if (world->bucket) {
        memory_advance(world->bucket, duration_ns);
    }
}

size_t files_in(const world_t *world, const char *folder) {
    listing_t listing;
    assert_ok(store_list(world->store, folder, &listing, test_arena(), &err));
    return listing.count;
}

manifest_t newest_of(const world_t *world) {
    uint64_t version;
    manifest_t manifest;
    assert_ok(manifest_find_newest(world->store, 0, &version, &err));
    assert_ok(manifest_read(&manifest, world->store, version, test_arena(), &err));
    return manifest;
}

uint64_t documents_in(const world_t *world) {
    manifest_t manifest = newest_of(world);
    const collection_entry_t *collection = manifest_collection(&manifest, SLICE("default"));
    return collection ? collection_documents(collection) : 0;
}

void remove_all_but_the_newest(const world_t *world) {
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
        process->merge_checks++;
    } else {
        message_t copy;
        message_clone(&copy, message, test_arena());
        list_push(&process->mail, copy);
    }
}

process_t *processes[4];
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

process_t *process_new(world_t *world) {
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

void world_end(world_t *world) {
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

bool take_turn(process_t *process, size_t index) {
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

void run(process_t *process) {
    while (take_turn(process, INGESTOR) || take_turn(process, COMMITTER) ||
           take_turn(process, RENEWER)) {
    }
}

void run_after(process_t *process, int64_t duration_ns) {
    let_time_pass(process->world, duration_ns);
    run(process);
}

change_t upsert_of(const char *id) {
    value_t *body = arena_array(test_arena(), value_t, 1);
    *body = test_json("{'upsert':[{'id':'%s','n':1}]}", id);
    change_t change;
    assert_ok(change_parse(&change, SLICE("default"), body, test_arena(), &err));
    return change;
}

const result_t *submit_change(process_t *process, change_t change) {
    list_push(&process->mail, (message_t){.type = MESSAGE_write,
                                          .to = process->roles[INGESTOR]->address,
                                          .id = process->writes,
                                          .write = change});
    return &process->results[process->writes++];
}

const result_t *submit(process_t *process, const char *id) {
    return submit_change(process, upsert_of(id));
}

void assert_added(const result_t *result) {
    require(result->answered && !result->failure.code, "no success: %s", result->failure.message);
    assert_int_equal(result->outcome.added, 1);
    assert_int_equal(result->outcome.replaced, 0);
}

void assert_failed(const result_t *result, status_t code, const char *words) {
    require(result->failure.code == code && strstr(result->failure.message, words), "%s: %s",
            status_name(result->failure.code), result->failure.message);
}

void write_now(process_t *process, const char *id) {
    const result_t *result = submit(process, id);
    run(process);
    assert_added(result);
}

lease_t squat(world_t *world) {
    lease_t lease = lease_open(world->store, UINT64_MAX, DEFAULT_LEASE_NS);
    assert_ok(lease_acquire(&lease, 0, &err));
    assert_true(lease.held);
    return lease;
}

bool on_directory = true;
bool on_objects = false;

world_t *world_of(void **state) {
    return world_new(*(bool *)*state);
}
