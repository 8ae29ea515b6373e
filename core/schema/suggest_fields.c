#include "core/schema/suggest_fields.h"

#include "core/schema/schema_file.h"

static const char *key_of(size_t role) {
    return suggest_settings_record()->fields[role].name.data;
}

status_t suggest_fields_parse(schema_t *schema, const value_t *value, failure_t *err) {
    suggest_settings_t given;
    TRY(suggest_settings_parse(&given, value, "\"suggest\"", err));
    static_assert(sizeof given == sizeof schema->suggest, "a key for each role");
    memcpy(schema->suggest, &given, sizeof given);
    if (value && !schema->suggest[SUGGEST_TITLE].size) {
        return failure_set(err, STATUS_INVALID,
                           "\"suggest\" needs the \"field\" whose text is suggested");
    }
    return suggest_fields_check(schema, err);
}

value_t suggest_fields_to_value(const schema_t *schema, arena_t *arena) {
    value_t block = value_object();
    for (size_t role = 0; role < SUGGEST_ROLES; role++) {
        if (schema->suggest[role].size) {
            value_add(&block, key_of(role), value_text(schema->suggest[role]), arena);
        }
    }
    return block;
}

status_t suggest_fields_check(const schema_t *schema, failure_t *err) {
    for (size_t role = 0; role < SUGGEST_ROLES; role++) {
        const field_t *field =
            schema->suggest[role].size ? schema_field_in_use(schema, schema->suggest[role]) : NULL;
        bool wants_number = role == SUGGEST_POPULARITY;
        if (field && (wants_number ? field->type != FIELD_INT && field->type != FIELD_FLOAT
                                   : field->type != FIELD_TEXT && field->type != FIELD_KEYWORD)) {
            return failure_set(
                err, STATUS_INVALID,
                "field \"%.*s\" would be of type %s, and the \"%s\" of suggestions must "
                "be %s; give it that type in the schema, or name another in \"suggest\"",
                SLICE_ARGS(field->name), field_type_name(field->type), key_of(role),
                wants_number ? "an int or a float" : "text or a keyword");
        }
    }
    return STATUS_OK;
}

status_t suggest_fields_require(const schema_t *schema, const schema_t *stored, failure_t *err) {
    for (size_t role = 0; role < SUGGEST_ROLES; role++) {
        slice_t name = schema->suggest[role];
        const field_t *field;
        if (name.size && !(stored && slice_equal(stored->suggest[role], name)) &&
            schema_require(schema, name, &field, err)) {
            return failure_wrap(err, "the \"%s\" of suggestions", key_of(role));
        }
    }
    return STATUS_OK;
}

static bool has_field(const schema_t *schema, slice_t name) {
    return name.size && schema_field_in_use(schema, name);
}

/* Contexts are a column like any other, so nothing is built for them. */
bool suggest_fields_compatible(const schema_t *built, const schema_t *schema) {
    bool has_titles = has_field(built, built->suggest[SUGGEST_TITLE]) ||
                      has_field(built, schema->suggest[SUGGEST_TITLE]);
    for (size_t role = 0; has_titles && role < SUGGEST_CONTEXTS; role++) {
        if (!slice_equal(built->suggest[role], schema->suggest[role]) &&
            (has_field(built, built->suggest[role]) || has_field(built, schema->suggest[role]))) {
            return false;
        }
    }
    return true;
}

status_t suggest_fields_merge(schema_t *schema, const schema_t *stored, const schema_t *incoming,
                              failure_t *err) {
    for (size_t role = 0; role < SUGGEST_ROLES; role++) {
        schema->suggest[role] =
            incoming->suggest[role].size ? incoming->suggest[role] : stored->suggest[role];
    }
    if (!suggest_fields_compatible(stored, schema)) {
        return failure_set(
            err, STATUS_INVALID,
            "the collection was built with %s suggestions; set \"suggest\" with `alter`",
            stored->suggest[SUGGEST_TITLE].size ? "other fields for its" : "no");
    }
    return suggest_fields_check(schema, err);
}
