/* `tutti alter` and `tutti rebuild`. Both wait for a rebuild, and read its progress from the
 * collection's status. */
#include <inttypes.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "clients/cli/command.h"
#include "clients/cli/terminal.h"
#include "core/base/system.h"
#include "core/schema/schema_file.h"
#include "proto/api/status.h"

#define POLL_NS (250 * MILLISECOND_NS)

static status_t send_request(call_t *call, operation_id_t operation, value_t body, uint64_t *id,
                             failure_t *err) {
    api_call_t request = {&API[operation], call->collection, .body = body};
    return call->backend->methods->send(call->backend, &request, id, err);
}

static void show_progress(progress_bar_t *bar, const value_t *status) {
    const value_t *described = value_get(status, "rebuild");
    rebuild_status_t rebuild;
    arena_t arena = {0};
    failure_t failure;
    if (described && !rebuild_status_decode(&rebuild, described, &arena, &failure) &&
        rebuild.total) {
        progress_report(&bar->progress, "rebuilding", rebuild.done, rebuild.total);
    }
    arena_free(&arena);
}

/* Asks for the status at each tick of the timer, unless the last such answer is still to come. */
static status_t await_answer(call_t *call, uint64_t id, int timer, progress_bar_t *bar,
                             value_t *answer, failure_t *err) {
    bool is_polling = false;
    for (;;) {
        const message_t *reply = call->backend->methods->receive(call->backend, timer);
        uint64_t ticks;
        if (reply && reply->id == id) {
            *answer = value_clone(&reply->answer.body, &call->arena);
            return answer_check(&reply->answer, err);
        }
        if (reply) {
            is_polling = false;
            show_progress(bar, &reply->answer.body);
        } else if (read(timer, &ticks, sizeof ticks) > 0 && !is_polling) {
            is_polling = true;
            TRY(send_request(call, OPERATION_status, (value_t){0}, &(uint64_t){0}, err));
        }
    }
}

static status_t ask_with_progress(call_t *call, operation_id_t operation, value_t body,
                                  value_t *answer, failure_t *err) {
    uint64_t id;
    TRY(call_connect(call, false, err));
    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (timer < 0) {
        return failure_errno(err, "make a timer");
    }
    struct timespec period = {.tv_nsec = POLL_NS};
    timerfd_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
    progress_bar_t bar = progress_bar_start();
    bool failed = send_request(call, operation, body, &id, err) ||
                  await_answer(call, id, timer, &bar, answer, err);
    progress_bar_clear(&bar);
    close(timer);
    return failed ? failure_code(err) : STATUS_OK;
}

static void report(const call_t *call, const value_t *outcome, const char *done) {
    if (call->json) {
        print_json(stdout, outcome);
    } else {
        printf("version %" PRId64 ": %s\n", value_get(outcome, "version")->integer, done);
    }
}

static status_t read_schema(call_t *call, schema_t *schema, failure_t *err) {
    value_t status;
    TRY(call_ask(call, OPERATION_status, (value_t){0}, &status, err));
    status = value_clone(&status, &call->arena);
    return schema_parse(schema, value_get(&status, "schema"), &call->arena, err);
}

static bool is_same_field(const field_t *a, const field_t *b) {
    return record_equal(schema_record(), &(schema_t){.fields = (field_t *)a, .field_count = 1},
                        &(schema_t){.fields = (field_t *)b, .field_count = 1});
}

/* Writes may have inferred fields meanwhile. Those are not the alteration's doing. */
static void print_changed_fields(const schema_t *before, const schema_t *after, arena_t *arena) {
    for (size_t i = 0; i < after->field_count; i++) {
        const field_t *field = &after->fields[i];
        const field_t *known = schema_field(before, field->name);
        if (known ? !is_same_field(known, field) : !field->inferred) {
            printf("%s %.*s: %s\n", known ? "changed" : "added", SLICE_ARGS(field->name),
                   field_describe(field, arena).data);
        }
    }
    for (size_t i = 0; i < before->field_count; i++) {
        if (!schema_field(after, before->fields[i].name)) {
            printf("dropped %.*s\n", SLICE_ARGS(before->fields[i].name));
        }
    }
}

static status_t apply_patch(call_t *call, value_t patch, failure_t *err) {
    schema_t before;
    schema_t after;
    value_t answer;
    TRY(read_schema(call, &before, err));
    TRY(ask_with_progress(call, OPERATION_alter, patch, &answer, err));
    /* The alteration is done, even if the schema cannot be read again. */
    if (call->json || read_schema(call, &after, err)) {
        report(call, &answer, "altered");
        return STATUS_OK;
    }
    print_changed_fields(&before, &after, &call->arena);
    if (!slice_equal(before.title, after.title)) {
        printf("the title is now %.*s\n",
               SLICE_ARGS(after.title.size ? after.title : SLICE("none")));
    }
    report(call, &answer,
           record_equal(schema_record(), &before, &after)
               ? "nothing changed, since the schema is like that already"
               : "altered");
    return STATUS_OK;
}

static status_t alter(call_t *call, failure_t *err) {
    const char *path = arguments_text(&call->arguments, FLAG_SCHEMA);
    value_t patch;
    value_t answer;
    TRY(call_expect(call, 0, 0, NULL, err));
    if (arguments_has(&call->arguments, FLAG_CANCEL) == (path != NULL)) {
        return failure_set(err, STATUS_INVALID, "give either --schema FILE or --cancel");
    }
    if (path) {
        TRY(call_read_json(call, path, &patch, err));
        return apply_patch(call, patch, err);
    }
    TRY(call_ask(call, OPERATION_cancel_alter, (value_t){0}, &answer, err));
    report(call, &answer, "no alteration is running");
    return STATUS_OK;
}

/* A collection that is dropped meanwhile needs no rebuild. */
static status_t rebuild_all(call_t *call, value_t *answer, failure_t *err) {
    overview_t overview;
    TRY(call_ask(call, OPERATION_overview, (value_t){0}, answer, err));
    value_t listing = value_clone(answer, &call->arena);
    TRY(overview_decode(&overview, &listing, &call->arena, err));
    *answer = outcome_encode(&(outcome_t){.version = overview.version}, &call->arena);
    for (size_t i = 0; i < overview.collections_count; i++) {
        value_t outcome;
        call->collection = overview.collections[i].name;
        if (!ask_with_progress(call, OPERATION_rebuild, (value_t){0}, &outcome, err)) {
            *answer = outcome;
        } else if (err->code != STATUS_NOT_FOUND) {
            return failure_wrap(err, "collection \"%.*s\"", SLICE_ARGS(call->collection));
        }
    }
    return STATUS_OK;
}

static status_t rebuild(call_t *call, failure_t *err) {
    value_t answer;
    TRY(call_expect(call, 0, 0, NULL, err));
    TRY(arguments_has(&call->arguments, FLAG_COLLECTION)
            ? ask_with_progress(call, OPERATION_rebuild, (value_t){0}, &answer, err)
            : rebuild_all(call, &answer, err));
    report(call, &answer, "nothing is left to rebuild");
    return STATUS_OK;
}

const command_t alter_command = {"alter", "change a collection's schema, while in use",
                                 "DB --schema FILE\nDB --cancel", WITH(SCHEMA) | WITH(CANCEL),
                                 alter};
const command_t rebuild_command = {
    "rebuild", "finish an interrupted alter, and index again what an upgrade has outdated", "DB", 0,
    rebuild};
