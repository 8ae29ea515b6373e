/* Manifests in the store: one file for each version, numbered without gaps. */
#pragma once

#include "core/index/manifest/manifest.h"
#include "core/io/store/store.h"

/* Whether `version` is still the newest. On a directory it takes a few microseconds. */
MUST_CHECK status_t manifest_is_newest(store_t *store, uint64_t version, bool *newest,
                                       failure_t *err);
/* Finds the newest version. Starting from a `known` one (else 0) saves listing all versions. */
MUST_CHECK status_t manifest_find_newest(store_t *store, uint64_t known, uint64_t *newest,
                                         failure_t *err);

/* Damage is `corrupt`, and a newer format `mismatch`. A version that has been removed is `expired`,
 * and one still to come `not_found`. */
MUST_CHECK status_t manifest_read(manifest_t *out, store_t *store, uint64_t version, arena_t *arena,
                                  failure_t *err);
/* Like manifest_read, but leaves out the collections, and so reads no checkpoint. */
MUST_CHECK status_t manifest_read_head(manifest_t *out, store_t *store, uint64_t version,
                                       arena_t *arena, failure_t *err);
/* After a failure to read a file of this version, turns the failure into `expired` if the version
 * has been cleaned up meanwhile. Returns the failure's code. */
status_t manifest_detect_expiry(store_t *store, uint64_t version, failure_t *err);
/* Commits a version, and sets its format, checkpoints and checksum. It is `conflict` if the number
 * is taken, and `incomplete` if the outcome is unknown. After any other failure it is not
 * committed. */
MUST_CHECK status_t manifest_write(manifest_t *manifest, store_t *store, arena_t *arena,
                                   failure_t *err);
/* Makes durable the versions that other processes have committed, as store_sync_folder does. */
MUST_CHECK status_t manifest_sync(store_t *store, failure_t *err);

/* A random (version 4) UUID of RFC 9562, for a new database. */
slice_t manifest_new_uuid(arena_t *arena);

/* The version that a file's name stands for; 0 if the file is no manifest. */
uint64_t manifest_version_of(slice_t name);

enum { VERSION_DIGITS = 20 };

typedef struct {
    char text[sizeof STORE_VERSIONS "/.json" + VERSION_DIGITS];
} manifest_name_t;

manifest_name_t manifest_name(uint64_t version);
/* These two take the bytes of a manifest's file. `location` is for messages, and `store` must have
 * the manifest's checkpoints. */
MUST_CHECK status_t manifest_parse_head(manifest_t *out, slice_t bytes, const char *location,
                                        uint64_t version, arena_t *arena, failure_t *err);
MUST_CHECK status_t manifest_parse(manifest_t *out, slice_t bytes, store_t *store, uint64_t version,
                                   arena_t *arena, failure_t *err);
