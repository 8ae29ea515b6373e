/* `tutti analyze`. */
#include "clients/cli/command.h"
#include "clients/cli/terminal.h"

static status_t run(call_t *call, failure_t *err) {
    const arguments_t *arguments = &call->arguments;
    TRY(call_expect(call, 1, SIZE_MAX, "the text to analyse", err));
    TRY(arguments_exclude(arguments, FLAG_FIELD, WITH(ANALYZER), err));
    value_t request =
        value_with("text", value_text(arguments_words(arguments, &call->arena)), &call->arena);
    arguments_copy(arguments, FLAG_FIELD, &request, "field", &call->arena);
    arguments_copy(arguments, FLAG_ANALYZER, &request, "analyzer", &call->arena);
    value_t answer;
    TRY(call_ask(call, OPERATION_analyze, request, &answer, err));
    if (call->json) {
        print_json(stdout, &answer);
        return STATUS_OK;
    }
    const value_t *tokens = value_get(&answer, "tokens");
    for (size_t i = 0; i < tokens->count; i++) {
        print_value(stdout, value_get(&tokens->items[i], "word"), SIZE_MAX);
        putchar('\n');
    }
    /* Only the words go to standard output, which programs read. */
    const value_t *terms = value_get(&answer, "terms");
    for (size_t i = 0; terms && i < terms->count; i++) {
        fputs(i ? " " : "also found by: ", stderr);
        print_value(stderr, value_get(&terms->items[i], "word"), SIZE_MAX);
        fputs(i + 1 < terms->count ? "" : "\n", stderr);
    }
    return STATUS_OK;
}

const command_t analyze_command = {
    "analyze", "show the words that a text is indexed and searched as",
    "DB TEXT [--field FIELD | --analyzer NAME]", WITH(FIELD) | WITH(ANALYZER), run};
