/* The sample is read with each delimiter, and the reading that looks most like a table wins.
 *
 * Short rows above the first full one are skipped as a title only on evidence. Otherwise the first
 * is the header and the rows below are refused as ragged, so no row is silently dropped. */
#include "core/input/csv_layout.h"

#include "core/input/ids.h"
#include "core/values/blank.h"

enum { SAMPLE_ROWS = 64, MOST_TITLE_ROWS = 16, TYPED_COLUMNS = 64 };

/* What the heuristics need to know about a row that is not empty. */
typedef struct {
    size_t offset;
    size_t width;
    size_t extent;
    bool after_gap; /* an empty row is above it */
    bool names_id;
    bool has_space;
    bool has_blank;
    bool padded;     /* a space follows each delimiter */
    bool is_caption; /* it begins with a label such as "Date:", or has a blank after its start */
    /* A bit for each of the first columns. */
    uint64_t numbers;
    uint64_t dates;
    uint64_t words;
    bool has_series; /* its numbers could name columns */
} row_shape_t;

typedef struct {
    row_shape_t rows[SAMPLE_ROWS];
    size_t count;
} row_shapes_t;

static bool is_year(double number) {
    return number >= 1000 && number < 2200 && number == (int)number;
}

/* Numbers that name columns are years, or ascend, as ages and quantiles do; or pandas's lone 0. */
static void read_types(row_shape_t *shape, const csv_record_t *record) {
    bool are_years = true;
    bool ascend = true;
    double last = 0;
    for (size_t i = 0; i < MINIMUM(record->extent, (size_t)TYPED_COLUMNS); i++) {
        slice_t cell = csv_record_cell(record, i);
        numeral_t numeral;
        if (written_date_parse(cell, &(written_date_t){0})) {
            shape->dates |= UINT64_C(1) << i;
        } else if (numeral_parse(cell, &numeral)) {
            double number = value_number(&numeral.number);
            are_years &= is_year(number);
            ascend &= !shape->numbers || number > last;
            last = number;
            shape->numbers |= UINT64_C(1) << i;
        } else if (!text_is_blank(cell)) {
            shape->words |= UINT64_C(1) << i;
        }
    }
    shape->has_series =
        are_years || (ascend && (__builtin_popcountll(shape->numbers) > 1 || last == 0));
}

static row_shape_t shape_of(const csv_record_t *record, slice_t text, char delimiter) {
    row_shape_t shape = {.width = record->width, .extent = record->extent};
    for (size_t i = 0; i < record->extent; i++) {
        slice_t cell = csv_record_cell(record, i);
        shape.names_id |= ids_is_default_name(cell);
        shape.has_blank |= cell.size == 0;
        shape.has_space |= cell.size && memchr(cell.data, ' ', cell.size);
    }
    slice_t start = csv_record_cell(record, 0);
    shape.is_caption = start.size && (shape.has_blank || start.data[start.size - 1] == ':');
    read_types(&shape, record);
    size_t spaced = 0;
    for (size_t i = 1; i < text.size; i++) {
        spaced += text.data[i - 1] == delimiter && text.data[i] == ' ';
    }
    shape.padded = spaced && spaced + 1 >= record->extent;
    return shape;
}

static void read_shapes(row_shapes_t *shapes, slice_t sample, size_t offset, bool final,
                        char delimiter) {
    csv_record_t record = {0};
    failure_t ignored;
    bool gap = false;
    while (shapes->count < SAMPLE_ROWS) {
        slice_t rest = slice_from(sample, offset);
        if (csv_record_parse(&record, rest, final,
                             (dialect_t){.delimiter = delimiter, .padded = true}, &ignored) ||
            record.size == 0) {
            break;
        }
        if (record.extent) {
            row_shape_t *shape = &shapes->rows[shapes->count++];
            *shape = shape_of(&record, (slice_t){rest.data, record.size}, delimiter);
            shape->offset = offset;
            shape->after_gap = gap;
        }
        gap = record.extent == 0;
        offset += record.size;
        offset += slice_starts_with(slice_from(sample, offset - 1), SLICE("\r\n"));
    }
    csv_record_free(&record);
}

/* The most common extent; on a tie, the largest. */
static size_t commonest_extent(const row_shapes_t *shapes) {
    size_t commonest = 0;
    size_t most = 0;
    for (size_t i = 0; i < shapes->count; i++) {
        size_t extent = shapes->rows[i].extent;
        size_t count = 0;
        for (size_t j = 0; j < shapes->count; j++) {
            count += shapes->rows[j].extent == extent;
        }
        if (count > most || (count == most && extent > commonest)) {
            most = count;
            commonest = extent;
        }
    }
    return commonest;
}

static bool is_title(const row_shape_t *row, const row_shape_t *header) {
    if (row->names_id) {
        return false;
    }
    if (header->names_id || header->after_gap) {
        return true;
    }
    /* One word above two columns may be the header of one column whose cells hold the delimiter. */
    return row->extent == 1 && (row->has_space || row->width > 1 || header->extent > 2);
}

/* How many columns have a word in this row, and below it numbers or dates but no word. */
static int count_typed_columns(const row_shapes_t *shapes, size_t row) {
    uint64_t typed = 0;
    uint64_t words = 0;
    for (size_t i = row + 1; i < shapes->count; i++) {
        typed |= shapes->rows[i].numbers | shapes->rows[i].dates;
        words |= shapes->rows[i].words;
    }
    return __builtin_popcountll(shapes->rows[row].words & typed & ~words);
}

/* Captions may be as wide as the table. The types of the columns then show which row is its header.
 * Returns 0 if they do not. */
static size_t find_header_below_captions(const row_shapes_t *shapes) {
    for (size_t i = 1; i < MINIMUM(shapes->count, (size_t)MOST_TITLE_ROWS); i++) {
        const row_shape_t *above = &shapes->rows[i - 1];
        const row_shape_t *row = &shapes->rows[i];
        if (above->names_id || !(above->is_caption || above->extent == 1)) {
            return 0;
        }
        if (!row->is_caption && !row->numbers && !row->dates && row->extent > 1 &&
            count_typed_columns(shapes, i) >= (row->after_gap ? 1 : 2)) {
            return i;
        }
    }
    return 0;
}

/* Whether the row is typed as the next one is, in a way that names are not. */
static bool is_data(const row_shapes_t *shapes, size_t header) {
    const row_shape_t *row = &shapes->rows[header];
    return header + 1 < shapes->count && !row->names_id && row->numbers == row[1].numbers &&
           row->dates == row[1].dates && (row->dates || !row->has_series);
}

static size_t find_header(const row_shapes_t *shapes) {
    size_t below_captions = find_header_below_captions(shapes);
    if (below_captions) {
        return below_captions;
    }
    size_t extent = commonest_extent(shapes);
    size_t header = 0;
    while (header < shapes->count && shapes->rows[header].extent < extent) {
        header++;
    }
    /* Headings over groups of columns leave blanks, and may reach as far as the header does. */
    if (header + 1 < shapes->count && shapes->rows[header].has_blank &&
        shapes->rows[header + 1].names_id) {
        header++;
    }
    if (header + 1 >= shapes->count || header > MOST_TITLE_ROWS) {
        return 0;
    }
    for (size_t i = 0; i < header; i++) {
        if (!is_title(&shapes->rows[i], &shapes->rows[header])) {
            return 0;
        }
    }
    return header;
}

/* Scores how much the rows look like a table; 0 for a single column. */
static uint64_t likelihood(const row_shapes_t *shapes, size_t header) {
    const row_shape_t *head = &shapes->rows[header];
    if (head->extent < 2) {
        return 0;
    }
    uint64_t agreeing = 0;
    for (size_t i = header; i < shapes->count; i++) {
        agreeing += shapes->rows[i].width >= head->extent && shapes->rows[i].extent <= head->extent;
    }
    bool plain = header == 0 && 2 * agreeing >= shapes->count;
    return (uint64_t)head->names_id << 49 | (uint64_t)plain << 48 | agreeing << 32 | head->extent;
}

static csv_layout_t layout_with(slice_t sample, size_t offset, bool final, char delimiter,
                                uint64_t *score) {
    row_shapes_t shapes = {.rows[0].offset = offset};
    read_shapes(&shapes, sample, offset, final, delimiter);
    size_t header = find_header(&shapes);
    *score = likelihood(&shapes, header);
    return (csv_layout_t){{.delimiter = delimiter, .padded = shapes.rows[header].padded},
                          shapes.rows[header].offset,
                          is_data(&shapes, header)};
}

csv_layout_t csv_layout_find(slice_t sample, bool final, char default_delimiter) {
    uint64_t best_score;
    /* Excel's way to name the delimiter. */
    size_t hint_size = strlen("sep=;");
    if (sample.size > hint_size && slice_is_any_case((slice_t){sample.data, 4}, "sep=")) {
        return layout_with(sample, hint_size, final, sample.data[4], &best_score);
    }
    csv_layout_t best = layout_with(sample, 0, final, default_delimiter, &best_score);
    for (const char *delimiter = ",\t;|"; *delimiter; delimiter++) {
        uint64_t score;
        csv_layout_t layout = layout_with(sample, 0, final, *delimiter, &score);
        if (score > best_score) {
            best = layout;
            best_score = score;
        }
    }
    return best;
}
