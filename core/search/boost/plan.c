#include "core/search/boost/plan.h"

#include <math.h>

#include "core/base/date.h"
#include "core/base/number.h"
#include "core/schema/inferred.h"
#include "core/schema/leaves.h"
#include "core/search/filter/literal.h"
#include "core/segment/columns/column.h"

RECORD_DEFINE(value_range)
RECORD_DEFINE(boost)

/* Dates that are given no half-life span this many. */
enum { HALF_LIVES_IN_RANGE = 4 };

/* In microseconds; 0 unless it is a number and a unit. */
static double read_duration(slice_t text) {
    static const struct {
        char name;
        double seconds;
    } units[] = {{'s', 1}, {'m', 60}, {'h', 3600}, {'d', 86400}, {'w', 604800}, {'y', 31536000}};
    for (size_t i = 0; text.size && i < COUNT_OF(units); i++) {
        double number;
        if (text.data[text.size - 1] == units[i].name &&
            number_parse_float(slice_trim((slice_t){text.data, text.size - 1}), &number)) {
            return number * (units[i].seconds * SECOND_US);
        }
    }
    return 0;
}

static status_t read_half_life(boost_t *boost, const value_t *given, const field_t *field,
                               failure_t *err) {
    const char *expected = "a number above 0";
    if (field->type == FIELD_GEO) {
        expected = "a distance above 0 in m, km or mi, such as \"5km\"";
        if (literal_distance(&(literal_t){.value = *given}, &boost->half_life, err)) {
            boost->half_life = 0;
        }
    } else if (field->type == FIELD_DATE) {
        expected = "a time above 0 in s, m, h, d, w or y, such as \"30d\"";
        boost->half_life = given->kind == VALUE_TEXT ? read_duration(given->text) : 0;
    } else {
        boost->half_life = value_is_number(given) ? value_number(given) : 0;
    }
    if (!(boost->half_life > 0 && isfinite(boost->half_life))) {
        return failure_set(err, STATUS_INVALID,
                           "field \"%.*s\" is of type %s, so it needs a \"half_life\" that is %s",
                           SLICE_ARGS(field->name), field_type_name(field->type), expected);
    }
    return STATUS_OK;
}

static status_t read_origin(boost_t *boost, const value_t *given, const field_t *field,
                            failure_t *err) {
    const char *expected = "a number";
    point_t point;
    date_t date;
    if (field->type == FIELD_GEO) {
        expected = "a point on the earth, such as {\"lat\": 48.85, \"lon\": 2.35}";
        if (point_read(given, &point)) {
            boost->origin = point.lat;
            boost->longitude = point.lon;
            return STATUS_OK;
        }
    } else if (field->type == FIELD_DATE) {
        expected = "a date in ISO 8601, such as \"2024-02-29\" or \"2024-02-29T12:00:00Z\"";
        if (given->kind == VALUE_TEXT && written_date_parse_plain(given->text, &date)) {
            boost->origin = (double)date.time_us;
            return STATUS_OK;
        }
    } else if (value_is_number(given) && isfinite(value_number(given))) {
        boost->origin = value_number(given);
        return STATUS_OK;
    }
    return failure_set(err, STATUS_INVALID,
                       "field \"%.*s\" is of type %s, so it needs an \"origin\" that is %s",
                       SLICE_ARGS(field->name), field_type_name(field->type), expected);
}

static status_t compile_field(boost_t *boost, const boost_request_t *request,
                              const schema_t *schema, failure_t *err) {
    const field_t *field;
    TRY(schema_require(schema, request->field, &field, err));
    TRY(field_is_text_by_mishap(field) ? field_refuse_text(field, "boost by", err) : STATUS_OK);
    field_type_t type = field->type;
    if (type != FIELD_INT && type != FIELD_FLOAT && type != FIELD_DATE && type != FIELD_GEO) {
        return failure_set(err, STATUS_INVALID,
                           "field \"%.*s\" is of type %s, and a boost reads an int, float, date or "
                           "geo field; to favour some values, give a \"filter\" instead",
                           SLICE_ARGS(field->name), field_type_name(type));
    }
    boost->field = field->name;
    boost->needs_range = !request->origin.kind && type != FIELD_GEO;
    bool has_half_life = request->half_life.kind || !boost->needs_range;
    boost->kind = type == FIELD_GEO                     ? BOOST_DISTANCE
                  : type == FIELD_DATE || has_half_life ? BOOST_DECAY
                                                        : BOOST_NUMBER;
    TRY(boost->needs_range ? STATUS_OK : read_origin(boost, &request->origin, field, err));
    return has_half_life ? read_half_life(boost, &request->half_life, field, err) : STATUS_OK;
}

static status_t compile(boost_t *boost, const value_t *given, const schema_t *schema,
                        arena_t *arena, failure_t *err) {
    boost_request_t request;
    TRY(boost_request_parse(&request, given, "a boost", err));
    boost->weight = request.weight;
    if (!request.field.data == !request.filter.kind) {
        return failure_set(err, STATUS_INVALID, "a boost needs one of \"field\" and \"filter\"");
    }
    if (request.field.data) {
        return compile_field(boost, &request, schema, err);
    }
    if (request.origin.kind || request.half_life.kind) {
        return failure_set(err, STATUS_INVALID,
                           "\"origin\" and \"half_life\" go with a \"field\", not a \"filter\"");
    }
    boost->kind = BOOST_FILTER;
    TRY(filter_compile(&boost->filter, &request.filter, schema, arena, err));
    return boost->filter.conditions_count
               ? STATUS_OK
               : failure_set(err, STATUS_INVALID, "the \"filter\" is blank");
}

status_t boosts_compile(boost_t **out, size_t *count, const value_t *given, const schema_t *schema,
                        arena_t *arena, failure_t *err) {
    *count = given->count;
    *out = arena_array(arena, boost_t, *count);
    for (size_t i = 0; i < *count; i++) {
        if (compile(&(*out)[i], &given->items[i], schema, arena, err)) {
            return failure_wrap(err, "boost[%zu]", i);
        }
    }
    return STATUS_OK;
}

void boost_set_range(boost_t *boost, value_range_t range) {
    boost->needs_range = false;
    boost->range = range;
    boost->origin = range.most;
    if (boost->kind == BOOST_DECAY && boost->half_life == 0) {
        boost->half_life = MAXIMUM(range.most - range.least, 1) / HALF_LIVES_IN_RANGE;
    }
}
