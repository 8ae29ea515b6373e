/* An outgoing response. One that is printed in several pieces is sent in chunks, or under HTTP/1.0,
 * delimited by closing the connection. */
#pragma once

#include "actors/gateway/server/server.h"
#include "core/base/json_stream.h"

enum { RESPONSE_PIECE_BYTES = 512 << 10 };

typedef struct {
    int status; /* 0 until there is a response */
    const char *type;
    buffer_t headers;
    slice_t entity_tag; /* with its quotes; empty if there is none */
    buffer_t piece;     /* the bytes to send next */

    LIST(slice_t) lines; /* msgpack values that are left to print */
    size_t lines_started;
    json_stream_t stream;
    bool in_line;
    handler_fn *more; /* the step to run once they are sent, if any */

    bool begun; /* its head has gone to the connection */
    bool streams;
    bool keeps_alive;
    bool ended; /* its last byte has gone to the connection */
    uint64_t body_bytes;
} response_t;

void response_free(response_t *response);

/* These are for steps. */

void exchange_set_header(exchange_t *exchange, const char *name, const char *value);
/* Puts the current answer's version in the headers, for a body that has no place for it. */
void exchange_set_version(exchange_t *exchange);

/* Each of these ends the exchange. exchange_send consumes its bytes. */
void exchange_send(exchange_t *exchange, int status, const char *type, buffer_t *bytes);
void exchange_send_json(exchange_t *exchange, int status, const value_t *body);
/* Sends msgpack values from the current answer, each as a line of JSON. The step `more` runs once
 * they have been sent; if it is NULL, the exchange ends. */
void exchange_add_line(exchange_t *exchange, slice_t packed);
void exchange_send_lines(exchange_t *exchange, const char *type, handler_fn *more);

/* These are for exchange.c. */

static inline bool response_is_printing(const response_t *response) {
    return response->lines.count > 0;
}

/* Prints the next piece of the lines. */
handler_fn response_print;
/* Makes the exchange's failure its response. */
void response_set_failure(exchange_t *exchange);
/* Gives the piece to the connection, after the head if it is the first. */
void response_flush(exchange_t *exchange);
