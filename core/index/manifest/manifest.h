/* One version of a database: its collections, and the files that make each up. */
#pragma once

#include "core/base/intern.h"
#include "core/base/json_record.h"
#include "core/schema/alteration.h"
#include "core/segment/file/stamp.h"

enum { MANIFEST_FORMAT = 2 };

/* The folder of every file that a manifest names. */
#define MANIFEST_FILES "segments"

/* An empty name is no file. */
#define FIELDS_file_entry(ONE, MANY) \
    ONE(text, name)                  \
    ONE(stamp, stamp)
RECORD(file_entry);

/* `analysis` is the digest of the analysis that made its words, or 0. See staleness.h.
 * The `dead_rows` are split among the file `deletions`, the later files `newer_deletions`, and
 * `inline_deletions`, which has the last few in base64. Each may be absent. */
#define FIELDS_segment_entry(ONE, MANY) \
    ONE(file_entry, file)               \
    ONE(uint32, rows)                   \
    ONE(file_entry, deletions)          \
    ONE(uint32, dead_rows)              \
    MANY(file_entry, newer_deletions)   \
    ONE(text, inline_deletions)         \
    ONE(digest, analysis)
RECORD(segment_entry);

#define FIELDS_shard_entry(ONE, MANY) MANY(segment_entry, segments)
RECORD(shard_entry);

/* `trained_on` is about how many vectors the field had at the time. */
#define FIELDS_codec_entry(ONE, MANY) \
    ONE(text, field)                  \
    ONE(file_entry, file)             \
    ONE(digest, digest)               \
    ONE(uint64, trained_on)
RECORD(codec_entry);

#define FIELDS_recall_row(ONE, MANY)                                                 \
    ONE(text, mode, "The approximate mode.")                                         \
    ONE(uint32, k, "How many hits were asked for.")                                  \
    ONE(uint32, candidates, "How deep the mode went.")                               \
    ONE(float32, mean, "The share of the exact best `k` that it found, on average.") \
    ONE(float32, worst, "That share for the worst query.")                           \
    ONE(float32, assured, "The mean less three standard errors.")                    \
    ONE(float32, target, "The `recall` that \"rescore\" was asked for.", .optional = true)
RESPONSE(recall_row)

/* A mode's rows ascend by `k`, and then by `candidates`. The members between `queries` and `rows`
 * describe the collection at the time, to tell when the table is outdated. */
#define FIELDS_recall_table(ONE, MANY) \
    ONE(text, field)                   \
    ONE(uint32, queries)               \
    ONE(digest, codec)                 \
    ONE(uint64, documents)             \
    ONE(uint64, churn)                 \
    ONE(uint32, largest_segment)       \
    MANY(recall_row, rows)
RECORD(recall_table);

/* Segments of one shard that are rebuilt together, in the order of their ids. The outputs hold the
 * live rows whose ids come before `next_id`, or all once it is `finished`. */
#define FIELDS_rebuild_group(ONE, MANY) \
    ONE(uint32, shard)                  \
    MANY(segment_entry, sources)        \
    MANY(segment_entry, outputs)        \
    ONE(text, next_id)                  \
    ONE(flag, finished)
RECORD(rebuild_group);

/* How far a collection's segments have been built again from their documents: all of them for its
 * `alteration`, or if it has none, those that are stale. No search reads the outputs. `wide` names
 * the int fields in which they have a value that no float holds. `rounds` counts the times that new
 * writes outpaced a step or put the switch off. */
#define FIELDS_rebuild(ONE, MANY) \
    MANY(alteration, alteration)  \
    MANY(rebuild_group, groups)   \
    MANY(text, wide)              \
    ONE(uint32, rounds)
RECORD(rebuild);

/* An alteration that has ended with nothing changed, and why. */
#define FIELDS_stopped_alteration(ONE, MANY) \
    ONE(alteration, alteration)              \
    ONE(failure, failure)
RECORD(stopped_alteration);

/* Codecs are in the order of `trained_on`. An id is live in at most one segment. `churn` counts the
 * documents that were ever added, replaced or deleted. `written` is the last version that changed
 * its documents, its schema or its name; 0 if that was not recorded.
 *
 * `rebuild`, `last_alteration` and `stopped` have one item or none. `alterations` counts the
 * alterations and restores, which tells whether work that was prepared earlier still fits.
 * `stopped` stays until the next alteration begins, through any rebuild of stale segments. */
#define FIELDS_collection_entry(ONE, MANY) \
    ONE(text, name)                        \
    ONE(schema, schema)                    \
    MANY(shard_entry, shards)              \
    MANY(codec_entry, codecs)              \
    ONE(uint64, churn)                     \
    MANY(recall_table, recalls)            \
    MANY(rebuild, rebuild)                 \
    ONE(uint64, alterations)               \
    MANY(alteration, last_alteration)      \
    ONE(uint64, written)                   \
    MANY(stopped_alteration, stopped)
RECORD(collection_entry);

/* The collections of idempotency keys and of tokens. No user can type their names, and listings
 * leave them out. */
#define COLLECTION_KEYS ".keys"
#define COLLECTION_TOKENS ".tokens"

static inline bool collection_is_internal(slice_t name) {
    return slice_is(name, COLLECTION_KEYS) || slice_is(name, COLLECTION_TOKENS);
}

#define FIELDS_widened_field(ONE, MANY)        \
    ONE(text, field, "Its name.")              \
    ONE(text, from, "The type that it had.")   \
    ONE(text, to, "The type that it has now.") \
    ONE(text, cause, "The first value that did not fit, and where it was.")
RESPONSE(widened_field)

typedef struct {
    widened_field_t *items;
    size_t count;
} widened_fields_t;

/* What a write did. `copies` is 0 until the write is acknowledged. */
#define FIELDS_outcome(ONE, MANY)                                            \
    ONE(uint64, version, "The version that has the write.")                  \
    ONE(uint64, added, "New documents.")                                     \
    ONE(uint64, replaced, "Documents that were replaced or patched.")        \
    ONE(uint64, deleted, "Documents that were deleted.")                     \
    ONE(uint32, copies, "How many disks hold the write.", .is_recent = true) \
    MANY(widened_field, widened, "The inferred fields that got a wider type.", .optional = true)
RESPONSE(outcome)

/* Moves all that the outcome borrows into `arena`. */
static inline void outcome_keep(outcome_t *outcome, arena_t *arena) {
    if (outcome->widened_count) {
        outcome_t borrowed = *outcome;
        record_clone(outcome_record(), outcome, &borrowed, arena);
    }
}

/* What became of the change with the id `change`: a failure, or else an outcome. */
#define FIELDS_change_result(ONE, MANY) \
    ONE(text, change)                   \
    ONE(failure, failure)               \
    ONE(outcome, outcome)
RECORD(change_result);

/* What the changes of one kind did to a collection, in one version. */
#define FIELDS_collection_change(ONE, MANY)                                                   \
    ONE(text, collection, "Its name.")                                                        \
    ONE(text, kind, "`write`, `replace`, `schema`, `drop`, `restore`, `rename` or `upkeep`.") \
    ONE(uint64, added, "New documents.")                                                      \
    ONE(uint64, replaced, "Documents that were replaced or patched.")                         \
    ONE(uint64, deleted, "Documents that were deleted.")                                      \
    ONE(uint64, restored, "The version that it was restored to.", .optional = true)           \
    ONE(text, from, "The name that it had before a rename.", .optional = true)                \
    ONE(text, to, "The name that a rename gave it.", .optional = true)
RESPONSE(collection_change)

/* A process that has made versions, and the last of them. See lineage.h. */
#define FIELDS_writer_entry(ONE, MANY) \
    ONE(uint64, id)                    \
    ONE(uint64, last)                  \
    ONE(flag, is_node)
RECORD(writer_entry);

/* What `tutti copy` last brought into a database: a version of the database `uuid`, with its
 * checksum and its writer. `arrived` is the copy's own version that got it. All zeros in a database
 * that is no copy. */
#define FIELDS_copy_source(ONE, MANY) \
    ONE(text, uuid)                   \
    ONE(uint64, version)              \
    ONE(digest, checksum)             \
    ONE(writer_entry, writer)         \
    ONE(uint64, arrived)
RECORD(copy_source);

/* Version 0 is the empty database, and has no file. `checksum` is that of the version's file, and
 * `parent` that of the version before. `writers` ascend by their last versions, and cover those
 * from `tracked_from` on. Release 0.1.0 wrote none of these three. `generation` is that of the
 * lease under which the version was made, and `parent_generation` that of the version before.
 * `verdicts` are the results of the changes that were decided in it. `written` is the last version
 * that did more than maintenance, or than make and revoke tokens. `changes` sum up what it did to
 * users' collections, at `time_s`, in seconds since 1970; a version with no time has no summary. */
#define FIELDS_manifest(ONE, MANY) \
    ONE(digest, checksum)          \
    ONE(uint32, format)            \
    ONE(text, uuid)                \
    ONE(uint64, version)           \
    ONE(uint64, written)           \
    ONE(uint64, generation)        \
    ONE(uint64, parent_generation) \
    ONE(digest, parent)            \
    ONE(uint64, tracked_from)      \
    MANY(writer_entry, writers)    \
    MANY(file_entry, checkpoints)  \
    MANY(change_result, verdicts)  \
    ONE(copy_source, copied_from)  \
    ONE(int64, time_s)             \
    MANY(collection_change, changes)

/* The fields above are the *head*. The collections are those of `catalog`, but for any that have
 * an entry in `edits`, where one with no shards stands for a collection that is removed. The arena
 * that the manifest lives in holds the references to `catalog` and `checkpoint`. */
typedef struct manifest {
    struct shared_map *catalog;    /* see catalog.h */
    struct checkpoint *checkpoint; /* the last of `checkpoints`; see checkpoint.h */
    collection_entry_t **edits;
    size_t edits_count;
    FIELDS_manifest(RECORD_MEMBER, RECORD_LIST)
} manifest_t;

/* Of the head alone. */
const record_type_t *manifest_record(void);

/* A copy that borrows nothing, and has no edits: they are in its catalog. */
manifest_t manifest_copy(const manifest_t *manifest, arena_t *arena);
/* Checks the edits as collection_check does, and moves them into the catalog. The manifest then has
 * none. `altered` tells whether they made a difference. */
MUST_CHECK status_t manifest_settle(manifest_t *manifest, bool *altered, arena_t *arena,
                                    failure_t *err);

typedef struct {
    const collection_entry_t **items;
    size_t count;
} collections_t;

/* All collections, in the order of their names. */
collections_t manifest_collections(const manifest_t *manifest, arena_t *arena);
/* Those that `other` may have differently, or not at all, in the same order. Between versions that
 * are close, this costs about as much as has changed. It looks at the catalogs alone. */
collections_t manifest_changed_collections(const manifest_t *manifest, const manifest_t *other,
                                           arena_t *arena);

/* NULL if there is none. */
const collection_entry_t *manifest_collection(const manifest_t *manifest, slice_t name);
/* Finds a collection by a name that a user typed: `invalid` if it cannot be a name, and `not_found`
 * if there is none. With `lists_others`, that message lists the collections that there are; it must
 * be false for a request with a stored token, which may not reach them. */
MUST_CHECK status_t manifest_require(const manifest_t *manifest, slice_t name, bool lists_others,
                                     const collection_entry_t **collection, failure_t *err);

MUST_CHECK status_t collection_check_name(slice_t name, failure_t *err);
MUST_CHECK status_t collection_check_shards(size_t count, failure_t *err);
/* The number of live documents. */
uint64_t collection_documents(const collection_entry_t *collection);
/* The codec that new segments use for a field; all zeros if there is none, or no collection. */
codec_entry_t collection_codec(const collection_entry_t *collection, slice_t field);

/* The collection's codec with the same field and digest, or NULL. */
const codec_entry_t *collection_find_codec(const collection_entry_t *collection,
                                           const codec_entry_t *wanted);

/* The collection's entry among the edits, where it is added if need be. The entry stays in place.
 * It has no shards if there is no such collection, and otherwise shares the catalog's lists. */
collection_entry_t *manifest_edit(manifest_t *manifest, slice_t name, arena_t *arena);
/* Takes an entry of the edits. */
void collection_remove(collection_entry_t *collection);

/* `corrupt` if an entry makes no sense. */
MUST_CHECK status_t collection_check(const collection_entry_t *collection, failure_t *err);

/* These point into a manifest, so whoever owns its entries can give the files new names. */
typedef struct {
    file_entry_t **items;
    size_t count;
} file_entries_t;

/* Appends every file that the collection needs, its codecs first. */
void collection_file_entries(const collection_entry_t *collection, file_entries_t *files,
                             arena_t *arena);
/* Adds the names of those files. */
void collection_files(const collection_entry_t *collection, intern_t *names);
/* The manifest's checkpoints, and every file that these of its collections need. */
file_entries_t manifest_file_entries(const manifest_t *manifest, collections_t collections,
                                     arena_t *arena);
/* Adds the name of every file that the manifest needs. */
void manifest_files(const manifest_t *manifest, intern_t *names);
/* Adds the names of all files that the manifest needs and `other` does not, and perhaps more. */
void manifest_files_beyond(const manifest_t *manifest, const manifest_t *other, intern_t *names);
/* Whether a manifest may name this file: one directly in MANIFEST_FILES. */
bool manifest_allows_file(slice_t name);
/* `corrupt` if it may not. */
MUST_CHECK status_t manifest_check_file(slice_t name, failure_t *err);

/* Shards are equal ranges of the hash of the id. */
uint32_t shard_of(slice_t id, size_t shard_count);
