/* Builds a collection's segments again from their stored documents, a bounded step at a time.
 *
 * The outputs wait in the collection's `rebuild` record, where no search reads them, while writes
 * go on under the old schema. Their new segments are rebuilt in turn. commit/rebuild_apply.h then
 * switches to the outputs in one commit. */
#pragma once

#include "core/index/manifest/rebuild_state.h"
#include "core/index/manifest/staged_files.h"
#include "core/index/rebuild/step.h"

/* About how much memory the documents of one step take. Building needs as much again. */
enum { REBUILD_STEP_BYTES = 16 << 20 };

/* The schema and the codecs that the collection has once the rebuild is over, and no shards. */
MUST_CHECK status_t rebuild_target(collection_entry_t *out, const rebuild_t *rebuild,
                                   const collection_entry_t *collection, arena_t *arena,
                                   failure_t *err);

typedef struct {
    size_t step_bytes;
    /* For the committer, which takes several steps while other writes wait. It goes on to the end,
     * or to `most_rows` if that is not 0, but gives up on a slow sidecar. */
    bool holds_writes;
    uint64_t most_rows;
    /* Set by rebuild_advance. */
    uint64_t rows;   /* that it has rebuilt */
    bool caught_up;  /* each live row that is to be rebuilt is in an output */
    bool met_misfit; /* the failure is that a document does not fit, so it would come again */
} rebuild_run_t;

/* Writes the next outputs in `staged`, and gives `rebuild` new lists that have them. The old lists
 * are not written to. */
MUST_CHECK status_t rebuild_advance(rebuild_t *rebuild, rebuild_run_t *run, staged_files_t *staged,
                                    const collection_entry_t *collection, failure_t *err);

/* The live rows that are to be rebuilt, and that no group has taken yet. Writes add to them. */
uint64_t rebuild_backlog(const rebuild_t *rebuild, const collection_entry_t *collection);

/* How many rows the committer should rebuild as it records the step, so that the rebuild gains on
 * the writes. It is 0 unless they brought as many as the step rebuilt, and doubles with `rounds`.
 */
uint64_t rebuild_shortfall(const rebuild_step_t *step, const collection_entry_t *collection);

/* Whether so little is left that the committer may do it while other writes wait. That bound
 * doubles with each of the rebuild's `rounds`, so that steady writes cannot put the switch off. */
bool rebuild_is_nearly_done(const rebuild_t *rebuild, const collection_entry_t *collection);

/* Those of the group's sources that the collection still has, with their deletions as they are. */
shard_entry_t rebuild_group_sources(const rebuild_group_t *group,
                                    const collection_entry_t *collection, arena_t *arena);

/* A hash of the collection's rebuild and its count of alterations, to detect changes to either. */
digest_t rebuild_digest(const collection_entry_t *collection);
