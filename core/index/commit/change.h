/* A change: one atomic write to one collection, which only the ingestor applies. */
#pragma once

#include "core/index/merge/prepared_merge.h"
#include "core/index/rebuild/step.h"

struct store;

/* A change's parts that can be large, each as msgpack, or empty if it is absent. The last three are
 * arrays. `weight` is about how many bytes of memory it takes to apply them at once. */
#define FIELDS_packed_parts(ONE, MANY) \
    ONE(bytes, schema)                 \
    ONE(bytes, delete_where)           \
    ONE(bytes, delete_ids)             \
    ONE(bytes, upserts)                \
    ONE(bytes, patches)                \
    ONE(uint64, weight)
RECORD(packed_parts);

/* What change_prepare leaves in place of upserts and patches, beside the change's `addition`. The
 * ids to delete are then in byte order.
 *
 *   request_digest     of the change as it was sent, for its idempotency key
 *   collection_digest  of the collection as it was then; 0 if it was missing
 *   assumed            the schema under which its documents were read, if there are any
 *   patched            the segments of the patched documents, if there are any
 *   unpatched_digest   of those documents before they were patched */
#define FIELDS_preparation(ONE, MANY) \
    ONE(flag, done)                   \
    ONE(int64, request_digest)        \
    ONE(digest, collection_digest)    \
    MANY(schema, assumed)             \
    MANY(collection_entry, patched)   \
    ONE(digest, unpatched_digest)
RECORD(preparation);

/* What a change does, in this order. Each part sees all that came before, and any may be absent.
 *
 *   drop          removes the collection; nothing else is done
 *   restore       puts back the collection of that version, which change_prepare leaves in
 *                 `addition`; nothing else is done
 *   rename_to     gives it that name, which may be taken only with `replace`; nothing else is done
 *   merge         swaps merged segments in; nothing else is done
 *   rebuild       commits a step of a rebuild; nothing else is done
 *   recalls       stores the recall table of a field; nothing else is done
 *   replace       removes every document, which leaves the inferred fields vacant
 *   schema        the JSON of a schema file, which is merged into the collection's
 *   delete_where  deletes what passes this filter
 *   delete_ids
 *   upserts       documents, each with an id of its own
 *   patches       JSON merge patches, each with the id of a document that exists
 *   addition      prebuilt segments, with the schema, shards and codecs that they assumed; there is
 *                 none if it has no shards. `addition_digest` is a hash of its documents
 *   prepared      the segments of documents that were patched ahead of the commit
 *   rebuilt       the collection's own segments, built again ahead of the commit since the change
 *                 widens a field; see rebuild/widening.h. It has one item or none. `widens` has the
 *                 causes that were found as the prebuilt documents were read
 *
 * A schema, upserts or an addition make the collection if it is missing, with `shards` shards (0
 * for the addition's number, or else `default_shards`, which the ingestor sets, or else one).
 * `replace` sets that number too. With a `schema` and no `replace`, a collection that has another
 * number is a `conflict`. Only an `internal` change, which no user writes, may name an internal
 * collection.
 *
 * `id` is unique, and names the change's result. `base_version` is the newest version that its
 * submitter knew. A `conditional` change is a `conflict` unless it follows `if_version`. One that
 * repeats an `idempotency_key` gets the first outcome; keys age by `time_s`, seconds since 1970,
 * which the ingestor sets. `files` are those that were put in the store for this change alone.
 *
 * A `collection_conditional` change is a `conflict` if its own collection has changed since
 * `if_collection_version`.
 *
 * If `version_is_derived`, the client did not choose `if_version`: it is the version at which an
 * HTTP precondition was checked. A repeat has another, so its key does not compare the condition.
 * Likewise `collection_version_is_derived`, for the version that a bulk file's actions have read.
 *
 * change_pack moves the schema, the filter and the three lists into `packed`, so that an actor that
 * only forwards it neither decodes nor copies a tree.
 *
 * `token` is the id of the stored token that sent it, if any; once that is revoked, the change is
 * `unauthorized`. A `concurrent` change comes from a sender that waits for each answer, so it need
 * not keep its place among a node's other writes.
 *
 * A change that `may_defer` is refused as `overloaded` if it would keep the committer long, or if
 * its preparation is out of date. Its ingestor then has it prepared, and submits it again. A change
 * that `follows` its predecessor is deferred whenever the predecessor is. */
#define FIELDS_change(ONE, MANY)       \
    ONE(text, id)                      \
    ONE(uint64, base_version)          \
    ONE(text, collection)              \
    ONE(flag, drop)                    \
    ONE(flag, replace)                 \
    ONE(flag, conditional)             \
    ONE(flag, internal)                \
    ONE(uint32, shards)                \
    ONE(uint32, default_shards)        \
    ONE(uint64, if_version)            \
    ONE(text, idempotency_key)         \
    ONE(int64, time_s)                 \
    ONE(prepared_merge, merge)         \
    ONE(value, schema)                 \
    ONE(value, delete_where)           \
    MANY(text, delete_ids)             \
    MANY(value, upserts)               \
    MANY(value, patches)               \
    ONE(collection_entry, addition)    \
    ONE(digest, addition_digest)       \
    MANY(text, files)                  \
    ONE(recall_table, recalls)         \
    ONE(packed_parts, packed)          \
    ONE(text, token)                   \
    ONE(flag, concurrent)              \
    ONE(flag, may_defer)               \
    ONE(flag, follows)                 \
    ONE(flag, version_is_derived)      \
    ONE(preparation, prepared)         \
    ONE(rebuild_step, rebuild)         \
    ONE(uint64, restore)               \
    ONE(text, rename_to)               \
    ONE(flag, collection_conditional)  \
    ONE(uint64, if_collection_version) \
    MANY(widened_field, widens)        \
    MANY(collection_entry, rebuilt)    \
    ONE(flag, collection_version_is_derived)
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): stored batches fix the order. */
RECORD(change);

/* Changes to apply in this order. */
#define FIELDS_batch(ONE, MANY) MANY(change, changes)
RECORD(batch);

/* Whether the change puts segments in the place of others, and writes no document. */
static inline bool change_swaps_segments(const change_t *change) {
    return prepared_merge_is_set(&change->merge) || change->rebuild.kind != STEP_NONE;
}

/* Whether the change leaves the documents and the schema as they are. */
static inline bool change_is_maintenance(const change_t *change) {
    return (change_swaps_segments(change) && !rebuild_step_alters(&change->rebuild)) ||
           change->recalls.field.size;
}

/* A change that weighs more is not applied in the committer's memory, but prepared. */
enum { CHANGE_LIGHT_BYTES = 4 << 20 };
/* The extra weight of an id to delete. It stands for the time to find the id, not for memory. */
enum { CHANGE_ID_WEIGHT = 64 };

/* For a packed change. */
static inline bool change_has_documents(const change_t *change) {
    return change->packed.upserts.size || change->packed.patches.size;
}

/* Whether a packed change is refused on a full disk. Tokens can still be made and revoked. */
static inline bool change_adds_data(const change_t *change) {
    bool declares = change->packed.schema.size || change->schema.kind != VALUE_NULL;
    return !change->internal && (change_has_documents(change) || declares ||
                                 change->addition.shards_count || change->prepared.patched_count);
}

/* Adds the memory of a document's tree to `weight`. Too many values are `limit`. */
MUST_CHECK status_t change_weigh_values(const value_t *value, uint64_t *weight, failure_t *err);

/* Packs an array as one `part` of the change, unless it is empty. Errors call its items `name`. */
MUST_CHECK status_t change_pack_documents(change_t *change, const value_t *documents, bytes_t *part,
                                          const char *name, arena_t *arena, failure_t *err);
/* Packs those parts that are not yet packed. A document with too many values is `limit`. */
MUST_CHECK status_t change_pack(change_t *change, arena_t *arena, failure_t *err);
/* Puts any change in the form in which it is applied: with the lists packed, and the schema and the
 * filter as values. */
MUST_CHECK status_t change_open(change_t *change, arena_t *arena, failure_t *err);

static inline bool change_is_conditional(const change_t *change) {
    return change->conditional || change->collection_conditional;
}

/* `conflict` if the change is conditional, and may not follow this version of the store. */
MUST_CHECK status_t change_check_condition(const change_t *change, const manifest_t *manifest,
                                           struct store *store, failure_t *err);
