/* What the writers of a segment's parts (ids, stored documents, text, vectors) are given.
 *
 * A part is written either from documents or by merging segments, and both give the same bytes,
 * but for a graph's links. A field in which no row has a value leaves no section. */
#pragma once

#include "core/schema/document.h"
#include "core/segment/file/file.h"

#define ROW_NONE UINT32_MAX

/* One field of a segment that is being built: the rows that have it, ascending. */
typedef struct {
    const field_t *field;
    uint32_t segment_rows;
    struct field_entry {
        uint32_t row;
        const field_values_t *values;
    } * entries;
    size_t count;
} field_rows_t;

typedef struct {
    const file_t *file;
    uint32_t rows;
    /* Each row's number in the merged segment, or ROW_NONE. Surviving rows keep their order. */
    const uint32_t *new_rows;
} merge_source_t;

/* A merge's row mapping, both ways. segment_merge checks the sources for damage at the end. */
typedef struct {
    const merge_source_t *sources;
    size_t source_count;
    const struct row_origin {
        uint32_t source;
        uint32_t row;
    } * origins; /* of each new row */
    uint32_t rows;
} merge_t;
