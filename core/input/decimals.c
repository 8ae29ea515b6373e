#include "core/input/decimals.h"

void decimals_observe(decimals_t *column, slice_t cell, row_place_t place) {
    if (column->is_text) {
        return;
    }
    value_t value = csv_cell_scalar(cell, place.source->notation);
    if (!value_is_number(&value)) {
        column->is_text = true;
        return;
    }
    bool ambiguous;
    decimal_mark_t mark = csv_cell_mark(cell, &ambiguous);
    if (!ambiguous) {
        column->certain[mark] = true;
    } else if (!column->ambiguous[mark].place.source) {
        slice_t text = slice_trim(cell);
        column->ambiguous[mark].place = place;
        memcpy(column->ambiguous[mark].text, text.data, text.size);
    }
}

/* MARK_NONE where the cells show both marks, or neither. */
static decimal_mark_t only_mark(const bool *shown) {
    return shown[MARK_POINT] == shown[MARK_COMMA] ? MARK_NONE
           : shown[MARK_POINT]                    ? MARK_POINT
                                                  : MARK_COMMA;
}

static decimal_mark_t file_mark(const decimals_t *columns, size_t count, char delimiter) {
    bool certain[MARK_COUNT] = {0};
    for (size_t i = 0; i < count; i++) {
        for (decimal_mark_t mark = MARK_POINT; mark < MARK_COUNT; mark++) {
            certain[mark] |= !columns[i].is_text && columns[i].certain[mark];
        }
    }
    /* Locales that write decimal commas delimit with semicolons, so there no point is assumed. */
    certain[MARK_POINT] |= !certain[MARK_COMMA] && delimiter != ';';
    return only_mark(certain);
}

static decimal_mark_t column_mark(const decimals_t *column, decimal_mark_t fallback) {
    bool present[MARK_COUNT] = {0};
    for (decimal_mark_t mark = MARK_POINT; mark < MARK_COUNT; mark++) {
        present[mark] = column->ambiguous[mark].place.source != NULL;
    }
    return only_mark(column->certain) ? only_mark(column->certain)
           : column->fractions        ? only_mark(present)
                                      : fallback;
}

status_t decimals_check(const decimals_t *columns, const slice_t *names, size_t count,
                        char delimiter, failure_t *err) {
    decimal_mark_t fallback = file_mark(columns, count, delimiter);
    for (size_t i = 0; i < count; i++) {
        const decimals_t *column = &columns[i];
        decimal_mark_t decimal = column_mark(column, fallback);
        for (decimal_mark_t mark = MARK_POINT; mark < MARK_COUNT; mark++) {
            if (!column->is_text && mark != decimal && column->ambiguous[mark].place.source) {
                return failure_set(err, STATUS_INVALID,
                                   PLACE_FORMAT
                                   ": field \"%.*s\" has %s, which may be a fraction or thousands; "
                                   "save the file without thousands separators, or if it is a "
                                   "fraction, make the field a float in a schema",
                                   PLACE_ARGS(column->ambiguous[mark].place), SLICE_ARGS(names[i]),
                                   column->ambiguous[mark].text);
            }
        }
    }
    return STATUS_OK;
}
