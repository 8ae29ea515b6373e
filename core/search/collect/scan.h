/* A scan walks rows and offers them to a collector, a slice of work at a time. */
#pragma once

#include "core/search/collect/work.h"
#include "core/segment/file/writer_inputs.h"
#include "core/segment/view.h"

/* A range of rows of one segment: the unit that scans work on. */
typedef struct {
    view_t view;
    uint32_t first_row;
    uint32_t end_row;
    const uint64_t *mask; /* a bit for each row of the segment that may be offered; NULL for all */
    uint32_t shard;
    uint32_t segment; /* its position in the shard */
    work_t work;
} span_t;

/* The first member of each kind of scan. Damage is left for the caller to find with view_check. */
typedef struct scan {
    /* Works for 100 to 300 microseconds, and returns the span that it worked on; NULL when done. */
    span_t *(*step)(struct scan *scan);
    void (*destroy)(struct scan *scan);
} scan_t;
