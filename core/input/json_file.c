/* The file's outline tells the dialects where its rows are. A walk finds their texts, batches parse
 * them, and the dialects turn each into a document. */
#include "core/input/json_file.h"

#include <inttypes.h>

#include "core/input/dialects/dialects.h"
#include "core/input/dialects/shapes.h"
#include "core/input/json_batches.h"
#include "core/input/json_outline.h"
#include "core/input/labels.h"
#include "core/input/vector_gaps.h"

typedef struct {
    const json_file_t *file;
    json_walk_t walk;
    value_t outline; /* of the first object */
    bool converts;
    row_converter_t converter;
    row_place_t place;
    uint64_t rows;
    uint64_t non_finite;
    label_use_t labels;
    arena_t arena;
    arena_t row_arena;
} json_reader_t;

static bool is_named_as_lines(const char *path) {
    return path_has_extension(path, ".jsonl") || path_has_extension(path, ".ndjson");
}

bool json_file_is(const char *path, slice_t start) {
    if (path_has_extension(path, ".csv") || path_has_extension(path, ".tsv")) {
        return false;
    }
    start = slice_trim(start);
    return path_has_extension(path, ".json") || is_named_as_lines(path) || start.size == 0 ||
           start.data[0] == '{' || start.data[0] == '[' || start.data[0] == JSON_RECORD_SEPARATOR;
}

static const value_t *id_of(const void *ids, const value_t *object) {
    return ids_find(ids, object);
}

static status_t find_rows(json_reader_t *self, failure_t *err) {
    const json_file_t *file = self->file;
    json_layout_t *layout = &self->walk.layout;
    self->converts = !file->rows || strcmp(file->rows, ".") != 0;
    if (!self->converts) {
        layout->kind = LAYOUT_OBJECTS;
        return STATUS_OK;
    }
    json_sample_t sample = {.is_lines = is_named_as_lines(file->source->name),
                            .known = file->known,
                            .id_is_named = file->ids->requested.size > 0,
                            .id_of = id_of,
                            .context = file->ids};
    TRY(json_outline(&sample, file->stream, file->scratch, &self->arena, err));
    self->outline = sample.first;
    if (file->rows) {
        *layout = dialects_layout_at(slice_of(file->rows), &sample, &self->arena);
    } else if (dialects_find_rows(&sample, layout, &self->arena, err)) {
        return failure_wrap(err, "%s", file->source->name);
    }
    return STATUS_OK;
}

/* Returns whether the row has a label. */
static bool take_label(const json_layout_t *layout, const json_row_t *parsed,
                       json_document_t *row) {
    slice_t key = layout->id_member.size ? layout->id_member : layout->label_member;
    const value_t *label = key.size ? value_member(&row->document, key) : &parsed->label;
    if (!label || label->kind == VALUE_NULL) {
        return false;
    }
    row->id = (member_t){layout->id_member.size ? layout->id_member : SLICE("id"), *label};
    row->is_label = true;
    if (layout->label_member.size) {
        shape_remove(&row->document, layout->label_member.data);
    }
    return true;
}

static status_t use_label(json_reader_t *self, json_document_t *row, failure_t *err) {
    const json_file_t *file = self->file;
    if (!row->is_label || !slice_is(row->id.key, "id") || self->walk.layout.id_member.size) {
        return STATUS_OK;
    }
    if (self->rows == 1) {
        label_context_t context = {&self->walk.layout, &self->outline,
                                   name_is_among(file->ids->requested, "id index"),
                                   file->may_replace};
        TRY(labels_judge(&context, row, ids_find(file->ids, &row->document), &self->labels, err));
    }
    if (self->labels == LABELS_KEPT) {
        ids_keep_label(&row->document, row->id.value, &self->row_arena);
    }
    row->id = self->labels == LABELS_AS_IDS ? row->id : (member_t){0};
    return STATUS_OK;
}

static status_t take_row(void *context, const json_row_t *parsed, failure_t *err) {
    json_reader_t *self = context;
    const json_file_t *file = self->file;
    self->rows++;
    self->non_finite += parsed->non_finite;
    self->place.number = self->converter.conversion.is_wrapped ? self->rows : parsed->line;
    json_document_t row = {.document = parsed->value};
    bool is_labelled = take_label(&self->walk.layout, parsed, &row);
    bool changed = false;
    if ((self->converts &&
         row_converter_run(&self->converter, &row, &changed, &self->row_arena, err)) ||
        (parsed->non_finite && vector_gaps_refuse(&row.document, file->known, err)) ||
        use_label(self, &row, err)) {
        return failure_wrap(err, PLACE_FORMAT, PLACE_ARGS(self->place));
    }
    if (row.document.kind != VALUE_NULL) {
        TRY(file->take(file->context, &row, changed || is_labelled ? (slice_t){0} : parsed->packed,
                       self->place, err));
    }
    if (changed || is_labelled) {
        arena_reset(&self->row_arena);
    }
    return STATUS_OK;
}

static void describe_layout(const json_walk_t *walk, buffer_t *how) {
    const json_layout_t *layout = &walk->layout;
    if (layout->kind == LAYOUT_ARRAYS) {
        buffer_printf(how, "JSON arrays, named by %s", layout->has_header ? "the first" : "place");
        return;
    }
    if (layout->name) {
        buffer_printf(how, "%s", layout->name);
    } else if (slice_is(layout->path, "*")) {
        buffer_printf(how, "JSON objects under their keys");
    } else {
        buffer_printf(how, layout->kind == LAYOUT_COLUMNS ? "JSON columns" : "JSON objects");
        buffer_printf(how, layout->path.size ? " in \"%.*s\"" : "%.*s", SLICE_ARGS(layout->path));
    }
    buffer_printf(how, "%s", layout->has_header ? ", named by the first" : "");
    if ((layout->path.size || layout->kind != LAYOUT_OBJECTS) && walk->wrappers > 1) {
        buffer_printf(how, ", in %" PRIu64 " pages", walk->wrappers);
    }
}

static void describe(const json_reader_t *self, buffer_t *how) {
    describe_layout(&self->walk, how);
    row_converter_describe(&self->converter, how);
    if (self->labels != LABELS_AS_IDS) {
        buffer_printf(how, ", %s (--id index makes them the ids)",
                      self->labels == LABELS_KEPT ? "with the labels as \"key\""
                                                  : "without the row numbers");
    }
    if (self->non_finite) {
        buffer_printf(how, ", with %" PRIu64 " NaN or Infinity as null", self->non_finite);
    }
}

static status_t read_documents(json_reader_t *self, failure_t *err) {
    const json_layout_t *layout = &self->walk.layout;
    TRY(find_rows(self, err));
    /* A wrapper is often one long line, so its rows are known by their numbers. */
    if (layout->path.size || layout->kind != LAYOUT_OBJECTS) {
        self->converter.conversion.is_wrapped = true;
        self->file->source->unit = "row";
    }
    TRY(json_batches_read(&self->walk, take_row, self, err));
    return row_converter_finish(&self->converter, err)
               ? failure_wrap(err, PLACE_FORMAT, PLACE_ARGS(self->place))
               : STATUS_OK;
}

status_t json_file_read(const json_file_t *file, buffer_t *how, value_t *notes, arena_t *arena,
                        failure_t *err) {
    json_reader_t reader = {.file = file,
                            .walk = {.rows = json_rows_of(file->stream), .scratch = file->scratch},
                            .converter = {.known = file->known, .id_field = file->ids->requested},
                            .place = {file->source, 0}};
    status_t status = read_documents(&reader, err);
    describe(&reader, how);
    const slice_t warnings[] = {reader.walk.layout.note, reader.converter.conversion.note};
    for (size_t i = 0; i < COUNT_OF(warnings); i++) {
        if (warnings[i].size) {
            value_append(
                notes,
                value_text(arena_printf(arena, "%s: %s", file->source->name, warnings[i].data)),
                arena);
        }
    }
    row_converter_free(&reader.converter);
    arena_free(&reader.arena);
    arena_free(&reader.row_arena);
    return status;
}
