/* A random collection, changes to it, and requests about it, all as JSON. It is built to be hard:
 * few words and copied documents make ties, and its vectors come in clusters, near-duplicates and
 * kinds that a codec trained on the first batch has never seen. */
#pragma once

#include "tests/support/support.h"

typedef struct {
    uint32_t ids; /* how many there can be */
    uint32_t dimensions;
    const char *metric;
    double offset; /* of the vectors from the origin, in units of their spread */
    bool terse;    /* leaves out most text, so that many rows are cheap */
    bool columns;  /* adds fields of every other type, for world_search */
} world_shape_t;

typedef struct {
    world_shape_t shape;
    random_t random;
    arena_t arena; /* holds all that is generated */
    value_t schema;
    value_t *documents; /* by the number of their id; null if not live */
    uint32_t vocabulary;
    uint32_t batches;
    value_t *vectors; /* all so far */
    size_t vector_count;
    bool
        has_other_vectors; /* in fields that the schema lacks, so that a search must name its own */
} world_t;

typedef enum { ASK_WORDS, ASK_VECTOR, ASK_EVERYTHING, ASK_QUERY, ASK_HYBRID, ASK_KINDS } ask_t;

world_t world_new(world_shape_t shape, random_t random);
void world_free(world_t *world);

/* These change the world, and return the documents or ids that a database needs to follow it. Each
 * touches about `share` of all ids, live or not. */
value_t world_write(world_t *world, double share);
value_t world_delete(world_t *world, double share);
/* Deletes the documents of these hits. */
void world_delete_hits(world_t *world, const value_t *hits);

value_t world_live_documents(world_t *world);

/* A request for one page of what is asked, and no more. It can be sent as it is, unless it asks a
 * query. */
value_t world_request(world_t *world, ask_t ask);
/* A request with any of the keys but `k`. Its `filter` is a tree, and so is its `query`: see
 * generator_query.c. */
value_t world_search(world_t *world, ask_t ask);
value_t world_filter(world_t *world);
uint32_t world_page_size(world_t *world);
/* One of the ways to send such a request. */
value_t world_spell(world_t *world, const value_t *request);

/* `usual` times TUTTI_ROUNDS, which is 1 unless it is set. */
uint64_t world_rounds(uint64_t usual);

static inline uint32_t below(world_t *world, size_t bound) {
    return random_below(&world->random, (uint32_t)bound);
}

static inline bool chance(world_t *world, double probability) {
    return random_unit(&world->random) < probability;
}
