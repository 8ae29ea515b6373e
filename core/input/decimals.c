/* The user's word comes first, then the column's other cells, its field, and the rest of the file.
 */
#include "core/input/decimals.h"

#include <stdio.h>

#include "core/schema/inferred.h"
#include "core/values/blank.h"

decimals_t decimals_start(const field_t *field, decimal_mark_t given) {
    bool is_declared = field && !field->inferred;
    return (decimals_t){
        .is_text = field && !field_has_numbers(field) && !field_is_undecided(field),
        .fractions = is_declared && field->type == FIELD_FLOAT,
        .given = !given && is_declared ? field->decimal : given,
    };
}

void decimals_observe(decimals_t *column, slice_t cell, row_place_t place) {
    numeral_t numeral;
    if (column->is_text) {
        return;
    }
    if (!numeral_parse(cell, &numeral)) {
        column->is_text = !text_is_blank(cell) && cell.data[0] != '[';
    } else if (!numeral.open) {
        column->certain[numeral.shows] = true;
    } else if (!column->ambiguous[numeral.open].place.source) {
        column->ambiguous[numeral.open].place = place;
        snprintf(column->ambiguous[numeral.open].text, sizeof column->ambiguous->text, "%.*s",
                 SLICE_ARGS(slice_trim(cell)));
    }
}

/* MARK_NONE where the cells show both marks, or neither. */
static decimal_mark_t only_mark(const bool *shown) {
    return shown[MARK_POINT] == shown[MARK_COMMA] ? MARK_NONE
           : shown[MARK_POINT]                    ? MARK_POINT
                                                  : MARK_COMMA;
}

static bool has_ambiguous(const decimals_t *column, decimal_mark_t mark) {
    return column->ambiguous[mark].place.source;
}

/* Where commas delimit, a fraction's comma would be rare, and thousands' are not. */
static decimal_mark_t own_mark(const decimals_t *column, char delimiter) {
    bool present[MARK_COUNT] = {[MARK_POINT] = has_ambiguous(column, MARK_POINT),
                                [MARK_COMMA] = has_ambiguous(column, MARK_COMMA)};
    if (column->given || only_mark(column->certain)) {
        return column->given ? column->given : only_mark(column->certain);
    }
    return column->fractions && (delimiter != ',' || !present[MARK_COMMA]) ? only_mark(present)
                                                                           : MARK_NONE;
}

/* Locales that write decimal commas delimit with semicolons, so there no point is assumed. */
static decimal_mark_t file_mark(const bool *certain, const decimals_t *column, char delimiter) {
    if (certain[MARK_POINT] || certain[MARK_COMMA]) {
        return only_mark(certain);
    }
    return delimiter == ',' || (delimiter != ';' && !has_ambiguous(column, MARK_COMMA)) ? MARK_POINT
                                                                                        : MARK_NONE;
}

static status_t settle_column(const decimals_t *column, const bool *certain, char delimiter,
                              column_mark_t *out, arena_t *arena, failure_t *err) {
    decimal_mark_t own = own_mark(column, delimiter);
    out->decimal = own ? own : file_mark(certain, column, delimiter);
    out->has_fractions = has_ambiguous(column, out->decimal);
    out->is_open = !own && delimiter != ',' && !certain[MARK_POINT] && !certain[MARK_COMMA];
    decimal_mark_t mark = has_ambiguous(column, MARK_COMMA) ? MARK_COMMA : MARK_POINT;
    row_place_t place = column->ambiguous[mark].place;
    if (!out->decimal) {
        return failure_set(err, STATUS_INVALID,
                           PLACE_FORMAT ": field \"%.*s\" has %s, which may be a fraction or "
                                        "thousands; name the decimal mark with --decimal point or "
                                        "--decimal comma",
                           PLACE_ARGS(place), SLICE_ARGS(out->column),
                           column->ambiguous[mark].text);
    }
    if (!own && (mark != out->decimal || !certain[mark])) {
        out->note = arena_printf(
            arena, PLACE_FORMAT ": %s in \"%.*s\" is read as %s; if it is not, give --decimal %s",
            PLACE_ARGS(place), column->ambiguous[mark].text, SLICE_ARGS(out->column),
            mark == out->decimal ? "a fraction" : "thousands",
            out->decimal == MARK_POINT ? "comma" : "point");
    }
    return STATUS_OK;
}

status_t decimals_settle(const decimals_t *columns, const slice_t *names, size_t count,
                         char delimiter, row_source_t *source, arena_t *arena, failure_t *err) {
    bool certain[MARK_COUNT] = {0};
    for (size_t i = 0; i < count; i++) {
        for (decimal_mark_t mark = MARK_POINT; mark < MARK_COUNT; mark++) {
            certain[mark] |= !columns[i].is_text && columns[i].certain[mark];
        }
    }
    for (size_t i = 0; i < count; i++) {
        const decimals_t *column = &columns[i];
        if (!column->is_text &&
            (has_ambiguous(column, MARK_POINT) || has_ambiguous(column, MARK_COMMA))) {
            column_mark_t mark = {.column = arena_copy(arena, names[i])};
            TRY(settle_column(column, certain, delimiter, &mark, arena, err));
            arena_push(arena, source->marks, source->mark_count, mark);
        }
    }
    return STATUS_OK;
}
