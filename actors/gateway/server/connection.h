/* A client's socket. It reads a request as its exchange asks, and the next after the response. */
#pragma once

#include "actors/gateway/server/server.h"

typedef enum {
    CONNECTION_HEAD,      /* it is idle, or reading a request's head */
    CONNECTION_BODY,      /* it is reading a body */
    CONNECTION_HELD,      /* its exchange is running, or waits, but not for the client */
    CONNECTION_SENDING,   /* a response, or a piece of one, is being sent */
    CONNECTION_LINGERING, /* the last response was sent; the client has not closed yet */
    CONNECTION_CUT,       /* it is about to be destroyed */
} connection_state_t;

struct connection {
    server_t *server;
    size_t index; /* in the server's list */
    peer_name_t peer;
    struct bufferevent *stream;
    struct event *wake;
    connection_state_t state;
    buffer_t head;
    exchange_t *exchange;
    size_t body_limit;  /* reading stops once the body exceeds this */
    bool authenticated; /* it has presented a valid token */
    bool input_ended;

    /* These restart with each wait for the client. */
    int64_t active_ns;   /* when a byte last moved */
    int64_t progress_ns; /* when a body or a response last completed 64 KiB */
    size_t moved_bytes;  /* since then */
};

/* Takes ownership of the descriptor. */
void connection_open(server_t *server, int fd, peer_name_t peer);
/* Also abandons the connection's exchange, whose own steps must use connection_cut instead. */
void connection_destroy(connection_t *connection);

/* The rest is for the connection's exchange. Callbacks to the exchange come in a later turn of the
 * loop, or once its current step has returned. */

void connection_read_body(connection_t *connection, size_t most);
/* Adds bytes to the output, and consumes them. */
void connection_append(connection_t *connection, buffer_t *bytes);
/* Calls exchange_sent once the output has been sent. */
void connection_flush(connection_t *connection);
/* Detaches the exchange, which has ended. */
void connection_release(connection_t *connection, bool keep_alive);
void connection_cut(connection_t *connection);
/* While this is on, a close is a TCP reset, even if the process is killed. */
void connection_reset_on_close(connection_t *connection, bool on);
