/* Turns a host and a port into a ZeroMQ endpoint. libzmq would look a name up on its I/O thread,
 * and hold up every connection meanwhile. */
#pragma once

#include "core/base/failure.h"
#include "core/base/slice.h"

typedef struct {
    char text[96];
    bool is_ipv6;
} endpoint_t;

/* May block for long. If a name has several addresses, it prefers the first IPv4 one. */
MUST_CHECK status_t endpoint_resolve(endpoint_t *out, const char *host, unsigned port,
                                     failure_t *err);

/* endpoint_resolve on a thread of its own, so that the caller never blocks. */
typedef struct dns_lookup dns_lookup_t;

dns_lookup_t *dns_lookup_start(const char *host, unsigned port);
/* May be called before the lookup is done. */
void dns_lookup_destroy(dns_lookup_t **lookup);

bool dns_lookup_is_done(dns_lookup_t *lookup);
MUST_CHECK status_t dns_lookup_result(const dns_lookup_t *lookup, endpoint_t *out, failure_t *err);
