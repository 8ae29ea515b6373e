/* All the dialects together: where a file's rows are, and what documents they make. */
#pragma once

#include "core/base/buffer.h"
#include "core/input/dialects/dialect.h"

/* The first dialect that knows the file decides. If none does, the rows are the file's objects. */
MUST_CHECK status_t dialects_find_rows(const json_sample_t *sample, json_layout_t *layout,
                                       arena_t *arena, failure_t *err);
/* The layout that the user's --rows names. */
json_layout_t dialects_layout_at(slice_t path, const json_sample_t *sample, arena_t *arena);

/* Converts the rows of one file, in order. Set the first three members, and leave the rest zero. */
typedef struct {
    const schema_t *known;
    slice_t id_field; /* that the user named */
    conversion_t conversion;

    bool has_begun;
    const json_dialect_t *owner; /* of the first row, or NULL */
    uint32_t scattered;          /* a bit for each dialect to ask about every row */
    uint32_t used;               /* and for each that has converted one */
} row_converter_t;

void row_converter_free(row_converter_t *converter);

/* `changed` is false if the row is as it was. */
MUST_CHECK status_t row_converter_run(row_converter_t *converter, json_document_t *row,
                                      bool *changed, arena_t *arena, failure_t *err);
MUST_CHECK status_t row_converter_finish(const row_converter_t *converter, failure_t *err);
/* Appends ", as " and the name of each dialect that has converted a row. */
void row_converter_describe(const row_converter_t *converter, buffer_t *out);
