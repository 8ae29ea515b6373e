/* The store that is a prefix in a bucket. */
#pragma once

#include "core/io/store/bucket/bucket.h"
#include "core/io/store/store.h"

/* As store_open, for scheme://bucket or scheme://bucket/prefix. */
MUST_CHECK status_t object_store_open(store_t **out, const char *url, bucket_opener_t *open_bucket,
                                      bool create, failure_t *err);
