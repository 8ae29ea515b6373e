/* What the reader and the writer of deletions share. docs/format.md describes the sections. */
#pragma once

#include "core/segment/deletions.h"

#define DELETIONS_SEGMENT "segment" /* the checksum in the segment's stamp */
#define DELETIONS_LIVE "live"       /* a file has either this bitset, or the next list */
#define DELETIONS_ROWS "dead_rows"
#define DELETIONS_TOTALS "dead_totals"
#define DELETIONS_ORDINALS "dead_ordinals"
#define DELETIONS_COUNTS "dead_counts"

typedef struct {
    uint64_t documents;
    uint64_t length;
} deleted_totals_t;

struct deletions {
    deletion_files_t stored;
    uint32_t file_rows[DELETIONS_MOST_FILES]; /* how many each file deletes */
    deletion_batch_t batch;
    uint32_t dead_rows;
    const uint64_t *live; /* `own_live`, or the bitset of a lone file */
    uint64_t *own_live;
    _Atomic(const char *) damage;
    slice_t name; /* this and the encoded batch are in `bytes` */
    char bytes[];
};

/* A new bitset on the heap, with every row live. */
uint64_t *live_rows_new(uint32_t rows);
/* Clears the bits of the rows that the file deletes, and returns how many it lists. */
uint32_t live_rows_subtract(uint64_t *live, uint32_t rows, const file_t *file);

/* The sum of these files' statistics and the batch's. */
deleted_stats_t deleted_stats_of(const file_t *const *files, size_t count,
                                 const deletion_batch_t *batch, slice_t field);
