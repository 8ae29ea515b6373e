/* The syntax of AWS's shared credentials and config files. */
#pragma once

#include "core/base/value.h"

/* Finds the section [`kind` `name`], or with a NULL `kind`, [`name`]. `out` is null if there is
 * none. Otherwise it is an object with lower-case keys, each of whose values is a C string or, for
 * nested settings, such an object. An error gives the line, but never its text. */
MUST_CHECK status_t aws_ini_section(value_t *out, slice_t text, const char *kind, const char *name,
                                    arena_t *arena, failure_t *err);
