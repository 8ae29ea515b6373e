/* Deletes more rows of a segment, and decides which parts of its deletions to write again. */
#pragma once

#include "core/segment/deletions.h"

/* The most that an encoded batch takes: some seven sentences with their written forms, or two
 * hundred rows with no text. */
enum { DELETIONS_INLINE_BYTES = 512 };

/* The next deletions are the `kept_files` oldest files, and then either the encoded batch
 * `inline_batch` or, if that is empty, one new file from deletions_write. */
typedef struct {
    size_t kept_files;
    buffer_t inline_batch;

    const segment_t *segment;
    const deletions_t *earlier;
    const schema_t *schema;
    deletion_batch_t batch; /* the rows that are in no file yet */
} deletions_update_t;

/* Adds `rows`, which must be ascending and live, to `earlier`, which may be NULL. Fails if the
 * segment is damaged. The arguments are lent to `out`, which must be freed either way. */
MUST_CHECK status_t deletions_update(deletions_update_t *out, const segment_t *segment,
                                     const deletions_t *earlier, const uint32_t *rows, size_t count,
                                     const schema_t *schema, failure_t *err);
void deletions_update_free(deletions_update_t *update);

/* Writes the sections of a file with the batch, and with the earlier files that are not kept. Fails
 * if one of those is damaged. */
MUST_CHECK status_t deletions_write(file_writer_t *writer, const deletions_update_t *update,
                                    failure_t *err);
