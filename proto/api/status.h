/* The responses that describe the database, its collections and its nodes. */
#pragma once

#include "core/schema/schema_file.h"
#include "proto/api/operation.h"

#define FIELDS_health(ONE, MANY) ONE(flag, ok, "Always true.")
RESPONSE(health)

#define FIELDS_node_alert(ONE, MANY)                                                          \
    ONE(text, task, "The work.", .schema = ONE_OF("'merge','cleanup','disk','copy','store'")) \
    ONE(text, collection, "Empty if it concerns none.")                                       \
    ONE(text, code, "As in an error.")                                                        \
    ONE(text, message, "The cause.")
RESPONSE(node_alert)

#define FIELDS_node_status(ONE, MANY)                                                         \
    ONE(text, name, "The node's name.")                                                       \
    ONE(text, state, "Whether it serves.", .schema = ONE_OF("'ready','syncing','down'"))      \
    ONE(text, cause, "Why it is down.", .optional = true)                                     \
    ONE(uint64, version, "The newest version that it has.")                                   \
    ONE(uint64, lag, "How many versions it is behind.")                                       \
    ONE(float64, weight, "Its share of the shards is in proportion to this.")                 \
    ONE(uint32, threads, "How many scanners it has.")                                         \
    ONE(flag, ingests, "Whether it can take writes.")                                         \
    ONE(value, shards, "Those that it holds, by collection.", .kind = VALUE_OBJECT,           \
        .item_kind = VALUE_ARRAY,                                                             \
        .schema = "{'type':'object','additionalProperties':{'type':'array','items':{'type':'" \
                  "integer'}}}")                                                              \
    MANY(node_alert, alerts, "Background work that is failing; empty for a limited token.",   \
         .is_recent = true)
RESPONSE(node_status)

#define FIELDS_fleet_status(ONE, MANY)                     \
    ONE(text, node, "The node that answers.")              \
    ONE(flag, ready, "Whether it is ready for requests.")  \
    ONE(uint32, copies, "How many nodes hold each shard.") \
    MANY(node_status, nodes, "Every member, as this node sees it.")
RESPONSE(fleet_status)

#define SIZES(ONE)                                                           \
    ONE(uint64, documents, "Live documents.")                                \
    ONE(uint64, deleted, "Deleted documents that no merge has yet removed.") \
    ONE(uint64, segments, "How many segments.")                              \
    ONE(uint64, bytes, "The size of their files.")

#define FIELDS_shard_status(ONE, MANY) \
    ONE(uint64, shard, "Its number.")  \
    SIZES(ONE)
RESPONSE(shard_status)

#define FIELDS_rebuild_status(ONE, MANY)                                         \
    ONE(text, reason, "What it is for.", .schema = ONE_OF("'alter','analysis'")) \
    ONE(uint64, done, "Documents that have been rebuilt.")                       \
    ONE(uint64, total, "Documents to rebuild, those included.")                  \
    ONE(text, stopped, "Why the last alteration changed nothing.", .optional = true)
RESPONSE(rebuild_status)

#define FIELDS_collection_status(ONE, MANY)                                    \
    ONE(text, collection, "Its name.")                                         \
    ONE(uint64, version, "The version that was read.")                         \
    SIZES(ONE)                                                                 \
    ONE(uint64, shards, "How many shards.")                                    \
    MANY(shard_status, layout, "Each shard.")                                  \
    MANY(node_status, nodes, "Every member of the fleet.")                     \
    ONE(value, schema, "With the inferred fields.", .of = schema_file_record)  \
    MANY(text, collections, "The names of all collections.")                   \
    ONE(value, rebuild, "The rebuild that is running or due, or has stopped.", \
        .of = rebuild_status_record, .optional = true)
RESPONSE(collection_status)

#define FIELDS_collection_summary(ONE, MANY)  \
    ONE(text, name, "The collection's name.") \
    SIZES(ONE)                                \
    ONE(uint64, shards, "How many shards.")
RESPONSE(collection_summary)

#define FIELDS_collection_list(ONE, MANY)              \
    ONE(uint64, version, "The version that was read.") \
    MANY(collection_summary, collections, "Those that the token reaches.")
RESPONSE(collection_list)

/* Only the gateway sets `allow_stale`, for its metrics. */
#define FIELDS_overview_request(ONE, MANY)                              \
    ONE(flag, allow_stale, "Answer even if a newer version may exist.") \
    AT_VERSION(ONE)
REQUEST(overview_request)

#define FIELDS_overview(ONE, MANY)                                   \
    FIELDS_fleet_status(ONE, MANY) FIELDS_collection_list(ONE, MANY) \
        ONE(uint64, documents, "Of those collections.")              \
    ONE(uint64, shards, "Of those collections.")
RESPONSE(overview)

/* Sets `documents` and `shards`. */
static inline void overview_add_up(overview_t *overview) {
    overview->documents = overview->shards = 0;
    for (size_t i = 0; i < overview->collections_count; i++) {
        overview->documents += overview->collections[i].documents;
        overview->shards += overview->collections[i].shards;
    }
}
