/* The sample is read with each delimiter, and the reading that looks most like a table wins.
 *
 * Short rows above the first full one are skipped as a title only on evidence. Otherwise the first
 * is the header and the rows below are refused as ragged, so no row is silently dropped. */
#include "core/input/csv_layout.h"

#include "core/input/ids.h"

enum { SAMPLE_ROWS = 64, MOST_TITLE_ROWS = 16 };

/* What the heuristics need to know about a row that is not empty. */
typedef struct {
    size_t offset;
    size_t width;
    size_t extent;
    bool after_gap; /* an empty row is above it */
    bool names_id;
    bool has_space;
    bool has_blank;
    bool padded; /* a space follows each delimiter */
} row_shape_t;

typedef struct {
    row_shape_t rows[SAMPLE_ROWS];
    size_t count;
} row_shapes_t;

static row_shape_t shape_of(const csv_record_t *record, slice_t text, char delimiter) {
    row_shape_t shape = {.width = record->width, .extent = record->extent};
    for (size_t i = 0; i < record->extent; i++) {
        slice_t cell = csv_record_cell(record, i);
        shape.names_id |= ids_is_default_name(cell);
        shape.has_blank |= cell.size == 0;
        shape.has_space |= cell.size && memchr(cell.data, ' ', cell.size);
    }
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

static size_t find_header(const row_shapes_t *shapes) {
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
                          shapes.rows[header].offset};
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
