#include "core/input/field_tally.h"

#include "core/base/limits.h"
#include "core/schema/inferred.h"
#include "core/schema/schema_file.h"

enum { LONG_VECTOR = 64 }; /* few lists of this length are anything but vectors */

static void count_length(field_tally_t *tally, size_t length, row_place_t place) {
    tally->length_total++;
    for (length_t *kept = tally->lengths; kept < tally->lengths + LENGTHS_KEPT; kept++) {
        if (kept->count == 0) {
            *kept = (length_t){.length = length, .first = place};
        }
        if (kept->length == length) {
            kept->count++;
            return;
        }
    }
}

static void check_fit(field_tally_t *tally, const value_t *value, const tally_context_t *context) {
    const field_t *known = context->known;
    if (!tally->misfit.place.source &&
        field_inferred(known->name, readings_join(known->readings, tally->readings)).type !=
            known->type) {
        example_keep(&tally->misfit, value, context->place, context->arena);
    }
}

static void add_leaf(field_tally_t *tally, const value_t *value, bool is_cell,
                     const tally_context_t *context) {
    bool may_widen = context->known && context->known->inferred;
    uint32_t unit = tally->readings.unit;
    uint32_t seen = readings_add(&tally->readings, value, is_cell);
    if (may_widen && (seen & ~tally->seen || unit != tally->readings.unit)) {
        check_fit(tally, value, context);
    }
    tally->seen |= seen;
    if (value->kind == VALUE_ARRAY) {
        count_length(tally, value->count, context->place);
    } else if ((seen & (SEEN_NUMBER | SEEN_TEXT)) != SEEN_NUMBER) {
        tally->others += seen != 0;
    } else if (tally->last_lone_row != context->row) {
        tally->last_lone_row = context->row;
        count_length(tally, 1, context->place);
    }
    warning_observe(&tally->warning, value, seen, context->place, context->arena);
}

static bool is_list_of_numbers(const value_t *value) {
    bool holds = value->kind == VALUE_ARRAY && value->count;
    for (size_t i = 0; holds && i < value->count; i++) {
        holds = value_is_number(&value->items[i]);
    }
    return holds;
}

/* The items of a printed list have their types, as JSON's do. */
static void add_printed(field_tally_t *tally, const value_t *value,
                        const tally_context_t *context) {
    if (value->kind != VALUE_ARRAY || is_list_of_numbers(value)) {
        add_leaf(tally, value, value->kind == VALUE_OBJECT, context);
        return;
    }
    for (size_t i = 0; i < value->count; i++) {
        add_printed(tally, &value->items[i], context);
    }
}

/* JSON has lists of its own, so a string is taken for one only if it could be a vector. */
static bool could_be_vector(const value_t *list, printed_t printed) {
    if (!is_list_of_numbers(list) || (printed == PRINTED_VALUE && list->count < SHORTEST_VECTOR)) {
        return false;
    }
    return readings_add(&(readings_t){0}, list, false) & SEEN_FRACTION;
}

status_t field_tally_add(field_tally_t *tally, const value_t *value, const tally_context_t *context,
                         failure_t *err) {
    bool is_string = value->kind == VALUE_TEXT;
    bool is_cell = is_string && context->place.source->notation != NOTATION_JSON;
    value_t list;
    printed_t printed =
        is_string ? csv_cell_printed(value->text, &list, context->scratch) : PRINTED_NOTHING;
    if (!printed || (!is_cell && !could_be_vector(&list, printed))) {
        add_leaf(tally, value, is_cell, context);
        return STATUS_OK;
    }
    if (printed == PRINTED_IN_PART) {
        return failure_set(err, STATUS_INVALID,
                           "field \"%.*s\": " PRINTED_IN_PART_CAUSE
                           "; or declare the field as text",
                           SLICE_ARGS(context->name));
    }
    add_printed(tally, &list, context);
    return STATUS_OK;
}

static const length_t *commonest_length(const field_tally_t *tally) {
    const length_t *commonest = tally->lengths;
    for (const length_t *other = commonest + 1; other < tally->lengths + LENGTHS_KEPT; other++) {
        if (other->count != commonest->count ? other->count > commonest->count
                                             : other->length > commonest->length) {
            commonest = other;
        }
    }
    return commonest;
}

/* Lists with fractions that nearly agree in length are vectors with a mistake, and the longer they
 * are, the fewer must agree. Leaves `dimensions` at 0 where the values are no vectors. */
static status_t find_dimensions(const field_tally_t *tally, slice_t name, uint32_t *dimensions,
                                failure_t *err) {
    const length_t *commonest = commonest_length(tally);
    *dimensions = tally->file_dimensions;
    if (commonest->length < SHORTEST_VECTOR || !(tally->seen & SEEN_FRACTION) ||
        tally->seen & SEEN_LONG_ITEM || tally->others > tally->length_total) {
        return STATUS_OK;
    }
    if (commonest->count < tally->length_total) {
        const length_t *odd = &tally->lengths[commonest == tally->lengths ? 1 : 0];
        unsigned quarters = commonest->length >= LONG_VECTOR ? 2 : 3;
        return 4 * commonest->count < quarters * tally->length_total
                   ? STATUS_OK
                   : failure_set(err, STATUS_INVALID,
                                 PLACE_FORMAT ": field \"%.*s\" has a vector of length %zu, but "
                                              "other rows have %zu; if these are not vectors, give "
                                              "the field's type in a schema",
                                 PLACE_ARGS(odd->first), SLICE_ARGS(name), odd->length,
                                 commonest->length);
    }
    if (commonest->length > LIMIT_DIMENSIONS) {
        return failure_set(err, STATUS_LIMIT,
                           PLACE_FORMAT ": field \"%.*s\" has %zu dimensions, and the limit is %d; "
                                        "if it is no vector, give its type in a schema",
                           PLACE_ARGS(commonest->first), SLICE_ARGS(name), commonest->length,
                           LIMIT_DIMENSIONS);
    }
    *dimensions = (uint32_t)commonest->length;
    return STATUS_OK;
}

/* An option must not read these values one way, and the field's others another. */
static status_t check_told(uint32_t seen, slice_t name, told_t known, told_t told, failure_t *err) {
    if (seen & SEEN_NEEDS_ORDER && told.date_order && known.date_order &&
        told.date_order != known.date_order) {
        return failure_set(err, STATUS_INVALID,
                           "the date order is given as %s, but field \"%.*s\" has dates in the "
                           "order %s; write them as 2024-01-31",
                           DATE_ORDER_NAMES[told.date_order], SLICE_ARGS(name),
                           DATE_ORDER_NAMES[known.date_order]);
    }
    if (seen & SEEN_OPEN_MARK && told.decimal && known.decimal && told.decimal != known.decimal) {
        return failure_set(err, STATUS_INVALID,
                           "the decimal mark is given as a %s, but the strings of field \"%.*s\" "
                           "are read with a %s; write them as JSON numbers",
                           DECIMAL_NAMES[told.decimal], SLICE_ARGS(name),
                           DECIMAL_NAMES[known.decimal]);
    }
    return STATUS_OK;
}

/* With nothing else to go by, a declared float reads "1.234" as JSON would, and an int "1,234" as
 * whole. */
static decimal_mark_t declared_mark(const field_t *field, uint32_t seen, told_t told) {
    uint32_t usual = field->type == FIELD_FLOAT ? SEEN_OPEN_POINT : SEEN_OPEN_COMMA;
    if (told.decimal || seen_mark(seen)) {
        return told.decimal ? told.decimal : seen_mark(seen);
    }
    return (seen & (SEEN_OPEN_MARK | SEEN_DECIMAL_COMMA)) == usual ? MARK_POINT : MARK_NONE;
}

/* Values only fill in what a declaration has left open. */
static status_t settle_declared(field_t *field, uint32_t seen, told_t told, failure_t *err) {
    TRY(check_told(seen, field->name, (told_t){field->date_order, field->decimal}, told, err));
    if (field->type == FIELD_INT) {
        field->readings.seen |= seen & SEEN_WIDE;
    }
    if (field->type == FIELD_DATE && !field->date_order) {
        field->date_order =
            told.date_order && seen & SEEN_NEEDS_ORDER ? told.date_order : seen_order(seen);
    }
    if (field_has_numbers(field) && !field->decimal && seen & SEEN_OPEN_MARK) {
        field->decimal = declared_mark(field, seen, told);
    }
    return STATUS_OK;
}

static status_t add_told(readings_t *readings, slice_t name, const field_t *known, told_t told,
                         failure_t *err) {
    readings_t all = known ? readings_join(known->readings, *readings) : *readings;
    if (!readings_have_text(&all)) {
        told_t shown = {seen_order(all.seen), known ? known->decimal : MARK_NONE};
        TRY(check_told(readings->seen, name, shown, told, err));
    }
    if (readings->seen & SEEN_NEEDS_ORDER && told.date_order) {
        readings->seen |= SEEN_SURE_ORDER |
                          (told.date_order == ORDER_DAY_FIRST ? SEEN_DAY_FIRST : SEEN_MONTH_FIRST);
    }
    if (readings->seen & SEEN_OPEN_MARK && told.decimal) {
        readings->seen |= told.decimal == MARK_POINT ? SEEN_TOLD_POINT : SEEN_TOLD_COMMA;
    }
    return STATUS_OK;
}

status_t field_tally_field(const field_tally_t *tally, slice_t name, const field_t *known,
                           told_t told, field_t *out, arena_t *arena, failure_t *err) {
    if (known && !known->inferred) {
        *out = *known;
        return settle_declared(out, tally->seen, told, err);
    }
    readings_t readings = tally->readings;
    TRY(add_told(&readings, name, known, told, err));
    field_t found = field_inferred(name, readings);
    uint32_t dimensions = 0;
    if (!known || !known->readings.seen) {
        TRY(find_dimensions(tally, name, &dimensions, err));
    }
    if (dimensions) {
        found = field_default(name, FIELD_VECTOR);
        found.inferred = true;
        found.dimensions = dimensions;
        found.readings = field_implied_readings(&found, false);
    }
    *out = known ? *known : found;
    if (known && field_widen(out, &found, arena, err)) {
        return found.type == FIELD_VECTOR && known->type == FIELD_TEXT ? failure_code(err)
                                                                       : STATUS_OK;
    }
    return STATUS_OK;
}
