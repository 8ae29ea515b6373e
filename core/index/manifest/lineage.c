#include "core/index/manifest/lineage.h"

#include <inttypes.h>

#include "core/io/store/store.h"

RECORD_DEFINE(lineage)

lineage_t lineage_of(const manifest_t *manifest) {
    return (lineage_t){manifest->uuid,         manifest->version,      manifest->checksum,
                       manifest->parent,       manifest->tracked_from, manifest->writers,
                       manifest->writers_count};
}

uint64_t lineage_last_untracked(const manifest_t *manifest) {
    return manifest->tracked_from ? manifest->tracked_from - 1 : manifest->version;
}

static size_t most_writers(bool is_node) {
    return is_node ? LINEAGE_NODES : LINEAGE_COMMANDS;
}

void lineage_extend(manifest_t *next, const lineage_t *parent, const store_t *store,
                    arena_t *arena) {
    writer_entry_t own = {store->owner, next->version, store->opened_by_node};
    size_t same_kind = 1;
    for (size_t i = 0; i < parent->writers_count; i++) {
        same_kind += parent->writers[i].is_node == own.is_node && parent->writers[i].id != own.id;
    }
    bool drops_oldest = same_kind > most_writers(own.is_node);
    next->parent = parent->checksum;
    next->tracked_from = parent->writers_count ? parent->tracked_from : parent->version + 1;
    next->writers = NULL;
    next->writers_count = 0;
    for (size_t i = 0; i < parent->writers_count; i++) {
        writer_entry_t writer = parent->writers[i];
        if (drops_oldest && writer.is_node == own.is_node) {
            drops_oldest = false;
        } else if (writer.id != own.id) {
            arena_push(arena, next->writers, next->writers_count, writer);
        }
    }
    arena_push(arena, next->writers, next->writers_count, own);
}

static lineage_relation_t agree_if(bool holds) {
    return holds ? LINEAGES_AGREE : LINEAGES_FORKED;
}

/* Whether the lineage includes the writer's last version. Any writer that the lineage has dropped
 * last wrote before the oldest writer of the same kind that it still lists. */
static lineage_relation_t find_writer(const lineage_t *lineage, const writer_entry_t *wanted) {
    size_t same_kind = 0;
    uint64_t oldest = 0;
    for (size_t i = lineage->writers_count; i-- > 0;) {
        const writer_entry_t *writer = &lineage->writers[i];
        if (writer->id == wanted->id) {
            return agree_if(writer->last >= wanted->last);
        }
        same_kind += writer->is_node == wanted->is_node;
        oldest = writer->is_node == wanted->is_node ? writer->last : oldest;
    }
    bool may_be_dropped = same_kind >= most_writers(wanted->is_node) && wanted->last < oldest;
    return may_be_dropped || wanted->last < lineage->tracked_from ? LINEAGES_UNKNOWN
                                                                  : LINEAGES_FORKED;
}

/* The last writer of `earlier` made that version. If `later` has dropped that writer, another one
 * may still show a fork. */
static lineage_relation_t compare_writers(const lineage_t *earlier, const lineage_t *later) {
    if (later->writers_count == 0 || earlier->version < later->tracked_from) {
        return LINEAGES_UNKNOWN;
    }
    size_t count = earlier->writers_count;
    lineage_relation_t relation =
        count ? find_writer(later, &earlier->writers[count - 1]) : LINEAGES_FORKED;
    for (size_t i = 0; relation == LINEAGES_UNKNOWN && i < count; i++) {
        relation = find_writer(later, &earlier->writers[i]) == LINEAGES_FORKED ? LINEAGES_FORKED
                                                                               : relation;
    }
    return relation;
}

lineage_relation_t lineage_compare(const lineage_t *a, const lineage_t *b) {
    const lineage_t *earlier = a->version < b->version ? a : b;
    const lineage_t *later = earlier == a ? b : a;
    if (earlier->version == 0) {
        return LINEAGES_AGREE;
    }
    if (!slice_equal(a->uuid, b->uuid)) {
        return LINEAGES_FOREIGN;
    }
    if (later->version == earlier->version) {
        return agree_if(later->checksum == earlier->checksum);
    }
    if (later->version == earlier->version + 1 && later->parent) {
        return agree_if(later->parent == earlier->checksum);
    }
    return compare_writers(earlier, later);
}

status_t lineage_advise_recovery(const store_t *store, failure_t *err) {
    failure_t cause = *err;
    if (!store->opened_by_node) {
        return failure_code(err);
    }
    return failure_set(err, STATUS_MISMATCH, "%s; %s", cause.message,
                       store->is_local
                           ? "stop the store's node and run `tutti fleet recover` there"
                           : "put the store's newest files back, or to give up the writes "
                             "that it lacks, stop every node and move its file `journal` aside");
}

status_t lineage_check(const store_t *store, const lineage_t *found, const lineage_t *known,
                       failure_t *err) {
    lineage_relation_t relation = lineage_compare(found, known);
    if (relation == LINEAGES_FOREIGN) {
        failure_format(err, STATUS_MISMATCH, "the store held the database %.*s, and now holds %.*s",
                       SLICE_ARGS(known->uuid), SLICE_ARGS(found->uuid));
    } else if (relation == LINEAGES_FORKED) {
        failure_format(err, STATUS_MISMATCH,
                       "the history has forked: the store's version %" PRIu64
                       " and the version %" PRIu64 " that it held before have different writes",
                       found->version, known->version);
    } else {
        return STATUS_OK;
    }
    return lineage_advise_recovery(store, err);
}

status_t lineage_check_newest(const store_t *store, const lineage_t *found, const lineage_t *known,
                              failure_t *err) {
    TRY(lineage_check(store, found, known, err));
    if (found->version >= known->version) {
        return STATUS_OK;
    }
    failure_format(err, STATUS_MISMATCH,
                   "the store %s gone back from version %" PRIu64 " to %" PRIu64,
                   found->version ? "has" : "is empty: it has", known->version, found->version);
    return lineage_advise_recovery(store, err);
}
