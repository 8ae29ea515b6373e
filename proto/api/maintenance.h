/* The requests for maintenance. cleanup.h and verify.h declare two of the responses. */
#pragma once

#include "core/index/maintain/cleanup.h"
#include "core/index/maintain/verify.h"
#include "proto/api/operation.h"

/* The keys of a schema. A null removes one, or drops a field. */
#define SCHEMA_PATCH                                                                               \
    "{'type':'object','additionalProperties':false,'properties':{'id':{'type':['string','null']}," \
    "'fields':{'type':'object','additionalProperties':{'type':['object','null']}},"                \
    "'title':{'type':'string'},'title_inferred':{'type':'boolean'},"                               \
    "'synonyms':{'type':'array','items':{'type':'array','items':{'type':'string'}}},"              \
    "'bm25':{'type':['object','null']},'suggest':{'type':['object','null']}}}"

#define FIELDS_reshard_request(ONE, MANY) \
    ONE(uint32, shards, "The new number.", .least = 1, .most = LIMIT_SHARDS, .required = true)
REQUEST(reshard_request)

#define FIELDS_cleanup_request(ONE, MANY)                                                        \
    ONE(uint32, keep_versions, "Keep so many of the newest versions.", .least = 1,               \
        .most = UINT32_MAX, .fallback = DEFAULT_KEPT_VERSIONS)                                   \
    ONE(uint32, keep_seconds, "And all that were the newest this recently.", .most = UINT32_MAX, \
        .fallback = DEFAULT_KEPT_SECONDS)
REQUEST(cleanup_request)

#define FIELDS_verify_request(ONE, MANY) \
    ONE(flag, all_words, "Analyse every text again, not a sample.")
REQUEST(verify_request)

#define FIELDS_profile_request(ONE, MANY)                                                  \
    ONE(text, field, "The vector field, if the collection has several.")                   \
    ONE(value, queries, "Vectors; by default, some of those stored.", .kind = VALUE_ARRAY, \
        .schema = "{'type':'array','items':" VECTOR_VALUES "}")
REQUEST(profile_request)

#define FIELDS_recall_profile(ONE, MANY)                       \
    ONE(uint64, version, "The version that stores the table.") \
    ONE(text, field, "The vector field.")                      \
    ONE(uint32, queries, "How many were measured.")            \
    MANY(recall_row, rows, "For each mode, `k` and number of candidates.")
RESPONSE(recall_profile)
