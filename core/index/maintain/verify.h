/* Reads all of a version, and reports what is wrong with it. */
#pragma once

#include "core/base/json_record.h"
#include "core/index/manifest/snapshot.h"

#define FIELDS_damage(ONE, MANY)              \
    ONE(text, file, "Its name in the store.") \
    ONE(text, message, "What is wrong with it.")
RESPONSE(damage)

#define FIELDS_sampled_ids(ONE, MANY)  \
    ONE(text, collection, "Its name.") \
    MANY(text, ids, "Of some live documents, spread over its segments.")
RESPONSE(sampled_ids)

#define FIELDS_verified(ONE, MANY)                                                         \
    ONE(uint64, version, "The version that was checked.")                                  \
    ONE(uint64, files, "How many files it has.")                                           \
    ONE(uint64, bytes, "Their size.")                                                      \
    ONE(uint64, documents, "Live documents.")                                              \
    ONE(uint64, stale,                                                                     \
        "Those of them that wait to be rebuilt, since another analysis made their words.", \
        .is_recent = true)                                                                 \
    MANY(damage, damaged, "Each damaged file, once.")                                      \
    MANY(sampled_ids, samples, "For each collection, documents to make test queries of.")
RESPONSE(verified)

/* Verifies the newest version of one collection, or of all if `collection` is empty, a file a step.
 * Damage is reported, and is no failure of a step. The arguments are lent for its life. */
typedef struct verifier verifier_t;

verifier_t *verifier_new(store_t *store, slice_t collection, bool lists_others, bool all_words,
                         arena_t *arena);
void verifier_destroy(verifier_t **verifier);
/* `*report` is NULL until the last step. No step may follow that one, or a failure. */
MUST_CHECK status_t verifier_step(verifier_t *verifier, const verified_t **report, failure_t *err);

/* Follows every offset of a segment and its deletions, and checks that what it finds adds up. The
 * files remember any damage, for view_check. Without `codecs` in the view, codes are not read. */
void verify_view(const view_t *view, const schema_t *schema);
/* Analyses a sound segment's texts again, `all` of them or a sample, and returns a field whose
 * postings differ, or NULL. */
const field_t *verify_words(const segment_t *segment, const schema_t *schema, bool all);
