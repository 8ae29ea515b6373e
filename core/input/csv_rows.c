#include "core/input/csv_rows.h"

#include "core/base/intern.h"
#include "core/base/limits.h"
#include "core/input/csv_layout.h"
#include "core/input/decimals.h"
#include "core/input/ids.h"
#include "core/input/location.h"
#include "core/values/point.h"

#define NO_COLUMN SIZE_MAX

struct csv_rows {
    stream_t *stream;
    row_source_t *source;
    csv_options_t options;
    bool lacks_header;
    dialect_t dialect;
    csv_record_t record;
    row_place_t place; /* of `record` */
    uint64_t next_line;
    char previous;

    size_t column_count;
    slice_t *names;
    bool *holds_id;
    decimals_t *decimals;
    size_t lat_column; /* NO_COLUMN unless rows get a location */
    size_t lon_column;
    arena_t arena;
};

static status_t fail_at_line(const csv_rows_t *rows, failure_t *err) {
    return failure_wrap(err, PLACE_FORMAT, PLACE_ARGS(rows->place));
}

/* Consumes `size` bytes, checking that they are UTF-8 and counting their lines. */
static status_t pass_text(csv_rows_t *rows, size_t size, failure_t *err) {
    const char *text = stream_window(rows->stream).data;
    size_t line_start = 0;
    for (size_t i = 0; i < size; i++) {
        bool line_end = begins_line_end(rows->previous, text[i]);
        rows->previous = text[i];
        if (line_end || i + 1 == size) {
            if (utf8_require((slice_t){text + line_start, i + 1 - line_start}, err)) {
                rows->place.number = rows->next_line;
                return fail_at_line(rows, err);
            }
            line_start = i + 1;
            rows->next_line += line_end;
        }
    }
    stream_skip(rows->stream, size);
    return STATUS_OK;
}

static status_t parse_record(csv_rows_t *rows, slice_t window, bool final, failure_t *err) {
    if (csv_record_parse(&rows->record, window, final, rows->dialect, err)) {
        TRY(utf8_require(buffer_slice(&rows->record.cells), err)); /* bad UTF-8 is likelier */
        return failure_code(err);
    }
    if ((rows->record.size ? rows->record.size : window.size) > LIMIT_DOCUMENT_BYTES) {
        return failure_set(err, STATUS_LIMIT,
                           "the row is longer than the limit of %d bytes; is a quote not closed?",
                           LIMIT_DOCUMENT_BYTES);
    }
    return STATUS_OK;
}

/* If the window ends inside the record, doubles the window and parses again. */
static status_t read_record(csv_rows_t *rows, failure_t *err) {
    rows->place.number = rows->next_line;
    for (size_t wanted = 1;;) {
        TRY(stream_fill(rows->stream, wanted, err));
        slice_t window = stream_window(rows->stream);
        bool final = window.size < wanted;
        if (parse_record(rows, window, final, err)) {
            return fail_at_line(rows, err);
        }
        if (rows->record.size || final) {
            return pass_text(rows, rows->record.size, err);
        }
        wanted = MINIMUM(2 * window.size, (size_t)LIMIT_DOCUMENT_BYTES + 1);
    }
}

/* Skips empty rows, so the record's extent is 0 only at the end of the file. */
static status_t read_filled_record(csv_rows_t *rows, failure_t *err) {
    do {
        TRY(read_record(rows, err));
    } while (rows->record.size && rows->record.extent == 0);
    return STATUS_OK;
}

static status_t name_columns(csv_rows_t *rows, intern_t *seen, failure_t *err) {
    for (size_t i = 0; i < rows->column_count; i++) {
        slice_t name = slice_trim(csv_record_cell(&rows->record, i));
        numeral_t numeral;
        if (i == 0 && numeral_parse(name, &numeral) && !numeral.is_code) {
            return failure_set(err, STATUS_INVALID,
                               "the first row must name the columns, but it begins with the "
                               "number %.*s; add a header",
                               SLICE_ARGS(name));
        }
        if (rows->lacks_header) {
            return failure_set(
                err, STATUS_INVALID,
                "the first row must name the columns, but it has numbers or dates "
                "just where the next row has; add a header, or begin those names with a letter");
        }
        name = name.size ? arena_copy(&rows->arena, name)
                         : arena_printf(&rows->arena, "column_%zu", i + 1);
        uint32_t first = intern_add(seen, name);
        if (first != i) {
            return failure_set(err, STATUS_INVALID,
                               "columns %u and %zu are both named \"%.*s\"; rename one", first + 1,
                               i + 1, SLICE_ARGS(name));
        }
        rows->names[i] = name;
    }
    return STATUS_OK;
}

static size_t find_column(const csv_rows_t *rows, const char *const *names) {
    for (; *names; names++) {
        for (size_t i = 0; i < rows->column_count; i++) {
            if (slice_is_any_case(rows->names[i], *names)) {
                return i;
            }
        }
    }
    return NO_COLUMN;
}

static void find_location(csv_rows_t *rows, const schema_t *known, const intern_t *names) {
    rows->lat_column = find_column(rows, LATITUDE_NAMES);
    rows->lon_column = find_column(rows, LONGITUDE_NAMES);
    const field_t *field = schema_field(known, SLICE(LOCATION));
    if (rows->lon_column == NO_COLUMN || (field && field->type != FIELD_GEO) ||
        intern_find(names, SLICE(LOCATION)) != INTERN_ABSENT) {
        rows->lat_column = NO_COLUMN;
    }
}

static void describe_columns(csv_rows_t *rows, const schema_t *known, const char *id_field) {
    for (size_t i = 0; i < rows->column_count; i++) {
        slice_t name = rows->names[i];
        const field_t *field = schema_field(known, name);
        rows->holds_id[i] = id_field
                                ? slice_is(name, id_field)
                                : ids_is_default_name(name) || slice_equal(name, known->id_field);
        bool degrees =
            rows->lat_column != NO_COLUMN && (i == rows->lat_column || i == rows->lon_column);
        rows->decimals[i] = decimals_start(field, degrees ? MARK_NONE : rows->options.decimal);
        rows->decimals[i].fractions |= degrees;
        rows->decimals[i].is_text |= rows->holds_id[i];
    }
}

static status_t read_header(csv_rows_t *rows, const schema_t *known, const char *id_field,
                            failure_t *err) {
    TRY(read_filled_record(rows, err));
    rows->dialect.width = rows->record.width;
    size_t count = rows->column_count = rows->record.extent;
    rows->names = arena_array(&rows->arena, slice_t, count);
    rows->holds_id = arena_array(&rows->arena, bool, count);
    rows->decimals = arena_array(&rows->arena, decimals_t, count);
    intern_t names = {0};
    status_t status = name_columns(rows, &names, err) ? fail_at_line(rows, err) : STATUS_OK;
    if (!status) {
        find_location(rows, known, &names);
        describe_columns(rows, known, id_field);
    }
    intern_free(&names);
    return status;
}

status_t csv_rows_open(csv_rows_t **out, stream_t *stream, row_source_t *source,
                       const schema_t *known, const char *id_field, csv_options_t options,
                       failure_t *err) {
    TRY(stream_fill(stream, CSV_SAMPLE_BYTES, err));
    slice_t window = stream_window(stream);
    csv_layout_t layout = csv_layout_find(
        (slice_t){window.data, MINIMUM(window.size, (size_t)CSV_SAMPLE_BYTES)},
        window.size < CSV_SAMPLE_BYTES, path_has_extension(source->name, ".tsv") ? '\t' : ',');
    source->notation = NOTATION_CELLS;
    csv_rows_t *rows = zalloc(sizeof *rows);
    *rows = (csv_rows_t){.stream = stream,
                         .source = source,
                         .options = options,
                         .lacks_header = layout.lacks_header,
                         .dialect = layout.dialect,
                         .place = {source, 1},
                         .next_line = 1};
    if (pass_text(rows, layout.header_offset, err) || read_header(rows, known, id_field, err)) {
        csv_rows_destroy(&rows);
        return failure_code(err);
    }
    *out = rows;
    return STATUS_OK;
}

void csv_rows_destroy(csv_rows_t **rows) {
    if (*rows) {
        csv_record_free(&(*rows)->record);
        arena_free(&(*rows)->arena);
        free(*rows);
        *rows = NULL;
    }
}

/* Concatenated files repeat their header. With only one column, such a row is kept as data. */
static bool repeats_header(const csv_rows_t *rows) {
    bool repeats = rows->column_count > 1 && rows->record.extent == rows->column_count;
    for (size_t i = 0; repeats && i < rows->column_count; i++) {
        repeats = slice_equal(slice_trim(csv_record_cell(&rows->record, i)), rows->names[i]);
    }
    return repeats;
}

static member_t column_of(const csv_rows_t *rows, size_t column) {
    return (member_t){rows->names[column], value_text(csv_record_cell(&rows->record, column))};
}

static status_t add_location(const csv_rows_t *rows, value_t *row, arena_t *arena, failure_t *err) {
    if (MAXIMUM(rows->lat_column, rows->lon_column) >= rows->record.extent) {
        return STATUS_OK;
    }
    value_t location;
    TRY(location_of(&location, column_of(rows, rows->lat_column), column_of(rows, rows->lon_column),
                    arena, err));
    if (location.kind != VALUE_NULL) {
        value_add(row, LOCATION, location, arena);
    }
    return STATUS_OK;
}

static status_t build_row(csv_rows_t *rows, value_t *row, arena_t *arena, failure_t *err) {
    const csv_record_t *record = &rows->record;
    bool is_short = record->width < rows->column_count && !rows->options.short_rows;
    if (is_short || record->extent > rows->column_count) {
        size_t cells = is_short ? record->width : record->extent;
        return failure_set(
            err, STATUS_INVALID, "the row has %zu cell%s, but the header names %zu%s", cells,
            cells == 1 ? "" : "s", rows->column_count,
            is_short ? "; if rows may lack their last cells, give --short-rows" : "");
    }
    *row = value_object();
    for (size_t i = 0; i < record->extent; i++) {
        slice_t cell = csv_record_cell(record, i);
        slice_t trimmed = slice_trim(cell);
        if (trimmed.size) {
            decimals_observe(&rows->decimals[i], cell, rows->place);
            value_add_member(row, rows->names[i], value_text(rows->holds_id[i] ? trimmed : cell),
                             arena);
        }
    }
    return add_location(rows, row, arena, err);
}

status_t csv_rows_next(csv_rows_t *rows, value_t *row, bool *found, arena_t *arena,
                       failure_t *err) {
    do {
        TRY(read_filled_record(rows, err));
    } while (repeats_header(rows));
    *found = rows->record.extent > 0;
    return *found && build_row(rows, row, arena, err) ? fail_at_line(rows, err) : STATUS_OK;
}

status_t csv_rows_finish(csv_rows_t *rows, arena_t *arena, failure_t *err) {
    return decimals_settle(rows->decimals, rows->names, rows->column_count, rows->dialect.delimiter,
                           rows->source, arena, err);
}

uint64_t csv_rows_line(const csv_rows_t *rows) {
    return rows->place.number;
}

void csv_rows_describe(const csv_rows_t *rows, buffer_t *out) {
    char delimiter = rows->dialect.delimiter;
    buffer_printf(out,
                  delimiter == '\t'  ? "TSV"
                  : delimiter == ',' ? "CSV"
                                     : "CSV, split at %c",
                  delimiter);
    if (rows->column_count && slice_is(rows->names[0], "column_1") && !rows->holds_id[0]) {
        buffer_printf(out,
                      ", whose unnamed index is kept as column_1 (--id column_1 makes it the ids)");
    }
}
