/* Splits one record of CSV into its cells. */
#pragma once

#include "core/base/buffer.h"

typedef struct {
    char delimiter;
    bool padded;  /* spaces around a cell are layout, as in `a, b, c` */
    size_t width; /* the header's cells, or 0 until it has been read */
} dialect_t;

/* All zeros is ready for use. Reuse it for each record. */
typedef struct {
    size_t size;   /* in bytes, with one byte of line end; 0 if the text ends mid-record */
    size_t width;  /* in cells */
    size_t extent; /* cells up to the last that is not blank; 0 for an empty row */
    buffer_t cells;
    LIST(size_t) ends; /* of each cell in `cells` */
    bool complete;
} csv_record_t;

void csv_record_free(csv_record_t *record);

/* Reads the record at the start of `text`. `final` says that the file ends where `text` does. */
MUST_CHECK status_t csv_record_parse(csv_record_t *record, slice_t text, bool final,
                                     dialect_t dialect, failure_t *err);

/* Lent until the next parse. `column` is below the extent. */
static inline slice_t csv_record_cell(const csv_record_t *record, size_t column) {
    size_t start = column ? record->ends.items[column - 1] : 0;
    return slice_from((slice_t){record->cells.data, record->ends.items[column]}, start);
}
