/* The members of a table go to a spool, each as a run of cells, and the runs are then read side by
 * side. Of a split table, the runs are its index and its rows. */
#include "core/input/json_table.h"

#include <inttypes.h>

#include "core/base/json.h"
#include "core/base/limits.h"
#include "core/base/spool.h"

/* Of all the runs together, and of one. */
enum { READ_AHEAD_BYTES = 16 << 20, RUN_READ_AHEAD_BYTES = 1 << 20 };

typedef struct {
    uint64_t line;
    uint32_t label_size;
    uint32_t text_size;
} cell_head_t;

typedef struct {
    slice_t name;
    uint64_t cells;
    uint64_t offset; /* of the first byte that has not been read ahead */
    uint64_t end;
    buffer_t ahead;
    size_t taken; /* of `ahead` */
} cell_run_t;

typedef struct {
    json_walk_t *walk;
    spool_t *spool;
    LIST(cell_run_t) runs;
    value_t names; /* of the cells of rows that are arrays */
    buffer_t text;
    arena_t arena;
    arena_t row_arena;
} table_t;

static void table_free(table_t *table) {
    for (size_t i = 0; i < table->runs.count; i++) {
        buffer_free(&table->runs.items[i].ahead);
    }
    free(table->runs.items);
    spool_destroy(&table->spool);
    buffer_free(&table->text);
    arena_free(&table->arena);
    arena_free(&table->row_arena);
}

static status_t fail_at_line(const table_t *table, uint64_t line, failure_t *err) {
    return failure_wrap(err, "%s line %" PRIu64, stream_name(table->walk->rows.cursor.stream),
                        line);
}

static void append_key(buffer_t *text, slice_t key) {
    json_append(text, &(value_t){.kind = VALUE_TEXT, .text = key});
}

/* Begins or continues the text of an object. */
static void begin_member(buffer_t *text, slice_t key) {
    buffer_append_byte(text, text->size ? ',' : '{');
    append_key(text, key);
    buffer_append_byte(text, ':');
}

static status_t give_row(table_t *table, slice_t label, uint64_t line, failure_t *err) {
    buffer_append_slice(&table->text, table->text.size ? SLICE("}") : SLICE("{}"));
    json_walk_t *walk = table->walk;
    return walk->take(walk->context, &(json_text_t){buffer_slice(&table->text), label, line}, err);
}

static status_t spool_cells(table_t *table, json_container_t *container, cell_run_t *run,
                            failure_t *err) {
    json_cursor_t *cursor = &table->walk->rows.cursor;
    for (;; run->cells++) {
        TRY(json_cursor_next(cursor, container, err));
        if (container->letter == JSON_END) {
            run->end = spool_size(table->spool);
            return STATUS_OK;
        }
        slice_t text;
        uint64_t line = cursor->line;
        TRY(json_cursor_take(cursor, &text, err));
        table->text.size = 0;
        if (container->closer == '}') {
            append_key(&table->text, container->key);
        }
        cell_head_t head = {line, (uint32_t)table->text.size, (uint32_t)text.size};
        spool_append(table->spool, &head, sizeof head);
        spool_append(table->spool, table->text.data, table->text.size);
        spool_append(table->spool, text.data, text.size);
    }
}

static status_t spool_run(table_t *table, const json_container_t *object, failure_t *err) {
    json_cursor_t *cursor = &table->walk->rows.cursor;
    if (object->letter != '{' && object->letter != '[') {
        return json_cursor_refuse(cursor, "a column, in { } or [ ]", err);
    }
    if (table->runs.count > LIMIT_FIELDS || object->key.size > LIMIT_FIELD_NAME_BYTES) {
        failure_format(err, STATUS_LIMIT, "a table may have %d columns, with names of %d bytes",
                       LIMIT_FIELDS, LIMIT_FIELD_NAME_BYTES);
        return fail_at_line(table, cursor->line, err);
    }
    list_push(&table->runs, (cell_run_t){.name = arena_copy(&table->arena, object->key),
                                         .offset = spool_size(table->spool)});
    json_container_t container = json_cursor_enter(cursor);
    status_t status =
        spool_cells(table, &container, &table->runs.items[table->runs.count - 1], err);
    arena_free(&container.arena);
    return status;
}

static status_t read_names(table_t *table, failure_t *err) {
    json_cursor_t *cursor = &table->walk->rows.cursor;
    uint64_t line = cursor->line;
    slice_t text;
    TRY(json_cursor_take(cursor, &text, err));
    return json_text_parse(cursor->stream, text, line, NULL, &table->names, &table->arena, err);
}

static status_t spool_member(table_t *table, const json_container_t *object, failure_t *err) {
    const json_layout_t *layout = &table->walk->layout;
    if (layout->kind != LAYOUT_SPLIT || slice_equal(object->key, layout->rows_member) ||
        (slice_is(object->key, "index") && object->letter == '[')) {
        return spool_run(table, object, err);
    }
    return slice_is(object->key, "columns") ? read_names(table, err)
                                            : json_cursor_skip(&table->walk->rows.cursor, err);
}

static status_t spool_runs(table_t *table, json_container_t *object, failure_t *err) {
    for (;;) {
        TRY(json_cursor_next(&table->walk->rows.cursor, object, err));
        if (object->letter == JSON_END) {
            return STATUS_OK;
        }
        TRY(spool_member(table, object, err));
    }
}

/* Lends the run's next bytes until it is next read. */
static status_t run_take(table_t *table, cell_run_t *run, size_t size, slice_t *out,
                         failure_t *err) {
    slice_t left = slice_from(buffer_slice(&run->ahead), run->taken);
    if (left.size < size) {
        size_t share = MINIMUM(READ_AHEAD_BYTES / table->runs.count, RUN_READ_AHEAD_BYTES);
        size_t wanted = MINIMUM(MAXIMUM(size - left.size, share), run->end - run->offset);
        slice_t more;
        TRY(spool_read(table->spool, run->offset, wanted, &more, err));
        buffer_t ahead = {0};
        buffer_append_slice(&ahead, left);
        buffer_append_slice(&ahead, more);
        buffer_free(&run->ahead);
        run->ahead = ahead;
        run->taken = 0;
        run->offset += wanted;
    }
    assert(run->ahead.data); /* each cell has a head */
    *out = (slice_t){run->ahead.data + run->taken, size};
    run->taken += size;
    return STATUS_OK;
}

static status_t next_cell(table_t *table, cell_run_t *run, json_text_t *cell, failure_t *err) {
    slice_t bytes;
    cell_head_t head;
    TRY(run_take(table, run, sizeof head, &bytes, err));
    memcpy(&head, bytes.data, sizeof head);
    TRY(run_take(table, run, (size_t)head.label_size + head.text_size, &bytes, err));
    *cell =
        (json_text_t){slice_from(bytes, head.label_size), {bytes.data, head.label_size}, head.line};
    return STATUS_OK;
}

static status_t check_size(const table_t *table, uint64_t line, failure_t *err) {
    if (table->text.size <= LIMIT_DOCUMENT_BYTES) {
        return STATUS_OK;
    }
    failure_format(err, STATUS_LIMIT, "the document is larger than the limit of %d bytes",
                   LIMIT_DOCUMENT_BYTES);
    return fail_at_line(table, line, err);
}

static status_t join_columns(table_t *table, failure_t *err) {
    json_text_t first = {0};
    table->text.size = 0;
    for (size_t i = 0; i < table->runs.count; i++) {
        cell_run_t *run = &table->runs.items[i];
        json_text_t cell;
        TRY(next_cell(table, run, &cell, err));
        first = i ? first : cell;
        if (!slice_equal(cell.label, first.label)) {
            failure_format(err, STATUS_INVALID,
                           "the column \"%.*s\" has the row %.*s where the first column has %.*s",
                           SLICE_ARGS(run->name), SLICE_ARGS(cell.label), SLICE_ARGS(first.label));
            return fail_at_line(table, cell.line, err);
        }
        begin_member(&table->text, run->name);
        buffer_append_slice(&table->text, cell.text);
        TRY(check_size(table, cell.line, err));
    }
    return give_row(table, first.label, first.line, err);
}

/* A name that is not a string, such as the number of a column, is written as its JSON. */
static slice_t name_of(table_t *table, size_t column) {
    const value_t *name = table->names.kind == VALUE_ARRAY ? &table->names.items[column] : NULL;
    name = value_get(name, "name") ? value_get(name, "name") : name;
    if (!name || name->kind == VALUE_NULL || (name->kind == VALUE_TEXT && !name->text.size)) {
        return arena_printf(&table->row_arena, "column_%zu", column + 1);
    }
    if (name->kind == VALUE_TEXT) {
        return name->text;
    }
    buffer_t text = {0};
    json_append(&text, name);
    slice_t kept = arena_copy(&table->row_arena, buffer_slice(&text));
    buffer_free(&text);
    return kept;
}

/* A row may lack its last cells, as those of a spreadsheet do. */
static status_t name_cells(table_t *table, const json_text_t *row, failure_t *err) {
    value_t cells;
    arena_reset(&table->row_arena);
    TRY(json_text_parse(table->walk->rows.cursor.stream, row->text, row->line, &(size_t){0}, &cells,
                        &table->row_arena, err));
    if (cells.kind != VALUE_ARRAY ||
        (table->names.kind == VALUE_ARRAY && cells.count > table->names.count)) {
        failure_format(err, STATUS_INVALID,
                       "a row must be an array, with no more cells than there are columns");
        return fail_at_line(table, row->line, err);
    }
    table->text.size = 0;
    for (size_t i = 0; i < cells.count; i++) {
        begin_member(&table->text, name_of(table, i));
        json_append(&table->text, &cells.items[i]);
        TRY(check_size(table, row->line, err));
    }
    return give_row(table, row->label, row->line, err);
}

static status_t join_split(table_t *table, failure_t *err) {
    json_text_t row = {0};
    slice_t label = {0};
    for (size_t i = 0; i < table->runs.count; i++) {
        cell_run_t *run = &table->runs.items[i];
        json_text_t cell;
        TRY(next_cell(table, run, &cell, err));
        if (slice_is(run->name, "index")) {
            label = cell.text;
        } else {
            row = cell;
        }
    }
    row.label = label;
    if (table->walk->layout.has_header && table->names.kind == VALUE_NULL) {
        return json_text_parse(table->walk->rows.cursor.stream, arena_copy(&table->arena, row.text),
                               row.line, NULL, &table->names, &table->arena, err);
    }
    return name_cells(table, &row, err);
}

/* A later page may be an error that was saved, or may lack the names. */
static status_t require_members(const table_t *table, uint64_t line, failure_t *err) {
    const json_layout_t *layout = &table->walk->layout;
    bool has_rows = layout->kind != LAYOUT_SPLIT;
    for (size_t i = 0; i < table->runs.count; i++) {
        has_rows |= slice_equal(table->runs.items[i].name, layout->rows_member);
    }
    if (has_rows && (!layout->has_columns || table->names.kind == VALUE_ARRAY)) {
        return STATUS_OK;
    }
    slice_t missing = has_rows ? SLICE("columns") : layout->rows_member;
    failure_format(err, STATUS_INVALID, "this object has no \"%.*s\", as the first has",
                   SLICE_ARGS(missing));
    return fail_at_line(table, line, err);
}

static status_t read_table(table_t *table, json_container_t *object, failure_t *err) {
    uint64_t line = table->walk->rows.cursor.line;
    TRY(spool_runs(table, object, err));
    TRY(require_members(table, line, err));
    const cell_run_t *runs = table->runs.items;
    for (size_t i = 1; i < table->runs.count; i++) {
        if (runs[i].cells != runs[0].cells) {
            failure_format(
                err, STATUS_INVALID, "\"%.*s\" has %" PRIu64 " rows, but \"%.*s\" has %" PRIu64,
                SLICE_ARGS(runs[0].name), runs[0].cells, SLICE_ARGS(runs[i].name), runs[i].cells);
            return fail_at_line(table, line, err);
        }
    }
    for (uint64_t row = 0; table->runs.count && row < runs[0].cells; row++) {
        TRY((table->walk->layout.kind == LAYOUT_SPLIT ? join_split : join_columns)(table, err));
    }
    return STATUS_OK;
}

status_t json_table_read(json_walk_t *walk, failure_t *err) {
    table_t table = {.walk = walk, .spool = spool_new(walk->scratch)};
    json_container_t object = json_cursor_enter(&walk->rows.cursor);
    status_t status = read_table(&table, &object, err);
    arena_free(&object.arena);
    table_free(&table);
    return status;
}

static status_t read_arrays(table_t *table, failure_t *err) {
    json_rows_t *rows = &table->walk->rows;
    for (bool is_header = table->walk->layout.has_header;; is_header = false) {
        int letter;
        TRY(json_rows_seek(rows, &letter, err));
        if (letter == JSON_END) {
            return STATUS_OK;
        }
        json_text_t row = {.line = rows->row_line};
        TRY(is_header ? read_names(table, err) : json_cursor_take(&rows->cursor, &row.text, err));
        TRY(is_header ? STATUS_OK : name_cells(table, &row, err));
    }
}

status_t json_table_read_arrays(json_walk_t *walk, failure_t *err) {
    table_t table = {.walk = walk};
    status_t status = read_arrays(&table, err);
    table_free(&table);
    return status;
}
