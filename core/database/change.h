/* A change set: one atomic write to one collection, which only the ingestor applies. */
#pragma once

#include "core/database/merge.h"
#include "core/database/snapshot.h"

/* What it does, in this order. Each part sees all that came before, and any may be absent.
 *
 *   drop          removes the collection; nothing else is done
 *   merge         swaps merged segments in; nothing else is done
 *   recalls       stores the recall table of a field; nothing else is done
 *   replace       removes every document, and the fields that were only inferred
 *   schema        the JSON of a schema file, which is merged into the collection's
 *   delete_where  deletes what passes this filter
 *   delete_ids
 *   upserts       documents, each with an id of its own
 *   patches       JSON merge patches, each with the id of a document that exists
 *   addition      prebuilt segments, with the schema, shards and codecs that they assumed; there is
 *                 none if it has no shards. `addition_digest` is a hash of its documents
 *
 * A schema, upserts or an addition make the collection if it is missing, with `shards` shards (0
 * for the addition's number, or else `usual_shards`, which the ingestor sets, or else one).
 * `replace` sets that number too. With a `schema` and no `replace`, a collection that has another
 * number is a `conflict`. Only an `internal` change, which no user writes, may name an internal
 * collection.
 *
 * `id` is unique, and names the change's verdict. `base_version` is the newest that its submitter
 * knew. A `conditional` change is a `conflict` unless it follows `if_version`. One that repeats an
 * `idempotency_key` gets the first outcome; keys age by `time_s`, seconds since 1970, which the
 * ingestor sets. `files` are those that were put in the store for this change alone. */
#define FIELDS_change(ONE, MANY)    \
    ONE(text, id)                   \
    ONE(uint64, base_version)       \
    ONE(text, collection)           \
    ONE(flag, drop)                 \
    ONE(flag, replace)              \
    ONE(flag, conditional)          \
    ONE(flag, internal)             \
    ONE(uint32, shards)             \
    ONE(uint32, usual_shards)       \
    ONE(uint64, if_version)         \
    ONE(text, idempotency_key)      \
    ONE(int64, time_s)              \
    ONE(merge_order, merge)         \
    ONE(value, schema)              \
    ONE(value, delete_where)        \
    MANY(text, delete_ids)          \
    MANY(value, upserts)            \
    MANY(value, patches)            \
    ONE(collection_entry, addition) \
    ONE(digest, addition_digest)    \
    MANY(text, files)               \
    ONE(recall_table, recalls)
RECORD(change);

/* Whether it leaves the documents and the schema as they are. */
static inline bool change_is_upkeep(const change_t *change) {
    return merge_order_is_set(&change->merge) || change->recalls.field.size;
}

/* Reads the body of a `write`. The change borrows from `collection` and `body`. */
MUST_CHECK status_t change_parse(change_t *out, slice_t collection, const value_t *body,
                                 arena_t *arena, failure_t *err);

/* Gives a change the schema and the "shards" of a new collection's body, from which it borrows. */
MUST_CHECK status_t change_declare(change_t *change, const value_t *body, arena_t *arena,
                                   failure_t *err);

/* Applies the first `*decided` (at least one) of the changes, in order, as one version, and returns
 * once that is durable. Each gets a verdict; one that fails does so alone, and leaves no trace. The
 * files of decided changes that the version does not need are removed. `newest` is the caller's
 * snapshot (NULL at first), and is brought up to date.
 *
 * If nothing is altered no version is made, unless `record_failures` asks for one, so that other
 * processes can read the verdicts in it. With no changes at all, that only records `generation`.
 *
 * A failure of the call decides nothing and removes none of the changes' files. It is `conflict` if
 * the newest version has a higher generation. After `incomplete` the version may have been made. */
MUST_CHECK status_t changes_commit(store_t *store, snapshot_t **newest, uint64_t generation,
                                   const change_t *changes, size_t count, bool record_failures,
                                   size_t *decided, verdict_t *verdicts, arena_t *arena,
                                   failure_t *err);
