#include "actors/gateway/server/connection.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "actors/gateway/server/exchange.h"
#include "core/base/system.h"

enum {
    WRITE_BYTES = 1 << 20,
    PROGRESS_BYTES = 64 << 10,
    /* Reading continues during a request, to notice a hang-up, until this much input waits. */
    READ_AHEAD_BYTES = 8 << 10,
    COPIED_BYTES = 8 << 10, /* larger output is passed by reference */
};

static void enter(connection_t *connection, connection_state_t state) {
    connection->state = state;
    connection->active_ns = connection->progress_ns = clock_now_ns();
    connection->moved_bytes = 0;
}

static void count_progress(connection_t *connection, size_t bytes) {
    connection->active_ns = clock_now_ns();
    connection->moved_bytes += bytes;
    if (connection->moved_bytes >= PROGRESS_BYTES) {
        connection->moved_bytes = 0;
        connection->progress_ns = connection->active_ns;
    }
}

static void on_output_changed(struct evbuffer *output, const struct evbuffer_cb_info *info,
                              void *context) {
    (void)output;
    if (info->n_deleted) {
        count_progress(context, info->n_deleted);
    }
}

static bool is_reading(const connection_t *connection) {
    return connection->state == CONNECTION_HEAD || connection->state == CONNECTION_BODY ||
           connection->state == CONNECTION_LINGERING;
}

static void read_head(connection_t *connection, slice_t *input) {
    bool was_idle = !connection->head.size;
    if (!http_head_gather(&connection->head, input)) {
        if (was_idle && connection->head.size && connection->authenticated) {
            enter(connection, CONNECTION_HEAD);
        }
        return;
    }
    connection->state = CONNECTION_HELD;
    connection->exchange = exchange_new(connection);
    exchange_begin(connection->exchange, buffer_slice(&connection->head));
    buffer_free(&connection->head);
}

static void read_body(connection_t *connection, slice_t *input) {
    http_body_t *body = &connection->exchange->received;
    size_t before = body->bytes.size;
    failure_t failure;
    status_t status = http_body_feed(body, input, connection->body_limit, &failure);
    count_progress(connection, body->bytes.size - before);
    if (status || body->state == BODY_DONE || http_body_exceeds(body, connection->body_limit)) {
        connection->state = CONNECTION_HELD;
        exchange_received(connection->exchange, status ? &failure : NULL);
    }
}

static void read_input(connection_t *connection, struct evbuffer *input) {
    for (struct evbuffer_iovec first; is_reading(connection) && evbuffer_get_length(input) &&
                                      evbuffer_peek(input, 1, NULL, &first, 1) > 0;) {
        slice_t rest = {first.iov_base, first.iov_len};
        if (connection->state == CONNECTION_HEAD) {
            read_head(connection, &rest);
        } else if (connection->state == CONNECTION_BODY) {
            read_body(connection, &rest);
        } else {
            connection->active_ns = clock_now_ns();
            rest.size = 0;
        }
        evbuffer_drain(input, first.iov_len - rest.size);
    }
}

/* Makes all the progress that the buffers allow. May destroy the connection. */
static void advance(connection_t *connection) {
    struct bufferevent *stream = connection->stream;
    struct evbuffer *input = bufferevent_get_input(stream);
    if (connection->state == CONNECTION_SENDING &&
        !evbuffer_get_length(bufferevent_get_output(stream))) {
        connection->state = CONNECTION_HELD;
        exchange_sent(connection->exchange);
    }
    read_input(connection, input);
    /* A client that has closed its side has hung up, but it still gets a response that is ready. */
    if (connection->state == CONNECTION_CUT ||
        (connection->input_ended && connection->state != CONNECTION_SENDING)) {
        connection_destroy(connection);
        return;
    }
    bool reads = !connection->input_ended && evbuffer_get_length(input) < READ_AHEAD_BYTES;
    if (reads != ((bufferevent_get_enabled(stream) & EV_READ) != 0)) {
        (reads ? bufferevent_enable : bufferevent_disable)(stream, EV_READ);
    }
}

static void on_transfer(struct bufferevent *stream, void *context) {
    (void)stream;
    advance(context);
}

static void on_wake(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    advance(context);
}

static void on_event(struct bufferevent *stream, short what, void *context) {
    (void)stream;
    connection_t *connection = context;
    if (what & BEV_EVENT_CONNECTED) {
        return;
    }
    connection->input_ended = true;
    if (what & BEV_EVENT_ERROR || what & BEV_EVENT_WRITING || connection->server->tls) {
        connection->state = CONNECTION_CUT;
    }
    advance(connection);
}

void connection_open(server_t *server, int fd, peer_name_t peer) {
    struct event_base *base = server->base;
    connection_t *connection = zalloc(sizeof *connection);
    *connection = (connection_t){
        .server = server,
        .index = server->connections.count,
        .peer = peer,
        .stream = server->tls ? bufferevent_openssl_socket_new(base, fd, SSL_new(server->tls),
                                                               BUFFEREVENT_SSL_ACCEPTING,
                                                               BEV_OPT_CLOSE_ON_FREE)
                              : bufferevent_socket_new(base, fd, BEV_OPT_CLOSE_ON_FREE),
        .wake = event_new(base, -1, 0, on_wake, connection),
    };
    struct bufferevent *stream = connection->stream;
    if (!stream || !connection->wake ||
        !evbuffer_add_cb(bufferevent_get_output(stream), on_output_changed, connection)) {
        abort(); /* memory is exhausted */
    }
    enter(connection, CONNECTION_HEAD);
    list_push(&server->connections, connection);
    bufferevent_set_max_single_write(stream, WRITE_BYTES);
    bufferevent_setcb(stream, on_transfer, on_transfer, on_event, connection);
    bufferevent_enable(stream, EV_READ);
}

void connection_destroy(connection_t *connection) {
    server_t *server = connection->server;
    if (connection->exchange) {
        exchange_abandon(connection->exchange);
    }
    connection_t *last = server->connections.items[--server->connections.count];
    server->connections.items[last->index = connection->index] = last;
    server->authenticated_count -= connection->authenticated;
    evbuffer_remove_cb(bufferevent_get_output(connection->stream), on_output_changed, connection);
    bufferevent_free(connection->stream);
    event_free(connection->wake);
    buffer_free(&connection->head);
    free(connection);
}

void connection_read_body(connection_t *connection, size_t most) {
    enter(connection, CONNECTION_BODY);
    connection->body_limit = most;
    event_active(connection->wake, 0, 0);
}

static void free_sent(const void *data, size_t size, void *allocation) {
    (void)data, (void)size;
    free(allocation);
}

void connection_append(connection_t *connection, buffer_t *bytes) {
    struct evbuffer *output = bufferevent_get_output(connection->stream);
    if (bytes->size > COPIED_BYTES) {
        if (evbuffer_add_reference(output, bytes->data, bytes->size, free_sent, bytes->data)) {
            abort(); /* memory is exhausted */
        }
        *bytes = (buffer_t){0};
    } else if (bytes->size && evbuffer_add(output, bytes->data, bytes->size)) {
        abort();
    }
    buffer_free(bytes);
}

void connection_flush(connection_t *connection) {
    enter(connection, CONNECTION_SENDING);
    if (!evbuffer_get_length(bufferevent_get_output(connection->stream))) {
        event_active(connection->wake, 0, 0);
    }
}

/* Closing with unread input would send a reset, which can overtake the last response. So only the
 * output is closed, and the input is read to its end. */
void connection_release(connection_t *connection, bool keep_alive) {
    connection->exchange = NULL;
    enter(connection, keep_alive ? CONNECTION_HEAD : CONNECTION_LINGERING);
    if (keep_alive) {
        return;
    }
    if (connection->server->tls) {
        SSL_shutdown(bufferevent_openssl_get_ssl(connection->stream));
        ERR_clear_error();
    }
    shutdown(bufferevent_getfd(connection->stream), SHUT_WR);
}

void connection_cut(connection_t *connection) {
    connection->state = CONNECTION_CUT;
    event_active(connection->wake, 0, 0);
}

void connection_reset_on_close(connection_t *connection, bool on) {
    struct linger linger = {.l_onoff = on};
    setsockopt(bufferevent_getfd(connection->stream), SOL_SOCKET, SO_LINGER, &linger,
               sizeof linger);
}
