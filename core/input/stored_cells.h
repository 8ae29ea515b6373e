/* A CSV cell comes back typed: 1.10 as 1.1, and TRUE as true. If its field later gets another type,
 * the cell must become what one ingest under that type would have made of it. So a stored document
 * also keeps which of its members were cells, and how they were spelled (stored_document.h). */
#pragma once

#include "core/input/rows.h"

/* Gives the cells of a CSV row the types of their fields, and keeps their spellings. */
void cells_type(value_t *row, const row_source_t *source, const schema_t *schema, arena_t *arena);

/* Keeps the cells of a CSV row for cells_retype, so that JSON's values may join them. */
void cells_keep(value_t *row, const row_source_t *source, arena_t *arena);

/* Types again the cells that a document has kept, if it has any. */
void cells_retype(value_t *document, const schema_t *schema, arena_t *arena);

/* The document with nulls for the cells that it has kept, for inference. That has seen them as they
 * were spelled, and would take 50 for another kind of number than the 50% that it came from. */
value_t cells_omit(const value_t *document, arena_t *arena);

/* `document` is `before` with `patch` applied. Forgets the cells that the patch names or changes.
 */
void cells_forget_patched(value_t *document, const value_t *before, const value_t *patch,
                          arena_t *arena);

/* A memo is some bytes about a member, which are kept beside the cells and last through patches. It
 * is empty if there is none. */
void cells_set_memo(value_t *document, slice_t key, slice_t memo, arena_t *arena);
slice_t cells_memo(value_t document, slice_t key);
