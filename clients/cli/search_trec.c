#include <inttypes.h>

#include "clients/cli/search.h"
#include "core/base/number.h"
#include "core/input/json_rows.h"
#include "core/input/matrix.h"

typedef struct {
    stream_t *queries;
    const char *vectors_path;
    matrix_t *vectors;
    slice_t embedded;
    uint64_t count;
    arena_t arena;
    buffer_t lines;
} trec_t;

static status_t append_column(buffer_t *line, slice_t id, failure_t *err) {
    for (size_t i = 0; i < id.size; i++) {
        if ((uint8_t)id.data[i] <= ' ') {
            return failure_set(err, STATUS_INVALID,
                               "the id \"%.*s\" has white space, which a TREC run cannot hold",
                               SLICE_ARGS(id));
        }
    }
    buffer_append_slice(line, id);
    return STATUS_OK;
}

static status_t print_run(trec_t *trec, slice_t query, const value_t *hits, failure_t *err) {
    buffer_t *lines = &trec->lines;
    for (size_t i = 0; i < hits->count; i++) {
        lines->size = 0;
        TRY(append_column(lines, query, err));
        buffer_printf(lines, " Q0 ");
        TRY(append_column(lines, value_get(&hits->items[i], "id")->text, err));
        buffer_printf(lines, " %zu ", i + 1);
        number_append_float32(lines, (float)value_number(value_get(&hits->items[i], "score")));
        buffer_printf(lines, " tutti");
        puts(lines->data);
    }
    return STATUS_OK;
}

static status_t query_id(const value_t *query, slice_t *id, arena_t *arena, failure_t *err) {
    const value_t *value = value_get(query, value_get(query, "_id") ? "_id" : "id");
    if (!value || !(value->kind == VALUE_INT || (value->kind == VALUE_TEXT && value->text.size))) {
        return failure_set(err, STATUS_INVALID, "the query has no \"_id\"");
    }
    *id = value->kind == VALUE_INT ? arena_printf(arena, "%" PRId64, value->integer) : value->text;
    return STATUS_OK;
}

static status_t next_vector(trec_t *trec, value_t *values, failure_t *err) {
    if (trec->count == matrix_rows(trec->vectors)) {
        return failure_set(err, STATUS_INVALID, "%s has only %" PRIu64 " vectors",
                           trec->vectors_path, trec->count);
    }
    return matrix_read_base64(trec->vectors, trec->count, values, &trec->arena, err);
}

static status_t run_query(call_t *call, trec_t *trec, const value_t *query, failure_t *err) {
    slice_t id = {0};
    TRY(query_id(query, &id, &trec->arena, err));
    const value_t *text = value_get(query, "text");
    if (text ? text->kind != VALUE_TEXT : !trec->vectors) {
        return failure_set(err, STATUS_INVALID, "the query's \"text\" must be a string");
    }
    value_t values = {0};
    if (trec->vectors) {
        TRY(next_vector(trec, &values, err));
    }
    bool has_words = text && (text->text.size || !trec->vectors);
    value_t request;
    TRY(search_request_of(call, has_words ? text->text : (slice_t){0}, trec->embedded, values,
                          &request, &trec->arena, err));
    value_add(&request, "select", value_array(), &trec->arena);
    value_t response;
    TRY(call_ask(call, OPERATION_search, request, &response, err));
    return print_run(trec, id, value_get(&response, "hits"), err);
}

static status_t run_queries(call_t *call, trec_t *trec, const char *path, failure_t *err) {
    TRY(call_connect(call, false, err));
    TRY(search_find_embedded(call, &trec->embedded, err));
    TRY(stream_open_text(&trec->queries, origin_of(path), NULL, err));
    json_rows_t queries = json_rows_of(trec->queries);
    if (trec->vectors_path) {
        TRY(matrix_open(&trec->vectors, origin_of(trec->vectors_path), call->backend->scratch,
                        err));
    }
    for (bool found = true;; trec->count++) {
        arena_reset(&trec->arena);
        value_t query;
        TRY(json_rows_next(&queries, &query, &found, &trec->arena, err));
        if (!found) {
            break;
        }
        if (run_query(call, trec, &query, err)) {
            return failure_wrap(err, "%s line %" PRIu64, path, queries.row_line);
        }
    }
    if (trec->vectors && matrix_rows(trec->vectors) != trec->count) {
        return failure_set(err, STATUS_INVALID,
                           "%s has %" PRIu64 " vectors, and %s has %" PRIu64 " queries",
                           trec->vectors_path, matrix_rows(trec->vectors), path, trec->count);
    }
    return STATUS_OK;
}

status_t search_trec(call_t *call, failure_t *err) {
    const char *path = arguments_text(&call->arguments, FLAG_QUERIES);
    if (!path || !arguments_has(&call->arguments, FLAG_TREC)) {
        return failure_set(err, STATUS_INVALID, "a TREC run needs both --queries FILE and --trec");
    }
    trec_t trec = {.vectors_path = arguments_text(&call->arguments, FLAG_QUERY_VECTORS)};
    status_t status = run_queries(call, &trec, path, err);
    stream_destroy(&trec.queries);
    matrix_destroy(&trec.vectors);
    arena_free(&trec.arena);
    buffer_free(&trec.lines);
    return status;
}
