/* Each sort value becomes bytes that compare as it does: a mark that puts missing values last, then
 * a big-endian cell or an escaped, terminated string, inverted if the order is descending. */
#include "core/search/collect/order_reader.h"

#include "core/search/collect/candidate.h"
#include "core/segment/columns/column.h"
#include "core/segment/titles/titles.h"

enum { MARK_PRESENT, MARK_MISSING };

typedef struct {
    const field_t *field;
    const segment_t *segment; /* that `column` is open on */
    column_t column;
} open_column_t;

struct order_reader {
    const segment_t *titled; /* whose titles are open */
    titles_t titles;
    const order_t *order;
    open_column_t *sort;
    open_column_t collapse;
};

status_t order_reader_new(order_reader_t **out, const order_t *order, const schema_t *schema,
                          arena_t *arena, failure_t *err) {
    order_reader_t *reader = arena_array(arena, order_reader_t, 1);
    reader->order = order;
    reader->sort = arena_array(arena, open_column_t, order->sort_count);
    status_t status = order->collapse.size
                          ? order_require_field(schema, order->collapse, "collapse on",
                                                &reader->collapse.field, err)
                          : STATUS_OK;
    for (size_t i = 0; !status && i < order->sort_count; i++) {
        if (order->sort[i].by != SORT_BY_SCORE && order->sort[i].by != SORT_BY_ID) {
            status = order_require_field(schema, order->sort[i].field, "sort by",
                                         &reader->sort[i].field, err);
        }
    }
    if (status) {
        err->code = STATUS_CORRUPT;
        return failure_wrap(err, "the plan's order");
    }
    *out = reader;
    return STATUS_OK;
}

static void append_cell(buffer_t *key, uint64_t cell) {
    uint64_t big_endian = __builtin_bswap64(cell);
    buffer_append(key, &big_endian, sizeof big_endian);
}

/* A NUL within the string becomes 00 ff, so that it sorts after the terminator, 00 00. */
static inline void append_escaped(buffer_t *key, slice_t text) {
    char *start = buffer_reserve(key, 2 * text.size);
    char *end = start;
    for (size_t i = 0; i < text.size; i++) {
        char byte = *end++ = text.data[i];
        if (!byte) {
            *end++ = '\xff';
        }
    }
    key->size += (size_t)(end - start);
}

static void append_string(buffer_t *key, slice_t head, slice_t tail) {
    append_escaped(key, head);
    append_escaped(key, tail);
    buffer_append(key, "\0", 2);
}

/* Appends the row's least or greatest value; false if it has none. */
static bool append_extreme(open_column_t *open, const segment_t *segment, uint32_t row,
                           bool greatest, buffer_t *key) {
    if (open->segment != segment) {
        open->segment = segment;
        open->column = column_open(segment_file(segment), open->field);
    }
    cells_t cells = column_row(&open->column, row);
    if (cells.first == cells.end) {
        return false;
    }
    uint64_t cell = column_cell(&open->column, greatest ? cells.end - 1 : cells.first);
    if (field_has_strings(open->field)) {
        dictionary_cursor_t string = dictionary_at(&open->column.strings, cell);
        append_string(key, string.head, string.tail);
    } else {
        append_cell(key, cell);
    }
    return true;
}

static const titles_t *titles_of(order_reader_t *reader, const segment_t *segment) {
    if (reader->titled != segment) {
        reader->titled = segment;
        reader->titles = titles_open(segment_file(segment), segment_rows(segment));
    }
    return &reader->titles;
}

void order_append_key(order_reader_t *reader, const segment_t *segment, uint32_t row, float score,
                      buffer_t *key) {
    const order_t *order = reader->order;
    if (order_is_by_score(order)) {
        key_append_score(key, score);
    }
    if (order->titled) {
        key_append_length(key, titles_signals(titles_of(reader, segment), row).length);
    }
    for (size_t i = 0; i < order->sort_count && order_admits_key(order, key->size); i++) {
        const sort_key_t *sort = &order->sort[i];
        size_t mark = key->size;
        buffer_append_byte(key, MARK_PRESENT);
        if (sort->by == SORT_BY_SCORE) {
            append_cell(key, cell_of_float(score));
        } else if (sort->by == SORT_BY_ID) {
            append_string(key, segment_id(segment, row), (slice_t){0});
        } else if (!append_extreme(&reader->sort[i], segment, row, sort->descending, key)) {
            key->data[mark] = MARK_MISSING;
        }
        for (size_t at = mark + 1; sort->descending && at < key->size; at++) {
            key->data[at] = (char)~key->data[at];
        }
    }
}

void order_append_group(order_reader_t *reader, const segment_t *segment, uint32_t row,
                        buffer_t *group) {
    if (reader->collapse.field) {
        append_extreme(&reader->collapse, segment, row, false, group);
    }
}

void order_append_title(order_reader_t *reader, const segment_t *segment, uint32_t row,
                        buffer_t *title) {
    if (reader->order->titled) {
        titles_append_text(titles_of(reader, segment), row, title);
    }
}
