/* The values that a document has in a field, as docs/schema.md reads them, and their order. */
#include <time.h>

#include "tests/sim/reference_parts.h"

const reference_field_t *field_named(const reference_t *reference, slice_t name) {
    size_t i = 0;
    while (!slice_equal(reference->fields[i].name, name)) {
        require(++i < reference->field_count, "there is no field %.*s", SLICE_ARGS(name));
    }
    return &reference->fields[i];
}

static int digits_at(slice_t text, size_t start, size_t count) {
    int number = 0;
    for (size_t i = start; i < start + count; i++) {
        number = 10 * number + (i < text.size ? text.data[i] - '0' : 0);
    }
    return number;
}

/* YYYY-MM-DD, and perhaps Thh:mm:ss, .ffffff, and Z or +hh:mm. */
int64_t microseconds_of(slice_t date) {
    struct tm civil = {.tm_year = digits_at(date, 0, 4) - 1900,
                       .tm_mon = digits_at(date, 5, 2) - 1,
                       .tm_mday = digits_at(date, 8, 2),
                       .tm_hour = digits_at(date, 11, 2),
                       .tm_min = digits_at(date, 14, 2),
                       .tm_sec = digits_at(date, 17, 2)};
    bool has_fraction = date.size > 19 && date.data[19] == '.';
    size_t zone = has_fraction ? 26 : 19;
    int offset_s = 3600 * digits_at(date, zone + 1, 2) + 60 * digits_at(date, zone + 4, 2);
    int64_t seconds = timegm(&civil) + (offset_s && date.data[zone] == '-' ? offset_s : -offset_s);
    return seconds * SECOND_US + (has_fraction ? digits_at(date, 20, 6) : 0);
}

static value_t typed(const reference_field_t *field, const value_t *value) {
    if (field_is(field, "date")) {
        return value_int(microseconds_of(value->text));
    }
    return field_is(field, "float") ? value_float(value_number(value) + 0.0) : *value;
}

/* Collects what lies at `path` below `value`. */
static void collect(value_t *values, const reference_field_t *field, const value_t *value,
                    slice_t path, arena_t *arena) {
    if (value->kind == VALUE_ARRAY) {
        for (size_t i = 0; i < value->count; i++) {
            collect(values, field, &value->items[i], path, arena);
        }
    } else if (path.size == 0 && value->kind != VALUE_NULL) {
        value_append(values, typed(field, value), arena);
    }
    for (size_t i = 0; path.size && value->kind == VALUE_OBJECT && i < value->count; i++) {
        slice_t key = value->members[i].key;
        if (slice_starts_with(path, key) && (path.size == key.size || path.data[key.size] == '.')) {
            collect(values, field, &value->members[i].value,
                    slice_from(path, MINIMUM(path.size, key.size + 1)), arena);
        }
    }
}

value_t *read_field(const reference_field_t *field, value_t documents, arena_t *arena) {
    value_t *values = arena_array(arena, value_t, documents.count);
    for (size_t i = 0; i < documents.count; i++) {
        values[i] = value_array();
        collect(&values[i], field, &documents.items[i], field->name, arena);
    }
    return values;
}

/* A long double holds every int64 and every double, on x86-64 and on ARM64. */
static long double widest(const value_t *number) {
    return number->kind == VALUE_INT ? (long double)number->integer : number->real;
}

int compare_values(const value_t *a, const value_t *b) {
    if (a->kind == VALUE_TEXT) {
        return slice_compare(a->text, b->text);
    }
    return a->kind == VALUE_BOOL ? COMPARE(a->flag, b->flag) : COMPARE(widest(a), widest(b));
}
