/* The options and the report of an ingest, which travel in messages. */
#pragma once

#include "core/base/record.h"

/* Empty texts, a null `schema` and 0 `shards` mean that the user did not give the option. */
#define FIELDS_ingest_options(ONE, MANY) \
    ONE(value, schema)                   \
    ONE(text, id)                        \
    ONE(text, encoding)                  \
    ONE(uint32, shards)                  \
    ONE(flag, keep_last)                 \
    ONE(flag, replace)                   \
    ONE(flag, conditional)               \
    ONE(uint64, if_version)              \
    ONE(flag, version_is_derived)        \
    ONE(text, idempotency_key)
RECORD(ingest_options);

/* A field that the ingest added, or `widened`. `type` is in words. */
#define FIELDS_inferred_field(ONE, MANY) \
    ONE(text, field)                     \
    ONE(text, type)                      \
    ONE(flag, widened)
RECORD(inferred_field);

/* What the user is told of how the input was read. */
#define FIELDS_ingested(ONE, MANY) \
    MANY(inferred_field, inferred) \
    MANY(text, notes)
RECORD(ingested);
