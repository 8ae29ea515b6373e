/* `tutti versions`, `tutti restore` and `tutti rename`. */
#include <inttypes.h>

#include "clients/cli/command.h"
#include "clients/cli/terminal.h"
#include "proto/api/history.h"

static void print_count(uint64_t count, const char *what) {
    if (count) {
        printf(", %" PRIu64 " %s", count, what);
    }
}

static void print_change(const collection_change_t *change) {
    print_text(stdout, change->collection, SIZE_MAX);
    fputs(": ", stdout);
    print_text(stdout, change->kind, SIZE_MAX);
    if (change->restored) {
        printf(" to version %" PRIu64, change->restored);
    }
    if (change->from.size || change->to.size) {
        fputs(change->to.size ? " to " : " from ", stdout);
        print_text(stdout, change->to.size ? change->to : change->from, SIZE_MAX);
    }
    print_count(change->added, "added");
    print_count(change->replaced, "replaced");
    print_count(change->deleted, "deleted");
}

static void print_version(const kept_version_t *version, int digits) {
    printf("%*" PRIu64 "  ", digits, version->version);
    print_text(stdout, version->time, SIZE_MAX);
    for (size_t i = 0; i < version->changes_count; i++) {
        fputs(i ? "; " : "  ", stdout);
        print_change(&version->changes[i]);
    }
    puts(version->changes_count ? ""
         : version->unrecorded  ? "  not recorded"
                                : "  no collection changed");
}

/* Joins pages until `list` has `most` versions, or all of them. */
static status_t gather_versions(call_t *call, versions_request_t request, uint32_t most,
                                version_list_t *list, failure_t *err) {
    arena_t *arena = &call->arena;
    do {
        value_t answer;
        version_list_t page;
        request.limit = MINIMUM(most, LIMIT_LISTED_VERSIONS);
        TRY(call_ask(call, OPERATION_versions, versions_request_encode(&request, arena), &answer,
                     err));
        answer = value_clone(&answer, arena);
        TRY(version_list_decode(&page, &answer, arena, err));
        size_t taken = MINIMUM(page.versions_count, most - list->versions_count);
        for (size_t i = 0; i < taken; i++) {
            arena_push(arena, list->versions, list->versions_count, page.versions[i]);
        }
        list->oldest = page.oldest;
        list->next = taken < page.versions_count ? page.versions[taken - 1].version : page.next;
        request.before = value_count(list->next);
    } while (list->next && list->versions_count < most);
    return STATUS_OK;
}

static status_t versions(call_t *call, failure_t *err) {
    const arguments_t *arguments = &call->arguments;
    versions_request_t request = {0};
    uint32_t most = UINT32_MAX;
    TRY(call_expect(call, 0, 0, NULL, err));
    TRY(arguments_version(arguments, FLAG_BEFORE, &request.before, err));
    TRY(arguments_number(arguments, FLAG_LIMIT, 1, UINT32_MAX, &most, err));
    if (arguments_has(arguments, FLAG_COLLECTION)) {
        TRY(collection_check_name(call->collection, err));
        request.collection = call->collection;
    }
    version_list_t list = {0};
    TRY(gather_versions(call, request, most, &list, err));
    if (call->json) {
        value_t value = version_list_encode(&list, &call->arena);
        print_json(stdout, &value);
        return STATUS_OK;
    }
    if (list.versions_count == 0 && request.collection.size) {
        fprintf(stderr, "note: none of these versions changed a collection \"%.*s\"\n",
                SLICE_ARGS(request.collection));
    }
    for (size_t i = 0; i < list.versions_count; i++) {
        print_version(&list.versions[i], snprintf(NULL, 0, "%" PRIu64, list.versions->version));
    }
    return STATUS_OK;
}

static status_t commit(call_t *call, operation_id_t operation, value_t request, failure_t *err) {
    TRY(call_add_condition(call, &request, err));
    value_t answer;
    TRY(call_ask(call, operation, request, &answer, err));
    return call_report(call, &answer, err);
}

static status_t restore(call_t *call, failure_t *err) {
    value_t version = {0};
    TRY(call_expect(call, 0, 0, NULL, err));
    TRY(arguments_version(&call->arguments, FLAG_VERSION, &version, err));
    if (!version.kind) {
        return failure_set(err, STATUS_INVALID,
                           "say which version, with --version N; `tutti versions` lists them");
    }
    return commit(call, OPERATION_restore, value_with("version", version, &call->arena), err);
}

static status_t rename_collection(call_t *call, failure_t *err) {
    TRY(call_expect(call, 1, 1, "the new name", err));
    value_t request =
        value_with("to", value_text(slice_of(*call->arguments.operands)), &call->arena);
    value_add(&request, "replace", value_bool(arguments_has(&call->arguments, FLAG_REPLACE)),
              &call->arena);
    return commit(call, OPERATION_rename, request, err);
}

const command_t versions_command = {
    "versions", "list the versions that are kept, and what each changed in any collection",
    "DB [--before N] [--limit N]", WITH(BEFORE) | WITH(LIMIT), versions};
const command_t restore_command = {"restore",
                                   "put a collection back as it was at an earlier version",
                                   "DB --version N", WITH(VERSION) | WITH(IF_VERSION), restore};
const command_t rename_command = {"rename", "give a collection another name, atomically",
                                  "DB NEW [--collection OLD] [--replace]",
                                  WITH(REPLACE) | WITH(IF_VERSION), rename_collection};
