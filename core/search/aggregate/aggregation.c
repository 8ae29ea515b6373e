#include "core/search/aggregate/aggregation.h"

#include "core/base/intern.h"
#include "core/base/limits.h"
#include "core/base/number.h"
#include "core/segment/columns/column.h"

enum {
    NUMBERS = 1 << FIELD_INT | 1 << FIELD_FLOAT,
    MEASURES = NUMBERS | 1 << FIELD_DATE,
    KEYS = MEASURES | 1 << FIELD_BOOL | 1 << FIELD_KEYWORD | 1 << FIELD_TEXT,
    DEFAULT_SIZE = 10,
};

static const char *const op_names[] = {"count",    "sum",         "min",   "max",       "mean",
                                       "distinct", "percentiles", "terms", "histogram", NULL};

/* A bit for each type of field that the op reads. */
static const unsigned op_types[] = {
    [AGGREGATE_COUNT] = KEYS | 1 << FIELD_GEO,
    [AGGREGATE_SUM] = NUMBERS,
    [AGGREGATE_MIN] = MEASURES,
    [AGGREGATE_MAX] = MEASURES,
    [AGGREGATE_MEAN] = NUMBERS,
    [AGGREGATE_DISTINCT] = KEYS,
    [AGGREGATE_PERCENTILES] = MEASURES,
    [AGGREGATE_TERMS] = KEYS,
    [AGGREGATE_HISTOGRAM] = MEASURES,
};

typedef struct {
    aggregations_t *tree;
    const schema_t *schema;
    arena_t *arena;
} parser_t;

static const char *types_name(unsigned types) {
    return types == NUMBERS    ? "an int or float"
           : types == MEASURES ? "an int, float or date"
                               : "a keyword, int, float, bool or date";
}

/* The other keys depend on these two, so until both are sound, any of them passes. */
static status_t refuse_without(const char *key, options_t *options, failure_t *err) {
    static const char *const others[] = {"as",       "percents", "size",
                                         "interval", "offset",   "aggregations"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        options_any(options, others[i]);
    }
    TRY(options_finish(options, err));
    return failure_set(err, STATUS_INVALID, "%s needs \"%s\"", options->what, key);
}

static status_t read_subject(const parser_t *parser, aggregation_t *out, options_t *options,
                             failure_t *err) {
    unsigned op = options_choice(options, "op", op_names, COUNT_OF(op_types));
    slice_t field = options_text(options, "field");
    if (op == COUNT_OF(op_types)) {
        return refuse_without("op", options, err);
    }
    out->op = (aggregate_op_t)op;
    if (!field.data) {
        return op == AGGREGATE_COUNT ? STATUS_OK : refuse_without("field", options, err);
    }
    if (column_require(parser->schema, field, "aggregate", &out->field, err)) {
        return failure_wrap(err, "%s", options->what);
    }
    if (!(op_types[op] >> out->field->type & 1)) {
        return failure_set(err, STATUS_INVALID, "%s: %s needs %s field, and \"%.*s\" is of type %s",
                           options->what, op_names[op], types_name(op_types[op]), SLICE_ARGS(field),
                           field_type_name(out->field->type));
    }
    return STATUS_OK;
}

static status_t add_percent(aggregation_t *out, double percent, intern_t *seen, const char *what,
                            arena_t *arena, failure_t *err) {
    buffer_t text = {0};
    number_append_float(&text, percent == 0 ? 0 : percent);
    slice_t name = arena_copy(arena, buffer_slice(&text));
    buffer_free(&text);
    if (intern_add(seen, name) < out->percent_count) {
        return failure_set(err, STATUS_INVALID, "\"percents\" in %s has %s twice", what, name.data);
    }
    arena_push(arena, out->percents, out->percent_count, (percent_t){name, decimal_of(percent)});
    return STATUS_OK;
}

static status_t read_percents(aggregation_t *out, options_t *options, arena_t *arena,
                              failure_t *err) {
    static const double defaults[] = {1, 5, 25, 50, 75, 95, 99};
    const value_t *given = options_value(options, "percents", VALUE_ARRAY);
    TRY(options_finish(options, err));
    size_t count = given ? given->count : COUNT_OF(defaults);
    if (count > LIMIT_PERCENTS) {
        return failure_set(err, STATUS_LIMIT, "%s has %zu \"percents\", and the limit is %d",
                           options->what, count, LIMIT_PERCENTS);
    }
    intern_t seen = {0};
    status_t status = STATUS_OK;
    for (size_t i = 0; !status && i < count; i++) {
        value_t percent = given ? given->items[i] : value_float(defaults[i]);
        if (!value_is_number(&percent) || value_number(&percent) < 0 ||
            value_number(&percent) > 100) {
            status = failure_set(err, STATUS_INVALID,
                                 "\"percents\" in %s must be numbers from 0 to 100", options->what);
        } else {
            status = add_percent(out, value_number(&percent), &seen, options->what, arena, err);
        }
    }
    intern_free(&seen);
    return status;
}

static status_t read_settings(aggregation_t *out, options_t *options, const value_t **children,
                              arena_t *arena, failure_t *err) {
    static const char *const forms[] = {"float", NULL};
    if (!out->field) {
        return options_finish(options, err);
    }
    switch (out->op) {
    case AGGREGATE_SUM:
        out->as_float =
            options_choice(options, "as", forms, 1) == 0 || out->field->type == FIELD_FLOAT;
        break;
    case AGGREGATE_PERCENTILES:
        return read_percents(out, options, arena, err);
    case AGGREGATE_TERMS:
        *children = options_value(options, "aggregations", VALUE_OBJECT);
        out->size = (size_t)options_int(options, "size", 1, LIMIT_BUCKETS, DEFAULT_SIZE);
        break;
    case AGGREGATE_HISTOGRAM:
        *children = options_value(options, "aggregations", VALUE_OBJECT);
        return bins_read(&out->bins, options, out->field->type, err);
    case AGGREGATE_COUNT:
    case AGGREGATE_MIN:
    case AGGREGATE_MAX:
    case AGGREGATE_MEAN:
    case AGGREGATE_DISTINCT:
        break;
    }
    return options_finish(options, err);
}

static status_t check_name(const value_t *siblings, const member_t *member, unsigned depth,
                           failure_t *err) {
    slice_t name = member->key;
    if (name.size > LIMIT_AGGREGATION_NAME_BYTES) {
        return failure_set(err, STATUS_LIMIT,
                           "an aggregation's name has %zu bytes, and the limit is %d", name.size,
                           LIMIT_AGGREGATION_NAME_BYTES);
    }
    if (depth > LIMIT_AGGREGATION_DEPTH) {
        return failure_set(err, STATUS_LIMIT,
                           "aggregation \"%.*s\" is nested %u deep, and the limit is %d",
                           SLICE_ARGS(name), depth, LIMIT_AGGREGATION_DEPTH);
    }
    if (value_member(siblings, name) != &member->value ||
        (depth > 1 && (slice_is(name, "key") || slice_is(name, "count")))) {
        return failure_set(err, STATUS_INVALID,
                           "aggregation \"%.*s\" needs another name: its bucket has that member",
                           SLICE_ARGS(name));
    }
    return STATUS_OK;
}

static status_t parse_children(const parser_t *parser, size_t parent, const value_t *given,
                               unsigned depth, failure_t *err) {
    aggregations_t *tree = parser->tree;
    for (size_t i = 0; given && i < given->count; i++) {
        const member_t *member = &given->members[i];
        TRY(check_name(given, member, depth, err));
        if (tree->count > LIMIT_AGGREGATIONS) {
            return failure_set(err, STATUS_LIMIT,
                               "the request has %zu or more aggregations, and the limit is %d",
                               tree->count, LIMIT_AGGREGATIONS);
        }
        slice_t what = arena_printf(parser->arena, "aggregation \"%.*s\"", SLICE_ARGS(member->key));
        options_t options = options_of(&member->value, what.data);
        aggregation_t aggregation = {.name = member->key, .parent = parent};
        const value_t *children = NULL;
        TRY(read_subject(parser, &aggregation, &options, err));
        TRY(read_settings(&aggregation, &options, &children, parser->arena, err));
        arena_push(parser->arena, tree->items, tree->count, aggregation);
        TRY(parse_children(parser, tree->count - 1, children, depth + 1, err));
    }
    tree->items[parent].end = tree->count;
    return STATUS_OK;
}

status_t aggregations_parse(aggregations_t *tree, const value_t *given, const schema_t *schema,
                            arena_t *arena, failure_t *err) {
    options_t options = options_of(given, "\"aggregations\"");
    if (!options.object) {
        TRY(options_finish(&options, err));
    }
    *tree = (aggregations_t){0};
    arena_push(arena, tree->items, tree->count, (aggregation_t){0});
    return parse_children(&(parser_t){tree, schema, arena}, 0, options.object, 1, err);
}
