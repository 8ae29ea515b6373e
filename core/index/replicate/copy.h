/* Backup, restore, and moving between stores. */
#pragma once

#include "core/base/progress.h"
#include "core/index/manifest/manifest.h"
#include "core/io/store/store.h"

#define FIELDS_copied(ONE, MANY) \
    ONE(uint64, version)         \
    ONE(text, uuid)              \
    ONE(uint64, collections)     \
    ONE(uint64, files)           \
    ONE(uint64, bytes)
RECORD(copied);

/* Copies the newest version of one collection, or of all if `collection` is empty, to a store that
 * has no version. Each file is verified on both sides, and the manifest comes last. The copy keeps
 * the version's number and gets a UUID of its own, since the two histories part here. */
MUST_CHECK status_t copy_database(store_t *source, store_t *target, slice_t collection,
                                  progress_t *progress, copied_t *out, arena_t *arena,
                                  failure_t *err);
