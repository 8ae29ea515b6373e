/* `tutti profile`. */
#include <inttypes.h>

#include "clients/cli/command.h"
#include "clients/cli/terminal.h"
#include "core/base/limits.h"
#include "core/input/matrix.h"
#include "proto/api/maintenance.h"

static status_t read_queries(matrix_t *matrix, const char *path, value_t *queries, arena_t *arena,
                             failure_t *err) {
    if (matrix_rows(matrix) > LIMIT_PROFILE_QUERIES) {
        return failure_set(err, STATUS_LIMIT, "%s has %" PRIu64 " vectors, and the limit is %d",
                           path, matrix_rows(matrix), LIMIT_PROFILE_QUERIES);
    }
    *queries = value_sized(VALUE_ARRAY, matrix_rows(matrix), arena);
    for (size_t i = 0; i < queries->count; i++) {
        TRY(matrix_read_base64(matrix, i, &queries->items[i], arena, err));
    }
    return STATUS_OK;
}

static status_t add_queries(call_t *call, const char *path, value_t *request, failure_t *err) {
    matrix_t *matrix;
    value_t queries = {0};
    TRY(call_connect(call, false, err));
    TRY(matrix_open(&matrix, origin_of(path), call->backend->scratch, err));
    status_t status = read_queries(matrix, path, &queries, &call->arena, err);
    matrix_destroy(&matrix);
    value_add(request, "queries", queries, &call->arena);
    return status;
}

static void print_table(const recall_profile_t *table) {
    fputs("recall of ", stdout);
    print_text(stdout, table->field, SIZE_MAX);
    printf(", over %" PRIu32 " queries\n%-9s %5s %10s %7s %7s %7s %7s\n", table->queries, "mode",
           "k", "candidates", "mean", "worst", "assured", "target");
    for (size_t i = 0; i < table->rows_count; i++) {
        const recall_row_t *row = &table->rows[i];
        int padding = 9 - (int)print_text(stdout, row->mode, 9);
        printf("%*s %5" PRIu32 " %10" PRIu32 " %7.4f %7.4f %7.4f", padding, "", row->k,
               row->candidates, row->mean, row->worst, row->assured);
        if (row->target > 0) {
            printf(" %7.4f", row->target);
        }
        putchar('\n');
    }
}

static status_t run(call_t *call, failure_t *err) {
    TRY(call_expect(call, 0, 0, NULL, err));
    value_t request = value_object();
    arguments_copy(&call->arguments, FLAG_FIELD, &request, "field", &call->arena);
    const char *path = arguments_text(&call->arguments, FLAG_QUERY_VECTORS);
    TRY(path ? add_queries(call, path, &request, err) : STATUS_OK);
    value_t answer;
    recall_profile_t table;
    TRY(call_ask(call, OPERATION_profile, request, &answer, err));
    TRY(recall_profile_decode(&table, &answer, &call->arena, err));
    if (call->json) {
        print_json(stdout, &answer);
    } else {
        print_table(&table);
    }
    return STATUS_OK;
}

const command_t profile_command = {"profile", "measure the recall of the approximate vector modes",
                                   "DB [--field FIELD] [--query-vectors FILE]",
                                   WITH(FIELD) | WITH(QUERY_VECTORS), run};
