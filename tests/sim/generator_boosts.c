/* Boosts, `min_score`, and texts that are a document's id or value. */
#include <inttypes.h>

#include "tests/sim/generator_parts.h"

static value_t generate_half_life(world_t *world, unsigned kind) {
    static const char *const times[] = {"90s", "1.5h", "1d", "30d", "2w", "100y"};
    static const char *const distances[] = {"500m", "5km", "30km", "3000mi"};
    static const double numbers[] = {0.25, 1, 7, 1e12};
    return kind == COLUMNS_DATE  ? text_of(PICK(world, times))
           : kind == COLUMNS_GEO ? text_of(PICK(world, distances))
                                 : value_float(PICK(world, numbers));
}

static value_t generate_boost(world_t *world) {
    static const double weights[] = {0, 0.01, 0.5, 3, 1000000};
    arena_t *arena = &world->arena;
    value_t boost = value_object();
    if (chance(world, 0.25)) {
        value_add(&boost, "filter", world_filter(world), arena);
    } else {
        const world_column_t *column =
            pick_column(world, COLUMNS_NUMBER | COLUMNS_DATE | COLUMNS_GEO);
        value_add(&boost, "field", text_of(column->name), arena);
        bool has_origin = column->kind == COLUMNS_GEO || chance(world, 0.3);
        if (has_origin) {
            value_add(&boost, "origin", column->generate(world), arena);
        }
        if (has_origin || chance(world, 0.2)) {
            value_add(&boost, "half_life", generate_half_life(world, column->kind), arena);
        }
    }
    if (chance(world, 0.6)) {
        value_add(&boost, "weight", value_float(PICK(world, weights)), arena);
    }
    return boost;
}

static value_t generate_typed_value(world_t *world) {
    const value_t *id = value_get(&world->documents[below(world, world->shape.ids)], "id");
    value_t value = id && chance(world, 0.3)
                        ? *id
                        : pick_column(world, COLUMNS_KEYWORD | COLUMNS_INT)->generate(world);
    return value.kind == VALUE_INT
               ? value_text(arena_printf(&world->arena, " %" PRId64, value.integer))
               : value;
}

void generate_boosts(world_t *world, value_t *request) {
    static const double least_scores[] = {-1, 0, 0.02, 0.5, 1, 4};
    arena_t *arena = &world->arena;
    value_t *text = (value_t *)value_get(request, "text");
    if (text && chance(world, 0.25)) {
        *text = generate_typed_value(world);
    }
    bool is_vector_alone = value_get(request, "vector") && !text && !value_get(request, "query");
    if (!is_vector_alone && chance(world, 0.4)) {
        value_t boosts = value_array();
        for (uint32_t count = chance(world, 0.7) ? 1 : below(world, 4); count; count--) {
            value_append(&boosts, generate_boost(world), arena);
        }
        value_add(request, "boost", boosts, arena);
    }
    if (chance(world, 0.15)) {
        value_add(request, "min_score", value_float(PICK(world, least_scores)), arena);
    }
}
