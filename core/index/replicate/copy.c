/* A copy records which version of which database it holds. That shows whether a later copy may go
 * on top of it. The later one is an ordinary commit, so the copy's readers follow it as any other,
 * and its version is numbered by the copy's own history. */
#include "core/index/replicate/copy.h"

#include <inttypes.h>

#include "core/index/commit/apply.h"
#include "core/index/manifest/history.h"
#include "core/index/manifest/lineage.h"
#include "core/index/replicate/shipment.h"

RECORD_DEFINE(copied)

enum { MOST_TRIES = 20 };

/* One try. It is given up if its version is cleaned up, or the target gets another. */
typedef struct {
    shipment_t *shipment;
    copy_options_t options;
    arena_t arena;
    manifest_t base;   /* the target's newest version */
    manifest_t wanted; /* the source's */
    collection_entry_t
        *collections; /* those to copy, in the end with the target's names of files */
    size_t collection_count;
    copied_t copied;
    bool may_retry;
    bool may_have_committed;
} database_copy_t;

static status_t read_newest(manifest_t *out, store_t *store, arena_t *arena, failure_t *err) {
    uint64_t version;
    TRY(manifest_find_newest(store, 0, &version, err));
    return manifest_read(out, store, version, arena, err);
}

static status_t check_is_copy(const manifest_t *base, const manifest_t *source, failure_t *err) {
    slice_t original = base->copied_from.uuid;
    if (slice_equal(original, source->uuid)) {
        return STATUS_OK;
    }
    return failure_set(err, STATUS_INVALID, "it holds a database already, which %s",
                       slice_equal(base->uuid, source->uuid)
                           ? "is the source, or a duplicate of its files"
                       : original.size ? "is a copy of another"
                                       : "is no copy, or is one that release 0.1.0 made without "
                                         "recording its source");
}

/* `conflict` if the copy has anything that is not in the source's history. */
static status_t check_loses_nothing(const manifest_t *base, const manifest_t *source,
                                    failure_t *err) {
    copy_source_t from = base->copied_from;
    if (base->written > from.arrived) {
        return failure_set(
            err, STATUS_CONFLICT,
            "it is a copy that has been written to since, last in its version %" PRIu64
            ", and those writes would be lost",
            base->written);
    }
    lineage_t held = {from.uuid, from.version, from.checksum, .writers = &from.writer,
                      .writers_count = from.writer.last > 0};
    lineage_t now = lineage_of(source);
    if (now.version < held.version || lineage_compare(&now, &held) == LINEAGES_FORKED) {
        return failure_set(
            err, STATUS_CONFLICT,
            "it is a copy of version %" PRIu64 ", which the source, at version %" PRIu64
            ", does not descend from: the source has been put back to an earlier state",
            held.version, now.version);
    }
    return STATUS_OK;
}

static status_t read_versions(database_copy_t *copy, failure_t *err) {
    store_t *source = copy->shipment->source;
    store_t *target = copy->shipment->target;
    const manifest_t *base = &copy->base;
    manifest_t *wanted = &copy->wanted;
    if (read_newest(&copy->base, target, &copy->arena, err) ||
        read_newest(wanted, source, &copy->arena, err)) {
        copy->may_retry = err->code == STATUS_EXPIRED;
        return failure_code(err);
    }
    if (base->version &&
        (check_is_copy(base, wanted, err) || check_loses_nothing(base, wanted, err))) {
        failure_t cause = *err;
        return failure_set(err, cause.code, "%s is left as it is: %s. Copy to a new or empty place",
                           target->location, cause.message);
    }
    uint64_t version = copy->options.version;
    return version ? history_read(wanted, source, version, &copy->arena, err) : STATUS_OK;
}

/* Access to the original gives no access to the copy, which keeps any tokens of its own. */
static bool is_covered(const database_copy_t *copy, slice_t name) {
    return copy->options.collection.size ? slice_equal(name, copy->options.collection)
                                         : !slice_is(name, COLLECTION_TOKENS);
}

/* Gives copies of the entries, which may be edited. */
static size_t covered_collections(database_copy_t *copy, const manifest_t *manifest,
                                  collection_entry_t **out) {
    size_t count = 0;
    collections_t all = manifest_collections(manifest, &copy->arena);
    *out = arena_array(&copy->arena, collection_entry_t, all.count);
    for (size_t i = 0; i < all.count; i++) {
        const collection_entry_t *collection = all.items[i];
        if (is_covered(copy, collection->name)) {
            record_clone(collection_entry_record(), &(*out)[count], collection, &copy->arena);
            (*out)[count].rebuild_count = 0; /* an unfinished alteration stays behind */
            (*out)[count++].stopped_count = 0;
        }
    }
    return count;
}

static file_entries_t files_of(collection_entry_t *collections, size_t count, arena_t *arena) {
    file_entries_t files = {0};
    for (size_t i = 0; i < count; i++) {
        collection_file_entries(&collections[i], &files, arena);
    }
    return files;
}

static status_t deliver_files(database_copy_t *copy, failure_t *err) {
    if (copy->base.version) {
        collection_entry_t *held;
        size_t count = covered_collections(copy, &copy->base, &held);
        TRY(shipment_begin_update(copy->shipment, files_of(held, count, &copy->arena), err));
    }
    file_entries_t files = files_of(copy->collections, copy->collection_count, &copy->arena);
    copy->copied.files = files.count;
    for (size_t i = 0; i < files.count; i++) {
        if (shipment_deliver(copy->shipment, files.items[i], err)) {
            manifest_detect_expiry(copy->shipment->source, copy->wanted.version, err);
            copy->may_retry = err->code == STATUS_EXPIRED && !copy->options.version;
            return failure_code(err);
        }
        copy->copied.bytes += files.items[i]->stamp.size;
        progress_report(copy->options.progress, "copying", i + 1, files.count);
    }
    return STATUS_OK;
}

/* Fits an entry to the copy's own history, and returns false if the copy has it already. An update
 * may bring dead rows back, so it counts as an alteration, after which no prepared merge fits. */
static bool renumber(collection_entry_t *collection, const manifest_t *base) {
    const collection_entry_t *held = manifest_collection(base, collection->name);
    if (held) {
        collection->written = held->written;
        collection->alterations = held->alterations;
        collection->last_alteration = held->last_alteration;
        collection->last_alteration_count = held->last_alteration_count;
    }
    if (change_digest_collection(collection) == change_digest_collection(held)) {
        return false;
    }
    collection->written = base->version + 1;
    collection->alterations++;
    collection->last_alteration_count = 0;
    return true;
}

static status_t put_collections(transaction_t *transaction, void *context, failure_t *err) {
    (void)err;
    database_copy_t *copy = context;
    const manifest_t *base = &copy->base;
    const manifest_t *wanted = &copy->wanted;
    manifest_t *next = &transaction->manifest;
    bool differs = base->version == 0;
    collection_entry_t *held;
    for (size_t i = 0, count = covered_collections(copy, base, &held); i < count; i++) {
        if (!manifest_collection(wanted, held[i].name)) {
            collection_remove(transaction_collection(transaction, held[i].name));
            differs = true;
        }
    }
    for (size_t i = 0; i < copy->collection_count; i++) {
        collection_entry_t *collection = &copy->collections[i];
        copy->copied.collections += !collection_is_internal(collection->name);
        if (base->version == 0 || renumber(collection, base)) {
            collection_entry_t *entry = transaction_collection(transaction, collection->name);
            entry = entry ? entry
                          : transaction_add_collection(transaction, collection->name,
                                                       &collection->schema, 1);
            *entry = *collection;
            differs = true;
        }
    }
    if (base->version == 0) {
        next->uuid = manifest_new_uuid(&copy->arena);
        next->version = wanted->version - 1;
    }
    transaction->forced = differs;
    next->written = copy->copied.copy_version = next->version + differs;
    next->copied_from = (copy_source_t){
        wanted->uuid, wanted->version, wanted->checksum,
        wanted->writers_count ? wanted->writers[wanted->writers_count - 1] : (writer_entry_t){0},
        next->written};
    copy->copied.uuid = arena_copy(copy->shipment->arena, next->uuid);
    return STATUS_OK;
}

/* A first version's number is not 1, so its name being free does not show that the target is empty.
 * If nothing is new, the version that has it all may be that of a copy that died before syncing. */
static status_t commit(database_copy_t *copy, failure_t *err) {
    store_t *target = copy->shipment->target;
    bool is_newest;
    TRY(manifest_is_newest(target, copy->base.version, &is_newest, err));
    status_t status =
        is_newest ? transaction_commit_unopened(target, copy->base.version,
                                                &(transaction_editor_t){put_collections, copy}, err)
                  : failure_set(err, STATUS_CONFLICT, "%s keeps changing during the copy",
                                target->location);
    copy->may_retry = status == STATUS_CONFLICT || status == STATUS_EXPIRED;
    copy->may_have_committed = status == STATUS_OK || status == STATUS_INCOMPLETE;
    TRY(status);
    return copy->copied.copy_version == copy->base.version ? manifest_sync(target, err) : STATUS_OK;
}

static status_t try_copy(database_copy_t *copy, failure_t *err) {
    TRY(read_versions(copy, err));
    if (copy->options.collection.size) {
        const collection_entry_t *named;
        TRY(manifest_require(&copy->wanted, copy->options.collection, true, &named, err));
    }
    if (copy->wanted.version == 0) {
        return failure_set(err, STATUS_NOT_FOUND, "%s has no version to copy yet",
                           copy->shipment->source->location);
    }
    copy->copied.version = copy->wanted.version;
    copy->collection_count = covered_collections(copy, &copy->wanted, &copy->collections);
    TRY(deliver_files(copy, err));
    return commit(copy, err);
}

status_t copy_database(store_t *source, store_t *target, copy_options_t options, copied_t *out,
                       arena_t *arena, failure_t *err) {
    shipment_t shipment = {.source = source, .target = target, .arena = arena};
    status_t status = STATUS_OK;
    bool may_retry = true;
    bool may_have_committed = false;
    for (int tries = 0; may_retry && tries < MOST_TRIES; tries++) {
        database_copy_t copy = {.shipment = &shipment, .options = options};
        status = try_copy(&copy, err);
        may_retry = copy.may_retry;
        may_have_committed = copy.may_have_committed;
        *out = copy.copied;
        arena_free(&copy.arena);
    }
    out->sent_files = shipment.sent.count;
    out->sent_bytes = shipment.sent_bytes;
    shipment_close(&shipment, may_have_committed);
    return status;
}
