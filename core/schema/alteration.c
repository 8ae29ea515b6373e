#include "core/schema/alteration.h"

#include "core/schema/suggest_fields.h"
#include "core/schema/title.h"

RECORD_DEFINE(alteration)

static bool is_dropped(const alteration_t *alteration, slice_t name) {
    for (size_t i = 0; i < alteration->dropped_count; i++) {
        if (slice_equal(alteration->dropped[i], name)) {
            return true;
        }
    }
    return false;
}

static status_t check_sources(const field_t *field, const schema_t *schema,
                              const alteration_t *alteration, failure_t *err) {
    for (size_t i = 0; i < field->embed.sources.count; i++) {
        slice_t name = field->embed.sources.items[i].text;
        const field_t *source = schema_field(schema, name);
        if (is_dropped(alteration, name) ||
            (source && source->type != FIELD_TEXT && source->type != FIELD_KEYWORD)) {
            return failure_set(err, STATUS_INVALID,
                               "field \"%.*s\" embeds \"%.*s\", which must therefore be text or a "
                               "keyword; change its \"source\", or drop it",
                               SLICE_ARGS(field->name), SLICE_ARGS(name));
        }
    }
    return STATUS_OK;
}

static status_t check_uses(const schema_t *schema, const alteration_t *alteration, failure_t *err) {
    for (size_t i = 0; i < schema->field_count; i++) {
        TRY(check_sources(&schema->fields[i], schema, alteration, err));
    }
    for (size_t role = 0; role < SUGGEST_ROLES; role++) {
        if (schema->suggest[role].size && is_dropped(alteration, schema->suggest[role])) {
            return failure_set(err, STATUS_INVALID,
                               "field \"%.*s\" cannot be dropped while \"suggest\" names it",
                               SLICE_ARGS(schema->suggest[role]));
        }
    }
    if (schema->title_declared && schema->title.size && is_dropped(alteration, schema->title)) {
        return failure_set(err, STATUS_INVALID,
                           "field \"%.*s\" cannot be dropped while \"title\" names it",
                           SLICE_ARGS(schema->title));
    }
    return suggest_fields_check(schema, err);
}

/* An edited copy of the schema has inferred fields, but not the summaries of their values. */
static bool stays_as_inferred(const field_t *known, const field_t *field) {
    return known && known->inferred && field->inferred && known->type == field->type &&
           known->date_order == field->date_order && known->decimal == field->decimal;
}

status_t alteration_apply(schema_t *out, const alteration_t *alteration, const schema_t *stored,
                          arena_t *arena, failure_t *err) {
    const schema_t *declared = &alteration->declared;
    schema_t schema = *stored;
    schema.fields = arena_array(arena, field_t, stored->field_count + declared->field_count);
    schema.field_count = 0;
    for (size_t i = 0; i < stored->field_count; i++) {
        slice_t name = stored->fields[i].name;
        if (!schema_field(declared, name) && !is_dropped(alteration, name)) {
            schema.fields[schema.field_count++] = stored->fields[i];
        }
    }
    for (size_t i = 0; i < declared->field_count; i++) {
        field_t field = declared->fields[i];
        const field_t *known = schema_field(stored, field.name);
        if (stays_as_inferred(known, &field)) {
            field.readings = known->readings;
        }
        field.readings.seen |=
            field.type == FIELD_INT && known && field_is_wide(known) ? SEEN_WIDE : 0;
        schema.fields[schema.field_count++] = field;
    }
    schema.id_field = stored->id_field.size ? stored->id_field : declared->id_field;
    schema.k1 = declared->k1_given ? declared->k1 : stored->k1;
    schema.b = declared->b_given ? declared->b : stored->b;
    if (alteration->sets_suggest) {
        memcpy(schema.suggest, declared->suggest, sizeof schema.suggest);
    }
    if (declared->title_declared) {
        schema.title = declared->title;
        schema.title_declared = true;
    }
    schema.synonyms = declared->synonyms_given ? declared->synonyms : stored->synonyms;
    TRY(schema_sort_fields(&schema, err));
    TRY(title_settle(&schema, arena, err));
    if (alteration->declared.field_count || alteration->declared.suggest[SUGGEST_TITLE].size) {
        /* As a fresh ingest under the new schema would. */
        schema_t empty = schema_default();
        TRY(title_infer(&schema, &empty, NULL, NULL, arena, err));
    }
    TRY(check_uses(&schema, alteration, err));
    *out = schema;
    return STATUS_OK;
}

static bool same_text_is_embedded(const embedding_t *a, const embedding_t *b) {
    bool same = a->sources.count == b->sources.count && a->chunk_tokens == b->chunk_tokens &&
                slice_equal(a->document_prefix, b->document_prefix);
    for (size_t i = 0; same && i < a->sources.count; i++) {
        same = slice_equal(a->sources.items[i].text, b->sources.items[i].text);
    }
    return same;
}

vector_fate_t vector_fate(const field_t *before, const field_t *after) {
    if (!before || !after || before->type != FIELD_VECTOR || after->type != FIELD_VECTOR) {
        return VECTORS_REREAD;
    }
    bool embedded = before->embed.sources.count;
    bool embeds = after->embed.sources.count;
    bool has_other_model = before->model.size && !slice_equal(before->model, after->model);
    bool has_other_text = embedded && !same_text_is_embedded(&before->embed, &after->embed);
    bool has_other_size = before->dimensions != after->dimensions;
    if (embeds && (has_other_model || has_other_text || (embedded && has_other_size))) {
        return VECTORS_REPLACED;
    }
    if (has_other_size || before->metric != after->metric || before->bits != after->bits ||
        before->codes_only != after->codes_only) {
        return VECTORS_REREAD;
    }
    return embeds && !embedded ? VECTORS_FILLED : VECTORS_KEPT;
}

static bool is_embedded(const field_t *field) {
    return field && field->embed.sources.count;
}

const field_t *schema_newly_embedded(const schema_t *before, const schema_t *after,
                                     const field_t *last) {
    for (size_t i = last ? (size_t)(last - after->fields) + 1 : 0; i < after->field_count; i++) {
        const field_t *field = &after->fields[i];
        if (is_embedded(field) && !is_embedded(schema_field(before, field->name))) {
            return field;
        }
    }
    return NULL;
}

bool field_needs_rebuild(const field_t *before, const field_t *after) {
    if (!field_reads_alike(before, after)) {
        return true;
    }
    if (before->type != after->type) {
        return before->type != FIELD_INT || after->type != FIELD_FLOAT || field_is_wide(before);
    }
    if (before->type == FIELD_TEXT) {
        return !slice_equal(before->analyzer, after->analyzer) ||
               before->positions != after->positions || before->keyword != after->keyword;
    }
    return before->type == FIELD_VECTOR &&
           (vector_fate(before, after) != VECTORS_KEPT || before->graph != after->graph);
}

/* No document has a value in a new field, unless it is embedded, holds the ids, or is a point whose
 * "lat" and "lon" were fields of their own. */
static bool new_field_has_values(const schema_t *before, const field_t *field) {
    return !field->vacant && (field->embed.sources.count || field->type == FIELD_GEO ||
                              (field->type == FIELD_TEXT && schema_is_id(before, field->name)));
}

bool schema_needs_rebuild(const schema_t *before, const schema_t *after) {
    for (size_t i = 0; i < after->field_count; i++) {
        const field_t *field = &after->fields[i];
        const field_t *known = schema_field_in_use(before, field->name);
        if (known ? field_needs_rebuild(known, field) : new_field_has_values(before, field)) {
            return true;
        }
    }
    for (size_t i = 0; i < before->field_count; i++) {
        if (!before->fields[i].vacant && !schema_field(after, before->fields[i].name)) {
            return true;
        }
    }
    return !suggest_fields_compatible(before, after) || !title_compatible(before, after);
}
