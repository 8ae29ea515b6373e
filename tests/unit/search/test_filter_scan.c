/* Random filters on random segments: fast, slow, from text, from a tree, and straight from the
 * documents' JSON must all agree. */
#include <math.h>

#include "core/base/date.h"
#include "tests/unit/search/filter_harness.h"

typedef enum { KEYWORD, INT, FLOAT, DATE, GEO, ID, KINDS } kind_t;
static const char *const NAMES[] = {"k", "n", "x", "at", "place", "id"};

#define SCHEMA(x_type)                                                                         \
    "{'fields': {'k': {'type': 'keyword'}, 'n': {'type': 'int'}, 'x': {'type': '" x_type "'}," \
    " 'at': {'type': 'date'}, 'place': {'type': 'geo'}}}"

typedef struct {
    random_t random;
    uint32_t rows;
    bool widened;  /* `x` was an int when the segment was built */
    unsigned bits; /* of the numbers */
    value_t *objects;
    view_t view;
} world_t;

static uint32_t below(world_t *world, uint32_t bound) {
    return random_below(&world->random, bound);
}

static int64_t random_int(world_t *world, unsigned most_bits) {
    return (int64_t)random_next(&world->random) >> (64 - MINIMUM(world->bits, most_bits));
}

static value_t random_value(world_t *world, kind_t kind) {
    buffer_t date = {0};
    switch (kind) {
    case KEYWORD:
        return value_text(arena_printf(test_arena(), "k%d", (int)random_int(world, 11)));
    case INT:
        return value_int(random_int(world, 64));
    case FLOAT:
        return world->widened ? value_int(random_int(world, 50))
                              : value_float((double)random_int(world, 64) / 8);
    case DATE:
        date_append(&date, random_int(world, 9) * 3600 * SECOND_US);
        value_t value = value_text(arena_copy(test_arena(), buffer_slice(&date)));
        buffer_free(&date);
        return value;
    case GEO:
        return test_json("{'lat': %.3f, 'lon': %.3f}", 180 * random_unit(&world->random) - 90,
                         360 * random_unit(&world->random) - 180);
    default:
        return value_text(arena_printf(test_arena(), "%05u", below(world, world->rows)));
    }
}

static void add_field(world_t *world, kind_t kind) {
    static const double shares[] = {1, 1, 0.9, 0.3, 0.1, 0.002};
    double share = shares[below(world, COUNT_OF(shares))];
    uint32_t most = below(world, 3) ? 1 : 4;
    for (uint32_t row = 0; row < world->rows; row++) {
        value_t values = value_array();
        uint32_t count = random_unit(&world->random) < share ? 1 + below(world, most) : 0;
        count = count && most > 1 && row == 5 ? 2500 : count;
        /* Some blocks rise with their rows, to be skipped or accepted whole. */
        bool rising = kind == INT && row / 1024 % 2;
        for (uint32_t i = 0; i < count; i++) {
            value_append(&values, rising ? value_int(row / 700) : random_value(world, kind),
                         test_arena());
        }
        value_add(&world->objects[row], NAMES[kind], values, test_arena());
    }
}

static world_t make_world(uint64_t round) {
    static const uint32_t sizes[] = {1, 64, 129, 1024, 1500, 4200};
    world_t world = {.random = test_random(round), .rows = sizes[round % COUNT_OF(sizes)]};
    world.widened = below(&world, 3) == 0;
    world.bits = 1 + below(&world, 1 + below(&world, 80));
    world.objects = arena_array(test_arena(), value_t, world.rows);
    for (uint32_t row = 0; row < world.rows; row++) {
        world.objects[row] = value_object();
    }
    for (kind_t kind = 0; kind < ID; kind++) {
        add_field(&world, kind);
    }
    const schema_t *schema = fixture_schema(world.widened ? SCHEMA("int") : SCHEMA("float"));
    document_t *documents = arena_array(test_arena(), document_t, world.rows);
    for (uint32_t row = 0; row < world.rows; row++) {
        slice_t id = arena_printf(test_arena(), "%05u", row);
        documents[row] = fixture_document(schema, id.data, world.objects[row]);
        value_t ids = value_array();
        value_append(&ids, value_text(id), test_arena());
        value_add(&world.objects[row], "id", ids, test_arena());
    }
    world.view = fixture_view(schema, documents, world.rows, NULL);
    return world;
}

/* Half are values that a document has, and the rest fall anywhere, between the ints too. */
static value_t random_literal(world_t *world, kind_t kind) {
    const value_t *held = value_get(&world->objects[below(world, world->rows)], NAMES[kind]);
    value_t value = held->count && below(world, 2) ? held->items[0] : random_value(world, kind);
    if ((kind == INT || kind == FLOAT) && below(world, 4) == 0) {
        value = value_float((double)random_int(world, 30) + 0.5);
    }
    if (kind == DATE && below(world, 2)) {
        value.text.size = strlen("2024-02-29");
    }
    return value;
}

static const char *print(value_t value) {
    buffer_t json = {0};
    json_append(&json, &value);
    const char *printed = arena_copy(test_arena(), buffer_slice(&json)).data;
    buffer_free(&json);
    return printed;
}

static value_t comparison(kind_t kind, const char *op, value_t value) {
    value_t tree = test_json("{'field': '%s', 'op': '%s'}", NAMES[kind], op);
    if (value.kind != VALUE_NULL) {
        value_add(&tree, "value", value, test_arena());
    }
    return tree;
}

static value_t random_spatial(world_t *world, buffer_t *text) {
    value_t a = random_value(world, GEO);
    double lat = value_get(&a, "lat")->real;
    double lon = value_get(&a, "lon")->real;
    if (below(world, 2)) {
        const char *op = below(world, 3) ? "<=" : ">";
        uint32_t km = 1 + below(world, 1 + below(world, 22000));
        buffer_printf(text, "distance(place, %.3f, %.3f) %s %ukm", lat, lon, op, km);
        value_t tree = comparison(GEO, op, test_json("'%ukm'", km));
        value_add(&tree, "from", a, test_arena());
        return tree;
    }
    const char *corners = arena_printf(test_arena(), "%.3f, %.3f, %.3f, %d", -fabs(lat), lon,
                                       fabs(lat) / 2, (int)below(world, 359) - 179)
                              .data;
    buffer_printf(text, "box(place, %s)", corners);
    return comparison(GEO, "box", test_json("[%s]", corners));
}

static value_t random_comparison(world_t *world, buffer_t *text) {
    static const char *const ops[] = {
        "=", "!=", "<", "<=", ">", ">=", "in", "in", "between", "exists", "starts with"};
    kind_t kind = below(world, KINDS);
    bool of_strings = kind == KEYWORD || kind == ID;
    const char *op = ops[below(world, of_strings ? COUNT_OF(ops) : COUNT_OF(ops) - 1)];
    if (strcmp(op, "exists") == 0) {
        buffer_printf(text, "%s exists", NAMES[kind]);
        return comparison(kind, op, (value_t){0});
    }
    if (kind == GEO) {
        return random_spatial(world, text);
    }
    value_t value = random_literal(world, kind);
    bool between = strcmp(op, "between") == 0;
    if (between || strcmp(op, "in") == 0) {
        value = value_array();
        for (uint32_t count = between ? 2 : below(world, below(world, 6) ? 5 : 300); count--;) {
            value_append(&value, random_literal(world, kind), test_arena());
        }
    } else if (strcmp(op, "starts with") == 0) {
        value.text.size = below(world, (uint32_t)value.text.size + 1);
    }
    buffer_printf(text, "%s %s %s", NAMES[kind], op, print(between ? value.items[0] : value));
    if (between) {
        buffer_printf(text, " and %s", print(value.items[1]));
    }
    return comparison(kind, op, value);
}

static value_t random_filter(world_t *world, unsigned depth, buffer_t *text) {
    uint32_t choice = depth ? below(world, 5) : 3;
    if (choice > 2) {
        return random_comparison(world, text);
    }
    value_t tree = value_object();
    if (choice == 2) {
        buffer_printf(text, "not ");
        value_add(&tree, "not", random_filter(world, depth - 1, text), test_arena());
        return tree;
    }
    const char *word = choice ? "and" : "or";
    value_t operands = value_array();
    for (uint32_t i = 0, count = 1 + below(world, 3); i < count; i++) {
        buffer_printf(text, " %s ", i ? word : "(");
        value_append(&operands, random_filter(world, depth - 1, text), test_arena());
    }
    buffer_printf(text, ")");
    value_add(&tree, word, operands, test_arena());
    return tree;
}

/* The reference. */

static long double exactly(const value_t *number) {
    return number->kind == VALUE_INT ? (long double)number->integer : number->real;
}

/* The dates here are all in UTC and of one form, so they order as text, and a day is a prefix. */
static int order(const value_t *value, const value_t *literal, bool by_prefix) {
    if (value->kind != VALUE_TEXT) {
        return COMPARE(exactly(value), exactly(literal));
    }
    return by_prefix && slice_starts_with(value->text, literal->text)
               ? 0
               : slice_compare(value->text, literal->text);
}

static double kilometres(const value_t *a, const value_t *b) {
    double from = value_get(a, "lat")->real * M_PI / 180;
    double to = value_get(b, "lat")->real * M_PI / 180;
    double apart = (value_get(a, "lon")->real - value_get(b, "lon")->real) * M_PI / 180;
    return 6371.0088 * acos(sin(from) * sin(to) + cos(from) * cos(to) * cos(apart));
}

static bool in_box(const value_t *point, const value_t *corners) {
    double lat = value_get(point, "lat")->real;
    double lon = value_get(point, "lon")->real;
    double west = value_number(&corners[1]);
    double east = value_number(&corners[3]);
    return lat >= value_number(&corners[0]) && lat <= value_number(&corners[2]) &&
           (west <= east ? lon >= west && lon <= east : lon >= west || lon <= east);
}

static bool value_holds(const value_t *tree, slice_t op, const value_t *value) {
    const value_t *literal = value_get(tree, "value");
    const value_t *from = value_get(tree, "from");
    bool by_prefix = slice_is(value_get(tree, "field")->text, "at") || op.data[0] == 's';
    if (!literal) {
        return true;
    }
    if (slice_is(op, "box")) {
        return in_box(value, literal->items);
    }
    if (slice_is(op, "between")) {
        return order(value, &literal->items[0], by_prefix) >= 0 &&
               order(value, &literal->items[1], by_prefix) <= 0;
    }
    if (slice_is(op, "in")) {
        size_t at = 0;
        while (at < literal->count && order(value, &literal->items[at], by_prefix) != 0) {
            at++;
        }
        return at < literal->count;
    }
    int sign = from ? COMPARE(kilometres(from, value), strtod(literal->text.data, NULL))
                    : order(value, literal, by_prefix);
    return sign == 0 ? op.data[op.size - 1] == '=' || op.data[0] == 's'
                     : op.data[0] == (sign < 0 ? '<' : '>');
}

static bool holds(const value_t *tree, const value_t *object) {
    const member_t *first = tree->members;
    if (slice_is(first->key, "not")) {
        return !holds(&first->value, object);
    }
    if (!slice_is(first->key, "field")) {
        size_t count = 0;
        for (size_t i = 0; i < first->value.count; i++) {
            count += holds(&first->value.items[i], object);
        }
        return slice_is(first->key, "and") ? count == first->value.count : count > 0;
    }
    slice_t op = value_get(tree, "op")->text;
    const value_t *values = value_member(object, first->value.text);
    bool any = false;
    for (size_t i = 0; !any && i < values->count; i++) {
        any = value_holds(tree, op, &values->items[i]);
    }
    return any != slice_is(op, "!=");
}

static span_t random_span(world_t *world) {
    span_t span = filter_span(world->view);
    if (below(world, 2)) {
        span.first_row = below(world, world->rows);
        span.end_row = span.first_row + below(world, world->rows - span.first_row + 1);
    }
    if (below(world, 2)) {
        /* On the heap and no longer than it must be, so that a sanitizer sees a read past it. */
        uint64_t *mask = zalloc_array(bitset_words(world->rows), sizeof *mask);
        for (size_t i = 0; i < bitset_words(world->rows); i++) {
            mask[i] = below(world, 3) ? random_next(&world->random) : 0;
        }
        span.mask = mask;
    }
    return span;
}

static void every_way_gives_the_same_rows(void **state) {
    (void)state;
    const schema_t *schema = fixture_schema(SCHEMA("float"));
    buffer_t text = {0};
    for (uint64_t round = 0; round < 24; round++) {
        world_t world = make_world(round);
        for (unsigned trial = 0; trial < 40; trial++) {
            text.size = 0;
            value_t tree = random_filter(&world, trial % 2 * 3, &text);
            filter_t from_tree = filter_from(tree, schema);
            filter_t from_text = filter_from(value_text(buffer_slice(&text)), schema);
            span_t span = random_span(&world);
            const uint64_t *masks[] = {filter_mask(&from_tree, schema, span, true),
                                       filter_mask(&from_text, schema, span, true),
                                       filter_mask(&from_text, schema, span, false)};
            for (uint32_t row = 0; row < world.rows; row++) {
                bool right = row >= span.first_row && row < span.end_row &&
                             (!span.mask || bitset_test(span.mask, row)) &&
                             holds(&tree, &world.objects[row]);
                for (size_t way = 0; way < COUNT_OF(masks); way++) {
                    require(bitset_test(masks[way], row) == right, "way %zu, row %u: %.300s", way,
                            row, text.data);
                }
            }
            free((void *)span.mask);
        }
    }
    buffer_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_way_gives_the_same_rows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
