/* The requests that restore and rename a collection. manifest/history.h declares the list of
 * versions, and docs/history.md says more. */
#pragma once

#include "core/index/ingest/records.h"
#include "core/index/manifest/history.h"
#include "proto/api/operation.h"

#define FIELDS_restore_request(ONE, MANY)                                            \
    ONE(value, version, "The version to go back to.", .kind = VALUE_INT, .least = 1, \
        .required = true)                                                            \
    FIELDS_write_conditions(ONE, MANY)
REQUEST(restore_request)

#define FIELDS_rename_request(ONE, MANY)                                  \
    ONE(text, to, "The new name.", .required = true)                      \
    ONE(flag, replace, "Drop the collection that has this name, if any.") \
    FIELDS_write_conditions(ONE, MANY)
REQUEST(rename_request)

to_message_fn restore_message, rename_message;
