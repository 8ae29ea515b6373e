/* Writes the sections of a segment, from documents or from other segments. For the same documents,
 * schema and codecs, the two give the same bytes, but for the links of a graph that a merge
 * extends. */
#pragma once

#include "core/segment/file/writer_inputs.h"
#include "core/segment/view.h"

/* The documents must be sorted by id, with no duplicates, and there must be at least one. */
MUST_CHECK status_t segment_build(file_writer_t *writer, const document_t *documents,
                                  uint32_t count, const schema_t *schema, const codec_set_t *codecs,
                                  failure_t *err);

/* The vectors that a rebuilt segment takes from the old ones as they are, with their codes. */
typedef struct {
    const bool *fields; /* for each field of the schema, whether it has such vectors */
    const view_t *views;
    size_t view_count;
    const struct row_origin *origins; /* of each document, among the views */
} copied_vectors_t;

/* Like segment_build, for documents that were read from other segments without the vectors that are
 * `copied`. Fails if one of those segments is damaged. */
MUST_CHECK status_t segment_rebuild(file_writer_t *writer, const document_t *documents,
                                    uint32_t count, const schema_t *schema,
                                    const codec_set_t *codecs, const copied_vectors_t *copied,
                                    failure_t *err);

/* Keeps the live rows whose ids hash into [least_hash, most_hash], and sets `rows` to their number;
 * if that is 0, discard the file. Vectors are coded with the newest of `codecs`. Text is not
 * analysed again. Fails if a source is damaged. */
MUST_CHECK status_t segment_merge(file_writer_t *writer, const view_t *views, size_t count,
                                  uint64_t least_hash, uint64_t most_hash, const schema_t *schema,
                                  const codec_set_t *codecs, uint32_t *rows, failure_t *err);
