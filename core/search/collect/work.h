/* Counts of what a scan did. They are reported, and decide nothing. */
#pragma once

#include "core/base/record.h"

#define FIELDS_work(ONE, MANY)                                            \
    ONE(uint64, scored)     /* rows whose exact score was computed */     \
    ONE(uint64, bytes_read) /* of postings, codes and original vectors */ \
    ONE(uint64, compared)   /* vectors, by their codes or else their originals */
RECORD(work);
