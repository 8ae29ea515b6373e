/* Backup, restore, and moving between stores. */
#pragma once

#include "core/base/progress.h"
#include "core/index/manifest/manifest.h"
#include "core/io/store/store.h"

/* `version` is the source's, and `copy_version` the one that holds it in the copy. `files` and
 * `bytes` count all that it consists of, and the last two what had to be sent. */
#define FIELDS_copied(ONE, MANY) \
    ONE(uint64, version)         \
    ONE(text, uuid)              \
    ONE(uint64, collections)     \
    ONE(uint64, files)           \
    ONE(uint64, bytes)           \
    ONE(uint64, copy_version)    \
    ONE(uint64, sent_files)      \
    ONE(uint64, sent_bytes)
RECORD(copied);

typedef struct {
    slice_t collection;   /* empty for all */
    uint64_t version;     /* 0 for the newest */
    progress_t *progress; /* or NULL */
} copy_options_t;

/* Copies one version, without its tokens. Each file that is sent is verified on both sides, and the
 * manifest comes last.
 *
 * A target with no version keeps the version's number and gets a UUID of its own, since the two
 * histories part here. One that is an earlier copy gets its own next version, unless nothing is
 * new. Any other database is `invalid`, and a copy that has writes which the source lacks is
 * `conflict`. After any failure but `incomplete`, the target has the versions that it had. */
MUST_CHECK status_t copy_database(store_t *source, store_t *target, copy_options_t options,
                                  copied_t *out, arena_t *arena, failure_t *err);
