#include "tests/faults/commands.h"

#include <inttypes.h>

#include "actors/runtime/roles.h"
#include "core/base/hash.h"
#include "core/index/commit/index_writer.h"
#include "core/index/ingest/prepare.h"
#include "core/index/maintain/alter.h"
#include "core/index/maintain/cleanup.h"
#include "core/index/replicate/copy.h"
#include "core/io/store/bucket/memory.h"
#include "proto/api/history.h"
#include "proto/api/write.h"
#include "tests/faults/injector.h"
#include "tests/fixture/alter.h"

enum { USER = NO_PROCESS + 1, HOLDER };
enum { SHARDS = 2, MOST_TURNS = 100 };

typedef struct {
    outbox_t outbox;
    test_database_t database;
    role_t *committer;
    bool answered;
    failure_t answer;
} process_t;

static uint64_t new_seed(void) {
    static uint64_t last;
    return ++last;
}

static void take_message(outbox_t *outbox, message_t *message) {
    process_t *process = (process_t *)outbox;
    if (message->type == MESSAGE_committed) {
        process->answered = true;
        process->answer = message->committed.results[0].failure;
    }
}

static status_t open_store(store_t **store, const char *location, int process, failure_t *err) {
    injector_run_as(process);
    TRY(store_open(store, location, true, err));
    injector_attach(*store);
    return STATUS_OK;
}

static status_t start(process_t *process, const char *location, failure_t *err) {
    *process = (process_t){.outbox.send = take_message};
    TRY(open_store(&process->database.store, location, USER, err));
    process->committer = committer_new(&(role_setup_t){
        .seed = new_seed(), .lease_ns = DEFAULT_LEASE_NS, .store = process->database.store});
    return STATUS_OK;
}

static status_t finish(process_t *process, bool failed, failure_t *err) {
    bool was_killed = injector_has_killed(USER);
    injector_run_as(USER);
    if (process->committer) {
        process->committer->destroy(process->committer);
    }
    test_database_close(&process->database);
    injector_run_as(NO_PROCESS);
    if (was_killed) {
        return failure_set(err, STATUS_INCOMPLETE, "it was killed");
    }
    return failed ? failure_code(err) : STATUS_OK;
}

static void submit(process_t *process, change_t *change) {
    role_t *committer = process->committer;
    injector_run_as(USER);
    committer->receive(
        committer, MESSAGE(commit, committer->address, 1, .changes = change, .changes_count = 1),
        &process->outbox);
    committer->advance(committer, &process->outbox);
}

/* Time passes quickly enough for a dead holder's lease to lapse. */
static status_t await_change_result(process_t *process, failure_t *err) {
    const store_t *store = process->database.store;
    injector_run_as(USER);
    for (int turn = 0; !process->answered; turn++) {
        require(turn < MOST_TURNS, "the committer never answered");
        process->outbox.now_ns += DEFAULT_LEASE_NS;
        if (!store->is_local) {
            memory_advance(store->location + strlen("memory://"), DEFAULT_LEASE_NS);
        }
        process->committer->advance(process->committer, &process->outbox);
    }
    *err = process->answer;
    return err->code;
}

static status_t commit(process_t *process, change_t *change, failure_t *err) {
    submit(process, change);
    return await_change_result(process, err);
}

static status_t read_newest(process_t *process, failure_t *err) {
    return snapshot_refresh(&process->database.snapshot, process->database.store, err);
}

static change_t change_of(const value_t *body) {
    change_t change;
    assert_ok(change_parse(&change, SLICE("default"), body, test_arena(), &err));
    return change;
}

status_t command_ingest(const char *location, const value_t *body, failure_t *err) {
    process_t process;
    change_t change;
    bool failed = start(&process, location, err) || read_newest(&process, err) ||
                  test_database_load(&process.database, *body, (test_ingest_t){.shards = SHARDS},
                                     &change, err) ||
                  commit(&process, &change, err);
    return finish(&process, failed, err);
}

status_t command_write(const char *location, const value_t *body, failure_t *err) {
    process_t process;
    change_t change = change_of(body);
    bool failed = start(&process, location, err) || commit(&process, &change, err);
    return finish(&process, failed, err);
}

/* A holder that fails exits at once, and leaves the work to the submitter. */
static void submit_beside_holder(process_t *process, change_t *change) {
    failure_t failure;
    index_writer_t holder = {0};
    if (open_store(&holder.store, process->database.store->location, HOLDER, &failure)) {
        submit(process, change);
        return;
    }
    holder.lease = lease_open(holder.store, new_seed(), DEFAULT_LEASE_NS);
    bool holds = !index_writer_acquire(&holder, &failure) && holder.lease.held &&
                 !index_writer_take_over(&holder, &failure);
    submit(process, change);
    injector_run_as(HOLDER);
    commit_round_t round = {0};
    if (holds && index_writer_run(&holder, &round, &failure) == STATUS_OK && !injector_struck()) {
        require(round.batches == 1, "the write did not go through the inbox");
    }
    index_writer_close(&holder);
    store_destroy(&holder.store);
}

status_t command_write_beside_holder(const char *location, const value_t *body, failure_t *err) {
    process_t process;
    change_t change = change_of(body);
    if (start(&process, location, err)) {
        return finish(&process, true, err);
    }
    submit_beside_holder(&process, &change);
    return finish(&process, await_change_result(&process, err), err);
}

status_t command_compact(const char *location, const value_t *body, failure_t *err) {
    (void)body;
    process_t process;
    const test_database_t *database = &process.database;
    change_t change;
    bool failed =
        start(&process, location, err) || read_newest(&process, err) ||
        compact_prepare(&change, database->store, database->snapshot,
                        test_database_collection(database), (compaction_t){0}, test_arena(), err) ||
        commit(&process, &change, err);
    return finish(&process, failed, err);
}

static status_t take_steps(process_t *process, const value_t *patch,
                           void (*meanwhile)(void *context), void *context, failure_t *err) {
    enum { STEP_BYTES = 3000 };
    test_database_t *database = &process->database;
    const alteration_t *alteration = test_alteration(database, test_print(patch));
    for (;;) {
        change_t change;
        TRY(test_database_step(database, alteration, STEP_BYTES, &change, err));
        if (change.rebuild.kind == STEP_NONE) {
            return STATUS_OK;
        }
        injector_run_as(BYSTANDER);
        meanwhile(context);
        process->answered = false;
        TRY(commit(process, &change, err));
        TRY(read_newest(process, err));
    }
}

status_t command_alter(const char *location, const value_t *body, void (*meanwhile)(void *context),
                       void *context, failure_t *err) {
    process_t process;
    bool failed = start(&process, location, err) || read_newest(&process, err) ||
                  take_steps(&process, body, meanwhile, context, err);
    return finish(&process, failed, err);
}

static change_t change_from(to_message_fn *to_message, const char *collection,
                            const value_t *body) {
    message_t message;
    api_call_t call = {.collection = slice_of(collection), .body = *body};
    assert_ok(to_message(&message, &call, test_arena(), &err));
    return message.write;
}

status_t command_restore(const char *location, const value_t *body, failure_t *err) {
    process_t process;
    change_t asked = change_from(restore_message, "default", body);
    change_t change;
    bool failed = start(&process, location, err) ||
                  change_prepare(&change, &(outcome_t){0}, process.database.store, &(uint64_t){0},
                                 &asked, test_arena(), err) ||
                  commit(&process, &change, err);
    return finish(&process, failed, err);
}

status_t command_rename(const char *location, const value_t *body, failure_t *err) {
    process_t process;
    bool returns = slice_is(value_get_text(body, "to"), "default");
    change_t change = change_from(rename_message, returns ? "aside" : "default", body);
    bool failed = start(&process, location, err) || commit(&process, &change, err);
    return finish(&process, failed, err);
}

static test_database_t write_source(const char *location, const value_t *body) {
    test_database_t source = test_database_open(
        arena_printf(test_arena(), "memory://source-%" PRIx64, hash_bytes(slice_of(location)))
            .data);
    change_t change = change_of(body);
    change.time_s = 1;
    assert_ok(change_commit(source.store, &source.snapshot, &change, &(outcome_t){0}, &err));
    injector_attach(source.store);
    return source;
}

status_t command_copy(const char *location, const value_t *body, failure_t *err) {
    test_database_t source = write_source(location, body);
    process_t process = {0};
    copied_t copied;
    bool failed = open_store(&process.database.store, location, USER, err) ||
                  copy_database(source.store, process.database.store, (copy_options_t){0}, &copied,
                                test_arena(), err);
    status_t status = finish(&process, failed, err);
    test_database_close(&source);
    return status;
}

status_t command_cleanup(const char *location, const value_t *body, failure_t *err) {
    (void)body;
    process_t process;
    cleaned_t cleaned;
    bool failed =
        start(&process, location, err) ||
        cleanup_store(process.database.store, (retention_t){.versions = 1}, &cleaned, err);
    return finish(&process, failed, err);
}

static status_t rebuild(process_t *process, slice_t name, failure_t *err) {
    const test_database_t *database = &process->database;
    for (;;) {
        change_t change;
        TRY(read_newest(process, err));
        TRY(rebuild_prepare(&change, database->store, database->snapshot,
                            manifest_collection(snapshot_manifest(database->snapshot), name), NULL,
                            REBUILD_STEP_BYTES, test_arena(), err));
        if (change.rebuild.kind == STEP_NONE) {
            return STATUS_OK;
        }
        process->answered = false;
        TRY(commit(process, &change, err));
    }
}

status_t command_rebuild(const char *location, const value_t *body, failure_t *err) {
    process_t process;
    bool failed = start(&process, location, err) || rebuild(&process, body->text, err);
    return finish(&process, failed, err);
}
