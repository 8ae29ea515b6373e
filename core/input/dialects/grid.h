/* An object whose members are objects that look alike can be three things: rows under their ids,
 * columns with a cell for each row's label, or just a document. */
#pragma once

#include "core/input/dialects/dialect.h"

typedef enum { GRID_NONE, GRID_ROWS, GRID_COLUMNS, GRID_UNCLEAR } grid_kind_t;

grid_kind_t grid_of(const value_t *object, const json_sample_t *sample);
