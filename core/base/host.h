/* What can be told of a host without looking it up. An IPv6 address comes without brackets. */
#pragma once

#include "core/base/arena.h"

/* Whether it is an IPv4 or IPv6 address, and not a name. */
bool host_is_address(const char *host);
bool host_is_loopback(const char *host);

/* Whether `text` is one or more letters, digits and -._ and so can stand in a URL as it is. */
bool is_plain_name(slice_t text);
/* The host of what follows a URL's scheme. NULL unless that is HOST[:PORT][/PATH], so plainly that
 * no reader could see another host in it. */
const char *plain_host_of(const char *address, arena_t *arena);
