/* The parts of one upload. They lie in a nameless file, in the order that they came, so nothing
 * that a user says becomes a path, and a crash leaves nothing behind. */
#pragma once

#include "proto/message.h"

typedef struct upload_parts upload_parts_t;

MUST_CHECK status_t upload_parts_open(upload_parts_t **out, const char *folder, failure_t *err);
void upload_parts_destroy(upload_parts_t **parts);

/* What they take on disk; 0 for NULL. */
uint64_t upload_parts_bytes(const upload_parts_t *parts);
/* Frees that, and stops a builder that reads them. They can then only be destroyed. */
void upload_parts_empty(upload_parts_t *parts);

/* The size of all of an order's files. */
uint64_t build_bytes(const build_t *order);

/* Replaces any part of that number. After a failure, the old one stands. */
MUST_CHECK status_t upload_parts_put(upload_parts_t *parts, uint32_t number, slice_t bytes,
                                     failure_t *err);

/* Reads the user's `options` for a commit, and fills in all of the order but its collection. A part
 * that is missing, or that no file claims, is `invalid`. The order borrows from `options`. */
MUST_CHECK status_t upload_parts_order(const upload_parts_t *parts, const value_t *options,
                                       build_t *order, arena_t *arena, failure_t *err);
/* The same for a body that came whole, as the one part, and that errors call `name`. */
MUST_CHECK status_t upload_parts_order_body(const upload_parts_t *parts, slice_t name,
                                            const value_t *options, build_t *order, arena_t *arena,
                                            failure_t *err);
