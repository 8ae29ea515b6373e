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
typedef struct dns_lookup dns_lookup_t;

dns_lookup_t *dns_lookup_start(const char *host, unsigned port);
/* May be called at any time. */
void dns_lookup_destroy(dns_lookup_t **lookup);

bool dns_lookup_is_done(dns_lookup_t *lookup);
MUST_CHECK status_t dns_lookup_result(const dns_lookup_t *lookup, endpoint_t *out, failure_t *err);
