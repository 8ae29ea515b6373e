/* What tutti's commands do to a database, each as a process of the injector, and without threads.
 * Changes go through the real committer, with its lease and its inbox. A process that was killed
 * tells its user nothing, so its command is `incomplete`. */
#pragma once

#include "core/base/value.h"

typedef status_t command_fn(const char *location, const value_t *body, failure_t *err);

/* `body` is an array of documents. */
command_fn command_ingest;
/* `body` is that of a `write`. */
command_fn command_write;
/* The same, while another process has the lease. That one commits the inbox once, and exits. */
command_fn command_write_beside_holder;
/* `body` is the request. A rename goes from "default" to "aside", or back. */
command_fn command_restore, command_rename;
/* Applies the `write` in `body` to a source that belongs to this location, with no fault, and then
 * copies that source to the location. */
command_fn command_copy;
/* `body` is a patch of the schema. Each step takes a few rows. Between the preparation of a step
 * and its commit, `meanwhile` runs with no fault. */
status_t command_alter(const char *location, const value_t *body, void (*meanwhile)(void *context),
                       void *context, failure_t *err);
/* `body` is the name of a collection, whose stale segments are rebuilt. */
command_fn command_rebuild;
/* These ignore `body`. The clean-up keeps only the newest version. */
command_fn command_compact, command_cleanup;
