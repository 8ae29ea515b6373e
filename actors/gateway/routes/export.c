/* An export pages through a search, whose cursor pins one version. The next page is requested once
 * the last has been sent, so a slow client costs one page of memory. The response begins only with
 * the first page, so that most failures still get their HTTP status. */
#include "actors/gateway/routes/handlers.h"

enum { PAGE_DOCUMENTS = 500, PAGE_BYTES = 4 << 20, PAGE_TIMEOUT_MS = 600 * 1000 };

static continuation_fn send_page;

static status_t ask_page(exchange_t *exchange, failure_t *err) {
    arena_t *arena = &exchange->arena;
    value_t request = value_clone(&exchange->query, arena);
    if (exchange->export.cursor.size) {
        value_add(&request, "after", value_text(buffer_slice(&exchange->export.cursor)), arena);
    }
    value_add(&request, "k", value_int(exchange->export.page_documents), arena);
    value_add(&request, "select", value_text(SLICE("*")), arena);
    value_add(&request, "timeout_ms", value_int(PAGE_TIMEOUT_MS), arena);
    return exchange_ask_packed(exchange, MESSAGE_search, request, send_page, err);
}

/* Pages aim at PAGE_BYTES. A page that exceeds the response limit is requested again with fewer
 * documents; a single document always fits. */
static status_t send_page(exchange_t *exchange, const answer_t *answer, failure_t *err) {
    enum { SHRINKAGE = 8 };
    int64_t *documents = &exchange->export.page_documents;
    if (answer->failure.code == STATUS_LIMIT && *documents > 1) {
        *documents = MAXIMUM(*documents / SHRINKAGE, 1);
        return ask_page(exchange, err);
    }
    TRY(answer_check(answer, err));
    int64_t fitting = *documents * PAGE_BYTES / (int64_t)exchange->packed.size;
    *documents = MAXIMUM(MINIMUM(fitting, PAGE_DOCUMENTS), 1);
    if (!exchange->response.status) {
        exchange_set_version(exchange);
    }
    slice_t hits = pack_member(exchange->packed, "hits");
    for (size_t left = pack_enter(&hits); left; left--) {
        exchange_add_line(exchange, pack_member(pack_take(&hits), "document"));
    }
    slice_t next = pack_member(exchange->packed, "next");
    if (next.size) {
        exchange->export.cursor.size = 0;
        buffer_append_slice(&exchange->export.cursor, pack_scalar(next).text);
    }
    exchange_send_lines(exchange, "application/x-ndjson", next.size ? ask_page : NULL);
    return STATUS_OK;
}

status_t handle_export(exchange_t *exchange, failure_t *err) {
    exchange->export.page_documents = PAGE_DOCUMENTS;
    return ask_page(exchange, err);
}
