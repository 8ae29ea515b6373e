/* Counts by bucket and key: one table serves an aggregation under all the buckets above it. */
#pragma once

#include "core/base/memory.h"
#include "core/base/slice.h"

typedef struct {
    uint64_t key; /* a cell, or the number of a string */
    uint64_t count;
    uint32_t parent; /* the number of the bucket above */
} group_t;

/* Groups are numbered in the order that they are made. All zeros is the empty table. */
typedef struct {
    LIST(group_t) list;
    uint32_t *slots; /* a group's number plus one, or 0 */
    size_t slot_count;
    uint64_t seed;
} groups_t;

/* Returns the group's number. A group that does not exist is made, with a count of 0. */
uint32_t groups_add(groups_t *groups, uint32_t parent, uint64_t key);
void groups_free(groups_t *groups);
