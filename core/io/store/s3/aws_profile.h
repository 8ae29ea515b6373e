/* The chosen profile of AWS's shared credentials and config files. */
#pragma once

#include "core/base/value.h"

/* Each value is as aws_ini_section gives it. */
typedef struct {
    const char *name;
    const char *variable; /* that chooses the name */
    value_t credentials;  /* its section of each file */
    value_t config;
    value_t services; /* the section that its `services` names */
} aws_profile_t;

/* The files may be missing, but a profile that the environment names must exist. */
MUST_CHECK status_t aws_profile_load(aws_profile_t *out, arena_t *arena, failure_t *err);

/* The environment's `variable`, unless that is NULL or unset; then the profile's `key`; or NULL.
 * A nested key is written as in "s3.addressing_style". */
const char *aws_setting(const aws_profile_t *profile, const char *variable, const char *key);
/* Leaves `*flag` as it is if aws_setting is NULL. Anything but true or false is `invalid`. */
MUST_CHECK status_t aws_flag(const aws_profile_t *profile, const char *variable, const char *key,
                             bool *flag, failure_t *err);
/* A setting of one section; NULL if it is missing or empty. `section` may be NULL. */
const char *aws_section_text(const value_t *section, const char *key);

/* With $NAME, ${NAME}, and ~ or ~user at its start, replaced. */
const char *aws_expand_path(const char *path, arena_t *arena);
