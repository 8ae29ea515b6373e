/* Tables whose rows are not objects in the file. Each row is put together as the text of one. */
#pragma once

#include "core/input/json_walk.h"

/* Reads the object at the cursor, as LAYOUT_COLUMNS or LAYOUT_SPLIT. */
MUST_CHECK status_t json_table_read(json_walk_t *walk, failure_t *err);
/* Reads the whole file, as LAYOUT_ARRAYS. */
MUST_CHECK status_t json_table_read_arrays(json_walk_t *walk, failure_t *err);
