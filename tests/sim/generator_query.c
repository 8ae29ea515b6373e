/* Queries, as trees and in their syntax. A node is an object:
 *
 *   kind                "term", "phrase" or "prefix", which have `words`, and a phrase `slop`; or a
 *                       run of `items`: "and", "or" or "side" (by side), which the root is
 *   sign, field, boost  if it has them; a sign is "+" or "-" */
#include "tests/sim/generator_parts.h"

typedef struct {
    world_t *world;
    const char *field;  /* that a group around the node names, or NULL */
    bool has_positions; /* in every field that the node would search */
} context_t;

static bool keeps_positions(const world_t *world, slice_t field) {
    return value_get(value_member(value_get(&world->schema, "fields"), field), "positions")->flag;
}

static slice_t generate_words(world_t *world, uint32_t count, const char *separator) {
    slice_t words = SLICE("");
    for (uint32_t i = 0; i < count; i++) {
        const char *word = generate_text(world, 1).text.data;
        words = arena_printf(&world->arena, "%s%s%.*s", words.data, i ? separator : "",
                             (int)strcspn(word, ", "), word);
    }
    return words;
}

static value_t leaf_of(world_t *world, const char *kind, slice_t words) {
    value_t node = value_object();
    value_add(&node, "kind", text_of(kind), &world->arena);
    value_add(&node, "words", value_text(words), &world->arena);
    return node;
}

static value_t generate_leaf(context_t context) {
    static const char *const prefixes[] = {"w1",      "w",     "ru",       "RUN",
                                           "running", "Caf",   "none",     "the-ru",
                                           "run-w2",  "runni", "the-runn", "run-ru"};
    world_t *world = context.world;
    if (chance(world, 0.2)) {
        return leaf_of(world, "prefix", slice_of(PICK(world, prefixes)));
    }
    if (!context.has_positions || chance(world, 0.6)) {
        return leaf_of(world, "term", generate_words(world, chance(world, 0.1) ? 2 : 1, "-"));
    }
    value_t phrase = leaf_of(
        world, "phrase", generate_words(world, chance(world, 0.7) ? 2 : 1 + below(world, 4), " "));
    if (chance(world, 0.6)) {
        value_add(&phrase, "slop", value_int(below(world, 5)), &world->arena);
    }
    return phrase;
}

static value_t generate_item(context_t context, unsigned depth);

static value_t generate_run(context_t context, const char *kind, unsigned depth) {
    world_t *world = context.world;
    bool side_by_side = strcmp(kind, "side") == 0;
    value_t items = value_array();
    for (uint32_t count = side_by_side ? 1 + below(world, 3) : 2 + below(world, 2); count;
         count--) {
        value_append(&items, generate_item(context, depth), &world->arena);
    }
    if (side_by_side && chance(world, 0.05)) {
        value_append(&items, leaf_of(world, "term", SLICE("?\?\?")), &world->arena);
    }
    value_t node = value_object();
    value_add(&node, "kind", text_of(kind), &world->arena);
    value_add(&node, "items", items, &world->arena);
    return node;
}

static value_t generate_item(context_t context, unsigned depth) {
    static const char *const runs[] = {"and", "or", "or", "side"};
    static const double boosts[] = {2, 0.1, 3.7, 0};
    world_t *world = context.world;
    bool names_field = !context.field && chance(world, 0.3);
    if (names_field) {
        context.field = TEXT_FIELDS[below(world, 1 + below(world, COUNT_OF(TEXT_FIELDS)))];
        context.has_positions = keeps_positions(world, slice_of(context.field));
    }
    value_t node = depth && chance(world, 0.35)
                       ? generate_run(context, PICK(world, runs), depth - 1)
                       : generate_leaf(context);
    if (names_field) {
        value_add(&node, "field", text_of(context.field), &world->arena);
    }
    if (chance(world, 0.2)) {
        value_add(&node, "boost", value_float(PICK(world, boosts)), &world->arena);
    }
    if (chance(world, 0.25)) {
        value_add(&node, "sign", text_of(chance(world, 0.5) ? "+" : "-"), &world->arena);
    }
    return node;
}

value_t generate_query(world_t *world, const value_t *fields) {
    context_t context = {.world = world, .has_positions = true};
    for (size_t i = 0; i < COUNT_OF(TEXT_FIELDS); i++) {
        slice_t name = slice_of(TEXT_FIELDS[i]);
        bool searched = fields->count == 0;
        for (size_t j = 0; j < fields->count; j++) {
            searched |= slice_starts_with(fields->items[j].text, name);
        }
        context.has_positions &= !searched || keeps_positions(world, name);
    }
    return generate_run(context, "side", 2);
}

/* How tightly a run binds. */
static int binding_of(const value_t *run) {
    slice_t kind = value_get(run, "kind")->text;
    return slice_is(kind, "and") ? 2 : slice_is(kind, "or");
}

static void spell_leaf(const value_t *leaf, buffer_t *out) {
    slice_t kind = value_get(leaf, "kind")->text;
    const char *quote = slice_is(kind, "phrase") ? "\"" : "";
    buffer_printf(out, "%s%.*s%s%s", quote, SLICE_ARGS(value_get(leaf, "words")->text), quote,
                  slice_is(kind, "prefix") ? "*" : "");
    if (value_get(leaf, "slop")) {
        buffer_printf(out, "~%d", (int)value_get(leaf, "slop")->integer);
    }
}

static void spell_item(world_t *world, const value_t *item, int outer_binding, buffer_t *out) {
    static const char *const negations[] = {"-", "NOT ", "!"};
    const value_t *sign = value_get(item, "sign");
    const value_t *field = value_get(item, "field");
    const value_t *boost = value_get(item, "boost");
    if (sign) {
        buffer_printf(out, "%s", slice_is(sign->text, "+") ? "+" : PICK(world, negations));
    }
    if (field) {
        buffer_printf(out, "%.*s:", SLICE_ARGS(field->text));
    }
    if (value_get(item, "items")) {
        bool bare =
            !sign && !field && !boost && binding_of(item) > outer_binding && chance(world, 0.7);
        buffer_printf(out, "%s", bare ? "" : "(");
        spell_query(world, item, out);
        buffer_printf(out, "%s", bare ? "" : ")");
    } else {
        spell_leaf(item, out);
    }
    if (boost) {
        buffer_printf(out, "^%g", boost->real);
    }
}

void spell_query(world_t *world, const value_t *query, buffer_t *out) {
    static const char *const operators[][2] = {{" ", "  "}, {" OR ", " || "}, {" AND ", " && "}};
    int binding = binding_of(query);
    const value_t *items = value_get(query, "items");
    for (size_t i = 0; i < items->count; i++) {
        buffer_printf(out, "%s", i ? PICK(world, operators[binding]) : "");
        spell_item(world, &items->items[i], binding, out);
    }
}
