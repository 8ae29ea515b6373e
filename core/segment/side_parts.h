/* The parts of a segment whose writers use one thread each: the ids and the columns. Helpers write
 * them aside, while the calling thread goes on with the other parts. They come last in the file. */
#pragma once

#include "core/segment/file/writer_inputs.h"
#include "core/segment/view.h"

typedef struct side_parts side_parts_t;

/* `fields` has the rows of each field of the schema. All arguments are lent until
 * side_parts_finish. Both leave out columns if the thread is cancelled. */
side_parts_t *side_parts_build(file_writer_t *writer, const schema_t *schema,
                               const document_t *documents, uint32_t count,
                               const field_rows_t *fields);
side_parts_t *side_parts_merge(file_writer_t *writer, const schema_t *schema, const view_t *views,
                               const merge_t *merge);

/* Waits for the parts, adds them to the file, and destroys `parts`. */
void side_parts_finish(side_parts_t **parts);
