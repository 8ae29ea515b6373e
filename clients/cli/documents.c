/* `tutti get` and `tutti delete`. */
#include <inttypes.h>

#include "clients/cli/command.h"
#include "clients/cli/terminal.h"
#include "proto/api/search.h"
#include "proto/api/write.h"

static value_t operands_of(call_t *call) {
    value_t ids = value_array();
    for (size_t i = 0; i < call->arguments.operand_count; i++) {
        value_append(&ids, value_text(slice_of(call->arguments.operands[i])), &call->arena);
    }
    return ids;
}

static status_t get(call_t *call, failure_t *err) {
    const arguments_t *arguments = &call->arguments;
    TRY(call_expect(call, 1, SIZE_MAX, "the ids to get", err));
    value_t request = value_with("ids", operands_of(call), &call->arena);
    if (arguments_has(arguments, FLAG_NO_VECTORS)) {
        value_add(&request, "vectors", value_bool(false), &call->arena);
    }
    value_t answer;
    TRY(call_ask(call, OPERATION_get, request, &answer, err));

    get_results_t results;
    TRY(get_results_decode(&results, &answer, &call->arena, err));
    const value_t *documents = &results.documents;
    const char *first_missing = NULL;
    size_t missing = 0;
    for (size_t i = 0; i < documents->count; i++) {
        if (documents->items[i].kind != VALUE_NULL) {
            print_json(stdout, &documents->items[i]);
        } else if (missing++ == 0) {
            first_missing = arguments->operands[i];
        }
    }
    if (missing > 1) {
        return failure_set(err, STATUS_NOT_FOUND,
                           "there is no document \"%s\", nor %zu more of the ids", first_missing,
                           missing - 1);
    }
    return missing
               ? failure_set(err, STATUS_NOT_FOUND, "there is no document \"%s\"", first_missing)
               : STATUS_OK;
}

static status_t report_dry_run(call_t *call, const value_t *answer, failure_t *err) {
    write_outcome_t outcome;
    TRY(write_outcome_decode(&outcome, answer, &call->arena, err));
    if (call->json) {
        print_json(stdout, answer);
        return STATUS_OK;
    }
    printf("dry run at version %" PRIu64 ": %" PRIu64 " would be deleted\n", outcome.version,
           outcome.deleted);
    for (size_t i = 0; i < outcome.ids.count; i++) {
        fputs("  ", stdout);
        print_line(stdout, outcome.ids.items[i].text);
    }
    if (outcome.deleted > outcome.ids.count) {
        printf("  and %" PRIu64 " more\n", outcome.deleted - outcome.ids.count);
    }
    return STATUS_OK;
}

static status_t delete_documents(call_t *call, failure_t *err) {
    const arguments_t *arguments = &call->arguments;
    const char *where = arguments_text(arguments, FLAG_WHERE);
    TRY(call_expect(call, where ? 0 : 1, where ? 0 : SIZE_MAX, "the ids to delete, or --where,",
                    err));
    value_t request =
        value_with(where ? "delete_where" : "delete",
                   where ? value_text(slice_of(where)) : operands_of(call), &call->arena);
    TRY(call_add_condition(call, &request, err));
    bool is_dry_run = arguments_has(arguments, FLAG_DRY_RUN);
    if (is_dry_run) {
        value_add(&request, "dry_run", value_bool(true), &call->arena);
    }
    value_t answer;
    TRY(call_ask(call, OPERATION_write, request, &answer, err));
    return is_dry_run ? report_dry_run(call, &answer, err) : call_report(call, &answer, err);
}

const command_t get_command = {"get", "print documents, one a line, as JSON", "DB ID...",
                               WITH(NO_VECTORS) | WITH(AT_VERSION), get};
const command_t delete_command = {"delete", "delete documents, by id or by a filter",
                                  "DB ID... [--dry-run]\nDB --where EXPR [--dry-run]",
                                  WITH(WHERE) | WITH(DRY_RUN) | WITH(IF_VERSION), delete_documents};
