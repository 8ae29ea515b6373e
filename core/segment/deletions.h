/* The deleted rows of a segment, and their share of its statistics, in an immutable side file. */
#pragma once

#include "core/segment/segment.h"

/* Safe to read from any thread. */
typedef struct deletions deletions_t;

MUST_CHECK status_t deletions_open(deletions_t **out, const segment_t *segment, int fd,
                                   const char *name, stamp_t stamp, failure_t *err);
void deletions_destroy(deletions_t **deletions);

const file_t *deletions_file(const deletions_t *deletions);

/* A bit for each row, set if it is live; NULL on damage. Only the first call reads the bits. */
const uint64_t *deletions_live(const deletions_t *deletions);

/* What the deleted rows contribute to the statistics of one text field. */
typedef struct {
    uint64_t documents; /* rows that have a word */
    uint64_t length;    /* words in all of them */
    packed_t ordinals;  /* of their words in the field's dictionary, ascending */
    packed_t counts;    /* for each of those words, how many deleted rows have it */
} deleted_stats_t;

/* Cheap, and nothing to release. With NULL for `deletions`, all counts are 0. */
deleted_stats_t deletions_stats(const deletions_t *deletions, slice_t field);
/* How many deleted rows have the word with this ordinal. */
uint64_t deleted_stats_documents(const deleted_stats_t *deleted, uint64_t ordinal);

/* Writes the sections of a file with the deletions of `earlier` (which may be NULL) plus `rows`,
 * which must be ascending and live. Fails if the segment or `earlier` is damaged. */
MUST_CHECK status_t deletions_write(file_writer_t *writer, const segment_t *segment,
                                    const deletions_t *earlier, const uint32_t *rows, size_t count,
                                    const schema_t *schema, failure_t *err);
