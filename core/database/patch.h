/* JSON merge patches (RFC 7396). Each is merged into the whole document, which is then written as
 * an upsert. `patches` and `ids` are arrays in msgpack. */
#pragma once

#include "core/database/upsert.h"

/* Adds its counts to `outcome`. A document counts once, however often it is patched. */
MUST_CHECK status_t patch_apply(const writer_t *writer, bytes_t patches, outcome_t *outcome,
                                failure_t *err);

/* Only adds the patched documents to an input, with one in memory at a time. */
MUST_CHECK status_t patch_add_to_input(const writer_t *writer, bytes_t patches, input_t *input,
                                       failure_t *err);
/* The ids of the documents that the patches are for, each once. */
MUST_CHECK status_t patch_list_ids(const writer_t *writer, bytes_t patches, bytes_t *ids,
                                   arena_t *arena, failure_t *err);
/* A hash of the documents with these ids, as they are now. */
MUST_CHECK status_t patch_digest_documents(const writer_t *writer, bytes_t ids, digest_t *out,
                                           failure_t *err);
