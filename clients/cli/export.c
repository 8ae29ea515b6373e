/* `tutti export`: pages through one version, in id order. A page that would be too large is asked
 * for again with fewer documents; one document always fits. */
#include "clients/cli/command.h"
#include "clients/cli/terminal.h"
#include "core/base/buffer.h"

enum { PAGE_DOCUMENTS = 500, PAGE_SHRINKAGE = 8, PAGE_TIMEOUT_MS = 600 * 1000 };

static status_t write_schema(call_t *call, const char *path, failure_t *err) {
    value_t status;
    TRY(call_ask(call, OPERATION_status, (value_t){0}, &status, err));
    FILE *file = fopen(path, "we");
    if (!file) {
        return failure_errno(err, "create %s", path);
    }
    print_json(file, value_get(&status, "schema"));
    bool failed = ferror(file);
    return fclose(file) || failed ? failure_errno(err, "write %s", path) : STATUS_OK;
}

static status_t export_pages(call_t *call, buffer_t *cursor, failure_t *err) {
    arena_t *arena = &call->arena;
    value_t request = value_with("after", (value_t){0}, arena);
    value_add(&request, "k", value_int(PAGE_DOCUMENTS), arena);
    if (!arguments_has(&call->arguments, FLAG_NO_VECTORS)) {
        value_add(&request, "select", value_text(SLICE("*")), arena);
    }
    value_add(&request, "timeout_ms", value_int(PAGE_TIMEOUT_MS), arena);
    arguments_copy(&call->arguments, FLAG_FILTER, &request, "filter", arena);
    int64_t *k = &request.members[1].value.integer;
    for (;;) {
        value_t response;
        status_t status = call_ask(call, OPERATION_search, request, &response, err);
        if (status == STATUS_LIMIT && *k > 1) {
            *k = MAXIMUM(*k / PAGE_SHRINKAGE, 1);
            continue;
        }
        TRY(status);
        *k = MINIMUM(2 * *k, PAGE_DOCUMENTS);
        const value_t *hits = value_get(&response, "hits");
        for (size_t i = 0; i < hits->count; i++) {
            const value_t *document = value_get(&hits->items[i], "document");
            if (!document) {
                return failure_set(err, STATUS_MISMATCH, "a hit came without its document");
            }
            print_json(stdout, document);
        }
        TRY(terminal_flush(err));
        const value_t *next = value_get(&response, "next");
        if (!next) {
            return STATUS_OK;
        }
        cursor->size = 0;
        buffer_append_slice(cursor, next->text);
        request.members[0].value = value_text(buffer_slice(cursor));
    }
}

static status_t run(call_t *call, failure_t *err) {
    TRY(call_expect(call, 0, 0, NULL, err));
    buffer_t cursor = {0};
    status_t status = export_pages(call, &cursor, err);
    buffer_free(&cursor);
    /* The schema is read after the documents, so that it has all their fields. */
    const char *schema_path = arguments_text(&call->arguments, FLAG_SAVE_SCHEMA);
    return !status && schema_path ? write_schema(call, schema_path, err) : status;
}

const command_t export_command = {"export", "print every document, vectors included, as JSON Lines",
                                  "DB [--filter EXPR] [--save-schema FILE]",
                                  WITH(FILTER) | WITH(SAVE_SCHEMA) | WITH(NO_VECTORS), run};
