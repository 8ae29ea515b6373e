#include "core/input/decimals.h"

void decimals_observe(decimals_t *column, slice_t cell, row_place_t place) {
    if (column->words) {
        return;
    }
    value_t value = csv_cell_scalar(cell, place.source->notation);
    if (!value_is_number(&value)) {
        column->words = true;
        return;
    }
    bool doubtful;
    decimal_mark_t mark = csv_cell_mark(cell, &doubtful);
    if (!doubtful) {
        column->sure[mark] = true;
    } else if (!column->doubtful[mark].place.source) {
        slice_t text = slice_trim(cell);
        column->doubtful[mark].place = place;
        memcpy(column->doubtful[mark].text, text.data, text.size);
    }
}

/* MARK_NONE where the cells show both marks, or neither. */
static decimal_mark_t only_mark(const bool *shown) {
    return shown[MARK_POINT] == shown[MARK_COMMA] ? MARK_NONE
           : shown[MARK_POINT]                    ? MARK_POINT
                                                  : MARK_COMMA;
}

static decimal_mark_t file_mark(const decimals_t *columns, size_t count, char delimiter) {
    bool sure[MARK_COUNT] = {0};
    for (size_t i = 0; i < count; i++) {
        for (decimal_mark_t mark = MARK_POINT; mark < MARK_COUNT; mark++) {
            sure[mark] |= !columns[i].words && columns[i].sure[mark];
        }
    }
    /* Locales that write decimal commas delimit with semicolons, so there no point is assumed. */
    sure[MARK_POINT] |= !sure[MARK_COMMA] && delimiter != ';';
    return only_mark(sure);
}

static decimal_mark_t column_mark(const decimals_t *column, decimal_mark_t usual) {
    bool present[MARK_COUNT] = {0};
    for (decimal_mark_t mark = MARK_POINT; mark < MARK_COUNT; mark++) {
        present[mark] = column->doubtful[mark].place.source != NULL;
    }
    return only_mark(column->sure) ? only_mark(column->sure)
           : column->fractions     ? only_mark(present)
                                   : usual;
}

status_t decimals_check(const decimals_t *columns, const slice_t *names, size_t count,
                        char delimiter, failure_t *err) {
    decimal_mark_t usual = file_mark(columns, count, delimiter);
    for (size_t i = 0; i < count; i++) {
        const decimals_t *column = &columns[i];
        decimal_mark_t decimal = column_mark(column, usual);
        for (decimal_mark_t mark = MARK_POINT; mark < MARK_COUNT; mark++) {
            if (!column->words && mark != decimal && column->doubtful[mark].place.source) {
                return failure_set(err, STATUS_INVALID,
                                   PLACE_FORMAT
                                   ": field \"%.*s\" has %s, which may be a fraction or thousands; "
                                   "save the file without thousands separators, or if it is a "
                                   "fraction, make the field a float in a schema",
                                   PLACE_ARGS(column->doubtful[mark].place), SLICE_ARGS(names[i]),
                                   column->doubtful[mark].text);
            }
        }
    }
    return STATUS_OK;
}
