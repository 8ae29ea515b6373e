/* Each field's values go into a tally, from which the field follows once all rows have been seen.
 */
#include "core/input/inference.h"

#include "core/base/intern.h"
#include "core/base/limits.h"
#include "core/input/field_tally.h"
#include "core/input/name_tally.h"
#include "core/schema/leaves.h"
#include "core/schema/title.h"

/* What a field's name, or its part in the schema, says of its type. */
typedef enum {
    ROLE_NONE,
    ROLE_STRINGS_ARE_TEXT, /* JSON's strings, even "1984" */
    ROLE_CELLS_ARE_TEXT,   /* and CSV's cells too */
    ROLE_TEXT,             /* even numbers */
} text_role_t;

typedef struct {
    field_tally_t tally;
    text_role_t role;
    name_tally_t names; /* kept only while the title is open */
    uint64_t places;    /* the sum of its strings' places among the leaves of their rows */
} field_stats_t;

struct inference {
    const schema_t *known;
    told_t told;
    intern_t names;
    LIST(field_stats_t) fields;
    size_t new_fields;
    LIST(const row_source_t *) sources;
    slice_t total_row_note; /* of the first such row */
    arena_t arena;

    tally_context_t context; /* of the row being observed */
    uint64_t leaf;           /* in that row, from 1 */
};

inference_t *inference_new(const schema_t *known, date_order_t date_order, decimal_mark_t decimal) {
    inference_t *inference = zalloc(sizeof *inference);
    inference->known = known;
    inference->told = (told_t){date_order, decimal};
    inference->context.arena = &inference->arena;
    return inference;
}

void inference_destroy(inference_t **inference) {
    if (*inference) {
        intern_free(&(*inference)->names);
        free((*inference)->fields.items);
        free((*inference)->sources.items);
        arena_free(&(*inference)->arena);
        free(*inference);
        *inference = NULL;
    }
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

static bool is_embedded(const schema_t *schema, slice_t name) {
    for (size_t i = 0; i < schema->field_count; i++) {
        const value_t *sources = &schema->fields[i].embed.sources;
        for (size_t j = 0; j < sources->count; j++) {
            if (slice_equal(sources->items[j].text, name)) {
                return true;
            }
        }
    }
    return false;
}

static text_role_t role_of(const schema_t *schema, slice_t name) {
    if (schema->title_declared && name.size && slice_equal(name, schema->title)) {
        return ROLE_TEXT;
    }
    bool needs_text = is_embedded(schema, name);
    for (size_t role = 0; role < SUGGEST_ROLES; role++) {
        needs_text |=
            role != SUGGEST_POPULARITY && name.size && slice_equal(name, schema->suggest[role]);
    }
    if (needs_text) {
        return ROLE_CELLS_ARE_TEXT;
    }
    return title_name_rank(schema, name) || is_name_of_prose(name) ? ROLE_STRINGS_ARE_TEXT
                                                                   : ROLE_NONE;
}

/* The least role that makes text of a value. */
static text_role_t role_needed(const value_t *value, const row_source_t *source) {
    return value->kind != VALUE_TEXT           ? ROLE_TEXT
           : source->notation != NOTATION_JSON ? ROLE_CELLS_ARE_TEXT
                                               : ROLE_STRINGS_ARE_TEXT;
}

static status_t find_stats(inference_t *inference, slice_t name, const field_t *known,
                           field_stats_t **stats, failure_t *err) {
    uint32_t number = intern_add(&inference->names, name);
    if (number == inference->fields.count) {
        list_push(&inference->fields, (field_stats_t){.role = role_of(inference->known, name)});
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

/* Whether no value can change the field. A vector among inferred text is still to be refused. */
static bool is_settled(const field_t *field, const value_t *value) {
    if (field->inferred) {
        return field->type == FIELD_VECTOR ||
               (field->readings.seen & SEEN_TEXT && value->kind != VALUE_ARRAY);
    }
    return field->type != FIELD_DATE && !field_has_numbers(field);
}

static status_t observe_leaf(void *context, const leaf_t *leaf, failure_t *err) {
    inference_t *inference = context;
    field_stats_t *stats;
    TRY(find_stats(inference, leaf->name, leaf->field, &stats, err));
    inference->leaf++;
    if (title_is_open(inference->known) && leaf->value->kind == VALUE_TEXT &&
        leaf->value->text.size) {
        name_tally_add(&stats->names, leaf->value->text, inference->context.row, &inference->arena);
        stats->places += inference->leaf;
    }
    const value_t *value = leaf->value;
    if (leaf->field && is_settled(leaf->field, value)) {
        return STATUS_OK;
    }
    bool is_declared = leaf->field && !leaf->field->inferred;
    if (!is_declared && stats->role >= role_needed(value, inference->context.place.source)) {
        stats->tally.readings =
            (readings_t){.seen = SEEN_TEXT | (stats->tally.readings.seen & SEEN_OBJECT)};
        if (leaf->field) {
            example_keep(&stats->tally.misfit, value, inference->context.place, &inference->arena);
        }
        return STATUS_OK;
    }
    inference->context.name = leaf->name;
    inference->context.known = leaf->field;
    return field_tally_add(&stats->tally, value, &inference->context, err);
}

status_t inference_observe(inference_t *inference, const value_t *row, row_place_t place,
                           arena_t *arena, failure_t *err) {
    if (place.source != inference->context.place.source) {
        list_push(&inference->sources, place.source);
    }
    inference->context.row++;
    inference->context.place = place;
    inference->context.scratch = arena;
    inference->leaf = 0;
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
    stats->tally.file_dimensions = dimensions;
    return STATUS_OK;
}

/* What the CSV files have turned out to say of that column's cells such as 1.234. */
static readings_t readings_of_marks(const inference_t *inference, slice_t name) {
    readings_t readings = {0};
    for (size_t i = 0; i < inference->sources.count; i++) {
        const row_source_t *source = inference->sources.items[i];
        for (size_t j = 0; j < source->mark_count; j++) {
            if (source->marks[j].has_fractions && slice_equal(source->marks[j].column, name)) {
                readings.seen |= source->marks[j].is_open ? SEEN_OPEN_CELL : SEEN_FRACTION;
            }
        }
    }
    return readings;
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
        field_tally_t tally = inference->fields.items[i].tally;
        slice_t name = intern_key(&inference->names, i);
        tally.readings = readings_join(tally.readings, readings_of_marks(inference, name));
        const field_t *old = schema_field(known, name);
        field_t *field = &out->fields[old ? (size_t)(old - known->fields) : out->field_count++];
        TRY(field_tally_field(&tally, old ? old->name : arena_copy(arena, name), old,
                              inference->told, field, arena, err));
    }
    return schema_sort_fields(out, err);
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
    bool has_names = stats && name_tally_has_names(&stats->names, inference->context.row);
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

slice_t inference_widening_cause(const inference_t *inference, slice_t name, arena_t *arena) {
    uint32_t number = intern_find(&inference->names, name);
    const example_t *misfit =
        number == INTERN_ABSENT ? NULL : &inference->fields.items[number].tally.misfit;
    return misfit && misfit->place.source
               ? arena_printf(arena, "%s at " PLACE_FORMAT, misfit->json.data,
                              PLACE_ARGS(misfit->place))
               : (slice_t){0};
}

static void add_note(value_t *notes, slice_t note, arena_t *arena) {
    if (note.size) {
        value_append(notes, value_text(arena_copy(arena, note)), arena);
    }
}

value_t inference_notes(const inference_t *inference, const schema_t *schema, arena_t *arena) {
    value_t notes = value_array();
    for (uint32_t i = 0; i < inference->fields.count; i++) {
        const field_t *field = schema_field(schema, intern_key(&inference->names, i));
        add_note(&notes, warning_note(&inference->fields.items[i].tally.warning, field, arena),
                 arena);
    }
    for (size_t i = 0; i < inference->sources.count; i++) {
        const row_source_t *source = inference->sources.items[i];
        for (const column_mark_t *mark = source->marks;
             mark && mark < source->marks + source->mark_count; mark++) {
            const field_t *field = schema_field(schema, mark->column);
            bool holds = field && field_has_numbers(field) &&
                         !(mark->is_open && field->decimal == MARK_COMMA);
            add_note(&notes, holds ? mark->note : (slice_t){0}, arena);
        }
    }
    add_note(&notes, inference->total_row_note, arena);
    return notes;
}
