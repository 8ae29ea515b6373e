/* The rebuild that a write needs when it widens an inferred field.
 *
 * It belongs to the write, and no version records it: its outputs are among the write's own files,
 * and the commit that applies the write also switches to them (commit/widening_apply.h). So the
 * field widens if and only if the write is applied. */
#pragma once

#include "core/index/rebuild/rebuild.h"

/* The rebuild that takes the segments of `collection` to the fields of `widened`. It goes on from
 * `prepared`, which may be NULL, as far as that still fits. */
MUST_CHECK status_t widening_resume(rebuild_t *out, const collection_entry_t *prepared,
                                    const collection_entry_t *collection, const schema_t *widened,
                                    arena_t *arena, failure_t *err);

/* Takes one step of such a rebuild, and gives what a later widening_resume needs: an entry with the
 * rebuild, and the schema and the codecs under which its outputs were built. */
MUST_CHECK status_t widening_step(collection_entry_t *out, rebuild_t *rebuild, rebuild_run_t *run,
                                  staged_files_t *staged, const collection_entry_t *collection,
                                  failure_t *err);

/* Whether the committer may do all that is left while other writes wait. */
bool widening_is_nearly_done(const rebuild_t *rebuild, const collection_entry_t *collection);
