/* Builds the segments of an ingest, in bounded memory, and puts them in the store. Nobody sees them
 * until the change is committed. */
#pragma once

#include "core/index/commit/change.h"
#include "core/input/input.h"
#include "core/io/store/store.h"

typedef struct {
    slice_t collection;
    uint32_t shards;         /* 0 for the collection's own, or `default_shards` if it is new */
    uint32_t default_shards; /* 0 is one */
    bool keep_last;          /* of rows with the same id; otherwise duplicates are an error */
    bool replace;            /* the whole collection; the input `replaces` too, and has rows */
    bool is_write;           /* and no ingest, so that errors do not suggest --keep-last */
    size_t budget_bytes;     /* for documents that wait to be built; 0 for the default */
    progress_t *progress;
} load_options_t;

/* `input` is finished, and was started from the schema that the collection has in `manifest`. After
 * a failure, no new file is left in the store. The change borrows nothing. */
MUST_CHECK status_t load_input(change_t *out, store_t *store, const manifest_t *manifest,
                               input_t *input, const load_options_t *options, arena_t *arena,
                               failure_t *err);
/* Removes the files of a load that will never be committed, even on a cancelled thread. */
void load_discard(store_t *store, const text_t *files, size_t count);
