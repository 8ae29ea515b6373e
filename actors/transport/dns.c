#include "actors/transport/dns.h"

#include <netdb.h>
#include <stdatomic.h>
#include <stdio.h>

#include "core/base/memory.h"
#include "core/base/thread.h"

/* getaddrinfo cannot be interrupted, so its thread is detached and holds a reference. */
struct dns_lookup {
    atomic_int references;
    endpoint_t endpoint;
    failure_t failure;
    unsigned port;
    char host[];
};

static status_t resolve(endpoint_t *out, const char *host, unsigned port, int flags,
                        failure_t *err) {
    struct addrinfo *found;
    int code = getaddrinfo(
        host, NULL, &(struct addrinfo){.ai_flags = flags, .ai_socktype = SOCK_STREAM}, &found);
    char address[64];
    if (!code) {
        const struct addrinfo *chosen = found;
        while (chosen->ai_family != AF_INET && chosen->ai_next) {
            chosen = chosen->ai_next;
        }
        out->is_ipv6 = chosen->ai_family != AF_INET;
        chosen = out->is_ipv6 ? found : chosen;
        code = getnameinfo(chosen->ai_addr, chosen->ai_addrlen, address, sizeof address, NULL, 0,
                           NI_NUMERICHOST);
        freeaddrinfo(found);
    }
    if (code) {
        return failure_set(err, STATUS_UNAVAILABLE, "look up the host \"%.*s\": %s",
                           SLICE_ARGS(slice_of(host)), gai_strerror(code));
    }
    snprintf(out->text, sizeof out->text, out->is_ipv6 ? "tcp://[%s]:%u" : "tcp://%s:%u", address,
             port);
    return STATUS_OK;
}

status_t endpoint_resolve(endpoint_t *out, const char *host, unsigned port, failure_t *err) {
    return resolve(out, host, port, 0, err);
}

static void *run(void *argument) {
    dns_lookup_t *lookup = argument;
    lookup->failure.code =
        endpoint_resolve(&lookup->endpoint, lookup->host, lookup->port, &lookup->failure);
    dns_lookup_destroy(&lookup);
    return NULL;
}

dns_lookup_t *dns_lookup_start(const char *host, unsigned port) {
    size_t host_bytes = strlen(host) + 1;
    dns_lookup_t *lookup = zalloc(sizeof *lookup + host_bytes);
    memcpy(lookup->host, host, host_bytes);
    lookup->port = port;
    lookup->references = 1;
    if (!resolve(&lookup->endpoint, host, port, AI_NUMERICHOST, &lookup->failure)) {
        return lookup;
    }
    lookup->references = 2;
    pthread_t thread;
    if (thread_start(&thread, run, lookup, &lookup->failure)) {
        lookup->references = 1;
    } else {
        pthread_detach(thread);
    }
    return lookup;
}

void dns_lookup_destroy(dns_lookup_t **lookup) {
    if (*lookup && atomic_fetch_sub(&(*lookup)->references, 1) == 1) {
        free(*lookup);
    }
    *lookup = NULL;
}

bool dns_lookup_is_done(dns_lookup_t *lookup) {
    return atomic_load(&lookup->references) == 1;
}

status_t dns_lookup_result(const dns_lookup_t *lookup, endpoint_t *out, failure_t *err) {
    *out = lookup->endpoint;
    if (lookup->failure.code) {
        *err = lookup->failure;
    }
    return lookup->failure.code;
}
