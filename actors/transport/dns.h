/* Turns a host and a port into a ZeroMQ endpoint. libzmq would look a name up on its I/O thread,
 * and hold up every connection meanwhile. */
#pragma once

#include "core/base/failure.h"
#include "core/base/slice.h"

typedef struct {
    char text[96];
    bool is_ipv6;
} endpoint_t;

/* It may block for long. Of a name's addresses it takes the first IPv4 one, if there is one. */
MUST_CHECK status_t endpoint_resolve(endpoint_t *out, const char *host, unsigned port,
                                     failure_t *err);

/* The same without blocking. */
typedef struct lookup lookup_t;

lookup_t *lookup_start(const char *host, unsigned port);
/* May be called at any time. */
void lookup_destroy(lookup_t **lookup);

bool lookup_is_done(lookup_t *lookup);
MUST_CHECK status_t lookup_result(const lookup_t *lookup, endpoint_t *out, failure_t *err);
