/* A request's boosts, compiled against a schema. Each adds `weight * scale * signal` to the score
 * of a match, where the signal is from 0 to 1. docs/scoring.md defines the signals. */
#pragma once

#include "core/base/json_record.h"
#include "core/base/limits.h"
#include "core/search/filter/filter.h"

enum { LIMIT_BOOSTS = 16 };

/* One boost as a user writes it. */
#define FIELDS_boost_request(ONE, MANY)                                                          \
    ONE(text, field, "The int, float, date or geo field whose value counts.")                    \
    ONE(value, origin, "The number, date or point to be near.",                                  \
        .schema = "{'anyOf':[{'type':'number','format':'double'},{'type':'string'},"             \
                  "{'type':'object','additionalProperties':true}]}")                             \
    ONE(value, half_life,                                                                        \
        "How far from it the boost halves: a number, or such as `30d` or `5km`.",                \
        .schema = "{'anyOf':[{'type':'number','format':'double'},{'type':'string'}]}")           \
    ONE(value, filter, "Instead of a field, the documents to favour.",                           \
        .schema = "{'anyOf':[{'type':'string'},{'type':'object','additionalProperties':true}]}") \
    ONE(float64, weight, "At 1, it counts about as much as the words.", .most = LIMIT_BOOST,     \
        .fallback = 1)
REQUEST(boost_request)

typedef enum { BOOST_NUMBER, BOOST_DECAY, BOOST_DISTANCE, BOOST_FILTER } boost_kind_t;

/* Of a field's live values in the whole collection. Dates are microseconds, and have no mean. */
#define FIELDS_value_range(ONE, MANY) \
    ONE(float64, least)               \
    ONE(float64, mean)                \
    ONE(float64, most)
RECORD(value_range);

/* kind         a boost_kind_t
 * origin       of a decay; or for a distance, the latitude that goes with `longitude`
 * half_life    in the field's own unit, in microseconds or in metres
 * range        for BOOST_NUMBER
 * needs_range  the boost is not complete until boost_set_range is called */
#define FIELDS_boost(ONE, MANY) \
    ONE(uint32, kind)           \
    ONE(float64, weight)        \
    ONE(text, field)            \
    ONE(filter, filter)         \
    ONE(float64, origin)        \
    ONE(float64, longitude)     \
    ONE(float64, half_life)     \
    ONE(value_range, range)     \
    ONE(flag, needs_range)
RECORD(boost);

/* `given` is the request's "boost": an array, or null. The boosts borrow from it and the schema. */
MUST_CHECK status_t boosts_compile(boost_t **out, size_t *count, const value_t *given,
                                   const schema_t *schema, arena_t *arena, failure_t *err);

void boost_set_range(boost_t *boost, value_range_t range);
