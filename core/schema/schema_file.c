/* A schema as users read and write it. Manifests and messages carry the same form, so one parser
 * checks every schema. */
#include <stdio.h>

#include "core/schema/inferred.h"
#include "core/schema/schema_file.h"
#include "core/schema/suggest_fields.h"
#include "core/schema/title.h"
#include "core/text/analyzer.h"

const char *const FIELD_TYPE_NAMES[] = {
    [FIELD_TEXT] = "text",   [FIELD_KEYWORD] = "keyword", [FIELD_INT] = "int",
    [FIELD_FLOAT] = "float", [FIELD_BOOL] = "bool",       [FIELD_DATE] = "date",
    [FIELD_GEO] = "geo",     [FIELD_VECTOR] = "vector",   NULL,
};

const char *const METRIC_NAMES[] = {
    [METRIC_COSINE] = "cosine", [METRIC_DOT] = "dot", [METRIC_L2] = "l2", NULL};

const char *const DATE_ORDER_NAMES[] = {
    [ORDER_UNKNOWN] = "auto", [ORDER_DAY_FIRST] = "dmy", [ORDER_MONTH_FIRST] = "mdy", NULL};

const char *const DECIMAL_NAMES[] = {
    [MARK_NONE] = "auto", [MARK_POINT] = "point", [MARK_COMMA] = "comma", NULL};

const char *const EPOCH_NAMES[] = {[EPOCH_UNKNOWN] = "auto",
                                   [EPOCH_SECONDS] = "seconds",
                                   [EPOCH_MILLISECONDS] = "milliseconds",
                                   [EPOCH_EXCEL] = "excel",
                                   NULL};

const char *field_type_name(field_type_t type) {
    return FIELD_TYPE_NAMES[type];
}

slice_t field_describe(const field_t *field, arena_t *arena) {
    if (field->type == FIELD_TEXT) {
        return arena_printf(arena, "text (%.*s%s%s)", SLICE_ARGS(field->analyzer),
                            field->positions ? "" : ", no positions",
                            field->keyword ? ", keyword" : "");
    }
    if (field->type == FIELD_VECTOR) {
        const embedding_t *embed = &field->embed;
        slice_t made = SLICE("");
        for (size_t i = 0; i < embed->sources.count; i++) {
            made = arena_printf(arena, "%s%s%.*s", made.data, i ? "," : ", of ",
                                SLICE_ARGS(embed->sources.items[i].text));
        }
        if (embed->chunk_tokens && embed->chunk_tokens != DEFAULT_CHUNK_TOKENS) {
            made =
                arena_printf(arena, "%s, in chunks of %u tokens", made.data, embed->chunk_tokens);
        }
        if (embed->document_prefix.size || embed->query_prefix.size) {
            made =
                arena_printf(arena, "%s, prefixes \"%.*s\" and \"%.*s\"", made.data,
                             SLICE_ARGS(embed->document_prefix), SLICE_ARGS(embed->query_prefix));
        }
        return arena_printf(
            arena, "vector (%u, %s%s%.*s%s%s%s%s)", field->dimensions, METRIC_NAMES[field->metric],
            field->model.size ? ", " : "", SLICE_ARGS(field->model),
            field->bits == CODE_MOST_BITS ? "" : arena_printf(arena, ", %u bits", field->bits).data,
            field->codes_only ? ", no originals" : "", field->graph ? ", graph" : "", made.data);
    }
    if (field->date_order || field->epoch) {
        return arena_printf(arena, "date (%s%s%s)",
                            field->date_order ? DATE_ORDER_NAMES[field->date_order] : "",
                            field->date_order && field->epoch ? ", " : "",
                            field->epoch ? EPOCH_NAMES[field->epoch] : "");
    }
    return field->decimal ? arena_printf(arena, "%s (decimal %s)", field_type_name(field->type),
                                         DECIMAL_NAMES[field->decimal])
                          : slice_of(field_type_name(field->type));
}

static field_t field_of(slice_t name, const field_settings_t *given) {
    field_t field = field_default(name, given->type);
    field.inferred = given->inferred;
    field.vacant = given->inferred && given->vacant;
    field.date_order = given->date_order;
    field.decimal = given->decimal;
    field.epoch = given->epoch;
    field.derived = given->derived;
    if (field.type == FIELD_TEXT) {
        field.analyzer = given->analyzer.data ? given->analyzer : field.analyzer;
        field.positions = given->positions;
        field.keyword = given->keyword;
    } else if (field.type == FIELD_VECTOR) {
        field.dimensions = given->dimensions;
        field.metric = given->metric;
        field.model = given->model;
        field.bits = given->bits;
        field.codes_only = !given->originals;
        field.graph = given->graph;
    }
    field.readings = field_implied_readings(&field, given->wide);
    return field;
}

static status_t parse_embedding(field_t *field, const value_t *value, const char *what,
                                failure_t *err) {
    embed_settings_t given;
    if (embed_settings_parse(&given, value, "\"embed\"", err)) {
        return failure_wrap(err, "%s", what);
    }
    field->embed = (embedding_t){given.source, given.document_prefix, given.query_prefix,
                                 given.source.count ? given.chunk_tokens : 0};
    if (embedding_is_set(&field->embed) &&
        (!field->model.size || memchr(field->name.data, '.', field->name.size))) {
        return failure_set(err, STATUS_INVALID,
                           "%s has \"embed\", and so needs a \"model\", and a name without dots",
                           what);
    }
    return STATUS_OK;
}

static status_t parse_field(field_t *field, const member_t *member, failure_t *err) {
    char what[192];
    snprintf(what, sizeof what, "field \"%.*s\"", SLICE_ARGS(member->key));
    if (member->key.size > LIMIT_FIELD_NAME_BYTES) {
        return failure_set(err, STATUS_LIMIT, "%s has a name of %zu bytes, and the limit is %d",
                           what, member->key.size, LIMIT_FIELD_NAME_BYTES);
    }
    const value_t *type = value_get(&member->value, "type");
    if (!type || type->kind == VALUE_NULL) {
        return failure_set(err, STATUS_INVALID, "%s needs a \"type\", as in {\"type\": \"text\"}",
                           what);
    }
    field_settings_t given;
    TRY(field_settings_parse(&given, &member->value, what, err));
    *field = field_of(member->key, &given);
    TRY(parse_embedding(field, &given.embed, what, err));
    if (field->type == FIELD_VECTOR && !field->dimensions) {
        return failure_set(err, STATUS_INVALID, "%s is a vector, and needs \"dimensions\"", what);
    }
    if (field->graph && field->codes_only) {
        return failure_set(
            err, STATUS_INVALID,
            "%s cannot have a graph without its originals, on which a graph's hits are scored",
            what);
    }
    if (field->type == FIELD_TEXT && analyzer_check(field->analyzer, err)) {
        return failure_wrap(err, "%s", what);
    }
    return STATUS_OK;
}

status_t schema_parse(schema_t *out, const value_t *value, arena_t *arena, failure_t *err) {
    schema_file_t file;
    TRY(schema_file_parse(&file, value, "the schema", err));
    schema_t schema = schema_default();
    schema.id_field = file.id;
    schema.k1_given = file.bm25.k1.kind;
    schema.b_given = file.bm25.b.kind;
    schema.k1 = schema.k1_given ? value_number(&file.bm25.k1) : schema.k1;
    schema.b = schema.b_given ? value_number(&file.bm25.b) : schema.b;
    schema.field_count = file.fields.count;
    schema.fields = arena_array(arena, field_t, schema.field_count);
    for (size_t i = 0; i < schema.field_count; i++) {
        TRY(parse_field(&schema.fields[i], &file.fields.members[i], err));
    }
    TRY(schema_sort_fields(&schema, err));
    TRY(suggest_fields_parse(&schema, file.suggest.kind ? &file.suggest : NULL, err));
    schema.title = file.title;
    schema.title_declared = value_get(value, "title") && !file.title_inferred;
    TRY(title_settle(&schema, arena, err));
    schema.synonyms_given = value_get(value, "synonyms");
    TRY(synonyms_parse(&schema.synonyms, &file.synonyms, arena, err));
    *out = schema;
    return STATUS_OK;
}

static void add_text(value_t *object, const char *key, slice_t text, arena_t *arena) {
    if (text.size) {
        value_add(object, key, value_text(text), arena);
    }
}

static void add_if_set(value_t *object, const char *key, bool flag, arena_t *arena) {
    if (flag) {
        value_add(object, key, value_bool(true), arena);
    }
}

static void add_choice(value_t *object, const char *key, const char *const *names, unsigned choice,
                       arena_t *arena) {
    add_text(object, key, slice_of(choice ? names[choice] : ""), arena);
}

static value_t embedding_to_value(const embedding_t *embedding, arena_t *arena) {
    value_t object = value_object();
    if (embedding->sources.count) {
        value_add(&object, "source", embedding->sources, arena);
        value_add(&object, "chunk_tokens", value_int(embedding->chunk_tokens), arena);
    }
    add_text(&object, "document_prefix", embedding->document_prefix, arena);
    add_text(&object, "query_prefix", embedding->query_prefix, arena);
    return object;
}

static value_t field_to_value(const field_t *field, arena_t *arena) {
    value_t object = value_object();
    add_text(&object, "type", slice_of(FIELD_TYPE_NAMES[field->type]), arena);
    if (field->type == FIELD_TEXT) {
        add_text(&object, "analyzer", field->analyzer, arena);
        value_add(&object, "positions", value_bool(field->positions), arena);
        add_if_set(&object, "keyword", field->keyword, arena);
    } else if (field->type == FIELD_INT) {
        add_if_set(&object, "wide", field_is_wide(field), arena);
    } else if (field->type == FIELD_VECTOR) {
        value_add(&object, "dimensions", value_int(field->dimensions), arena);
        add_text(&object, "metric", slice_of(METRIC_NAMES[field->metric]), arena);
        add_text(&object, "model", field->model, arena);
        if (field->bits != CODE_MOST_BITS) {
            value_add(&object, "bits", value_int(field->bits), arena);
        }
        if (field->codes_only) {
            value_add(&object, "originals", value_bool(false), arena);
        }
        add_if_set(&object, "graph", field->graph, arena);
        if (embedding_is_set(&field->embed)) {
            value_add(&object, "embed", embedding_to_value(&field->embed, arena), arena);
        }
    }
    add_choice(&object, "decimal", DECIMAL_NAMES, field->decimal, arena);
    add_choice(&object, "date_order", DATE_ORDER_NAMES, field->date_order, arena);
    add_choice(&object, "epoch", EPOCH_NAMES, field->epoch, arena);
    add_if_set(&object, "derived", field->derived, arena);
    add_if_set(&object, "inferred", field->inferred, arena);
    add_if_set(&object, "vacant", field->vacant, arena);
    return object;
}

value_t schema_to_value(const schema_t *schema, arena_t *arena) {
    value_t fields = value_sized(VALUE_OBJECT, schema->field_count, arena);
    for (size_t i = 0; i < schema->field_count; i++) {
        const field_t *field = &schema->fields[i];
        fields.members[i] = (member_t){field->name, field_to_value(field, arena)};
    }
    value_t bm25 = value_object();
    value_add(&bm25, "k1", value_float(schema->k1), arena);
    value_add(&bm25, "b", value_float(schema->b), arena);
    value_t object = value_object();
    add_text(&object, "id", schema->id_field, arena);
    if (!title_is_open(schema)) {
        value_add(&object, "title", value_text(schema->title.size ? schema->title : SLICE("")),
                  arena);
        add_if_set(&object, "title_inferred", !schema->title_declared, arena);
    }
    value_add(&object, "fields", fields, arena);
    value_add(&object, "bm25", bm25, arena);
    if (schema->synonyms.count) {
        value_add(&object, "synonyms", schema->synonyms.json, arena);
    }
    if (schema->suggest[SUGGEST_TITLE].size) {
        value_add(&object, "suggest", suggest_fields_to_value(schema, arena), arena);
    }
    return object;
}

/* A field's readings_t, where it is not what the users' form implies. */
#define FIELDS_carried_readings(ONE, MANY) \
    ONE(text, field)                       \
    ONE(uint32, seen)                      \
    ONE(uint32, length)                    \
    ONE(uint32, unit)                      \
    MANY(text, strays)
RECORD(carried_readings);
RECORD_DEFINE(carried_readings)

/* The stored and sent form. The users' form shows the settings that hold, given or not. */
#define FIELDS_carried_schema(ONE, MANY) \
    ONE(value, file)                     \
    ONE(flag, k1_given)                  \
    ONE(flag, b_given)                   \
    ONE(flag, synonyms_given)            \
    MANY(carried_readings, readings)
RECORD(carried_schema);
RECORD_DEFINE(carried_schema)

static void carry_readings(carried_schema_t *carried, const field_t *field, arena_t *arena) {
    const readings_t *readings = &field->readings;
    readings_t implied = field_implied_readings(field, field_is_wide(field));
    if (!field->inferred || readings_equal(readings, &implied)) {
        return;
    }
    carried_readings_t entry = {.field = field->name,
                                .seen = readings->seen,
                                .length = readings->length,
                                .unit = readings->unit};
    for (size_t i = 0; i < STRAYS_KEPT && readings->strays[i][0]; i++) {
        arena_push(arena, entry.strays, entry.strays_count, slice_of(readings->strays[i]));
    }
    arena_push(arena, carried->readings, carried->readings_count, entry);
}

static status_t restore_readings(schema_t *schema, const carried_readings_t *entry,
                                 failure_t *err) {
    field_t *field = (field_t *)schema_field(schema, entry->field);
    readings_t readings = {.seen = entry->seen, .length = entry->length, .unit = entry->unit};
    bool fits = field && entry->strays_count <= STRAYS_KEPT;
    for (size_t i = 0; fits && i < entry->strays_count; i++) {
        slice_t stray = entry->strays[i];
        fits = stray.size && stray.size < STRAY_BYTES;
        if (fits) {
            memcpy(readings.strays[i], stray.data, stray.size);
        }
    }
    if (!fits) {
        return failure_set(err, STATUS_CORRUPT, "the summary of field \"%.*s\" is malformed",
                           SLICE_ARGS(entry->field));
    }
    field->readings = readings;
    return STATUS_OK;
}

static value_t encode_schema(const record_type_t *type, const void *in, arena_t *arena) {
    (void)type;
    const schema_t *schema = in;
    carried_schema_t carried = {.file = schema_to_value(schema, arena),
                                .k1_given = schema->k1_given,
                                .b_given = schema->b_given,
                                .synonyms_given = schema->synonyms_given};
    for (size_t i = 0; i < schema->field_count; i++) {
        carry_readings(&carried, &schema->fields[i], arena);
    }
    return record_encode(carried_schema_record(), &carried, arena);
}

static status_t decode_schema(const record_type_t *type, void *out, const value_t *value,
                              arena_t *arena, failure_t *err) {
    (void)type;
    schema_t *schema = out;
    carried_schema_t carried;
    TRY(record_decode(carried_schema_record(), &carried, value, arena, err));
    if (schema_parse(schema, &carried.file, arena, err)) {
        err->code = STATUS_CORRUPT;
        return STATUS_CORRUPT;
    }
    schema->k1_given = carried.k1_given;
    schema->b_given = carried.b_given;
    schema->synonyms_given = carried.synonyms_given;
    for (size_t i = 0; i < carried.readings_count; i++) {
        TRY(restore_readings(schema, &carried.readings[i], err));
    }
    return STATUS_OK;
}

const record_type_t *schema_record(void) {
    static const record_type_t type = {sizeof(schema_t), encode_schema, decode_schema, NULL, 0};
    return &type;
}
