/* The deleted rows of a segment, and their share of its statistics.
 *
 * They are stored in parts, so that a commit writes little more than what it deletes: a few
 * immutable files, oldest and largest first, and an encoded batch of the latest rows, which is
 * small enough for the manifest. Each dead row is in one part. deletions_writer.h adds rows. */
#pragma once

#include "core/segment/deletion_batch.h"

enum { DELETIONS_MOST_FILES = 6 };

typedef struct {
    const segment_t *segment;
    const file_t *files[DELETIONS_MOST_FILES];
    size_t file_count;
} deletion_files_t;

/* Safe to read from any thread. */
typedef struct deletions deletions_t;

/* Borrows the segment and the files, and copies the rest. `name` is the segment's, for messages. */
MUST_CHECK status_t deletions_open(deletions_t **out, const deletion_files_t *files, slice_t batch,
                                   slice_t name, failure_t *err);
void deletions_destroy(deletions_t **deletions);

/* A bit for each row, set if it is live. */
const uint64_t *deletions_live(const deletions_t *deletions);
uint32_t deletions_dead_rows(const deletions_t *deletions);

/* Records that the parts, taken together, do not fit the segment. `why` must be a constant. */
void deletions_damaged(const deletions_t *deletions, const char *why) __attribute__((cold));
/* `corrupt` after that, or if a reader has met damage in one of the files. */
MUST_CHECK status_t deletions_check(const deletions_t *deletions, failure_t *err);
/* The same, with file_recheck for each file. */
MUST_CHECK status_t deletions_recheck(const deletions_t *deletions, failure_t *err);

/* What the deleted rows contribute to the statistics of one text field. */
typedef struct {
    uint64_t documents; /* rows that have a word */
    uint64_t length;    /* words in all of them */
    struct deleted_words {
        packed_t ordinals; /* of a file's words in the field's dictionary, ascending */
        packed_t counts;   /* for each of those words, how many of its rows have it */
    } files[DELETIONS_MOST_FILES];
    size_t file_count;
    word_counts_t batch; /* borrowed */
} deleted_stats_t;

/* Cheap, and nothing to release. With NULL for `deletions`, all counts are 0. */
deleted_stats_t deletions_stats(const deletions_t *deletions, slice_t field);
/* How many deleted rows have the word with this ordinal. */
uint64_t deleted_stats_documents(const deleted_stats_t *deleted, uint64_t ordinal);
