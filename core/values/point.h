/* Points on the earth, as search engines, databases and map tools write them. */
#pragma once

#include "core/base/value.h"

typedef struct {
    double lat;
    double lon;
} point_t;

/* Reads what can only be a point, with its degrees in range: {lat, lon} and nothing more, under any
 * usual names; a GeoJSON point; or WKT's "POINT (lon lat)". */
bool point_read(const value_t *value, point_t *point);
/* Also Elasticsearch's "lat,lon", [lon, lat] and geohashes, which could be other things. */
bool point_read_loosely(const value_t *value, point_t *point);

/* Whether `object` is {lat, lon} with nulls or blanks for both. */
bool point_is_blank(const value_t *object);

/* The names that a latitude and a longitude go by, in any case. Each list ends with NULL. */
extern const char *const LATITUDE_NAMES[], *const LONGITUDE_NAMES[];

/* A number, or a string of one. 48.853 and 48,853 are fractions, and +48 and 002 are numbers. */
bool degrees_read(const value_t *value, value_t *number);
