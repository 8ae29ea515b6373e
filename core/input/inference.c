/* For each field we record which kinds of value it held, and where each kind first occurred. The
 * field's type follows from that summary alone. */
#include "core/input/inference.h"

#include "core/base/date.h"
#include "core/base/intern.h"
#include "core/base/limits.h"
#include "core/input/name_tally.h"
#include "core/input/warnings.h"
#include "core/schema/leaves.h"
#include "core/schema/title.h"

enum {
    KEYWORD_BYTES = 256,
    SHORTEST_VECTOR = 8,
    LONG_VECTOR = 64, /* few lists of this length are anything but vectors */
    LENGTHS_KEPT = 8,
};

typedef enum {
    SEEN_BOOL,
    SEEN_INT,
    SEEN_WIDE_INT,
    SEEN_FLOAT,
    SEEN_DATE,
    SEEN_STRING,
    SEEN_LONG_STRING,
    SEEN_POINT,
    SEEN_ARRAY_IN_CELL, /* a vector, or else text */
    SEEN_COUNT,
} seen_t;

/* How many values were arrays of `length` numbers. A row's scalars count once, as length 1. */
typedef struct {
    size_t length;
    uint64_t count;
    row_place_t first;
} length_t;

typedef struct {
    row_place_t first[SEEN_COUNT];
    unsigned seen; /* a bit for each seen_t */
    length_t lengths[LENGTHS_KEPT];
    uint64_t length_total; /* including lengths that did not fit in `lengths` */
    uint64_t last_scalar_row;
    uint32_t file_dimensions; /* where a file of vectors fills the field */
    type_warning_t warning;
    name_tally_t names; /* kept only while the title is open */
    uint64_t places;    /* the sum of its strings' places among the leaves of their rows */
} field_stats_t;

struct inference {
    const schema_t *known;
    intern_t names;
    LIST(field_stats_t) fields;
    size_t new_fields;
    slice_t total_row_note; /* of the first such row */
    arena_t arena;

    uint64_t row;  /* the one being observed, from 1 */
    uint64_t leaf; /* likewise, in the row */
    row_place_t place;
    arena_t *scratch;
};

inference_t *inference_new(const schema_t *known) {
    inference_t *inference = zalloc(sizeof *inference);
    inference->known = known;
    return inference;
}

void inference_destroy(inference_t **inference) {
    if (*inference) {
        intern_free(&(*inference)->names);
        free((*inference)->fields.items);
        arena_free(&(*inference)->arena);
        free(*inference);
        *inference = NULL;
    }
}

static bool saw(const field_stats_t *stats, seen_t seen) {
    return stats->seen >> seen & 1;
}

static void note(const inference_t *inference, field_stats_t *stats, seen_t seen) {
    if (!saw(stats, seen)) {
        stats->seen |= 1U << seen;
        stats->first[seen] = inference->place;
    }
}

static void note_length(const inference_t *inference, field_stats_t *stats, size_t length) {
    stats->length_total++;
    for (length_t *kept = stats->lengths; kept < stats->lengths + LENGTHS_KEPT; kept++) {
        if (kept->count == 0) {
            *kept = (length_t){.length = length, .first = inference->place};
        }
        if (kept->length == length) {
            kept->count++;
            return;
        }
    }
}

static void note_number(const inference_t *inference, field_stats_t *stats, const value_t *number) {
    note(inference, stats,
         number->kind != VALUE_INT              ? SEEN_FLOAT
         : leaf_int_fits_float(number->integer) ? SEEN_INT
                                                : SEEN_WIDE_INT);
}

static seen_t kind_of_string(slice_t text) {
    date_t date;
    return text.size > KEYWORD_BYTES ? SEEN_LONG_STRING
           : date_parse(text, &date) ? SEEN_DATE
                                     : SEEN_STRING;
}

static void note_value(inference_t *inference, field_stats_t *stats, const value_t *value) {
    bool typed = value_is_number(value);
    if (value_is_number(value)) {
        note_number(inference, stats, value);
        if (stats->last_scalar_row != inference->row) {
            stats->last_scalar_row = inference->row;
            note_length(inference, stats, 1);
        }
    } else if (value->kind == VALUE_ARRAY) {
        note_length(inference, stats, value->count);
        for (size_t i = 0; i < value->count; i++) {
            note_number(inference, stats, &value->items[i]);
        }
    } else if (value->kind == VALUE_TEXT) {
        seen_t seen = kind_of_string(value->text);
        note(inference, stats, seen);
        typed = seen == SEEN_DATE;
    } else {
        note(inference, stats,
             value->kind == VALUE_BOOL     ? SEEN_BOOL
             : value->kind == VALUE_OBJECT ? SEEN_POINT
                                           : SEEN_STRING);
    }
    warning_observe(&stats->warning, value, typed, inference->place, &inference->arena);
}

static bool is_array_of(const value_t *value, bool (*is_item)(const value_t *)) {
    for (size_t i = 0; value->kind == VALUE_ARRAY && i < value->count; i++) {
        if (!is_item(&value->items[i])) {
            return false;
        }
    }
    return value->kind == VALUE_ARRAY && value->count;
}

static bool is_number_array(const value_t *value) {
    return is_array_of(value, value_is_number);
}

static void note_cell(inference_t *inference, field_stats_t *stats, slice_t cell) {
    value_t value = {0};
    bool parsed = csv_cell_json(cell, &value, inference->scratch);
    if (parsed && is_number_array(&value)) {
        note(inference, stats, SEEN_ARRAY_IN_CELL);
        note_value(inference, stats, &value);
    } else if (parsed && is_array_of(&value, is_number_array)) {
        note(inference, stats, SEEN_ARRAY_IN_CELL);
        for (size_t i = 0; i < value.count; i++) {
            note_value(inference, stats, &value.items[i]);
        }
    } else {
        value = csv_cell_scalar(slice_trim(cell), inference->place.source->notation);
        note_value(inference, stats, &value);
    }
    if (cell.size > KEYWORD_BYTES) {
        note(inference, stats, SEEN_LONG_STRING);
    }
}

static status_t find_stats(inference_t *inference, slice_t name, const field_t *known,
                           field_stats_t **stats, failure_t *err) {
    uint32_t number = intern_add(&inference->names, name);
    if (number == inference->fields.count) {
        list_push(&inference->fields, (field_stats_t){0});
        inference->new_fields += !known;
    }
    if (inference->known->field_count + inference->new_fields > LIMIT_FIELDS) {
        return failure_set(err, STATUS_LIMIT,
                           "field \"%.*s\" is one more than the limit of %d fields; keep data in "
                           "values, not in keys",
                           SLICE_ARGS(name), LIMIT_FIELDS);
    }
    *stats = &inference->fields.items[number];
    return STATUS_OK;
}

static status_t observe_leaf(void *context, const leaf_t *leaf, failure_t *err) {
    inference_t *inference = context;
    field_stats_t *stats;
    TRY(find_stats(inference, leaf->name, leaf->field, &stats, err));
    inference->leaf++;
    if (title_is_open(inference->known) && leaf->value->kind == VALUE_TEXT &&
        leaf->value->text.size) {
        name_tally_add(&stats->names, leaf->value->text, inference->row, &inference->arena);
        stats->places += inference->leaf;
    }
    if (leaf->field && leaf->field->type != FIELD_INT) {
        return STATUS_OK; /* only an int field can change its type */
    }
    if (leaf->value->kind == VALUE_TEXT && inference->place.source->notation != NOTATION_JSON) {
        note_cell(inference, stats, leaf->value->text);
    } else {
        note_value(inference, stats, leaf->value);
    }
    return STATUS_OK;
}

status_t inference_observe(inference_t *inference, const value_t *row, row_place_t place,
                           arena_t *arena, failure_t *err) {
    inference->row++;
    inference->leaf = 0;
    inference->place = place;
    inference->scratch = arena;
    if (!inference->total_row_note.size) {
        inference->total_row_note = warning_total_row(row, place, &inference->arena);
    }
    return leaves_visit(row, inference->known, observe_leaf, inference, err);
}

status_t inference_add_vectors(inference_t *inference, slice_t name, uint32_t dimensions,
                               const char *path, failure_t *err) {
    const field_t *known = schema_field(inference->known, name);
    if (intern_find(&inference->names, name) != INTERN_ABSENT ||
        slice_equal(name, inference->known->id_field)) {
        return failure_set(err, STATUS_INVALID,
                           "%s: field \"%.*s\" already has values; give the vectors another name",
                           path, SLICE_ARGS(name));
    }
    if (known && known->type != FIELD_VECTOR) {
        return failure_set(err, STATUS_INVALID,
                           "%s: field \"%.*s\" is %s; give the vectors another name", path,
                           SLICE_ARGS(name), field_type_name(known->type));
    }
    if (known && known->dimensions != dimensions) {
        return failure_set(err, STATUS_INVALID,
                           "%s: field \"%.*s\" has %u dimensions, but these vectors have %u", path,
                           SLICE_ARGS(name), known->dimensions, dimensions);
    }
    field_stats_t *stats;
    TRY(find_stats(inference, name, known, &stats, err));
    stats->file_dimensions = dimensions;
    return STATUS_OK;
}

static const length_t *commonest_length(const field_stats_t *stats) {
    const length_t *commonest = stats->lengths;
    for (const length_t *other = commonest + 1; other < stats->lengths + LENGTHS_KEPT; other++) {
        if (other->count != commonest->count ? other->count > commonest->count
                                             : other->length > commonest->length) {
            commonest = other;
        }
    }
    return commonest;
}

/* Whether arrays of unequal lengths are vectors with a mistake, rather than lists of numbers. The
 * more they look like embeddings (fractions, long), the fewer must agree on the length. */
static bool are_faulty_vectors(const field_stats_t *stats, const length_t *commonest) {
    unsigned signs = (unsigned)saw(stats, SEEN_FLOAT) + (commonest->length >= LONG_VECTOR);
    unsigned quarters = signs == 2 ? 2 : 3;
    return signs && 4 * commonest->count >= quarters * stats->length_total;
}

/* Leaves `dimensions` at 0 for a field that is not a vector field. */
static status_t infer_dimensions(const field_stats_t *stats, slice_t name, uint32_t *dimensions,
                                 failure_t *err) {
    const length_t *commonest = commonest_length(stats);
    *dimensions = stats->file_dimensions;
    if (commonest->length < SHORTEST_VECTOR) {
        return STATUS_OK;
    }
    if (commonest->count < stats->length_total) {
        const length_t *odd = &stats->lengths[commonest == stats->lengths ? 1 : 0];
        return !are_faulty_vectors(stats, commonest)
                   ? STATUS_OK
                   : failure_set(err, STATUS_INVALID,
                                 PLACE_FORMAT ": field \"%.*s\" has a vector of length %zu, but "
                                              "other rows have %zu; if these are not vectors, give "
                                              "the field's type in a schema",
                                 PLACE_ARGS(odd->first), SLICE_ARGS(name), odd->length,
                                 commonest->length);
    }
    if (commonest->length > LIMIT_DIMENSIONS) {
        return failure_set(err, STATUS_LIMIT,
                           PLACE_FORMAT ": field \"%.*s\" has %zu dimensions, and the limit is %d; "
                                        "if it is no vector, give its type in a schema",
                           PLACE_ARGS(commonest->first), SLICE_ARGS(name), commonest->length,
                           LIMIT_DIMENSIONS);
    }
    *dimensions = (uint32_t)commonest->length;
    return STATUS_OK;
}

static field_type_t scalar_type(const field_stats_t *stats) {
    const unsigned numbers = 1U << SEEN_INT | 1U << SEEN_WIDE_INT | 1U << SEEN_FLOAT;
    if (saw(stats, SEEN_POINT)) {
        return FIELD_GEO;
    }
    if ((stats->seen & ~numbers) == 0) {
        return FIELD_INT; /* until it is widened */
    }
    return stats->seen == 1U << SEEN_BOOL   ? FIELD_BOOL
           : stats->seen == 1U << SEEN_DATE ? FIELD_DATE
                                            : FIELD_TEXT;
}

/* A declared title is text, even if all its values so far are numbers or dates. */
static status_t infer_field(const field_stats_t *stats, slice_t name, bool is_title, field_t *field,
                            failure_t *err) {
    uint32_t dimensions;
    TRY(infer_dimensions(stats, name, &dimensions, err));
    *field = field_default(name, dimensions ? FIELD_VECTOR
                                 : is_title ? FIELD_TEXT
                                            : scalar_type(stats));
    field->inferred = true;
    field->dimensions = dimensions;
    field->keyword = field->type == FIELD_TEXT;
    return STATUS_OK;
}

static status_t widen_int(const field_stats_t *stats, field_t *field, failure_t *err) {
    field->wide |= saw(stats, SEEN_WIDE_INT);
    if (!field->inferred || !saw(stats, SEEN_FLOAT)) {
        return STATUS_OK;
    }
    if (field->wide) {
        return failure_set(err, STATUS_INVALID,
                           PLACE_FORMAT
                           ": field \"%.*s\" has a fraction here, and elsewhere a whole number too "
                           "large for a float to hold exactly; put one of them in another field, "
                           "or make it a keyword with `alter`",
                           PLACE_ARGS(stats->first[SEEN_FLOAT]), SLICE_ARGS(field->name));
    }
    field->type = FIELD_FLOAT;
    return STATUS_OK;
}

status_t inference_schema(const inference_t *inference, schema_t *out, arena_t *arena,
                          failure_t *err) {
    const schema_t *known = inference->known;
    *out = *known;
    out->fields = arena_array(arena, field_t, known->field_count + inference->new_fields);
    for (size_t i = 0; i < known->field_count; i++) {
        out->fields[i] = known->fields[i];
    }
    for (uint32_t i = 0; i < inference->fields.count; i++) {
        const field_stats_t *stats = &inference->fields.items[i];
        slice_t name = intern_key(&inference->names, i);
        const field_t *old = schema_field(known, name);
        field_t *field = &out->fields[old ? (size_t)(old - known->fields) : out->field_count++];
        if (!old) {
            bool is_title = name.size && slice_equal(name, known->title);
            TRY(infer_field(stats, arena_copy(arena, name), is_title, field, err));
        }
        if (field->type == FIELD_INT) {
            TRY(widen_int(stats, field, err));
        }
    }
    return schema_sort_fields(out, err);
}

static bool is_name_of_prose(slice_t name) {
    static const char *const usual[] = {"text",    "body",    "content",  "contents",
                                        "passage", "chunk",   "sentence", "description",
                                        "summary", "message", "comment"};
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        if (slice_is_any_case(name, usual[i])) {
            return true;
        }
    }
    return false;
}

static bool has_text(const schema_t *schema) {
    for (size_t i = 0; i < schema->field_count; i++) {
        if (schema->fields[i].type == FIELD_TEXT && !schema->fields[i].vacant) {
            return true;
        }
    }
    return false;
}

typedef struct {
    const inference_t *inference;
    bool values_suffice; /* without a usual name */
} title_evidence_t;

/* A usual name with values that look like names comes first, then the name alone, and then the
 * values alone, of which the field that comes earliest in the rows wins. */
static uint64_t judge_title(const void *context, const schema_t *schema, slice_t name) {
    const title_evidence_t *evidence = context;
    const inference_t *inference = evidence->inference;
    uint32_t number = intern_find(&inference->names, name);
    const field_stats_t *stats = number == INTERN_ABSENT ? NULL : &inference->fields.items[number];
    bool has_names = stats && name_tally_has_names(&stats->names, inference->row);
    uint64_t rank = title_name_rank(schema, name);
    if (rank) {
        bool is_borne_out = has_names || schema_is_id(schema, name) ||
                            slice_equal(name, schema->suggest[SUGGEST_TITLE]);
        return (uint64_t)is_borne_out << 48 | rank << 32;
    }
    return has_names && evidence->values_suffice && !is_name_of_prose(name)
               ? UINT32_MAX - stats->places / stats->names.values
               : 0;
}

status_t inference_title(const inference_t *inference, schema_t *schema, const schema_t *stored,
                         arena_t *arena, failure_t *err) {
    title_evidence_t evidence = {inference, !has_text(stored)};
    TRY(title_settle(schema, arena, err));
    return title_infer(schema, stored, judge_title, &evidence, arena, err);
}

value_t inference_notes(const inference_t *inference, const schema_t *schema, arena_t *arena) {
    value_t notes = value_array();
    for (uint32_t i = 0; i < inference->fields.count; i++) {
        slice_t name = intern_key(&inference->names, i);
        slice_t text = warning_note(&inference->fields.items[i].warning, name, arena);
        if (text.size && schema_field(schema, name)->type == FIELD_TEXT) {
            value_append(&notes, value_text(text), arena);
        }
    }
    if (inference->total_row_note.size) {
        value_append(&notes, value_text(arena_copy(arena, inference->total_row_note)), arena);
    }
    return notes;
}
