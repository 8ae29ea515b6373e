/* The values that are attached to an input's rows in one field, spooled by the row's number. */
#pragma once

#include "core/base/spool.h"
#include "core/base/value.h"

typedef struct {
    slice_t field;
    spool_t *places; /* of each row's value in `values`, up to the last row that has one */
    spool_t *values; /* in msgpack */
} supplied_t;

supplied_t supplied_in(const char *scratch, slice_t field);
void supplied_free(supplied_t *supplied);

/* Rows are added in ascending order. */
void supplied_add(supplied_t *supplied, uint64_t row, const value_t *value);
/* `*bytes` is the size of the row's value, and 0 if it has none. */
MUST_CHECK status_t supplied_read(const supplied_t *supplied, uint64_t row, value_t *out,
                                  size_t *bytes, arena_t *arena, failure_t *err);
