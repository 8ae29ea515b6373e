#include "core/input/csv_cell.h"

#include "core/values/blank.h"
#include "core/values/point.h"

static bool has_kind(const value_t *value, value_kind_t kind) {
    bool found = value->kind == kind;
    for (size_t i = 0; !found && value->kind == VALUE_ARRAY && i < value->count; i++) {
        found = has_kind(&value->items[i], kind);
    }
    return found;
}

printed_t csv_cell_printed(slice_t cell, value_t *value, arena_t *arena) {
    printed_t printed = printed_parse(cell, value, arena);
    return printed && (!has_kind(value, VALUE_OBJECT) || point_read(value, &(point_t){0}))
               ? printed
               : PRINTED_NOTHING;
}

/* Among text, [1] is more likely a footnote than a list. Text that was declared only to be searched
 * keeps every cell as it is. */
static value_t text_value(slice_t cell, const field_t *field, arena_t *arena) {
    value_t list;
    bool is_list = (field->inferred || field->keyword || field->type == FIELD_KEYWORD) &&
                   csv_cell_printed(cell, &list, arena) == PRINTED_VALUE &&
                   list.kind == VALUE_ARRAY && (!list.count || has_kind(&list, VALUE_TEXT));
    return is_list ? list : value_text(cell);
}

/* Where no file has decided the mark, the field does. Failing that, 1.234 is a fraction. */
static decimal_mark_t mark_for(const numeral_t *numeral, notation_t notation,
                               const field_t *field) {
    if (notation != NOTATION_CELLS) {
        return notation == NOTATION_CELLS_COMMAS ? MARK_COMMA : MARK_POINT;
    }
    return field->decimal || numeral->open != MARK_POINT ? field->decimal : MARK_POINT;
}

/* An inferred int may become a float with no rebuild, so both give a cell the same value. */
static value_t number_value(slice_t cell, notation_t notation, const field_t *field) {
    numeral_t numeral;
    if (!numeral_parse(cell, &numeral) || (numeral.open && !mark_for(&numeral, notation, field))) {
        return value_text(cell);
    }
    value_t value = numeral_value(&numeral, mark_for(&numeral, notation, field));
    return !field->inferred && field->type == FIELD_FLOAT && value.kind == VALUE_INT &&
                   int_fits_float(value.integer)
               ? value_float((double)value.integer)
               : value;
}

value_t csv_cell_value(slice_t cell, notation_t notation, const field_t *field, arena_t *arena) {
    if (field->type == FIELD_TEXT || field->type == FIELD_KEYWORD) {
        return text_value(cell, field, arena);
    }
    value_t value;
    bool takes_objects = field->type == FIELD_GEO;
    if ((takes_objects ? printed_parse : csv_cell_printed)(cell, &value, arena) == PRINTED_VALUE) {
        return value;
    }
    if (text_is_blank(cell)) {
        return (value_t){0};
    }
    cell = slice_trim(cell);
    bool truth;
    if (field->type == FIELD_BOOL && truth_parse(cell, true, &truth)) {
        return value_bool(truth);
    }
    return field_has_numbers(field) ? number_value(cell, notation, field) : value_text(cell);
}
