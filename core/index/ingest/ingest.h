/* An ingest, from its files to the change that commits it: the same for a command and a server. */
#pragma once

#include "core/base/cancel.h"
#include "core/base/options.h"
#include "core/base/progress.h"
#include "core/index/commit/change.h"
#include "core/input/origin.h"

/* What the user may ask for. Empty texts, a null `schema` and 0 `shards` were not given. */
#define FIELDS_ingest_options(ONE, MANY) \
    ONE(value, schema)                   \
    ONE(text, id)                        \
    ONE(text, encoding)                  \
    ONE(uint32, shards)                  \
    ONE(flag, keep_last)                 \
    ONE(flag, replace)                   \
    ONE(flag, conditional)               \
    ONE(uint64, if_version)              \
    ONE(flag, version_is_derived)        \
    ONE(text, idempotency_key)
RECORD(ingest_options);

/* Reads those keys of a user's object, and borrows from it. */
ingest_options_t ingest_options_read(options_t *options);
/* The object that reads as these options. */
value_t ingest_options_write(const ingest_options_t *options, arena_t *arena);

/* A field that the ingest added, or `widened`. `type` is in words. */
#define FIELDS_inferred_field(ONE, MANY) \
    ONE(text, field)                     \
    ONE(text, type)                      \
    ONE(flag, widened)
RECORD(inferred_field);

/* What the user is told of how the input was read. */
#define FIELDS_ingested(ONE, MANY) \
    MANY(inferred_field, inferred) \
    MANY(text, notes)
RECORD(ingested);

typedef struct {
    stream_origin_t origin;
    slice_t field; /* whose vectors it holds; empty for a file of documents */
} ingest_file_t;

typedef struct {
    slice_t collection;
    ingest_options_t options;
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
