/* What a manifest records of a file: enough to tell it from any other. */
#pragma once

#include "core/base/record.h"

#define FIELDS_stamp(ONE, MANY) \
    ONE(uint64, size)           \
    ONE(digest, checksum)
RECORD(stamp);
