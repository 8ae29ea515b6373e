/* Some deleted rows of a segment and their share of its statistics, in memory. A small batch is
 * kept, encoded, in the segment's manifest entry, and a large one goes into a file. */
#pragma once

#include "core/segment/word_counts.h"

/* What the rows contribute to one text field. */
typedef struct {
    slice_t field;
    uint64_t documents; /* rows that have a word */
    uint64_t length;    /* words in all of them */
    word_counts_t words;
} batch_text_t;

/* All zeros is the empty batch. The fields' names are borrowed. */
typedef struct {
    LIST(uint32_t) rows; /* ascending */
    LIST(batch_text_t) texts;
} deletion_batch_t;

void deletion_batch_free(deletion_batch_t *batch);

/* NULL if no row has a word in the field. */
const batch_text_t *deletion_batch_text(const deletion_batch_t *batch, slice_t field);

/* The rows of `earlier` together with `rows`, which ascend. Call file_check on the segment. */
deletion_batch_t deletion_batch_extend(const deletion_batch_t *earlier, const segment_t *segment,
                                       const uint32_t *rows, size_t count, const schema_t *schema);

/* Appends to `out`, which must be empty. False if that would take more than `most_bytes`. */
bool deletion_batch_encode(const deletion_batch_t *batch, size_t most_bytes, buffer_t *out);
/* False if the bytes are malformed. `out` borrows from them, and must be freed either way. */
bool deletion_batch_decode(deletion_batch_t *out, slice_t bytes);
