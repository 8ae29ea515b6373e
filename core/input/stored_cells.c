/* The kept bytes have an entry for each cell, in the order of the members: its key, its notation
 * and its spelling. A spelling has its size plus one before it, or is only a 0 where the member's
 * value shows it: for the same string, or an integer in plain digits.
 *
 * An entry with JSON's notation is no cell, but a memo, and may stand anywhere. */
#include "core/input/stored_cells.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/base/bits.h"
#include "core/schema/stored_document.h"

/* Of a row. Only long lists of numbers reach it, and then stay lists whatever their field becomes.
 */
enum { MOST_KEPT_BYTES = 1 << 20 };

typedef struct {
    slice_t key;
    notation_t notation;
    slice_t spelling;
    bool is_shown; /* by the value, and so the spelling is not stored */
} kept_cell_t;

static void append_cell(buffer_t *kept, kept_cell_t cell) {
    sized_append(kept, cell.key);
    varint_append(kept, cell.notation);
    varint_append(kept, cell.is_shown ? 0 : cell.spelling.size + 1);
    buffer_append_slice(kept, cell.is_shown ? SLICE("") : cell.spelling);
}

/* False at the end. */
static bool take_cell(slice_t *entries, kept_cell_t *cell) {
    uint64_t notation;
    uint64_t size;
    if (!entries->size || !sized_take(entries, &cell->key) || !varint_take(entries, &notation) ||
        notation > NOTATION_CELLS_COMMAS || !varint_take(entries, &size) ||
        size > entries->size + 1) {
        return false;
    }
    cell->notation = (notation_t)notation;
    cell->is_shown = size == 0;
    cell->spelling = (slice_t){entries->data, size ? size - 1 : 0};
    *entries = slice_from(*entries, cell->spelling.size);
    return true;
}

/* Gives the document the entries in `kept`, if there are any, and frees that. */
static void finish_cells(value_t *document, buffer_t *kept, arena_t *arena) {
    if (kept->size) {
        document_put_cells(document, arena_copy(arena, buffer_slice(kept)), arena);
    }
    buffer_free(kept);
}

/* Entries and members are in the same order, so each search starts at `*next`. NULL if the member
 * is gone. */
static member_t *find_member(const value_t *document, slice_t key, size_t *next) {
    for (size_t i = *next; i < document->count; i++) {
        if (slice_equal(document->members[i].key, key)) {
            *next = i + 1;
            return &document->members[i];
        }
    }
    return NULL;
}

static bool is_memo(kept_cell_t cell) {
    return cell.notation == NOTATION_JSON;
}

static bool shows_spelling(const value_t *value, slice_t spelling) {
    if (value->kind != VALUE_INT) {
        return value->kind == VALUE_TEXT && slice_equal(value->text, spelling);
    }
    char digits[sizeof "-9223372036854775808"];
    int size = snprintf(digits, sizeof digits, "%" PRId64, value->integer);
    return slice_equal(spelling, (slice_t){digits, (size_t)size});
}

static slice_t shown_spelling(const value_t *value, arena_t *arena) {
    return value->kind == VALUE_INT    ? arena_printf(arena, "%" PRId64, value->integer)
           : value->kind == VALUE_TEXT ? value->text
                                       : SLICE("");
}

/* The spelling of a vector would be larger than all the rest. A field that is text through and
 * through has nothing more to learn of its cells, which spares rows of prose any entry. */
static bool needs_entry(const field_t *field) {
    if (field->type == FIELD_TEXT || field->type == FIELD_KEYWORD) {
        return field->inferred && !(field->readings.seen & SEEN_TEXT);
    }
    return field->type != FIELD_VECTOR;
}

static void type_cell(member_t *member, kept_cell_t cell, const schema_t *schema, buffer_t *kept,
                      arena_t *arena) {
    const field_t *field = schema_field_in_use(schema, member->key);
    if (!field || schema_is_id(schema, member->key)) {
        return;
    }
    member->value = csv_cell_value(cell.spelling, cell.notation, field, arena);
    cell.is_shown = shows_spelling(&member->value, cell.spelling);
    if (needs_entry(field) &&
        (cell.is_shown || kept->size + cell.spelling.size <= MOST_KEPT_BYTES)) {
        append_cell(kept, cell);
    }
}

void cells_type(value_t *row, const row_source_t *source, const schema_t *schema, arena_t *arena) {
    buffer_t kept = {0};
    for (member_t *member = row->members; member < row->members + row->count; member++) {
        if (member->value.kind == VALUE_TEXT) {
            kept_cell_t cell = {.key = member->key,
                                .notation = row_source_notation(source, member->key),
                                .spelling = member->value.text};
            type_cell(member, cell, schema, &kept, arena);
        }
    }
    finish_cells(row, &kept, arena);
}

void cells_keep(value_t *row, const row_source_t *source, arena_t *arena) {
    buffer_t kept = {0};
    for (member_t *member = row->members; member < row->members + row->count; member++) {
        if (member->value.kind == VALUE_TEXT) {
            append_cell(&kept, (kept_cell_t){member->key, row_source_notation(source, member->key),
                                             .is_shown = true});
        }
    }
    finish_cells(row, &kept, arena);
}

void cells_retype(value_t *document, const schema_t *schema, arena_t *arena) {
    buffer_t kept = {0};
    kept_cell_t cell;
    size_t next = 0;
    for (slice_t entries = document_take_cells(document); take_cell(&entries, &cell);) {
        if (is_memo(cell)) {
            append_cell(&kept, cell);
            continue;
        }
        member_t *member = find_member(document, cell.key, &next);
        if (member) {
            cell.spelling = cell.is_shown ? shown_spelling(&member->value, arena) : cell.spelling;
            type_cell(member, cell, schema, &kept, arena);
        }
    }
    finish_cells(document, &kept, arena);
}

value_t cells_omit(const value_t *document, arena_t *arena) {
    value_t all = *document;
    slice_t entries = document_take_cells(&all);
    if (!entries.size) {
        return all;
    }
    value_t rest = value_sized(VALUE_OBJECT, all.count, arena);
    memcpy(rest.members, all.members, all.count * sizeof *all.members);
    kept_cell_t cell;
    for (size_t next = 0; take_cell(&entries, &cell);) {
        member_t *member = is_memo(cell) ? NULL : find_member(&rest, cell.key, &next);
        if (member) {
            member->value = (value_t){0};
        }
    }
    return rest;
}

void cells_forget_patched(value_t *document, const value_t *before, const value_t *patch,
                          arena_t *arena) {
    buffer_t kept = {0};
    kept_cell_t cell;
    size_t next = 0;
    size_t next_before = 0;
    for (slice_t entries = document_take_cells(document); take_cell(&entries, &cell);) {
        if (is_memo(cell)) {
            append_cell(&kept, cell);
            continue;
        }
        const member_t *member = find_member(document, cell.key, &next);
        const member_t *old = find_member(before, cell.key, &next_before);
        if (member && old && !value_member(patch, cell.key) &&
            record_equal(value_record(), &member->value, &old->value)) {
            append_cell(&kept, cell);
        }
    }
    finish_cells(document, &kept, arena);
}

void cells_set_memo(value_t *document, slice_t key, slice_t memo, arena_t *arena) {
    buffer_t kept = {0};
    kept_cell_t cell;
    for (slice_t entries = document_take_cells(document); take_cell(&entries, &cell);) {
        if (!is_memo(cell) || !slice_equal(cell.key, key)) {
            append_cell(&kept, cell);
        }
    }
    append_cell(&kept, (kept_cell_t){.key = key, .notation = NOTATION_JSON, .spelling = memo});
    finish_cells(document, &kept, arena);
}

slice_t cells_memo(value_t document, slice_t key) {
    kept_cell_t cell;
    for (slice_t entries = document_take_cells(&document); take_cell(&entries, &cell);) {
        if (is_memo(cell) && slice_equal(cell.key, key)) {
            return cell.spelling;
        }
    }
    return (slice_t){0};
}
