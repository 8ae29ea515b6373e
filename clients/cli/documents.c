/* `tutti get` and `tutti delete`. */
#include "clients/cli/command.h"
#include "clients/cli/terminal.h"
#include "proto/api/search.h"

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

static status_t delete_documents(call_t *call, failure_t *err) {
    const arguments_t *arguments = &call->arguments;
    const char *where = arguments_text(arguments, FLAG_WHERE);
    TRY(call_expect(call, where ? 0 : 1, where ? 0 : SIZE_MAX, "the ids to delete, or --where,",
                    err));
    value_t request =
        value_with(where ? "delete_where" : "delete",
                   where ? value_text(slice_of(where)) : operands_of(call), &call->arena);
    value_t answer;
    TRY(call_ask(call, OPERATION_write, request, &answer, err));
    return call_report(call, &answer, err);
}

const command_t get_command = {"get", "print documents, one a line, as JSON", "DB ID...",
                               WITH(NO_VECTORS), get};
const command_t delete_command = {"delete", "delete documents, by id or by a filter",
                                  "DB ID...\nDB --where EXPR", WITH(WHERE), delete_documents};
