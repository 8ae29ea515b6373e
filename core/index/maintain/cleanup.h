/* Removes old versions, and the files that nothing needs. It takes no lease, and is safe beside
 * writers, readers and other clean-ups. */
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

/* Where no lock can show that a file's maker is gone, this age is taken to. */
enum { CLEANUP_ABANDONED_SECONDS = 7 * 24 * 3600 };

/* What was removed, manifests apart from other files; the oldest version that was kept, and the
 * least time for which it still will be. */
#define FIELDS_cleaned(ONE, MANY) \
    ONE(uint64, versions)         \
    ONE(uint64, files)            \
    ONE(uint64, bytes)            \
    ONE(uint64, oldest_version)   \
    ONE(uint64, kept_seconds)
RECORD(cleaned);

/* What a failure leaves undone, a later clean-up does. */
MUST_CHECK status_t cleanup_store(store_t *store, retention_t retention, cleaned_t *out,
                                  failure_t *err);
