/* Reads all of a version, and reports what is wrong with it. */
#pragma once

#include "core/index/manifest/snapshot.h"

#define FIELDS_damage(ONE, MANY) \
    ONE(text, file)              \
    ONE(text, message)
RECORD(damage);

/* The ids of some live documents, spread over a collection's segments. */
#define FIELDS_sampled_ids(ONE, MANY) \
    ONE(text, collection)             \
    MANY(text, ids)
RECORD(sampled_ids);

/* `damaged` has each damaged file once. */
#define FIELDS_verified(ONE, MANY) \
    ONE(uint64, version)           \
    ONE(uint64, files)             \
    ONE(uint64, bytes)             \
    ONE(uint64, documents)         \
    MANY(damage, damaged)          \
    MANY(sampled_ids, samples)
RECORD(verified);

/* Verifies the newest version of one collection, or of all if `collection` is empty, a file a step.
 * Damage is reported, and is no failure of a step. The arguments are lent for its life. */
typedef struct verifier verifier_t;

verifier_t *verifier_new(store_t *store, slice_t collection, arena_t *arena);
void verifier_destroy(verifier_t **verifier);
/* `*report` is NULL until the last step. No step may follow that one, or a failure. */
MUST_CHECK status_t verifier_step(verifier_t *verifier, const verified_t **report, failure_t *err);

/* Follows every offset of a segment and its deletions, and checks that what it finds adds up. The
 * files remember any damage, for view_check. Without `codecs` in the view, codes are not read. */
void verify_view(const view_t *view, const schema_t *schema);
