/* Two things tell rows from columns. Labels look like numbers or dates, or are many, and names do
 * not. And the cells of a column are of one kind, while those of a row often are not. */
#include "core/input/dialects/grid.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/base/memory.h"
#include "core/input/dialects/shapes.h"

enum { EXAMINED_MEMBERS = 16, MANY_LABELS = 12 };

static size_t count_digits(slice_t key) {
    size_t digits = 0;
    for (size_t i = 0; i < key.size; i++) {
        digits += key.data[i] >= '0' && key.data[i] <= '9';
    }
    return digits;
}

/* How much an object's keys look like labels. */
typedef enum { KEYS_WORDS, KEYS_WITH_DIGITS, KEYS_NUMBERS } keys_t;

static keys_t keys_of(const value_t *object) {
    keys_t keys = object->count ? KEYS_NUMBERS : KEYS_WORDS;
    for (size_t i = 0; i < object->count; i++) {
        slice_t key = object->members[i].key;
        keys_t own = name_is_label(key)  ? KEYS_NUMBERS
                     : count_digits(key) ? KEYS_WITH_DIGITS
                                         : KEYS_WORDS;
        keys = MINIMUM(keys, own);
    }
    return keys;
}

/* Whether its members are of more than one kind, where all numbers are one and null is none. */
static bool is_mixed(const value_t *object) {
    unsigned kinds = 0;
    for (size_t i = 0; i < object->count; i++) {
        value_kind_t kind = object->members[i].value.kind;
        kinds |= kind == VALUE_NULL ? 0 : 1U << (kind == VALUE_FLOAT ? VALUE_INT : kind);
    }
    return __builtin_popcount(kinds) > 1;
}

static size_t count_shared_keys(const value_t *a, const value_t *b) {
    size_t shared = 0;
    for (size_t i = 0; i < a->count; i++) {
        shared += value_member(b, a->members[i].key) != NULL;
    }
    return shared;
}

static bool is_under_its_id(const member_t *member, const json_sample_t *sample) {
    const value_t *id = sample->id_of(sample->context, &member->value);
    char digits[24];
    if (id && id->kind == VALUE_INT) {
        snprintf(digits, sizeof digits, "%" PRId64, id->integer);
        return slice_is(member->key, digits);
    }
    return id && id->kind == VALUE_TEXT && slice_equal(member->key, id->text);
}

grid_kind_t grid_of(const value_t *object, const json_sample_t *sample) {
    if (!shape_has_only(object, VALUE_OBJECT)) {
        return GRID_NONE;
    }
    const value_t *first = &object->members[0].value;
    bool are_alike = true;
    bool have_same_keys = true;
    bool any_is_mixed = false;
    for (size_t i = 0; i < MINIMUM(object->count, EXAMINED_MEMBERS); i++) {
        const value_t *other = &object->members[i].value;
        size_t shared = count_shared_keys(first, other);
        are_alike &= 2 * shared >= MINIMUM(first->count, other->count);
        have_same_keys &= shared == first->count && shared == other->count;
        any_is_mixed |= is_mixed(other);
    }
    keys_t outer = keys_of(object);
    keys_t inner = keys_of(first);
    bool has_id_column = sample->id_of(sample->context, object) && object->count > 1;
    if (have_same_keys && (has_id_column || (inner == KEYS_NUMBERS && outer != KEYS_NUMBERS))) {
        return GRID_COLUMNS;
    }
    if (is_under_its_id(object->members, sample) ||
        (outer == KEYS_NUMBERS && inner != KEYS_NUMBERS)) {
        return GRID_ROWS;
    }
    if (object->count == 1 && first->count >= MANY_LABELS && !any_is_mixed && !sample->is_lines &&
        first->members[0].value.kind != VALUE_OBJECT) {
        return GRID_UNCLEAR;
    }
    if (object->count < 2 || !first->count || !(are_alike || outer > inner)) {
        return GRID_NONE;
    }
    bool may_be_columns = have_same_keys && !any_is_mixed;
    if (outer > inner || (!may_be_columns && object->count >= MANY_LABELS)) {
        return GRID_ROWS;
    }
    return may_be_columns && inner > outer ? GRID_COLUMNS : GRID_UNCLEAR;
}
