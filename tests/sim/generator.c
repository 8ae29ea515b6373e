#include <math.h>

#include "tests/sim/generator_parts.h"

const char *const TEXT_FIELDS[] = {"title", "body", "notes"};

uint64_t world_rounds(uint64_t usual) {
    const char *factor = getenv("TUTTI_ROUNDS");
    return usual * (factor ? strtoull(factor, NULL, 10) : 1);
}

/* Groups of words and phrases that generate_text makes, with a few that it never does. */
static value_t generate_synonyms(world_t *world) {
    static const char *const entries[] = {"run",        "Running", "Café",    "猫",      "w7",
                                          "w8",         "w9",      "w20",     "the run", "w7 the",
                                          "runs w8 w7", "absent",  "not here"};
    value_t groups = value_array();
    for (uint32_t count = 1 + below(world, 3); count; count--) {
        value_t group = value_sized(VALUE_ARRAY, 2 + below(world, 2), &world->arena);
        for (size_t i = 0; i < group.count; i++) {
            group.items[i] = value_text(slice_of(PICK(world, entries)));
        }
        value_append(&groups, group, &world->arena);
    }
    return groups;
}

static value_t generate_schema(world_t *world) {
    static const char *const analyzers[] = {"standard", "english"};
    static const char *const parameters[] = {"{}", "{'k1':0.9,'b':0.4}", "{'k1':0,'b':1}",
                                             "{'k1':20,'b':0}", "{'b':1}"};
    value_t fields = test_json("{'v':{'type':'vector','dimensions':%u,'metric':'%s'},"
                               "'year':{'type':'int'}}",
                               world->shape.dimensions, world->shape.metric);
    for (size_t i = 0; i < COUNT_OF(TEXT_FIELDS); i++) {
        const char *analyzer = PICK(world, analyzers);
        value_t field = test_json("{'type':'text','analyzer':'%s'}", analyzer);
        value_add(&field, "positions", value_bool(i == 0 || chance(world, 0.6)), &world->arena);
        value_add(&field, "keyword", value_bool(i == 0 && world->shape.columns), &world->arena);
        value_add(&fields, TEXT_FIELDS[i], field, &world->arena);
    }
    if (world->shape.columns) {
        declare_columns(world, &fields);
    }
    value_t schema = value_object();
    value_add(&schema, "fields", fields, &world->arena);
    value_add(&schema, "bm25", test_json("%s", PICK(world, parameters)), &world->arena);
    static const char *const titles[] = {"'title'", "'title'", "'body'", "null"};
    value_add(&schema, "title", test_json("%s", PICK(world, titles)), &world->arena);
    if (chance(world, 0.5)) {
        value_add(&schema, "synonyms", generate_synonyms(world), &world->arena);
    }
    return schema;
}

world_t world_new(world_shape_t shape, random_t random) {
    static const uint32_t vocabularies[] = {8, 40, 400};
    world_t world = {.shape = shape, .random = random};
    world.schema = generate_schema(&world);
    world.documents = arena_array(&world.arena, value_t, shape.ids);
    world.vocabulary = PICK(&world, vocabularies);
    return world;
}

void world_free(world_t *world) {
    arena_free(&world->arena);
}

/* Their order by bytes is not that of their numbers, and some differ only late or past ASCII. */
static value_t id_of(world_t *world, uint32_t number) {
    static const char *const prefixes[] = {"", "", "a/long/shared/prefix/", "é", "Z"};
    return value_text(
        arena_printf(&world->arena, "%s%u", prefixes[number % COUNT_OF(prefixes)], number));
}

/* Early words are far more common, and some are one word to a stemmer and two without. A few
 * are joined names, codes or neighbouring ideographs, mostly made of the common ones. */
value_t generate_text(world_t *world, uint32_t words) {
    static const char *const common[] = {"the", "run", "Running", "café", "runs", "CAFE", "猫"};
    static const char *const joined[] = {
        "the.runRunning", "run_run", "run-s", "W-7", "l’café", "theRun", "therun",
        "猫犬",           "犬猫",    "C++",   "c",   "🚀",      "w8w9"};
    buffer_t text = {0};
    for (uint32_t i = 0; i < words; i++) {
        uint32_t word = below(world, 1 + below(world, 1 + below(world, world->vocabulary)));
        if (chance(world, 0.08)) {
            buffer_printf(&text, "%s ", PICK(world, joined));
        } else if (word < COUNT_OF(common)) {
            buffer_printf(&text, "%s ", common[word]);
        } else {
            buffer_printf(&text, "w%u, ", word);
        }
    }
    buffer_append_byte(&text, '?');
    value_t value = value_text(arena_copy(&world->arena, buffer_slice(&text)));
    buffer_free(&text);
    return value;
}

static value_t generate_text_field(world_t *world) {
    /* Where there may be highlights, each value is short enough to be one snippet. */
    uint32_t longest = world->shape.columns ? 60 : 300;
    if (chance(world, 0.03)) {
        return (value_t){0};
    }
    if (chance(world, 0.9)) {
        return generate_text(world, below(world, chance(world, 0.01) ? longest : 7));
    }
    value_t texts = value_array();
    for (uint32_t count = below(world, 4); count; count--) {
        value_append(&texts, generate_text(world, below(world, 4)), &world->arena);
    }
    return texts;
}

/* Roughly normal. */
static double generate_number(world_t *world) {
    double sum = random_unit(&world->random);
    sum += random_unit(&world->random);
    return 2 * (sum + random_unit(&world->random)) - 3;
}

typedef enum { USUAL, COPY, NEAR_COPY, NEIGHBOUR, WHOLE, TINY, VAST, ASIDE } vector_kind_t;

static float generate_coordinate(world_t *world, vector_kind_t kind, size_t i, float earlier) {
    double spread = generate_number(world) / (double)(1 + i % 7);
    switch (kind) {
    case COPY:
        return earlier;
    case NEAR_COPY:
        return earlier != 0 && chance(world, 0.3) ? nextafterf(earlier, INFINITY) : earlier;
    case NEIGHBOUR:
        return (float)(earlier + spread / 100);
    case WHOLE:
        return (float)(i == 0 ? 1 : below(world, 2));
    case TINY:
        return (float)(spread * 1e-6);
    case VAST:
        return (float)(spread * 300 - world->shape.offset);
    case ASIDE:
        /* Mostly along the directions in which usual vectors vary least: a code's later parts.
         * For two such vectors, the bound on the parts not yet read is tight. */
        return (float)(world->shape.offset + (i % 7 == 6 || i == 0 ? 9 + spread : 0));
    case USUAL:
        break;
    }
    return (float)(world->shape.offset + spread);
}

/* The first batch has only the kinds up to NEIGHBOUR, and trains the codec. */
static vector_kind_t choose_kind(world_t *world) {
    uint32_t kinds = world->batches ? ASIDE + 1 : NEIGHBOUR + 1;
    return world->vector_count && chance(world, 0.5) ? below(world, kinds) : USUAL;
}

static value_t generate_vector(world_t *world, vector_kind_t kind) {
    /* Early vectors are copied most, which makes large groups of ties. */
    const value_t *earlier =
        kind
            ? &world->vectors[below(world, 1 + below(world, 1 + below(world, world->vector_count)))]
            : NULL;
    value_t vector = value_sized(VALUE_ARRAY, world->shape.dimensions, &world->arena);
    for (size_t i = 0; i < vector.count; i++) {
        float copied = earlier ? (float)earlier->items[i].real : 0;
        vector.items[i] = value_float(generate_coordinate(world, kind, i, copied));
    }
    arena_push(&world->arena, world->vectors, world->vector_count, vector);
    return vector;
}

static value_t generate_vector_field(world_t *world) {
    if (chance(world, world->shape.columns ? 0.75 : 0.95)) {
        return generate_vector(world, choose_kind(world));
    }
    value_t vectors = value_array();
    for (uint32_t count = 1 + below(world, 3); count; count--) {
        value_append(&vectors, generate_vector(world, choose_kind(world)), &world->arena);
    }
    return vectors;
}

value_t generate_query_vector(world_t *world) {
    bool aside = world->vector_count && chance(world, 0.3);
    return generate_vector(world, aside ? ASIDE : choose_kind(world));
}

static value_t generate_document(world_t *world, uint32_t number) {
    arena_t *arena = &world->arena;
    value_t document = value_object();
    value_add(&document, "id", id_of(world, number), arena);
    const value_t *twin = &world->documents[below(world, 1 + below(world, world->shape.ids))];
    if (twin->kind == VALUE_OBJECT && chance(world, 0.25)) {
        for (size_t i = 1; i < twin->count; i++) {
            value_add_member(&document, twin->members[i].key, twin->members[i].value, arena);
        }
        return document;
    }
    for (size_t i = 0; i < COUNT_OF(TEXT_FIELDS); i++) {
        if (chance(world, (world->shape.terse ? 0.1 : 0.9) / (double)(1 + i * i))) {
            value_add(&document, TEXT_FIELDS[i], generate_text_field(world), arena);
        }
    }
    if (chance(world, 0.97)) {
        value_add(&document, "v", generate_vector_field(world), arena);
    }
    if (chance(world, 0.5)) {
        value_add(&document, "year", value_int(1990 + below(world, 30)), arena);
    }
    if (world->shape.columns) {
        generate_columns(world, &document);
    }
    return document;
}

value_t world_write(world_t *world, double share) {
    value_t documents = value_array();
    if (world->shape.columns && world->batches == 1) {
        widen_columns(world);
    }
    uint32_t certain = below(world, world->shape.ids);
    for (uint32_t number = 0; number < world->shape.ids; number++) {
        if (number == certain || chance(world, share)) {
            world->documents[number] = generate_document(world, number);
            value_append(&documents, world->documents[number], &world->arena);
        }
    }
    world->batches++;
    return documents;
}

value_t world_delete(world_t *world, double share) {
    value_t ids = value_array();
    for (uint32_t number = 0; number < world->shape.ids; number++) {
        if (chance(world, share)) {
            world->documents[number] = (value_t){0};
            value_append(&ids, id_of(world, number), &world->arena);
        }
    }
    return ids;
}

void world_delete_hits(world_t *world, const value_t *hits) {
    for (size_t i = 0; i < hits->count; i++) {
        const char *id = value_get(&hits->items[i], "id")->text.data;
        world->documents[strtoul(strpbrk(id, "0123456789"), NULL, 10)] = (value_t){0};
    }
}

value_t world_live_documents(world_t *world) {
    value_t documents = value_array();
    for (uint32_t number = 0; number < world->shape.ids; number++) {
        if (world->documents[number].kind == VALUE_OBJECT) {
            value_append(&documents, world->documents[number], &world->arena);
        }
    }
    return documents;
}
