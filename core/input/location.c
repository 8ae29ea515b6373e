#include "core/input/location.h"

#include "core/input/stored_cells.h"
#include "core/schema/widening.h"
#include "core/values/point.h"

status_t location_of(value_t *out, member_t latitude, member_t longitude, arena_t *arena,
                     failure_t *err) {
    value_t lat;
    value_t lon;
    *out = (value_t){0};
    if (!degrees_read(&latitude.value, &lat) || !degrees_read(&longitude.value, &lon)) {
        return STATUS_OK;
    }
    value_t location = value_with("lat", lat, arena);
    value_add(&location, "lon", lon, arena);
    if (!point_read(&location, &(point_t){0})) {
        return failure_set(err, STATUS_INVALID,
                           "\"%.*s\" is %g and \"%.*s\" is %g, but latitudes end at 90 and "
                           "longitudes at 180; if these are not degrees, rename the columns",
                           SLICE_ARGS(latitude.key), value_number(&lat), SLICE_ARGS(longitude.key),
                           value_number(&lon));
    }
    *out = location;
    return STATUS_OK;
}

bool location_may_follow(const schema_t *stored) {
    const field_t *field = schema_field_in_use(stored, SLICE(LOCATION));
    return field && field->type == FIELD_GEO && (field->derived || schema_has_coordinates(stored));
}

static member_t find_member(const value_t *row, const char *const *names) {
    for (; *names; names++) {
        for (size_t i = 0; i < row->count; i++) {
            if (slice_is_any_case(row->members[i].key, *names)) {
                return row->members[i];
            }
        }
    }
    return (member_t){0};
}

static status_t location_in(value_t *out, const value_t *row, arena_t *arena, failure_t *err) {
    return location_of(out, find_member(row, LATITUDE_NAMES), find_member(row, LONGITUDE_NAMES),
                       arena, err);
}

static bool is_at(const value_t *value, point_t point) {
    point_t own;
    return value && point_read(value, &own) && own.lat == point.lat && own.lon == point.lon;
}

static bool has_coordinates_of(const value_t *row, point_t point, arena_t *arena) {
    value_t location;
    failure_t ignored; /* such coordinates made no point */
    return !location_in(&location, row, arena, &ignored) && is_at(&location, point);
}

/* A null removes it. */
static void set_location(value_t *row, value_t location, arena_t *arena) {
    value_t copy = value_object();
    bool is_due = location.kind != VALUE_NULL;
    for (size_t i = 0; i < row->count; i++) {
        if (!slice_is(row->members[i].key, LOCATION)) {
            value_add_member(&copy, row->members[i].key, row->members[i].value, arena);
        } else if (is_due) {
            value_add(&copy, LOCATION, location, arena);
            is_due = false;
        }
    }
    if (is_due) {
        value_add(&copy, LOCATION, location, arena);
    }
    *row = copy;
}

/* Whether the row has a location, which is then `point`, away from its coordinates. */
static bool is_adrift(const value_t *row, point_t *point, arena_t *arena) {
    const value_t *location = value_get(row, LOCATION);
    return location && point_read(location, point) && !has_coordinates_of(row, *point, arena);
}

static slice_t memo_of(const point_t *point) {
    return (slice_t){(const char *)point, sizeof *point};
}

/* Whether the coordinates of `before` made this point, or did until they last moved it. */
static bool was_made_by(const value_t *before, point_t point, arena_t *arena) {
    return !is_adrift(before, &(point_t){0}, arena) &&
           (is_at(value_get(before, LOCATION), point) ||
            slice_equal(cells_memo(*before, SLICE(LOCATION)), memo_of(&point)));
}

static bool is_missing(const value_t *row, const schema_t *schema) {
    const field_t *field = schema_field_in_use(schema, SLICE(LOCATION));
    const value_t *given = field && field->derived ? value_get(row, LOCATION) : NULL;
    return field && field->derived && (!given || given->kind == VALUE_NULL);
}

status_t location_follow_from(value_t *row, const value_t *before, const schema_t *known,
                              arena_t *arena, failure_t *err) {
    point_t point;
    bool is_outdated = is_adrift(row, &point, arena) && was_made_by(before, point, arena);
    value_t location = {0};
    TRY(is_outdated || is_missing(row, known) ? location_in(&location, row, arena, err)
                                              : STATUS_OK);
    if (is_outdated || location.kind != VALUE_NULL) {
        set_location(row, location, arena);
    }
    if (is_outdated) {
        cells_set_memo(row, SLICE(LOCATION), memo_of(&point), arena);
    }
    return STATUS_OK;
}

void location_complete(value_t *document, const schema_t *schema, arena_t *arena) {
    value_t location;
    failure_t ignored; /* such coordinates make no point */
    if (is_missing(document, schema) && !location_in(&location, document, arena, &ignored) &&
        location.kind != VALUE_NULL) {
        set_location(document, location, arena);
    }
}

status_t location_follow(value_t *row, slice_t id, const schema_t *known, earlier_t *earlier,
                         arena_t *arena, failure_t *err) {
    earlier_document_t before = {0};
    if (is_adrift(row, &(point_t){0}, arena)) {
        TRY(earlier->find(earlier, id, schema_field(&earlier->schema, SLICE(LOCATION)), &before,
                          arena, err));
    }
    return location_follow_from(row, &before.stored, known, arena, err);
}
