#include "core/schema/title.h"

/* The most telling first, in lower case and without separators. */
static const char *const USUAL_NAMES[] = {
    "title",    "name",     "productname", "producttitle", "itemname", "displayname",
    "fullname", "headline", "heading",     "subject",      "package",  "packagename",
};

static bool is_spelled(slice_t name, const char *usual) {
    for (size_t i = 0; i < name.size; i++) {
        char byte = ascii_lower(name.data[i]);
        if (byte != '_' && byte != '-' && byte != ' ' && (!*usual || byte != *usual++)) {
            return false;
        }
    }
    return !*usual;
}

unsigned title_name_rank(const schema_t *schema, slice_t name) {
    if (name.size && slice_equal(name, schema->suggest[SUGGEST_TITLE])) {
        return COUNT_OF(USUAL_NAMES) + 1;
    }
    for (size_t i = 0; i < COUNT_OF(USUAL_NAMES); i++) {
        if (is_spelled(name, USUAL_NAMES[i])) {
            return (unsigned)(COUNT_OF(USUAL_NAMES) - i);
        }
    }
    return 0;
}

bool title_is_unused(const schema_t *schema, slice_t name) {
    const field_t *field = schema_field_in_use(schema, name);
    return !name.size || (!(field && field->type == FIELD_TEXT) && !schema_is_id(schema, name));
}

static bool can_be_title(const schema_t *schema, slice_t name) {
    const field_t *field = schema_field_in_use(schema, name);
    return name.size && (field ? field->type == FIELD_TEXT : schema_is_id(schema, name));
}

status_t title_infer(schema_t *schema, const schema_t *stored, title_judge_fn *judge,
                     const void *context, arena_t *arena, failure_t *err) {
    if (!title_is_open(schema)) {
        return STATUS_OK;
    }
    uint64_t best = 0;
    for (size_t i = 0; i <= schema->field_count; i++) {
        slice_t name = i < schema->field_count ? schema->fields[i].name : schema->id_field;
        if (can_be_title(schema, name) && title_is_unused(stored, name)) {
            uint64_t merit = judge ? judge(context, schema, name) : title_name_rank(schema, name);
            schema->title = merit > best ? name : schema->title;
            best = MAXIMUM(best, merit);
        }
    }
    return title_settle(schema, arena, err);
}

static status_t add_title_field(schema_t *schema, arena_t *arena, failure_t *err) {
    field_t *fields = arena_array(arena, field_t, schema->field_count + 1);
    size_t count = 0;
    for (size_t i = 0; i < schema->field_count; i++) {
        if (!slice_equal(schema->fields[i].name, schema->title)) {
            fields[count++] = schema->fields[i];
        }
    }
    fields[count] = field_default(schema->title, FIELD_TEXT);
    fields[count].inferred = true;
    fields[count].readings.seen = SEEN_TEXT;
    schema->fields = fields;
    schema->field_count = count + 1;
    return schema_sort_fields(schema, err);
}

status_t title_settle(schema_t *schema, arena_t *arena, failure_t *err) {
    if (!schema->title.size) {
        return STATUS_OK;
    }
    const field_t *field = schema_field_in_use(schema, schema->title);
    if (can_be_title(schema, schema->title)) {
        return field ? STATUS_OK : add_title_field(schema, arena, err);
    }
    if (!schema->title_declared) {
        schema->title = (slice_t){0};
    } else if (field) {
        return failure_set(err, STATUS_INVALID,
                           "field \"%.*s\" would be of type %s, and the \"title\" must be text; "
                           "give it {\"type\": \"text\", \"keyword\": true}, or name another title",
                           SLICE_ARGS(field->name), field_type_name(field->type));
    }
    return STATUS_OK;
}

bool title_compatible(const schema_t *built, const schema_t *schema) {
    return slice_equal(built->title, schema->title) ||
           (title_is_unused(built, built->title) && title_is_unused(built, schema->title));
}

status_t title_merge(schema_t *schema, const schema_t *stored, const schema_t *incoming,
                     arena_t *arena, failure_t *err) {
    bool takes_incoming = incoming->title_declared ||
                          (title_is_open(stored) && title_is_unused(stored, incoming->title));
    schema->title = takes_incoming ? incoming->title : stored->title;
    schema->title_declared = stored->title_declared || incoming->title_declared;
    if (title_compatible(stored, schema)) {
        return title_settle(schema, arena, err);
    }
    if (!stored->title.size) {
        return failure_set(err, STATUS_INVALID,
                           "the collection was built with no title; set \"title\" with `alter`");
    }
    return failure_set(err, STATUS_INVALID,
                       "the collection was built with the title \"%.*s\"; change \"title\" with "
                       "`alter`",
                       SLICE_ARGS(stored->title));
}

status_t title_require(const schema_t *schema, const schema_t *stored, failure_t *err) {
    bool is_new = schema->title.size && !(stored && slice_equal(stored->title, schema->title));
    if (is_new && !schema_field(schema, schema->title) &&
        schema_require(schema, schema->title, &(const field_t *){0}, err)) {
        return failure_wrap(err, "the \"title\"");
    }
    return STATUS_OK;
}
