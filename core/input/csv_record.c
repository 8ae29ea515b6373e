/* libcsv in its strict mode, since its lax one lets a stray quote swallow the rows that follow.
 * A quote inside a cell that began without one (5" nail) has only one meaning, and is let through.
 *
 * Some programs quote the cells of TSV as CSV does, and others write each row on one line with its
 * quotes as they are. The number of cells on each line tells the two apart. */
#include "core/input/csv_record.h"

#include <csv.h>

#include "core/base/limits.h"

enum {
    OPTIONS = CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL,
    MOST_COLUMNS = LIMIT_FIELDS + 1, /* with the id */
    SMALLEST_BLOCK_BYTES = 512,
};

void csv_record_free(csv_record_t *record) {
    buffer_free(&record->cells);
    free(record->ends.items);
}

static void on_cell(void *data, size_t size, void *context) {
    csv_record_t *record = context;
    record->width++;
    if (slice_trim((slice_t){data, size}).size) {
        record->extent = record->width;
    }
    if (record->width <= MOST_COLUMNS) {
        buffer_append(&record->cells, data, size);
        list_push(&record->ends, record->cells.size);
    }
}

static void on_end(int terminator, void *context) {
    (void)terminator;
    ((csv_record_t *)context)->complete = true;
}

static int is_padding(unsigned char letter) {
    return letter == ' ';
}

static int is_never(unsigned char letter) {
    (void)letter;
    return 0;
}

/* Includes one byte of line end. */
static slice_t first_line(slice_t text) {
    size_t size = 0;
    while (size < text.size && text.data[size] != '\n' && text.data[size] != '\r') {
        size++;
    }
    return (slice_t){text.data, MINIMUM(size + 1, text.size)};
}

/* Parses one line. False if text follows a closing quote. */
static bool feed(struct csv_parser *parser, slice_t line, csv_record_t *record) {
    /* libcsv grows its buffer by a fixed step, which must keep up with the cell. */
    csv_set_blk_size(parser, SMALLEST_BLOCK_BYTES + record->size + line.size);
    for (;;) {
        line = slice_from(line, csv_parse(parser, line.data, line.size, on_cell, on_end, record));
        assert(csv_error(parser) != CSV_ENOMEM);
        if (line.size == 0 || parser->quoted) {
            return line.size == 0;
        }
        csv_set_opts(parser, CSV_REPALL_NL);
        line = slice_from(line, csv_parse(parser, line.data, 1, on_cell, on_end, record));
        csv_set_opts(parser, OPTIONS);
    }
}

typedef enum { SPLIT_DONE, SPLIT_STRAY_QUOTE, SPLIT_OPEN_QUOTE } split_result_t;

static split_result_t split(csv_record_t *record, slice_t text, bool final, dialect_t dialect,
                            unsigned char quote) {
    record->size = record->width = record->extent = record->cells.size = record->ends.count = 0;
    record->complete = false;
    struct csv_parser parser;
    csv_init(&parser, OPTIONS);
    csv_set_delim(&parser, (unsigned char)dialect.delimiter);
    csv_set_quote(&parser, quote);
    csv_set_space_func(&parser, dialect.padded ? is_padding : is_never);
    split_result_t outcome = SPLIT_DONE;
    while (outcome == SPLIT_DONE && !record->complete && record->size < text.size) {
        slice_t line = first_line(slice_from(text, record->size));
        if (feed(&parser, line, record)) {
            record->size += line.size;
        } else { /* past the first line, the quote that seemed to close belongs to another row */
            outcome = record->size ? SPLIT_OPEN_QUOTE : SPLIT_STRAY_QUOTE;
        }
    }
    if (outcome == SPLIT_DONE && !record->complete) {
        if (!final) {
            record->size = 0;
        } else if (csv_fini(&parser, on_cell, on_end, record)) {
            outcome = SPLIT_OPEN_QUOTE;
        }
    }
    csv_free(&parser);
    return outcome;
}

static bool is_whole_row(slice_t line, dialect_t dialect) {
    size_t cells = 1;
    for (size_t i = 0; i < line.size; i++) {
        cells += line.data[i] == dialect.delimiter;
    }
    return cells == dialect.width;
}

/* The first line that is not empty. It is empty if there is none, or if it may go on past `text`.
 */
static slice_t first_filled_line(slice_t text, bool final) {
    while (slice_take_any(&text, "\r\n")) {
    }
    slice_t line = first_line(text);
    bool is_ended = line.size && strchr("\r\n", line.data[line.size - 1]);
    return is_ended || final ? line : (slice_t){0};
}

/* Whether the lines up to the next quote, or many without one, are whole rows. Those of a quoted
 * cell seldom are, and a doubled quote or an indented line shows that they are not. Where `text`
 * ends too soon to tell, the answer is no, and the quoted reading then asks for more. */
static bool are_rows_up_to_quote(slice_t text, bool final, dialect_t dialect) {
    enum { ENOUGH_LINES = 64 };
    for (size_t i = 0; i < ENOUGH_LINES; i++) {
        slice_t line = first_filled_line(text, final);
        if (line.size == 0) {
            return final;
        }
        bool has_quote = memchr(line.data, '"', line.size);
        if (!is_whole_row(line, dialect) || (has_quote && line.data[0] == '\t') ||
            memmem(line.data, line.size, "\"\"", 2)) {
            return false;
        }
        if (has_quote) {
            break;
        }
        text = slice_from(text, (size_t)(line.data - text.data) + line.size);
    }
    return true;
}

/* Whether a line of TSV is a whole row only if its quotes are plain text. One that leaves a quote
 * open is, if rows follow it. */
static bool has_plain_quotes(csv_record_t *record, slice_t text, bool final, dialect_t dialect) {
    slice_t line = first_line(text);
    if (dialect.width < 2 || !line.size || !memchr(line.data, '"', line.size) ||
        !is_whole_row(line, dialect)) {
        return false;
    }
    split_result_t outcome = split(record, line, true, dialect, '"');
    if (outcome != SPLIT_OPEN_QUOTE) {
        return outcome == SPLIT_STRAY_QUOTE || record->width != dialect.width;
    }
    return !memmem(line.data, line.size, "\"\"", 2) &&
           are_rows_up_to_quote(slice_from(text, line.size), final, dialect);
}

status_t csv_record_parse(csv_record_t *record, slice_t text, bool final, dialect_t dialect,
                          failure_t *err) {
    bool is_tsv = dialect.delimiter == '\t';
    bool is_plain = is_tsv && has_plain_quotes(record, text, final, dialect);
    split_result_t outcome = split(record, text, final, dialect, is_plain ? '\0' : '"');
    if (outcome == SPLIT_STRAY_QUOTE && is_tsv) {
        outcome = split(record, text, final, dialect, '\0');
    }
    if (outcome != SPLIT_DONE) {
        return failure_set(err, STATUS_INVALID,
                           "the cell in column %zu %s; write a quote inside a quoted cell as \"\"",
                           record->width + 1,
                           outcome == SPLIT_OPEN_QUOTE ? "opens a quote that is not closed"
                                                       : "goes on after its closing quote");
    }
    if (record->extent > MOST_COLUMNS) {
        return failure_set(err, STATUS_LIMIT, "the row has %zu cells, and the limit is %d fields",
                           record->extent, LIMIT_FIELDS);
    }
    return STATUS_OK;
}
