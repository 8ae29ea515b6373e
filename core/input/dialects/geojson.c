/* GeoJSON features (RFC 7946), in a FeatureCollection or one after another. A feature's properties
 * become its document. A Point or a MultiPoint becomes `location`, with any heights in
 * `location_height`. Any other geometry is kept as `geometry`. */
#include "core/input/dialects/shapes.h"
#include "core/values/point.h"

static bool is_feature(const value_t *row, bool is_wrapped) {
    (void)is_wrapped;
    return slice_is(value_get_text(row, "type"), "Feature") &&
           (value_get(row, "geometry") || shape_get(row, "properties", VALUE_OBJECT));
}

static status_t find_rows(const json_sample_t *sample, json_layout_t *layout, arena_t *arena,
                          failure_t *err) {
    (void)arena;
    (void)err;
    if (slice_is(value_get_text(&sample->first, "type"), "FeatureCollection") &&
        shape_get(&sample->first, "features", VALUE_ARRAY) &&
        !sample_knows(sample, SLICE("features"))) {
        *layout = (json_layout_t){.kind = LAYOUT_OBJECTS, .path = SLICE("features")};
    }
    return STATUS_OK;
}

/* A position is a longitude, a latitude, and perhaps a height. */
static status_t read_position(const value_t *position, value_t *points, value_t *heights,
                              arena_t *arena, failure_t *err) {
    value_t point = value_object();
    if (position->kind == VALUE_ARRAY && position->count >= 2) {
        value_add(&point, "lat", position->items[1], arena);
        value_add(&point, "lon", position->items[0], arena);
    }
    if (!point_read(&point, &(point_t){0})) {
        return failure_set(err, STATUS_INVALID,
                           "a position must be a longitude and then a latitude, in degrees; "
                           "convert a projected file with `ogr2ogr -t_srs EPSG:4326`");
    }
    value_append(points, point, arena);
    if (position->count > 2) {
        value_append(heights, position->items[2], arena);
    }
    return STATUS_OK;
}

static status_t add_geometry(value_t *document, const value_t *geometry, conversion_t *conversion,
                             arena_t *arena, failure_t *err) {
    slice_t type = value_get_text(geometry, "type");
    const value_t *coordinates = shape_get(geometry, "coordinates", VALUE_ARRAY);
    bool is_one = slice_is(type, "Point");
    if (!coordinates || !(is_one || slice_is(type, "MultiPoint"))) {
        value_add(document, "geometry", *geometry, arena);
        conversion->note =
            SLICE("only points become a \"location\"; lines and polygons are kept in "
                  "\"geometry\", which distances do not apply to");
        return STATUS_OK;
    }
    value_t points = value_array();
    value_t heights = value_array();
    for (size_t i = 0; i < (is_one ? coordinates->count > 0 : coordinates->count); i++) {
        TRY(read_position(is_one ? coordinates : &coordinates->items[i], &points, &heights, arena,
                          err));
    }
    if (points.count) {
        value_add(document, "location", is_one ? *points.items : points, arena);
    }
    if (heights.count) {
        value_add(document, "location_height", is_one ? *heights.items : heights, arena);
    }
    return STATUS_OK;
}

static status_t convert(json_document_t *row, conversion_t *conversion, arena_t *arena,
                        failure_t *err) {
    value_t feature = row->document;
    if (!slice_is(value_get_text(&feature, "type"), "Feature")) {
        return failure_set(err, STATUS_INVALID, "this is no GeoJSON feature, as the first row is");
    }
    row->document = value_object();
    shape_lift(&row->document, shape_get(&feature, "properties", VALUE_OBJECT), "properties",
               "location location_height geometry feature", arena);
    const value_t *geometry = shape_get(&feature, "geometry", VALUE_OBJECT);
    TRY(geometry ? add_geometry(&row->document, geometry, conversion, arena, err) : STATUS_OK);
    const value_t *id = value_get(&feature, "id");
    if (id && id->kind != VALUE_NULL) {
        row->id = (member_t){SLICE("id"), *id};
        row->is_label = true;
    }
    shape_remove(&feature, "type id properties geometry bbox");
    if (feature.count) {
        value_add(&row->document, "feature", feature, arena);
    }
    return STATUS_OK;
}

const json_dialect_t GEOJSON_DIALECT = {
    .name = "GeoJSON features", .find_rows = find_rows, .owns = is_feature, .convert = convert};
