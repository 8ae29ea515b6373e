#include "core/base/host.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <strings.h>

bool host_is_address(const char *host) {
    struct in6_addr address;
    return inet_pton(AF_INET, host, &address) == 1 || inet_pton(AF_INET6, host, &address) == 1;
}

bool host_is_loopback(const char *host) {
    struct in_addr four;
    struct in6_addr six;
    return strcasecmp(host, "localhost") == 0 ||
           (inet_pton(AF_INET, host, &four) == 1 && ntohl(four.s_addr) >> 24 == IN_LOOPBACKNET) ||
           (inet_pton(AF_INET6, host, &six) == 1 && IN6_IS_ADDR_LOOPBACK(&six));
}

bool is_plain_name(slice_t text) {
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (!isalnum((unsigned char)c) && c != '-' && c != '.' && c != '_') {
            return false;
        }
    }
    return text.size > 0;
}

const char *plain_host_of(const char *address, arena_t *arena) {
    bool bracketed = *address == '[';
    slice_t host = {address + bracketed, 0};
    host.size = bracketed ? strspn(host.data, "0123456789abcdefABCDEF:.") : strcspn(address, ":/");
    const char *rest = host.data + host.size;
    if (bracketed ? *rest++ != ']' : !is_plain_name(host)) {
        return NULL;
    }
    rest += *rest == ':' ? 1 + strspn(rest + 1, "0123456789") : 0;
    return (!*rest || *rest == '/') && !strchr(rest, '?') ? arena_copy(arena, host).data : NULL;
}
