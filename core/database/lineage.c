#include "core/database/lineage.h"

#include <inttypes.h>

RECORD_DEFINE(lineage)

lineage_t lineage_of(const manifest_t *manifest) {
    return (lineage_t){manifest->uuid,   manifest->version, manifest->checksum,
                       manifest->parent, manifest->epochs,  manifest->epochs_count};
}

void lineage_extend(manifest_t *next, const lineage_t *parent, uint64_t writer, arena_t *arena) {
    size_t count = parent->epochs_count;
    bool is_new = count == 0 || parent->epochs[count - 1].writer != writer;
    size_t kept = MINIMUM(count, (size_t)LINEAGE_EPOCHS - is_new);
    next->parent = parent->checksum;
    next->epochs_count = kept + is_new;
    next->epochs = arena_array(arena, epoch_t, next->epochs_count);
    for (size_t i = 0; i < kept; i++) {
        next->epochs[i] = parent->epochs[count - kept + i];
    }
    if (is_new) {
        next->epochs[kept] = (epoch_t){parent->version + 1, writer};
    }
}

/* NULL if the version is before all the epochs that are listed. */
static const epoch_t *epoch_at(const lineage_t *lineage, uint64_t version) {
    for (size_t i = lineage->epochs_count; i-- > 0;) {
        if (lineage->epochs[i].first <= version) {
            return &lineage->epochs[i];
        }
    }
    return NULL;
}

static kinship_t agree_if(bool holds) {
    return holds ? LINEAGES_AGREE : LINEAGES_FORKED;
}

kinship_t lineage_compare(const lineage_t *a, const lineage_t *b) {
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
    const epoch_t *listed = epoch_at(later, earlier->version);
    const epoch_t *own = epoch_at(earlier, earlier->version);
    return listed ? agree_if(own && own->first == listed->first && own->writer == listed->writer)
                  : LINEAGES_UNKNOWN;
}

status_t lineage_check(const lineage_t *found, const lineage_t *known, failure_t *err) {
    kinship_t kinship = lineage_compare(found, known);
    if (kinship == LINEAGES_FOREIGN) {
        return failure_set(err, STATUS_MISMATCH,
                           "the store held the database %.*s, and now holds %.*s",
                           SLICE_ARGS(known->uuid), SLICE_ARGS(found->uuid));
    }
    if (kinship == LINEAGES_FORKED) {
        return failure_set(err, STATUS_MISMATCH,
                           "the history has forked: the store's version %" PRIu64
                           " and the version %" PRIu64 " that it held before have different writes",
                           found->version, known->version);
    }
    return STATUS_OK;
}

status_t lineage_check_newest(const lineage_t *found, const lineage_t *known, failure_t *err) {
    TRY(lineage_check(found, known, err));
    if (found->version >= known->version) {
        return STATUS_OK;
    }
    return found->version
               ? failure_set(err, STATUS_MISMATCH,
                             "the store has gone back from version %" PRIu64 " to %" PRIu64,
                             known->version, found->version)
               : failure_set(err, STATUS_MISMATCH,
                             "the store is empty: it has gone back from version %" PRIu64 " to 0",
                             known->version);
}
