/* Checks on host names that need no DNS lookup. IPv6 addresses are given without brackets. */
#pragma once

#include "core/base/arena.h"

/* Whether `host` is a literal IPv4 or IPv6 address, rather than a name. */
bool host_is_address(const char *host);
bool host_is_loopback(const char *host);

/* Whether `text` is one or more letters, digits and -._ and so can stand in a URL as it is. */
bool is_plain_name(slice_t text);
/* Returns the host in `address`, which is a URL after its "scheme://". NULL unless the form is
 * strictly HOST[:PORT][/PATH], so that no other URL parser could find a different host in it. */
const char *plain_host_of(const char *address, arena_t *arena);
