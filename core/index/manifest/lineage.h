/* Where a version comes from, in a form small enough for a heartbeat. Two lineages tell whether one
 * version descends from the other, or a store was restored from a backup and then written to again.
 *
 * A version names its parent by checksum, which settles the question for consecutive versions.
 * Nodes also compare versions that lie far apart, after the manifests between them have been
 * cleaned up. So a version also has a version vector: the processes that wrote its ancestors, each
 * with the last version that it made. A process builds only on versions that descend from its own
 * last, so whatever includes that version includes all its earlier ones.
 *
 * The vector keeps only the latest writers. Nodes and other processes are counted apart, so that no
 * number of short commands pushes out the record of what a fleet has acknowledged. */
#pragma once

#include "core/index/manifest/manifest.h"

struct store;

enum { LINEAGE_NODES = 48, LINEAGE_COMMANDS = 16 };

/* The members are the manifest's. All zeros is the empty database, from which all descend. */
#define FIELDS_lineage(ONE, MANY) \
    ONE(text, uuid)               \
    ONE(uint64, version)          \
    ONE(uint64, checksum)         \
    ONE(uint64, parent)           \
    ONE(uint64, tracked_from)     \
    MANY(writer_entry, writers)
RECORD(lineage);

/* The result borrows from the manifest. */
lineage_t lineage_of(const manifest_t *manifest);

/* The last of this version and its ancestors that release 0.1.0 made; 0 if it made none. */
uint64_t lineage_last_untracked(const manifest_t *manifest);

/* Records `next`, which already has its number, as a child of `parent` written through `store`. */
void lineage_extend(manifest_t *next, const lineage_t *parent, const struct store *store,
                    arena_t *arena);

typedef enum {
    LINEAGES_AGREE,   /* they are one version, or one descends from the other */
    LINEAGES_UNKNOWN, /* the later one no longer lists the writer of the earlier */
    LINEAGES_FORKED,
    LINEAGES_FOREIGN, /* they are of two databases */
} lineage_relation_t;

lineage_relation_t lineage_compare(const lineage_t *a, const lineage_t *b);

/* Appends to a `mismatch` how to recover from a lost or forked store, if a node of a fleet opened
 * `store`. A mirror gets the advice for the directory that it mirrors. Returns the code. */
status_t lineage_advise_recovery(const struct store *store, failure_t *err);

/* `mismatch`, with that advice, if the version `found` in `store` cannot be of the same history as
 * the version `known`. */
MUST_CHECK status_t lineage_check(const struct store *store, const lineage_t *found,
                                  const lineage_t *known, failure_t *err);
/* Like lineage_check, but also fails if `found` is older than `known`. */
MUST_CHECK status_t lineage_check_newest(const struct store *store, const lineage_t *found,
                                         const lineage_t *known, failure_t *err);
