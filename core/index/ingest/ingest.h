/* An ingest, from its files to the change that commits it: the same for a command and a server. */
#pragma once

#include "core/base/cancel.h"
#include "core/base/progress.h"
#include "core/index/commit/change.h"
#include "core/index/ingest/records.h"
#include "core/input/origin.h"
#include "core/io/store/store.h"

typedef struct {
    stream_origin_t origin;
    slice_t field; /* whose vectors it holds; empty for a file of documents */
} ingest_file_t;

typedef struct {
    slice_t collection;
    ingest_options_t options;
    bool version_is_derived; /* as in a change */
    ingest_file_t *files;
    size_t file_count;
    uint32_t default_shards; /* of a new collection; 0 is one */
    size_t budget_bytes;     /* as in load_options_t */
    progress_t *progress;
} ingest_job_t;

/* Reads the files against the newest version, and builds their segments as load_input does. The
 * change and the report borrow nothing. In every phase it stops soon after the thread's
 * cancellation (cancel.h) is requested, and then leaves no file. */
MUST_CHECK status_t ingest_prepare(change_t *change, ingested_t *report, store_t *store,
                                   const ingest_job_t *ingest, arena_t *arena, failure_t *err);
