/* A request borrows an idle connection, or opens one, and retries on it. The backoff is exponential
 * with jitter: each pause is drawn from the upper half of a span that doubles, so that clients
 * which were turned away together do not come back together. */
#include "core/io/http/http.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <strings.h>
#include <time.h>

#include "core/base/cancel.h"
#include "core/base/environment.h"
#include "core/base/host.h"
#include "core/base/memory.h"
#include "core/base/system.h"
#include "core/io/http/connection.h"
#include "core/io/http/retry_after.h"

#define FIRST_PAUSE_NS (100 * MILLISECOND_NS)

enum {
    TRIES = 8,
    STALL_TIMEOUT_S = 30,
    LOCAL_TRIES = 3,
    LOCAL_STALL_TIMEOUT_S = 2,
    LONGEST_PAUSE_S = 30,
    MOST_DOUBLINGS = 16, /* enough to reach the longest pause */
};

struct http {
    int64_t tries;
    int64_t stall_timeout_s;
    pthread_mutex_t lock;
    LIST(http_connection_t *) idle;
};

status_t http_open(http_t **out, failure_t *err) {
    http_t http = {.tries = TRIES, .stall_timeout_s = STALL_TIMEOUT_S};
    TRY(environment_number("TUTTI_STORE_TRIES", 1, 30, &http.tries, err));
    TRY(environment_number("TUTTI_STORE_TIMEOUT_S", 1, 3600, &http.stall_timeout_s, err));
    *out = memcpy(zalloc(sizeof http), &http, sizeof http);
    pthread_mutex_init(&(*out)->lock, NULL);
    return STATUS_OK;
}

void http_destroy(http_t **http) {
    if (*http) {
        for (size_t i = 0; i < (*http)->idle.count; i++) {
            http_connection_destroy(&(*http)->idle.items[i]);
        }
        free((*http)->idle.items);
        pthread_mutex_destroy(&(*http)->lock);
        free(*http);
        *http = NULL;
    }
}

bool http_is_transient(const http_response_t *response) {
    int status = response->status;
    return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
}

int64_t http_backoff_ns(int tries) {
    int64_t half_ns = (FIRST_PAUSE_NS / 2) << (MINIMUM(tries, MOST_DOUBLINGS) - 1);
    int64_t drawn_ns = half_ns + (int64_t)(entropy_u64() % (uint64_t)half_ns);
    return MINIMUM(drawn_ns, LONGEST_PAUSE_S * SECOND_NS);
}

void http_sleep(int64_t pause_ns) {
    int64_t end_ns = clock_now_ns() + pause_ns;
    for (; pause_ns > 0 && !cancel_requested(); pause_ns = end_ns - clock_now_ns()) {
        nanosleep(&(struct timespec){0, MINIMUM(pause_ns, CANCEL_POLL_MS * MILLISECOND_NS)}, NULL);
    }
}

void http_pause(int tries, const http_response_t *response) {
    int64_t backoff_ns = http_backoff_ns(tries);
    int64_t asked_ns = MINIMUM(retry_after_ns(response), LONGEST_PAUSE_S * SECOND_NS);
    http_sleep(MAXIMUM(backoff_ns, asked_ns));
}

/* The host and the port. */
static slice_t server_of(const char *url) {
    const char *slashes = strstr(url, "://");
    const char *start = slashes ? slashes + strlen("://") : url;
    slice_t authority = {start, strcspn(start, "/?#")};
    const char *at = memrchr(start, '@', authority.size);
    return at ? slice_from(authority, (size_t)(at + 1 - start)) : authority;
}

static status_t sign_copy(const http_request_t *request, http_request_t *copy, arena_t *arena,
                          failure_t *err) {
    *copy = *request;
    copy->headers = (http_headers_t){0};
    for (size_t i = 0; i < request->headers.count; i++) {
        arena_push(arena, copy->headers.items, copy->headers.count, request->headers.items[i]);
    }
    return request->sign ? request->sign(request->context, copy, arena, err) : STATUS_OK;
}

static bool should_retry(const http_request_t *request, const http_response_t *response,
                         arena_t *arena) {
    return request->is_transient ? request->is_transient(request->context, response, arena)
                                 : http_is_transient(response);
}

static status_t keep_trying(const http_t *http, http_connection_t *connection,
                            const http_request_t *request, http_response_t *out, arena_t *arena,
                            failure_t *err) {
    int64_t most_tries = request->is_local ? LOCAL_TRIES : http->tries;
    long stall_timeout_s = request->is_local ? LOCAL_STALL_TIMEOUT_S : http->stall_timeout_s;
    most_tries = request->tries ? request->tries : most_tries;
    stall_timeout_s = request->timeout_s ? request->timeout_s : stall_timeout_s;
    for (int tries = 1;; tries++) {
        http_request_t copy;
        TRY(cancel_check(err));
        TRY(sign_copy(request, &copy, arena, err));
        status_t status = http_connection_send(connection, &copy, stall_timeout_s, out, arena, err);
        bool again = status ? status == STATUS_UNAVAILABLE : should_retry(request, out, arena);
        if (!again || tries == most_tries) {
            slice_t server = server_of(copy.url);
            return status ? failure_wrap(err, "ask %.*s (try %d)", SLICE_ARGS(server), tries)
                          : STATUS_OK;
        }
        http_pause(tries, out);
    }
}

status_t http_send(http_t *http, const http_request_t *request, http_response_t *out,
                   arena_t *arena, failure_t *err) {
    pthread_mutex_lock(&http->lock);
    http_connection_t *connection = http->idle.count ? http->idle.items[--http->idle.count] : NULL;
    pthread_mutex_unlock(&http->lock);
    TRY(connection ? STATUS_OK : http_connection_open(&connection, err));
    status_t status = keep_trying(http, connection, request, out, arena, err);
    pthread_mutex_lock(&http->lock);
    list_push(&http->idle, connection);
    pthread_mutex_unlock(&http->lock);
    return status;
}

static status_t code_of(const http_response_t *response) {
    switch (response->status) {
    case 401:
    case 403:
        return STATUS_FORBIDDEN;
    case 404:
        return STATUS_NOT_FOUND;
    case 412:
        return STATUS_CONFLICT;
    default:
        return http_is_transient(response) ? STATUS_UNAVAILABLE : STATUS_IO;
    }
}

const failure_t *http_format_status_failure(failure_t *err, const http_response_t *response,
                                            slice_t reason) {
    return failure_format(err, code_of(response), "HTTP %d%s%.*s", response->status,
                          reason.size ? ", " : "", (int)MINIMUM(reason.size, 400),
                          reason.size ? reason.data : "");
}

void http_add_header(http_headers_t *headers, const char *name, const char *value, arena_t *arena) {
    arena_push(arena, headers->items, headers->count, (struct http_header){name, value});
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const struct http_header *)a)->name, ((const struct http_header *)b)->name);
}

void http_sort_headers(http_headers_t *headers) {
    sort_array(headers->items, headers->count, sizeof *headers->items, compare_names);
}

const char *http_header(const http_headers_t *headers, const char *name) {
    for (size_t i = 0; i < headers->count; i++) {
        if (strcasecmp(headers->items[i].name, name) == 0) {
            return headers->items[i].value;
        }
    }
    return NULL;
}

const char *http_escape(slice_t text, const char *unescaped, arena_t *arena) {
    char *escaped = arena_alloc(arena, text.size + 1, 3);
    char *out = escaped;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (is_plain_name((slice_t){&c, 1}) || c == '~' || (c && strchr(unescaped, c))) {
            *out++ = c;
        } else {
            out += sprintf(out, "%%%02X", (unsigned char)c);
        }
    }
    return escaped;
}

const char *http_unescape(slice_t text, arena_t *arena) {
    char *plain = arena_array(arena, char, text.size + 1);
    for (size_t from = 0, to = 0; from < text.size; from++, to++) {
        const char *at = text.data + from;
        plain[to] = *at;
        if (*at == '%' && from + 2 < text.size && isxdigit((uint8_t)at[1]) &&
            isxdigit((uint8_t)at[2])) {
            plain[to] = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            from += 2;
        }
    }
    return plain;
}

int64_t http_date_ns(const char *text) {
    struct tm fields = {0};
    time_t seconds = text && strptime(text, "%a, %d %b %Y %T GMT", &fields) ? timegm(&fields) : 0;
    return seconds > 0 && seconds < INT64_MAX / SECOND_NS ? seconds * SECOND_NS : 0;
}
