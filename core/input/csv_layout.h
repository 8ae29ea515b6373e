/* Finds how a CSV file is laid out, from its first rows. */
#pragma once

#include "core/input/csv_record.h"

enum { CSV_SAMPLE_BYTES = 1 << 20 };

typedef struct {
    dialect_t dialect;
    size_t header_offset; /* past a `sep=` line, titles and empty rows */
    bool lacks_header;    /* the row there looks like data */
} csv_layout_t;

/* `sample` is the start of the file; `final` says that it is the whole file. A one-column file gets
 * `default_delimiter`. Malformed rows are left for csv_rows.h to report. */
csv_layout_t csv_layout_find(slice_t sample, bool final, char default_delimiter);
