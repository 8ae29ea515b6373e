/* What the environment says about object stores. */
#pragma once

#include "core/base/arena.h"

/* NULL if the variable is unset or empty. */
const char *setting_text(const char *name);
/* Leaves `*number` as it is if setting_text is NULL. */
MUST_CHECK status_t setting_number(const char *name, int64_t least, int64_t most, int64_t *number,
                                   failure_t *err);

/* Whether `text` is one or more letters, digits and -._ and so can stand in a URL as it is. */
bool is_plain_name(slice_t text);
/* The host of what follows a URL's scheme. NULL unless that is HOST[:PORT][/PATH], so plainly that
 * no reader could see another host in it. */
const char *plain_host_of(const char *address, arena_t *arena);
