/* Where a version comes from, in a form small enough for a heartbeat. Two lineages tell whether one
 * version descends from the other, or a store was put back and then written to again.
 *
 * A version names its parent by checksum, which decides that for neighbours. Nodes also compare
 * versions that lie far apart, after the manifests between them have been cleaned up. So a version
 * lists its last epochs: the runs of versions that one process made. A process never makes a
 * version number twice, and a process that writes to a restored store begins an epoch of its own.
 * Two histories therefore share a version exactly if they give it to the same epoch. PostgreSQL's
 * timelines work in the same way. */
#pragma once

#include "core/database/manifest.h"

/* A manifest lists no more epochs than this. */
enum { LINEAGE_EPOCHS = 32 };

/* The members are the manifest's. All zeros is the empty database, from which all descend. */
#define FIELDS_lineage(ONE, MANY) \
    ONE(text, uuid)               \
    ONE(uint64, version)          \
    ONE(uint64, checksum)         \
    ONE(uint64, parent)           \
    MANY(epoch, epochs)
RECORD(lineage);

/* It borrows from the manifest. */
lineage_t lineage_of(const manifest_t *manifest);

/* Makes `next` the child of `parent`, written by the process `writer`. */
void lineage_extend(manifest_t *next, const lineage_t *parent, uint64_t writer, arena_t *arena);

typedef enum {
    LINEAGES_AGREE,   /* they are one version, or one descends from the other */
    LINEAGES_UNKNOWN, /* the later one's epochs do not reach back to the earlier */
    LINEAGES_FORKED,
    LINEAGES_FOREIGN, /* they are of two databases */
} kinship_t;

kinship_t lineage_compare(const lineage_t *a, const lineage_t *b);

/* `mismatch` if the version `found` in a store cannot be of the same history as one that is
 * `known`. */
MUST_CHECK status_t lineage_check(const lineage_t *found, const lineage_t *known, failure_t *err);
/* The same, and `found` may not be the earlier one either. */
MUST_CHECK status_t lineage_check_newest(const lineage_t *found, const lineage_t *known,
                                         failure_t *err);
