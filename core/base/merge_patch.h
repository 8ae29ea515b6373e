/* JSON merge patches (RFC 7396). */
#pragma once

#include "core/base/value.h"

/* Members keep their places, and new ones follow them. Neither argument is written to, and the
 * result borrows from both. */
value_t merge_patch(const value_t *target, const value_t *patch, arena_t *arena);
