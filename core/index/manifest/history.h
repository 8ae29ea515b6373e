/* The versions that a store still keeps, and what each changed. */
#pragma once

#include "core/base/limits.h"
#include "core/index/manifest/versions.h"

/* Like manifest_read, for a version that a user names. A manifest that a fenced writer left behind
 * was never part of the database, and is `expired`. */
MUST_CHECK status_t history_read(manifest_t *out, store_t *store, uint64_t version, arena_t *arena,
                                 failure_t *err);

/* Fails as `expired`, for a version that a user names. */
MUST_CHECK status_t history_refuse_expired(uint64_t version, failure_t *err);

#define FIELDS_versions_request(ONE, MANY)                                                \
    ONE(value, before, "Only the versions before this one; by default, from the newest.", \
        .kind = VALUE_INT)                                                                \
    ONE(uint32, limit, "How many versions the page covers at most.", .least = 1,          \
        .most = LIMIT_LISTED_VERSIONS, .fallback = 100)                                   \
    ONE(text, collection, "Of those, only the ones that changed this collection.")
REQUEST(versions_request)

#define FIELDS_kept_version(ONE, MANY)                                                 \
    ONE(uint64, version, "Its number.")                                                \
    ONE(text, time, "When it was made.")                                               \
    MANY(collection_change, changes, "What it did to each collection.")                \
    ONE(flag, unrecorded, "It has no summary, so `changes` is empty whatever it did.", \
        .optional = true)
RESPONSE(kept_version)

#define FIELDS_version_list(ONE, MANY)                      \
    MANY(kept_version, versions, "Newest first.")           \
    ONE(uint64, oldest, "The oldest version that is kept.") \
    ONE(uint64, next, "The `before` of the next page, if there is one.", .optional = true)
RESPONSE(version_list)

/* Reads one page, and no manifests but those that it covers and the one after them. */
MUST_CHECK status_t history_list(version_list_t *out, store_t *store,
                                 const versions_request_t *request, arena_t *arena, failure_t *err);
