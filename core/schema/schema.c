/* Looking fields up, and deciding when two definitions of one can share a collection. */
#include "core/schema/schema.h"

#include "core/base/bits.h"
#include "core/base/hash.h"
#include "core/base/limits.h"
#include "core/base/spelling.h"
#include "core/schema/inferred.h"
#include "core/schema/suggest_fields.h"
#include "core/schema/title.h"

schema_t schema_default(void) {
    return (schema_t){.k1 = 1.2, .b = 0.75};
}

field_t field_default(slice_t name, field_type_t type) {
    field_t field = {.name = name, .type = type, .metric = METRIC_COSINE, .bits = CODE_MOST_BITS};
    if (type == FIELD_TEXT) {
        field.analyzer = SLICE("english");
        field.positions = true;
    }
    return field;
}

static int compare_names(const void *a, const void *b) {
    return slice_compare(((const field_t *)a)->name, ((const field_t *)b)->name);
}

status_t schema_sort_fields(schema_t *schema, failure_t *err) {
    for (size_t i = schema->field_count; schema->field_count > LIMIT_FIELDS && i-- > 0;) {
        if (schema->fields[i].vacant) {
            schema->fields[i] = schema->fields[--schema->field_count];
        }
    }
    if (schema->field_count > LIMIT_FIELDS) {
        return failure_set(err, STATUS_LIMIT, "the schema has %zu fields, and the limit is %d",
                           schema->field_count, LIMIT_FIELDS);
    }
    sort_array(schema->fields, schema->field_count, sizeof(field_t), compare_names);
    for (size_t i = 1; i < schema->field_count; i++) {
        if (compare_names(&schema->fields[i - 1], &schema->fields[i]) == 0) {
            return failure_set(err, STATUS_INVALID, "the schema has field \"%.*s\" twice",
                               SLICE_ARGS(schema->fields[i].name));
        }
    }
    return STATUS_OK;
}

const field_t *schema_field(const schema_t *schema, slice_t name) {
    if (!schema->field_count) {
        return NULL;
    }
    field_t key = {.name = name};
    return bsearch(&key, schema->fields, schema->field_count, sizeof key, compare_names);
}

const field_t *schema_field_in_use(const schema_t *schema, slice_t name) {
    const field_t *field = schema_field(schema, name);
    return field && !field->vacant ? field : NULL;
}

bool schema_is_bare_id(const schema_t *schema, slice_t name) {
    if (!schema_is_id(schema, name)) {
        return false;
    }
    const field_t *field = schema_field_in_use(schema, name);
    return !field || field->type != FIELD_TEXT;
}

status_t schema_require(const schema_t *schema, slice_t name, const field_t **field,
                        failure_t *err) {
    if (schema_is_bare_id(schema, name)) {
        return failure_set(err, STATUS_INVALID,
                           "\"%.*s\" holds the ids, which are not indexed; get documents by id, or "
                           "declare it as a text field",
                           SLICE_ARGS(name));
    }
    *field = schema_field(schema, name);
    if (*field) {
        return STATUS_OK;
    }
    spelling_t spelling = {.typed = name};
    for (size_t i = 0; i < schema->field_count; i++) {
        spelling_consider(&spelling, schema->fields[i].name);
    }
    return failure_set(err, STATUS_INVALID, "there is no field \"%.*s\"%s", SLICE_ARGS(name),
                       spelling_hint(&spelling));
}

static bool embed_alike(const embedding_t *a, const embedding_t *b) {
    bool alike = a->sources.count == b->sources.count && a->chunk_tokens == b->chunk_tokens &&
                 slice_equal(a->document_prefix, b->document_prefix) &&
                 slice_equal(a->query_prefix, b->query_prefix);
    for (size_t i = 0; alike && i < a->sources.count; i++) {
        alike = slice_equal(a->sources.items[i].text, b->sources.items[i].text);
    }
    return alike || !embedding_is_set(a) || !embedding_is_set(b);
}

static bool indexed_alike(const field_t *a, const field_t *b) {
    if (a->type != b->type) {
        return false;
    }
    if (a->type == FIELD_TEXT) {
        return slice_equal(a->analyzer, b->analyzer) && a->positions == b->positions &&
               a->keyword == b->keyword;
    }
    return a->type != FIELD_VECTOR ||
           (a->dimensions == b->dimensions && a->metric == b->metric && a->bits == b->bits &&
            a->codes_only == b->codes_only && a->graph == b->graph &&
            embed_alike(&a->embed, &b->embed) &&
            (!a->model.size || !b->model.size || slice_equal(a->model, b->model)));
}

/* Data alone never widens an int that a user declared: only a later declaration does. */
static bool may_become_float(const field_t *stored, const field_t *incoming) {
    if (stored->type == FIELD_INT && incoming->type == FIELD_FLOAT) {
        return stored->inferred || !incoming->inferred;
    }
    return stored->type == FIELD_FLOAT && incoming->type == FIELD_INT && incoming->inferred;
}

static bool settings_agree(unsigned a, unsigned b) {
    return !a || !b || a == b;
}

static bool may_read_alike(const field_t *a, const field_t *b) {
    return settings_agree(a->date_order, b->date_order) && settings_agree(a->decimal, b->decimal) &&
           (a->epoch == b->epoch || a->inferred || b->inferred);
}

/* Where a user has declared either of the two, or both are vectors. */
static status_t merge_definitions(field_t *stored, const field_t *incoming, arena_t *arena,
                                  failure_t *err) {
    bool wide = field_is_wide(stored) || field_is_wide(incoming);
    bool becomes_float = may_become_float(stored, incoming);
    if (becomes_float && wide) {
        return failure_set(err, STATUS_INVALID,
                           "field \"%.*s\" has both fractions and whole numbers that a float "
                           "would round; put them in separate fields",
                           SLICE_ARGS(stored->name));
    }
    if (!(becomes_float || indexed_alike(stored, incoming)) || !may_read_alike(stored, incoming)) {
        return failure_set(err, STATUS_INVALID,
                           "field \"%.*s\" is %s in the collection, and cannot become %s; use "
                           "another field name, or change the field with `alter`",
                           SLICE_ARGS(stored->name), field_describe(stored, arena).data,
                           field_describe(incoming, arena).data);
    }
    stored->type = becomes_float ? FIELD_FLOAT : stored->type;
    stored->inferred &= incoming->inferred;
    stored->date_order = stored->date_order ? stored->date_order : incoming->date_order;
    stored->decimal = stored->decimal ? stored->decimal : incoming->decimal;
    stored->epoch = stored->epoch ? stored->epoch : incoming->epoch;
    stored->embed = embedding_is_set(&stored->embed) ? stored->embed : incoming->embed;
    stored->model = stored->model.size ? stored->model : incoming->model;
    stored->readings = field_implied_readings(stored, wide);
    return STATUS_OK;
}

static status_t merge_field(field_t *stored, const field_t *incoming, arena_t *arena,
                            failure_t *err) {
    if (stored->vacant || incoming->vacant) {
        *stored = incoming->vacant ? *stored : *incoming;
        return STATUS_OK;
    }
    stored->derived |= incoming->derived && stored->type == FIELD_GEO;
    bool are_vectors = stored->type == FIELD_VECTOR && incoming->type == FIELD_VECTOR;
    return stored->inferred && incoming->inferred && !are_vectors
               ? field_widen(stored, incoming, arena, err)
               : merge_definitions(stored, incoming, arena, err);
}

status_t schema_merge(schema_t *out, const schema_t *stored, const schema_t *incoming,
                      arena_t *arena, failure_t *err) {
    if (stored->id_field.size && incoming->id_field.size &&
        !slice_equal(stored->id_field, incoming->id_field)) {
        return failure_set(err, STATUS_INVALID,
                           "the collection has its ids in \"%.*s\", not in \"%.*s\"; rename that "
                           "member, or ingest into a new collection, or with --replace",
                           SLICE_ARGS(stored->id_field), SLICE_ARGS(incoming->id_field));
    }
    schema_t merged = {
        .fields = arena_array(arena, field_t, stored->field_count + incoming->field_count),
        .id_field = stored->id_field.size ? stored->id_field : incoming->id_field,
        .k1 = incoming->k1_given ? incoming->k1 : stored->k1,
        .b = incoming->b_given ? incoming->b : stored->b,
        .k1_given = incoming->k1_given,
        .b_given = incoming->b_given,
        .synonyms = incoming->synonyms_given ? incoming->synonyms : stored->synonyms,
        .synonyms_given = incoming->synonyms_given,
    };
    for (size_t i = 0; i < stored->field_count; i++) {
        merged.fields[merged.field_count++] = stored->fields[i];
    }
    for (size_t i = 0; i < incoming->field_count; i++) {
        const field_t *field = &incoming->fields[i];
        const field_t *known = schema_field(stored, field->name);
        if (known) {
            TRY(merge_field(&merged.fields[known - stored->fields], field, arena, err));
        } else if (!field->inferred || !schema_is_id(stored, field->name)) {
            /* An inferred field of the ids comes only with a title that is taken up. */
            merged.fields[merged.field_count++] = *field;
        }
    }
    TRY(schema_sort_fields(&merged, err));
    TRY(suggest_fields_merge(&merged, stored, incoming, err));
    TRY(title_merge(&merged, stored, incoming, arena, err));
    *out = merged;
    return STATUS_OK;
}

status_t schema_after_replace(schema_t *out, const schema_t *stored, const schema_t *given,
                              arena_t *arena, failure_t *err) {
    schema_t kept = {.fields = arena_array(arena, field_t, stored->field_count),
                     .id_field = given->id_field.size ? given->id_field : stored->id_field,
                     .k1 = stored->k1,
                     .b = stored->b,
                     .synonyms = stored->synonyms};
    for (size_t i = 0; i < stored->field_count; i++) {
        field_t field = stored->fields[i];
        field.readings = (readings_t){0};
        if (!field.inferred && !schema_field(given, field.name) &&
            (field.type == FIELD_TEXT || !schema_is_id(&kept, field.name))) {
            kept.fields[kept.field_count++] = field;
        }
    }
    memcpy(kept.suggest, (given->suggest[SUGGEST_TITLE].size ? given : stored)->suggest,
           sizeof kept.suggest);
    const schema_t *titled = given->title_declared ? given : stored;
    kept.title = titled->title_declared ? titled->title : (slice_t){0};
    kept.title_declared = titled->title_declared;
    return schema_merge(out, &kept, given, arena, err);
}

void schema_keep_known(schema_t *schema, const schema_t *earlier, arena_t *arena) {
    field_t *fields = arena_array(arena, field_t, schema->field_count + earlier->field_count);
    size_t count = 0;
    for (; count < schema->field_count; count++) {
        fields[count] = schema->fields[count];
    }
    for (size_t i = 0; i < earlier->field_count && count < LIMIT_FIELDS; i++) {
        field_t field = earlier->fields[i];
        if (!schema_field(schema, field.name) && !schema_is_id(schema, field.name)) {
            field.inferred = field.vacant = true;
            field.readings = field_implied_readings(&field, false);
            fields[count++] = field;
        }
    }
    if (count > schema->field_count) {
        sort_array(fields, count, sizeof *fields, compare_names);
        schema->fields = fields;
        schema->field_count = count;
    }
}

schema_t schema_in_use(const schema_t *schema, arena_t *arena) {
    schema_t used = *schema;
    used.fields = arena_array(arena, field_t, schema->field_count);
    used.field_count = 0;
    for (size_t i = 0; i < schema->field_count; i++) {
        if (!schema->fields[i].vacant) {
            used.fields[used.field_count++] = schema->fields[i];
        }
    }
    return used;
}

static bool field_is_inferred_from(const field_t *after, const field_t *before) {
    if (before->vacant || after->vacant) {
        return before->vacant && after->inferred;
    }
    bool widened = before->inferred && before->type == FIELD_INT && after->type == FIELD_FLOAT;
    return after->inferred == before->inferred && (widened || indexed_alike(after, before)) &&
           field_reads_alike(before, after) &&
           embedding_is_set(&after->embed) == embedding_is_set(&before->embed) &&
           slice_equal(after->model, before->model);
}

bool schema_is_inferred_from(const schema_t *after, const schema_t *before) {
    bool holds = !before->id_field.size || slice_equal(after->id_field, before->id_field);
    for (size_t i = 0; holds && i < SUGGEST_ROLES; i++) {
        holds = slice_equal(after->suggest[i], before->suggest[i]);
    }
    holds &= slice_equal(after->title, before->title) ||
             (title_is_open(before) && title_is_unused(before, after->title));
    size_t kept = 0;
    for (size_t i = 0; holds && i < after->field_count; i++) {
        const field_t *field = &after->fields[i];
        const field_t *known = schema_field(before, field->name);
        holds = known ? field_is_inferred_from(field, known) : field->inferred;
        kept += known != NULL;
    }
    return holds && kept == before->field_count;
}

bool schema_keeps_originals(const schema_t *schema) {
    for (size_t i = 0; i < schema->field_count; i++) {
        if (schema->fields[i].codes_only) {
            return false;
        }
    }
    return true;
}

status_t field_lacks_originals(slice_t name, const char *remedy, failure_t *err) {
    return failure_set(
        err, STATUS_INVALID,
        "field \"%.*s\" has \"originals\": false, and keeps only the codes of its vectors: %s",
        SLICE_ARGS(name), remedy);
}

uint64_t schema_fingerprint(const schema_t *schema) {
    buffer_t bytes = {0};
    buffer_reserve(&bytes, 512); /* enough for most schemas; each query comes here twice */
    buffer_append(&bytes, &schema->k1, sizeof schema->k1);
    buffer_append(&bytes, &schema->b, sizeof schema->b);
    for (size_t i = 0; i < schema->field_count; i++) {
        const field_t *field = &schema->fields[i];
        sized_append(&bytes, field->name);
        varint_append(&bytes, field->type);
        if (field->type == FIELD_TEXT) {
            sized_append(&bytes, field->analyzer);
            varint_append(&bytes, field->positions);
            varint_append(&bytes, field->keyword);
        } else if (field->type == FIELD_VECTOR) {
            varint_append(&bytes, field->dimensions);
            varint_append(&bytes, field->metric);
            varint_append(&bytes, field->bits);
            sized_append(&bytes, field->model);
        }
    }
    for (size_t role = 0; role < SUGGEST_ROLES; role++) {
        sized_append(&bytes, schema->suggest[role]);
    }
    sized_append(&bytes, schema->title);
    varint_append(&bytes, schema->synonyms.digest);
    uint64_t hash = hash_bytes(buffer_slice(&bytes));
    buffer_free(&bytes);
    return hash;
}
