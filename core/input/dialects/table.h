/* An object with rows that are arrays, as spreadsheets and SQL services answer. */
#pragma once

#include "core/input/dialects/dialect.h"

/* The layout for the rows in the member `key` of `object`, which lies at `path`. Their names are in
 * "columns", or in the first row if that has only words. It is unknown if there are no arrays. */
json_layout_t table_layout_of(const value_t *object, slice_t path, slice_t key);
