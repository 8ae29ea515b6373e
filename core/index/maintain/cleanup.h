/* Removes old versions and unneeded files. It takes no lease, and is safe beside all other work. */
#pragma once

#include "core/index/manifest/manifest.h"
#include "core/io/store/store.h"

/* A version is kept if it is among the newest `versions` (at least 1), or was the newest within the
 * last `seconds` on the store's clock. */
typedef struct {
    uint32_t versions;
    uint32_t seconds;
} retention_t;

#define DEFAULT_RETENTION ((retention_t){.versions = 10, .seconds = 3600})

/* An object store cannot tell whether a file's writer is gone, so this age is taken as proof. */
enum { CLEANUP_ABANDONED_SECONDS = 7 * 24 * 3600 };

/* `versions` counts the removed manifests, and `files` the other files. `oldest_version` is the
 * oldest that was kept, and will be kept for at least `kept_seconds`. */
#define FIELDS_cleaned(ONE, MANY) \
    ONE(uint64, versions)         \
    ONE(uint64, files)            \
    ONE(uint64, bytes)            \
    ONE(uint64, oldest_version)   \
    ONE(uint64, kept_seconds)
RECORD(cleaned);

/* A later clean-up does whatever a failure leaves undone. */
MUST_CHECK status_t cleanup_store(store_t *store, retention_t retention, cleaned_t *out,
                                  failure_t *err);
