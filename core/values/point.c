#include "core/values/point.h"

#include <math.h>

#include "core/base/number.h"
#include "core/values/blank.h"
#include "core/values/numeral.h"

enum { SHORTEST_GEOHASH = 4, LONGEST_GEOHASH = 12 };

const char *const LATITUDE_NAMES[] = {"lat", "latitude", NULL};
const char *const LONGITUDE_NAMES[] = {"lon", "lng", "longitude", "long", NULL};

bool degrees_read(const value_t *value, value_t *number) {
    numeral_t numeral;
    bool is_spelled =
        value->kind == VALUE_TEXT && numeral_parse(value->text, &numeral) && !numeral.unit;
    *number = is_spelled ? numeral.number : *value;
    return value_is_number(number);
}

static bool read_pair(const value_t *lat, const value_t *lon, point_t *point) {
    value_t north;
    value_t east;
    if (!lat || !lon || !degrees_read(lat, &north) || !degrees_read(lon, &east)) {
        return false;
    }
    *point = (point_t){value_number(&north), value_number(&east)};
    return fabs(point->lat) <= 90 && fabs(point->lon) <= 180;
}

static const value_t *member_of_pair(const value_t *object, const char *const *names) {
    for (; object->count == 2 && *names; names++) {
        for (size_t i = 0; i < 2; i++) {
            slice_t key = object->members[i].key;
            if (key.size > 1 && ascii_lower(key.data[1]) == (*names)[1] &&
                slice_is_any_case(key, *names)) {
                return &object->members[i].value;
            }
        }
    }
    return NULL;
}

/* GeoJSON's [lon, lat], which may have a height too. */
static bool read_position(const value_t *array, point_t *point) {
    return array && array->kind == VALUE_ARRAY && (array->count == 2 || array->count == 3) &&
           read_pair(&array->items[1], &array->items[0], point);
}

static bool read_object(const value_t *object, point_t *point) {
    return read_pair(member_of_pair(object, LATITUDE_NAMES),
                     member_of_pair(object, LONGITUDE_NAMES), point) ||
           (object->count == 2 && slice_is_any_case(value_get_text(object, "type"), "point") &&
            read_position(value_get(object, "coordinates"), point));
}

static value_t take_coordinate(slice_t *text) {
    take_spaces(text);
    slice_t taken = *text;
    while (slice_take_any(text, "0123456789+-.eE")) {
    }
    taken.size -= text->size;
    take_spaces(text);
    return value_text(taken);
}

static bool read_wkt(slice_t text, point_t *point) {
    take_prefix(&text, SLICE("SRID=4326;"));
    if (!text.size || ascii_lower(text.data[0]) != 'p' ||
        !slice_is_any_case(take_letters(&text), "point")) {
        return false;
    }
    take_spaces(&text);
    slice_take_any(&text, "Zz");
    take_spaces(&text);
    if (!slice_take_any(&text, "(")) {
        return false;
    }
    value_t lon = take_coordinate(&text);
    value_t lat = take_coordinate(&text);
    take_coordinate(&text); /* a height */
    return slice_is(text, ")") && read_pair(&lat, &lon, point);
}

bool point_read(const value_t *value, point_t *point) {
    return value->kind == VALUE_OBJECT
               ? read_object(value, point)
               : value->kind == VALUE_TEXT && read_wkt(slice_trim(value->text), point);
}

static bool read_lat_comma_lon(slice_t text, point_t *point) {
    value_t lat = take_coordinate(&text);
    if (!slice_take_any(&text, ",")) {
        return false;
    }
    value_t lon = take_coordinate(&text);
    return !text.size && read_pair(&lat, &lon, point);
}

/* Its bits halve the longitudes and the latitudes in turn, and the point is the middle of what is
 * left. Digits alone are more likely a postal code. */
static bool read_geohash(slice_t text, point_t *point) {
    static const char alphabet[] = "0123456789bcdefghjkmnpqrstuvwxyz";
    if (text.size < SHORTEST_GEOHASH || text.size > LONGEST_GEOHASH ||
        number_parse_int(text, &(int64_t){0})) {
        return false;
    }
    double middle[] = {0, 0};
    double step[] = {90, 45};
    for (size_t bit = 0; bit < 5 * text.size; bit++) {
        const char *digit = memchr(alphabet, text.data[bit / 5], sizeof alphabet - 1);
        if (!digit) {
            return false;
        }
        middle[bit % 2] += (digit - alphabet) >> (4 - bit % 5) & 1 ? step[bit % 2] : -step[bit % 2];
        step[bit % 2] /= 2;
    }
    *point = (point_t){middle[1], middle[0]};
    return true;
}

bool point_read_loosely(const value_t *value, point_t *point) {
    return point_read(value, point) || read_position(value, point) ||
           (value->kind == VALUE_TEXT &&
            (read_lat_comma_lon(value->text, point) || read_geohash(value->text, point)));
}

static bool is_missing(const value_t *value) {
    return value->kind == VALUE_NULL || value_is_blank_text(value);
}

bool point_is_blank(const value_t *object) {
    return object->count == 2 && is_missing(&object->members[0].value) &&
           is_missing(&object->members[1].value) && member_of_pair(object, LATITUDE_NAMES) &&
           member_of_pair(object, LONGITUDE_NAMES);
}
