/* memory://NAME: a bucket that the stores of one process share, and that lasts until it ends. */
#pragma once

#include "core/io/store/bucket/bucket.h"

bucket_opener_t memory_open;

/* Puts the clock of the bucket NAME forward, as if that much time had passed. */
void memory_advance(const char *name, int64_t by_ns);
/* Stops its clock at this time, for a simulation that keeps its own. */
void memory_set_clock(const char *name, int64_t time_ns);
