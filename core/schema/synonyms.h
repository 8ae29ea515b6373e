/* The `synonyms` of a schema: groups of words or phrases that mean the same. They apply to queries,
 * so no segment depends on them. */
#pragma once

#include "core/base/failure.h"
#include "core/base/value.h"

typedef struct {
    slice_t text;
    slice_t folded; /* its words under `standard`, joined by single spaces; never empty */
    uint32_t group; /* from 0 */
} synonym_t;

typedef struct {
    value_t json;       /* the array of groups; null if there are none */
    synonym_t *entries; /* in the order given, so that those of a group lie together */
    size_t count;
    uint64_t digest; /* of the entries' texts and groups; 0 if there are none */
} synonyms_t;

/* `json` is an array of groups, or null. The result borrows from it. */
MUST_CHECK status_t synonyms_parse(synonyms_t *out, const value_t *json, arena_t *arena,
                                   failure_t *err);
