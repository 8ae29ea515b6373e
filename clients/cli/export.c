/* `tutti export`: pages through one version, in id order. A page that would be too large is asked
 * for again with fewer documents; one document always fits. */
#include "clients/cli/command.h"
#include "clients/cli/terminal.h"
#include "core/base/buffer.h"

enum { PAGE_DOCUMENTS = 500, PAGE_SHRINKAGE = 8, PAGE_TIMEOUT_MS = 600 * 1000 };

/* Without --at-version the request names the version, since there may be a newer one by now. */
static status_t read_schema(call_t *call, value_t version, value_t *schema, failure_t *err) {
    value_t request =
        call->at_version ? (value_t){0} : value_with("at_version", version, &call->arena);
    value_t status;
    TRY(call_ask(call, OPERATION_status, request, &status, err));
    *schema = value_clone(value_get(&status, "schema"), &call->arena);
    return STATUS_OK;
}

static status_t write_schema(const value_t *schema, const char *path, failure_t *err) {
    FILE *file = fopen(path, "we");
    if (!file) {
        return failure_errno(err, "create %s", path);
    }
    print_json(file, schema);
    bool failed = ferror(file);
    return fclose(file) || failed ? failure_errno(err, "write %s", path) : STATUS_OK;
}

/* Unless `schema` is NULL, it gets that of the exported version. */
static status_t export_pages(call_t *call, buffer_t *cursor, value_t *schema, failure_t *err) {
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
        cursor->size = 0;
        buffer_append_slice(cursor, next ? next->text : SLICE(""));
        if (schema && schema->kind == VALUE_NULL) {
            TRY(read_schema(call, *value_get(&response, "version"), schema, err));
        }
        if (cursor->size == 0) {
            return STATUS_OK;
        }
        request.members[0].value = value_text(buffer_slice(cursor));
    }
}

static status_t run(call_t *call, failure_t *err) {
    TRY(call_expect(call, 0, 0, NULL, err));
    buffer_t cursor = {0};
    value_t schema = {0};
    const char *schema_path = arguments_text(&call->arguments, FLAG_SAVE_SCHEMA);
    status_t status = export_pages(call, &cursor, schema_path ? &schema : NULL, err);
    buffer_free(&cursor);
    return !status && schema_path ? write_schema(&schema, schema_path, err) : status;
}

const command_t export_command = {
    "export", "print every document, vectors included, as JSON Lines",
    "DB [--filter EXPR] [--save-schema FILE] [--at-version N]",
    WITH(FILTER) | WITH(SAVE_SCHEMA) | WITH(NO_VECTORS) | WITH(AT_VERSION), run};
