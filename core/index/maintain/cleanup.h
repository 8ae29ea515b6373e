/* Removes old versions and unneeded files. It takes no lease, and is safe beside all other work. */
#pragma once

#include "core/base/json_record.h"
#include "core/index/manifest/manifest.h"
#include "core/io/store/store.h"

/* A version is kept if it is among the newest `versions` (at least 1), or was the newest within the
 * last `seconds` on the store's clock. */
typedef struct {
    uint32_t versions;
    uint32_t seconds;
} retention_t;

enum { DEFAULT_KEPT_VERSIONS = 10, DEFAULT_KEPT_SECONDS = 3600 };
#define DEFAULT_RETENTION ((retention_t){DEFAULT_KEPT_VERSIONS, DEFAULT_KEPT_SECONDS})

/* An object store cannot tell whether a file's writer is gone, so this age is taken as proof. */
enum { CLEANUP_ABANDONED_SECONDS = 7 * 24 * 3600 };

#define FIELDS_cleaned(ONE, MANY)                            \
    ONE(uint64, versions, "How many versions were removed.") \
    ONE(uint64, files, "How many other files were.")         \
    ONE(uint64, bytes, "The size of both.")                  \
    ONE(uint64, oldest_version, "The oldest that is left.")  \
    ONE(uint64, kept_seconds, "It stays for at least so long.")
RESPONSE(cleaned)

/* A later clean-up does whatever a failure leaves undone. */
MUST_CHECK status_t cleanup_store(store_t *store, retention_t retention, cleaned_t *out,
                                  failure_t *err);
