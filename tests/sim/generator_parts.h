/* What the files of the generator share. */
#pragma once

#include "tests/sim/generator.h"

#define PICK(world, array) ((array)[below(world, COUNT_OF(array))])

static inline value_t text_of(const char *text) {
    return value_text(slice_of(text));
}

/* generator.c. The first text field always has positions. */
extern const char *const TEXT_FIELDS[3];
value_t generate_text(world_t *world, uint32_t words);
value_t generate_query_vector(world_t *world);

/* generator_columns.c */
enum {
    COLUMNS_KEYWORD = 1,
    COLUMNS_INT = 2,
    COLUMNS_FLOAT = 4,
    COLUMNS_BOOL = 8,
    COLUMNS_DATE = 16,
    COLUMNS_GEO = 32,
    COLUMNS_NUMBER = COLUMNS_INT | COLUMNS_FLOAT,
    COLUMNS_ORDERED = COLUMNS_KEYWORD | COLUMNS_NUMBER | COLUMNS_BOOL | COLUMNS_DATE,
};

typedef struct {
    const char *name;
    unsigned kind;
    value_t (*generate)(world_t *world); /* one value, of the kind that documents have there */
} world_column_t;

void declare_columns(world_t *world, value_t *fields);
/* Turns an int field of the schema into a float field. */
void widen_columns(world_t *world);
void generate_columns(world_t *world, value_t *document);
/* A column of one of these kinds. */
const world_column_t *pick_column(world_t *world, unsigned kinds);

/* Perhaps adds `boost` and `min_score`, and perhaps makes the `text` a value. */
void generate_boosts(world_t *world, value_t *request);

void spell_filter(world_t *world, const value_t *filter, buffer_t *out);

/* `fields` is the request's array, which may be empty. */
value_t generate_query(world_t *world, const value_t *fields);
void spell_query(world_t *world, const value_t *query, buffer_t *out);

/* `depth` is how many levels of buckets may lie above the last figures. */
value_t generate_aggregations(world_t *world, unsigned depth);
