/* Filters test a block of values at a time, ignoring rows. In a padded column the result is already
 * a bit per row. In a listed column it is reduced to a bit per present row, and those bits are then
 * scattered to the rows' positions. */
#include "core/segment/columns/column.h"

#include <float.h>

#include "core/base/date.h"
#include "core/segment/columns/format.h"

#define SIGN_BIT ((uint64_t)1 << 63)

bool field_has_strings(const field_t *field) {
    return field->type == FIELD_KEYWORD || (field->type == FIELD_TEXT && field->keyword);
}

bool field_has_column(const field_t *field) {
    return field->type == FIELD_TEXT ? field->keyword : field->type != FIELD_VECTOR;
}

status_t column_require(const schema_t *schema, slice_t name, const char *use,
                        const field_t **field, failure_t *err) {
    TRY(schema_require(schema, name, field, err));
    if (field_has_column(*field)) {
        return STATUS_OK;
    }
    if ((*field)->type == FIELD_VECTOR) {
        return failure_set(err, STATUS_INVALID, "cannot %s \"%.*s\", which is a vector field", use,
                           SLICE_ARGS(name));
    }
    return failure_set(err, STATUS_INVALID,
                       "cannot %s \"%.*s\", which is text that is indexed only by its words; "
                       "search it with `query`, or give it {\"keyword\": true} with `alter`",
                       use, SLICE_ARGS(name));
}

uint64_t cell_of_float(double real) {
    uint64_t bits = real == 0 ? 0 : load_u64(&real);
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

double cell_float(uint64_t cell) {
    uint64_t bits = cell & SIGN_BIT ? cell ^ SIGN_BIT : ~cell;
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

static uint64_t cell_of_year(int32_t year) {
    return cell_of_int(civil_to_day((civil_t){year, 1, 1}) * DAY_US);
}

static interval_t valid_cells(const field_t *field, uint64_t string_count) {
    switch (field->type) {
    case FIELD_INT:
        return (interval_t){0, UINT64_MAX};
    case FIELD_BOOL:
        return (interval_t){cell_of_int(0), cell_of_int(1)};
    case FIELD_DATE:
        return (interval_t){cell_of_year(0), cell_of_year(10000) - 1};
    case FIELD_FLOAT:
    case FIELD_GEO:
        return (interval_t){cell_of_float(-DBL_MAX), cell_of_float(DBL_MAX)};
    default:
        return (interval_t){0, string_count - 1};
    }
}

static bool ends_with_omitted(const dictionary_t *strings) {
    dictionary_cursor_t last = dictionary_at(strings, strings->count - 1);
    slice_t start = last.head.size ? last.head : last.tail;
    return start.size && start.data[0] == OMITTED_STRING.data[0];
}

column_t column_open(const file_t *file, const field_t *field) {
    section_t section = file_section(file, SECTION_COLUMN, field->name);
    const column_head_t *head = section.size ? section_read(&section, 0, sizeof *head) : NULL;
    if (!head) {
        return (column_t){0};
    }
    column_t column = {
        .strings = dictionary_open(file, SECTION_STRINGS, field->name),
        .rows_with_value = head->rows_with_value,
        .rows = head->rows,
        .padded = head->layout == LAYOUT_PADDED,
        .widened = head->type == FIELD_INT && field->type == FIELD_FLOAT,
        .head = section,
        .cells = planes_open(file, SECTION_CELLS, field->name),
        .longitudes = planes_open(file, SECTION_LONGITUDES, field->name),
        .lasts = file_section(file, SECTION_LASTS, field->name),
    };
    column.valid = valid_cells(field, column.strings.count);
    if ((head->type != field->type && !column.widened) ||
        field_has_strings(field) != (column.strings.count > 0)) {
        section_damaged(&section, "a column does not fit its field");
        return (column_t){0};
    }
    column.omits =
        field->type == FIELD_TEXT && column.strings.count && ends_with_omitted(&column.strings);
    return column;
}

static counted_word_t read_counted(const column_t *column, uint64_t index) {
    const counted_word_t *counted = section_read(
        &column->head, sizeof(column_head_t) + index * sizeof *counted, sizeof *counted);
    return counted ? *counted : (counted_word_t){0};
}

static uint64_t count_of(uint64_t bits) {
    return (uint64_t)__builtin_popcountll(bits);
}

static uint64_t low_bits(uint64_t count) {
    return count < 64 ? ((uint64_t)1 << count) - 1 : UINT64_MAX;
}

static bool is_dense(const column_t *column) {
    return column->padded && column->rows_with_value == column->rows;
}

/* Which of the rows from 64 * `word` on are present. */
static counted_word_t present_rows(const column_t *column, uint64_t word) {
    if (word * 64 >= column->rows) {
        return (counted_word_t){0};
    }
    if (is_dense(column)) {
        return (counted_word_t){.bits = low_bits(column->rows - word * 64)};
    }
    counted_word_t page = read_counted(column, word / 64);
    if (!bitset_test(&page.bits, word % 64)) {
        return (counted_word_t){0};
    }
    uint64_t rank = page.before + count_of(page.bits & low_bits(word % 64));
    return read_counted(column, page_count(column->rows) + rank);
}

/* Which of 64 values are the last of their row. On damage, all are. */
static uint64_t lasts_of(const column_t *column, uint64_t word) {
    const void *bits = column->lasts.size ? section_read(&column->lasts, word * 8, 8) : NULL;
    return bits ? load_u64(bits) : UINT64_MAX;
}

/* In a listed column: from the first value of a row, skips the values of `rows` present rows. */
static uint64_t skip_rows(const column_t *column, uint64_t value, uint64_t rows) {
    if (rows == 0 || column->lasts.size == 0) {
        return value + rows;
    }
    uint64_t word = value / 64;
    uint64_t lasts = lasts_of(column, word) & ~low_bits(value % 64);
    for (uint64_t count; (count = count_of(lasts)) < rows; rows -= count) {
        lasts = lasts_of(column, ++word);
    }
    while (--rows) {
        lasts &= lasts - 1;
    }
    return word * 64 + (uint64_t)__builtin_ctzll(lasts) + 1;
}

static cells_t checked(const column_t *column, cells_t cells) {
    if (cells.first >= cells.end || cells.end > column->cells.count) {
        section_damaged(&column->head, "a row's values lie outside their column");
        return (cells_t){0};
    }
    return cells;
}

cells_t column_row(const column_t *column, uint32_t row) {
    counted_word_t word = present_rows(column, row / 64);
    if (!bitset_test(&word.bits, row % 64)) {
        return (cells_t){0};
    }
    if (column->padded) {
        return checked(column, (cells_t){row, row + UINT64_C(1)});
    }
    uint64_t first = skip_rows(column, word.before, count_of(word.bits & low_bits(row % 64)));
    return checked(column, (cells_t){first, skip_rows(column, first, 1)});
}

static uint64_t widen(uint64_t cell) {
    return cell_of_float((double)cell_int(cell));
}

static uint64_t valid_cell(const column_t *column, uint64_t cell) {
    if (cell < column->valid.least || cell > column->valid.most) {
        section_damaged(&column->cells.section, "a value does not fit its field");
        return column->valid.least;
    }
    return cell;
}

static uint64_t cell_of_stored(const column_t *column, uint64_t stored) {
    return valid_cell(column, column->widened ? widen(stored) : stored);
}

uint64_t column_cell(const column_t *column, uint64_t number) {
    return cell_of_stored(column, planes_get(&column->cells, number));
}

size_t column_tally(const column_t *column, uint32_t block, const block_bits_t *rows,
                    tally_t tallies[PLANES_BLOCK]) {
    size_t count = planes_tally(&column->cells, block, rows, tallies);
    for (size_t i = 0; i < count; i++) {
        tallies[i].number = cell_of_stored(column, tallies[i].number);
    }
    return count;
}

point_t column_point(const column_t *column, uint64_t number) {
    return (point_t){cell_float(column_cell(column, number)),
                     cell_float(valid_cell(column, planes_get(&column->longitudes, number)))};
}

/* The greatest int cell that widens to `cell` or less. One must exist. */
static uint64_t narrow(uint64_t cell) {
    uint64_t found = 0;
    for (uint64_t bit = SIGN_BIT; bit; bit >>= 1) {
        found |= widen(found | bit) <= cell ? bit : 0;
    }
    return found;
}

intervals_t column_stored_intervals(const column_t *column, intervals_t intervals, arena_t *arena) {
    if (!column->widened) {
        return intervals;
    }
    intervals = intervals_overlapping(intervals, widen(0), widen(UINT64_MAX));
    interval_t *stored = arena_array(arena, interval_t, intervals.count);
    size_t count = 0;
    for (size_t i = 0; i < intervals.count; i++) {
        interval_t wide = intervals.items[i];
        stored[count] =
            (interval_t){wide.least > widen(0) ? narrow(wide.least - 1) + 1 : 0, narrow(wide.most)};
        count += stored[count].least <= stored[count].most;
    }
    return (intervals_t){stored, count};
}

/* Packs the bits at `mask` into the low bits, like x86's PEXT. `bits` is a subset of `mask`. */
static uint64_t gather_bits(uint64_t bits, uint64_t mask) {
    if (bits == mask) {
        return low_bits(count_of(bits));
    }
    uint64_t gathered = 0;
    for (unsigned i = 0; bits; i++, mask &= mask - 1, bits &= mask) {
        gathered |= (uint64_t)((bits & mask & -mask) != 0) << i;
    }
    return gathered;
}

/* The inverse of gather_bits, like x86's PDEP. */
static uint64_t scatter_bits(uint64_t bits, uint64_t mask) {
    if (mask == UINT64_MAX) {
        return bits;
    }
    uint64_t scattered = 0;
    for (; bits; bits >>= 1, mask &= mask - 1) {
        scattered |= mask & -mask & -(bits & 1);
    }
    return scattered;
}

/* A bit for each present row of a block, in order: whether any of its values passed. */
typedef struct {
    uint64_t words[PLANES_BLOCK_WORDS + 2];
    uint64_t count;
    uint64_t carry; /* a value of the unfinished row has passed */
} row_matches_t;

/* ORs each row's bits by one addition: adding ~lasts carries a pass to the row's last value. */
static void add_matches(row_matches_t *matches, uint64_t passed, uint64_t lasts, uint64_t scope) {
    unsigned __int128 sum = (unsigned __int128)(passed & ~lasts) + ~lasts + matches->carry;
    matches->carry = (uint64_t)(sum >> 64);
    lasts &= scope;
    uint64_t bits = gather_bits(((uint64_t)sum | passed) & lasts, lasts);
    uint64_t at = MINIMUM(matches->count, (uint64_t)PLANES_BLOCK); /* more only on damage */
    matches->words[at / 64] |= bits << at % 64;
    matches->words[at / 64 + 1] |= bits >> 1 >> (63 - at % 64);
    matches->count += count_of(lasts);
}

static row_matches_t match_rows(const column_t *column, cells_t cells, value_test_fn *test,
                                const void *context) {
    row_matches_t matches = {0};
    for (uint64_t at = cells.first; at < cells.end; at += PLANES_BLOCK - at % PLANES_BLOCK) {
        uint64_t base = at - at % PLANES_BLOCK;
        block_bits_t scope = {0};
        block_bits_set(&scope, at - base, cells.end - base);
        block_bits_t passed = scope;
        test(context, at / PLANES_BLOCK, &passed);
        for (size_t i = 0; i < PLANES_BLOCK_WORDS; i++) {
            if (scope.words[i]) {
                add_matches(&matches, passed.words[i], lasts_of(column, base / 64 + i),
                            scope.words[i]);
            }
        }
    }
    return matches;
}

/* At least one row of the block must be present. */
static void select_listed(const column_t *column, const counted_word_t *present,
                          value_test_fn *test, const void *context, block_bits_t *rows) {
    const counted_word_t *first = present;
    const counted_word_t *last = present + PLANES_BLOCK_WORDS - 1;
    while (first < last && !first->bits) {
        first++;
    }
    while (first < last && !last->bits) {
        last--;
    }
    cells_t cells = {first->before, skip_rows(column, last->before, count_of(last->bits))};
    row_matches_t matches = match_rows(column, checked(column, cells), test, context);
    for (uint64_t word = 0, at = 0; word < PLANES_BLOCK_WORDS; word++) {
        uint64_t count = count_of(present[word].bits);
        const uint64_t *words = matches.words + at / 64;
        uint64_t bits = words[0] >> at % 64 | words[1] << 1 << (63 - at % 64);
        rows->words[word] &= scatter_bits(bits & low_bits(count), present[word].bits);
        at += count;
    }
}

void column_select(const column_t *column, uint32_t block, value_test_fn *test, const void *context,
                   block_bits_t *rows) {
    counted_word_t present[PLANES_BLOCK_WORDS];
    bool all_present = is_dense(column) && block < column->rows / PLANES_BLOCK;
    for (unsigned word = 0; !all_present && word < PLANES_BLOCK_WORDS; word++) {
        present[word] = present_rows(column, (uint64_t)block * PLANES_BLOCK_WORDS + word);
        rows->words[word] &= present[word].bits;
    }
    if (test && column->padded) {
        test(context, block, rows);
    } else if (test && block_bits_any(rows)) {
        select_listed(column, present, test, context, rows);
    }
}
