/* JSON merge patches (RFC 7396). Each is merged into the whole document, which is then written as
 * an upsert. `patches` is an array in msgpack. */
#pragma once

#include "core/index/commit/upsert.h"

/* Adds its counts to `outcome`. A document counts once, however often it is patched. */
MUST_CHECK status_t patch_apply(const document_writer_t *writer, bytes_t patches,
                                outcome_t *outcome, failure_t *err);

/* Adds the patched documents to an input instead of writing them, with one in memory at a time. */
MUST_CHECK status_t patch_add_to_input(const document_writer_t *writer, bytes_t patches,
                                       input_t *input, failure_t *err);
