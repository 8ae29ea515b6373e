/* A conversion takes each parameter that it carries over. Whatever is left is then listed as lost,
 * so a parameter that is unknown here is never dropped in silence. */
#include "core/schema/es_fields.h"

#include "core/base/limits.h"
#include "core/schema/es_date_format.h"
#include "core/schema/es_settings.h"
#include "core/schema/schema_file.h"

#define INFERRED "; the type is inferred from the documents"

typedef struct {
    const value_t *settings;
    value_t *fields;
    es_losses_t *losses;
    arena_t *arena;
} es_index_t;

typedef struct {
    const es_index_t *index;
    slice_t name;
    slice_t type;
    const value_t *definition;
    bool *taken;   /* for each member of the definition */
    value_t field; /* the result; null if there is none */
} es_property_t;

#define LOSE(property, ...)                                    \
    es_losses_add((property)->index->losses, (property)->name, \
                  arena_printf((property)->index->arena, __VA_ARGS__), (property)->index->arena)

static const value_t *take(es_property_t *property, const char *key) {
    for (size_t i = 0; i < property->definition->count; i++) {
        if (slice_is(property->definition->members[i].key, key)) {
            property->taken[i] = true;
            return &property->definition->members[i].value;
        }
    }
    return NULL;
}

static slice_t take_text(es_property_t *property, const char *key) {
    take(property, key);
    return value_get_text(property->definition, key);
}

/* Elasticsearch takes "false" for false, and gives some of its flags back so. */
static bool is_flag(const value_t *value, bool flag) {
    return value &&
           (value->kind == VALUE_BOOL
                ? value->flag == flag
                : value->kind == VALUE_TEXT && slice_is(value->text, flag ? "true" : "false"));
}

static es_property_t property_of(const es_index_t *index, slice_t name, const value_t *definition) {
    es_property_t property = {index, name, .definition = definition,
                              .taken = arena_array(index->arena, bool, definition->count)};
    property.type = take_text(&property, "type");
    return property;
}

static void list_untaken(const es_property_t *property) {
    for (size_t i = 0; i < property->definition->count; i++) {
        const member_t *member = &property->definition->members[i];
        bool is_usual = is_flag(&member->value, true) &&
                        (slice_is(member->key, "index") || slice_is(member->key, "doc_values") ||
                         slice_is(member->key, "dynamic") || slice_is(member->key, "enabled"));
        if (!property->taken[i] && !is_usual) {
            LOSE(property, "\"%.*s\"%s", SLICE_ARGS(member->key),
                 is_flag(&member->value, false) ? ": false" : "");
        }
    }
}

static void set(es_property_t *property, const char *key, value_t value) {
    property->field.kind = VALUE_OBJECT;
    value_add(&property->field, key, value, property->index->arena);
}

static void set_text(es_property_t *property, const char *key, const char *text) {
    set(property, key, value_text(slice_of(text)));
}

static void convert_text(es_property_t *property) {
    const es_index_t *index = property->index;
    slice_t given = take_text(property, "analyzer");
    es_analyzer_t analyzer = es_analyzer(index->settings, given, index->arena);
    set_text(property, "type", "text");
    set(property, "analyzer", value_text(analyzer.name));
    if (!analyzer.is_close) {
        LOSE(property, "the analyzer \"%.*s\"; %.*s takes its place",
             SLICE_ARGS(given.size ? given : SLICE("default")), SLICE_ARGS(analyzer.name));
    }
    slice_t indexed = take_text(property, "index_options");
    if (slice_is(indexed, "docs") || slice_is(indexed, "freqs")) {
        set(property, "positions", value_bool(false));
    }
}

static void convert_date(es_property_t *property) {
    slice_t given = take_text(property, "format");
    es_date_format_t format =
        es_date_format(given.size ? given : SLICE("strict_date_optional_time||epoch_millis"),
                       property->index->arena);
    if (format.unread.size) {
        LOSE(property, "the format \"%.*s\"%s", SLICE_ARGS(format.unread),
             format.is_read ? "" : INFERRED);
    }
    if (!format.is_read) {
        return;
    }
    set_text(property, "type", "date");
    if (format.order) {
        set_text(property, "date_order", DATE_ORDER_NAMES[format.order]);
    }
    if (format.epoch) {
        set_text(property, "epoch", EPOCH_NAMES[format.epoch]);
    }
}

static void set_vector(es_property_t *property, const value_t *dimensions, slice_t similarity) {
    static const char *const metrics[][2] = {
        {"cosine", "cosine"}, {"dot_product", "dot"},    {"max_inner_product", "dot"},
        {"l2_norm", "l2"},    {"cosinesimil", "cosine"}, {"innerproduct", "dot"},
        {"l2", "l2"},
    };
    if (!dimensions) {
        LOSE(property, "a vector with no dimensions" INFERRED);
        return;
    }
    set_text(property, "type", "vector");
    set(property, "dimensions", *dimensions);
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        if (slice_is(similarity, metrics[i][0])) {
            set_text(property, "metric", metrics[i][1]);
            return;
        }
    }
    LOSE(property, "the similarity \"%.*s\"; cosine takes its place", SLICE_ARGS(similarity));
}

static void convert_dense_vector(es_property_t *property) {
    const value_t *dimensions = take(property, "dims");
    slice_t similarity = take_text(property, "similarity");
    if (slice_is(take_text(property, "element_type"), "bit")) {
        LOSE(property, "a vector of bits" INFERRED);
    } else {
        set_vector(property, dimensions, similarity.size ? similarity : SLICE("cosine"));
    }
}

/* OpenSearch's. */
static void convert_knn_vector(es_property_t *property) {
    const value_t *dimensions = take(property, "dimension");
    slice_t space = take_text(property, "space_type");
    space = space.size ? space
                       : value_get_text(value_get(property->definition, "method"), "space_type");
    if (slice_is(take_text(property, "data_type"), "binary")) {
        LOSE(property, "a vector of bits" INFERRED);
    } else {
        set_vector(property, dimensions, space.size ? space : SLICE("l2"));
    }
}

static void convert_alias(es_property_t *property) {
    slice_t path = take_text(property, "path");
    LOSE(property, "an alias; name \"%.*s\" instead", SLICE_ARGS(path));
}

typedef struct {
    const char *name;
    const char *becomes; /* a type of tutti's; or NULL, if there is none or `convert` decides */
    void (*convert)(es_property_t *property);
    const char *loss;
} es_type_t;

static const es_type_t TYPES[] = {
    {"text", .convert = convert_text},
    {"match_only_text", .convert = convert_text},
    {"annotated_text", .convert = convert_text, .loss = "annotations"},
    {"search_as_you_type", .convert = convert_text,
     .loss = "search_as_you_type; a search's \"as_you_type\" works on any text"},
    {"semantic_text", .convert = convert_text, .loss = "semantic_text; --embed makes vectors"},
    {"completion", .loss = "a completion; --suggest makes suggestions"},
    {"keyword", .becomes = "keyword"},
    {"constant_keyword", .becomes = "keyword"},
    {"wildcard", .becomes = "keyword"},
    {"ip", .becomes = "keyword", .loss = "the order and the ranges of IP addresses"},
    {"version", .becomes = "keyword", .loss = "the order of versions"},
    {"long", .becomes = "int"},
    {"integer", .becomes = "int"},
    {"short", .becomes = "int"},
    {"byte", .becomes = "int"},
    {"unsigned_long", .becomes = "int", .loss = "numbers of 2^63 and more"},
    {"double", .becomes = "float"},
    {"float", .becomes = "float"},
    {"half_float", .becomes = "float"},
    {"scaled_float", .becomes = "float"},
    {"rank_feature", .becomes = "float",
     .loss = "rank_feature; a search's \"boost\" takes any number"},
    {"boolean", .becomes = "bool"},
    {"date", .convert = convert_date},
    {"date_nanos", .convert = convert_date, .loss = "times finer than a microsecond"},
    {"geo_point", .becomes = "geo"},
    {"dense_vector", .convert = convert_dense_vector},
    {"knn_vector", .convert = convert_knn_vector},
    {"alias", .convert = convert_alias},
    {"object", .loss = NULL},
    {"nested", .loss = "nested; a filter may be met by values of different objects in the list"},
    {"flattened", .loss = "flattened; each member is inferred as a field of its own"},
};

static const es_type_t *type_named(slice_t name) {
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        if (slice_is(name, TYPES[i].name)) {
            return &TYPES[i];
        }
    }
    return NULL;
}

bool es_is_property(const value_t *value) {
    slice_t type = value_get_text(value, "type");
    for (size_t i = 0; FIELD_TYPE_NAMES[i]; i++) {
        if (slice_is(type, FIELD_TYPE_NAMES[i])) {
            return type_named(type);
        }
    }
    const value_t *properties = value_get(value, "properties");
    return type.size || is_flag(value_get(value, "enabled"), false) ||
           (properties && properties->kind == VALUE_OBJECT);
}

static void convert(es_property_t *property) {
    const es_type_t *type = type_named(property->type.size ? property->type : SLICE("object"));
    if (!type) {
        LOSE(property, "the type \"%.*s\"" INFERRED, SLICE_ARGS(property->type));
        return;
    }
    if (type->convert) {
        type->convert(property);
    } else if (type->becomes) {
        set_text(property, "type", type->becomes);
    }
    if (type->loss) {
        LOSE(property, "%s", type->loss);
    }
}

static status_t check_object(const value_t *value, slice_t name, const char *key, failure_t *err) {
    return !value || value->kind == VALUE_OBJECT
               ? STATUS_OK
               : failure_set(err, STATUS_INVALID, "%s\"%.*s\" must be an object, not %s", key,
                             SLICE_ARGS(name), value_kind_name(value->kind));
}

static status_t member_of(es_property_t *out, const es_property_t *parent, const member_t *member,
                          failure_t *err) {
    slice_t name =
        arena_printf(parent->index->arena, "%s%s%.*s", parent->name.data,
                     parent->name.size ? "." : "", (int)member->key.size, member->key.data);
    if (name.size > LIMIT_FIELD_NAME_BYTES) {
        return failure_set(err, STATUS_LIMIT,
                           "\"%.*s\" has a name of %zu bytes, and the limit is %d",
                           SLICE_ARGS(name), name.size, LIMIT_FIELD_NAME_BYTES);
    }
    TRY(check_object(&member->value, name, "", err));
    *out = property_of(parent->index, name, &member->value);
    return STATUS_OK;
}

static bool is_of_type(const es_property_t *property, const char *type) {
    return slice_is(value_get_text(&property->field, "type"), type);
}

/* A multi-field indexes the same value in another way. A text and a keyword become one field that
 * is both, whichever of them is the inner one. */
static void add_multi_field(es_property_t *outer, es_property_t *inner) {
    const es_type_t *type = type_named(inner->type);
    bool adds_text = type && type->convert == convert_text && is_of_type(outer, "keyword");
    bool adds_keyword = slice_is(inner->type, "keyword") && is_of_type(outer, "text");
    if (!adds_text && !adds_keyword) {
        LOSE(inner, "a multi-field of the type \"%.*s\"", SLICE_ARGS(inner->type));
        return;
    }
    convert(inner);
    outer->field = adds_text ? inner->field : outer->field;
    if (!value_get(&outer->field, "keyword")) {
        set(outer, "keyword", value_bool(true));
    }
    LOSE(inner, "the multi-field's name; the field above it searches, filters, sorts and groups");
    list_untaken(inner);
}

static status_t add_members(es_property_t *parent, failure_t *err);

static status_t add_property(es_property_t *property, failure_t *err) {
    convert(property);
    if (is_flag(take(property, "enabled"), false)) {
        LOSE(property, "\"enabled\": false; its members are inferred and indexed");
    }
    const value_t *multi = take(property, "fields");
    TRY(check_object(multi, property->name, "the \"fields\" of ", err));
    for (size_t i = 0; multi && i < multi->count; i++) {
        es_property_t inner;
        TRY(member_of(&inner, property, &multi->members[i], err));
        add_multi_field(property, &inner);
    }
    if (property->field.kind) {
        value_add_member(property->index->fields, property->name, property->field,
                         property->index->arena);
    }
    return add_members(property, err);
}

static status_t add_members(es_property_t *parent, failure_t *err) {
    const value_t *members = take(parent, "properties");
    TRY(check_object(members, parent->name, "the \"properties\" of ", err));
    list_untaken(parent);
    for (size_t i = 0; members && i < members->count; i++) {
        es_property_t property;
        TRY(member_of(&property, parent, &members->members[i], err));
        TRY(add_property(&property, err));
    }
    return STATUS_OK;
}

status_t es_fields(value_t *fields, es_losses_t *losses, const value_t *mappings,
                   const value_t *settings, arena_t *arena, failure_t *err) {
    *fields = value_object();
    es_index_t index = {settings, fields, losses, arena};
    es_property_t root = property_of(&index, SLICE(""), mappings);
    return add_members(&root, err);
}
