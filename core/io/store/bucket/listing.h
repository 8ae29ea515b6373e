/* The files in a folder of a store, or the keys under a prefix in a bucket. */
#pragma once

#include "core/base/arena.h"

typedef struct {
    struct listed_file {
        slice_t name; /* with its folder; also a C string */
        uint64_t size;
        int64_t modified_ns; /* since 1970, on the store's clock */
    } * files;
    size_t count;
    int64_t now_ns; /* the store's clock during the listing; an object store's has whole seconds */
} listing_t;
