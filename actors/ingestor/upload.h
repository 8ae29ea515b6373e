/* The parts of one upload. They lie in a nameless file, in order of arrival, so no user input
 * becomes a path, and a crash leaves nothing behind. */
#pragma once

#include "proto/message.h"

typedef struct upload_parts upload_parts_t;

MUST_CHECK status_t upload_parts_open(upload_parts_t **out, const char *folder, failure_t *err);
void upload_parts_destroy(upload_parts_t **parts);

/* The parts' size on disk; 0 for NULL. */
uint64_t upload_parts_bytes(const upload_parts_t *parts);
/* Frees the disk space, which stops a builder that reads the parts. Only destroying may follow. */
void upload_parts_empty(upload_parts_t *parts);

/* The total size of a build's files. */
uint64_t build_bytes(const build_t *build);

/* Replaces any part of that number. After a failure, the old part remains. */
MUST_CHECK status_t upload_parts_put(upload_parts_t *parts, uint32_t number, slice_t bytes,
                                     failure_t *err);

/* Makes a build from the user's commit `options`, from which it borrows, and leaves its collection
 * empty. A part that is missing, or that no file claims, is `invalid`. */
MUST_CHECK status_t upload_parts_to_build(const upload_parts_t *parts, const value_t *options,
                                          build_t *build, arena_t *arena, failure_t *err);
/* Makes a build of a body that came whole, as the only part. Errors call it `name`. */
MUST_CHECK status_t upload_body_to_build(const upload_parts_t *parts, slice_t name,
                                         const value_t *options, build_t *build, arena_t *arena,
                                         failure_t *err);
