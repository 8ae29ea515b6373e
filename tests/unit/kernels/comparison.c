#include "tests/unit/kernels/comparison.h"

#include <math.h>
#include <stdbool.h>

#include "core/base/bits.h"
#include "core/base/memory.h"

/* Inputs are on the heap at their exact sizes, where a sanitizer sees any read past the end. */
static float *random_floats(random_t *random, size_t count, float magnitude) {
    float *numbers = zalloc_array(count, sizeof *numbers);
    for (size_t i = 0; i < count; i++) {
        float spread = (float)(1 << random_below(random, 20));
        numbers[i] = (float)(random_unit(random) - 0.5) * magnitude / spread;
    }
    return numbers;
}

static bool same_bits(const void *a, const void *b, size_t size) {
    return memcmp(a, b, size) == 0;
}

static bool sums_agree(const kernels_t *kernels, random_t *random, size_t count) {
    static const float MAGNITUDES[] = {1, 1e-30F, 1e18F, 1e-38F};
    float magnitude = MAGNITUDES[random_below(random, COUNT_OF(MAGNITUDES))];
    float *a = random_floats(random, count + 1, magnitude);
    float *b = random_floats(random, count, magnitude);
    double found[4] = {kernels->dot(a + 1, b, count), kernels->squared_distance(a + 1, b, count)};
    found[2] = kernels->dot_and_squares(a + 1, b, count, &found[3]);
    double expected[] = {KERNELS_SCALAR.dot(a + 1, b, count),
                         KERNELS_SCALAR.squared_distance(a + 1, b, count),
                         KERNELS_SCALAR.dot(a + 1, b, count), KERNELS_SCALAR.dot(b, b, count)};
    free(a);
    free(b);
    return same_bits(found, expected, sizeof found);
}

static bool products_agree(const kernels_t *kernels, random_t *random) {
    size_t rows = random_below(random, 11);
    size_t inner = random_below(random, 50);
    size_t columns = (size_t)(1 + random_below(random, 3)) * UNIT_COORDINATES;
    float *left = random_floats(random, rows * inner, 1);
    float *right = random_floats(random, inner * columns, 1);
    random_t again = *random;
    float *found = random_floats(random, rows * columns, 1);
    float *expected = random_floats(&again, rows * columns, 1);
    kernels->multiply(left, right, rows, inner, columns, found);
    KERNELS_SCALAR.multiply(left, right, rows, inner, columns, expected);
    bool same = same_bits(found, expected, rows * columns * sizeof *found);
    free(left);
    free(right);
    free(found);
    free(expected);
    return same;
}

enum { MOST_TILES = 2, MOST_VECTORS = MOST_TILES * TILE_VECTORS + 22 };

typedef struct {
    uint32_t vectors[MOST_VECTORS + SIFT_GROUP];
    float estimates[MOST_VECTORS + SIFT_GROUP];
    float slacks[MOST_VECTORS + SIFT_GROUP];
    float bounds[MOST_VECTORS + SIFT_GROUP];
    size_t count;
} stored_list_t;

static shortlist_t shortlist_of(stored_list_t *stored) {
    return (shortlist_t){stored->count, stored->vectors, stored->estimates, stored->slacks,
                         stored->bounds};
}

static stored_list_t random_list(random_t *random, uint32_t vectors) {
    static const double DENSITIES[] = {1, 1, 0.95, 0.5, 0.1};
    double density = DENSITIES[random_below(random, COUNT_OF(DENSITIES))];
    stored_list_t list = {0};
    for (uint32_t vector = 0; vector < vectors; vector++) {
        if (random_unit(random) < density) {
            list.estimates[list.count] = (float)(random_unit(random) - 0.5);
            list.slacks[list.count] = (float)random_unit(random);
            list.vectors[list.count++] = vector;
        }
    }
    return list;
}

static stored_list_t sifted(const kernels_t *kernels, const part_query_t *query,
                            const part_codes_t *part, float threshold, stored_list_t stored) {
    shortlist_t list = shortlist_of(&stored);
    int32_t sums[MOST_VECTORS + SIFT_GROUP] = {0};
    if (list.count) {
        kernels->correlate(query, part, list.vectors, list.count, sums);
    }
    kernels->sift(query, part, (summed_t){list.count, list.vectors, sums}, threshold, &list);
    stored.count = list.count;
    return stored;
}

static bool lists_agree(const stored_list_t *a, const stored_list_t *b) {
    return a->count == b->count && same_bits(a->vectors, b->vectors, a->count * sizeof(uint32_t)) &&
           same_bits(a->estimates, b->estimates, a->count * sizeof(float)) &&
           same_bits(a->slacks, b->slacks, a->count * sizeof(float)) &&
           same_bits(a->bounds, b->bounds, a->count * sizeof(float));
}

/* With no threshold, and then with one that ties with a bound. */
static bool thresholds_agree(const kernels_t *kernels, const part_query_t *query,
                             const part_codes_t *part, stored_list_t list, random_t *random) {
    stored_list_t all = sifted(&KERNELS_SCALAR, query, part, -INFINITY, list);
    stored_list_t all_found = sifted(kernels, query, part, -INFINITY, list);
    uint32_t tied = random_below(random, (uint32_t)all.count);
    stored_list_t some = sifted(&KERNELS_SCALAR, query, part, all.bounds[tied], list);
    stored_list_t some_found = sifted(kernels, query, part, all.bounds[tied], list);
    return all.count == list.count && lists_agree(&all, &all_found) &&
           lists_agree(&some, &some_found);
}

/* The high vectors stay in place, and the low ones follow some others. */
static bool splits_agree(const kernels_t *kernels, random_t *random) {
    stored_list_t highs[2] = {random_list(random, random_below(random, MOST_VECTORS - 5))};
    for (size_t i = 0; i < highs->count; i++) {
        highs->bounds[i] =
            random_below(random, 50) ? highs->estimates[i] + highs->slacks[i] : INFINITY;
    }
    highs[1] = highs[0];
    stored_list_t lows[2] = {{.count = 5}, {.count = 5}};
    split_t how = {highs->bounds[0], random_below(random, 4) ? highs->estimates[1] : -INFINITY,
                   random_below(random, 2) ? 0.1F : 0};
    for (size_t i = 0; i < 2; i++) {
        shortlist_t list = shortlist_of(&highs[i]);
        shortlist_t high = list;
        shortlist_t low = shortlist_of(&lows[i]);
        high.count = 0;
        (i ? kernels : &KERNELS_SCALAR)->split(list, how, &high, &low);
        highs[i].count = high.count;
        lows[i].count = low.count;
    }
    return lists_agree(&highs[0], &highs[1]) && lists_agree(&lows[0], &lows[1]);
}

static bfloat_t random_bfloat(random_t *random) {
    return (bfloat_t)(0x3e00 + random_below(random, 0x200)); /* from 1/8 to 2 */
}

/* With `padding` more bytes. Each bit is set with the chance `density`. */
static void *random_bits(random_t *random, size_t bytes, size_t padding, double density) {
    uint8_t *bits = zalloc(bytes + padding + !(bytes + padding));
    for (size_t bit = 0; bit < 8 * bytes; bit++) {
        bits[bit / 8] |= (uint8_t)((random_unit(random) < density) << bit % 8);
    }
    return bits;
}

static double random_density(random_t *random) {
    static const double DENSITIES[] = {0, 0.002, 0.05, 0.5, 0.95, 1};
    return DENSITIES[random_below(random, COUNT_OF(DENSITIES))];
}

/* An `extreme` coordinate other than 0 meets the highest level everywhere, to test for overflow. */
static part_query_t random_query(random_t *random, size_t units, int extreme) {
    int8_t *coordinates = zalloc_array(units, UNIT_COORDINATES);
    part_query_t query = {coordinates, units, 0, 1e-4F, 0.3F, 0.01F, 0.7F, -0.9F};
    query.residual += (float)random_unit(random);
    for (size_t i = 0; i < units * UNIT_COORDINATES; i++) {
        coordinates[i] = (int8_t)(extreme ? extreme : (int)random_below(random, 255) - 127);
        query.bias += LEVEL_MOST * coordinates[i];
    }
    return query;
}

static part_codes_t random_part(random_t *random, size_t vectors, size_t units, bool is_first,
                                int extreme) {
    uint8_t *codes = zalloc_array(vectors * units, UNIT_BYTES);
    for (size_t i = 0; i < vectors * units * UNIT_BYTES; i++) {
        codes[i] = extreme ? UINT8_MAX : (uint8_t)random_next(random);
    }
    part_shape_t *shapes = zalloc_array(vectors, sizeof *shapes);
    for (size_t i = 0; i < vectors; i++) {
        shapes[i].scale = random_bfloat(random);
        shapes[i].residual = random_bfloat(random);
        shapes[i].length = random_bfloat(random);
        shapes[i].rest = random_bfloat(random);
    }
    return (part_codes_t){codes, shapes, is_first ? random_floats(random, vectors, 1) : NULL};
}

static void part_free(part_codes_t part) {
    free((void *)part.codes);
    free((void *)part.shapes);
    free((void *)part.offsets);
}

/* Leads must give the estimates that sifting the first part gives. */
static bool leads_agree(const kernels_t *kernels, const part_query_t *query,
                        const part_codes_t *part, uint32_t vectors, stored_list_t list) {
    size_t code_bytes = query->units * UNIT_BYTES;
    uint8_t *leads = zalloc_array(vectors, lead_bytes(query->units));
    for (size_t i = 0; i < vectors; i++) {
        uint8_t *lead = leads + i * lead_bytes(query->units);
        memcpy(lead, part->codes + i * code_bytes, code_bytes);
        memcpy(lead + code_bytes, &(lead_factors_t){part->shapes[i], part->offsets[i]},
               sizeof(lead_factors_t));
    }
    float found[MOST_VECTORS + 4] = {0};
    kernels->estimate_leads(query, leads, list.vectors, list.count, found);
    free(leads);
    stored_list_t expected = sifted(&KERNELS_SCALAR, query, part, -INFINITY, list);
    return same_bits(found, expected.estimates, list.count * sizeof *found);
}

static bool sifts_agree(const kernels_t *kernels, random_t *random, size_t units, int extreme) {
    uint32_t vectors = 1 + random_below(random, units > 8 ? 20 : MOST_VECTORS);
    part_query_t query = random_query(random, units, extreme);
    part_codes_t part = random_part(random, vectors, units, random_below(random, 2), extreme);
    stored_list_t list = random_list(random, vectors);
    bool same = thresholds_agree(kernels, &query, &part, list, random) &&
                (!part.offsets || leads_agree(kernels, &query, &part, vectors, list));
    free((void *)query.coordinates);
    part_free(part);
    return same;
}

/* What sifting each part in turn makes of a query's admitted vectors, with no threshold. */
static stored_list_t sifted_run(const code_run_t *run, const sweep_query_t *query) {
    stored_list_t list = {0};
    for (uint32_t i = 0; i < run->tiles * TILE_VECTORS; i++) {
        list.vectors[list.count] = i;
        list.count += !query->admitted || bitset_test(query->admitted, i);
    }
    for (size_t part = 0; part < query->part_count; part++) {
        list = sifted(&KERNELS_SCALAR, &query->parts[part], &run->parts[part], -INFINITY, list);
    }
    return list;
}

/* Keeps the vectors that reach the bound of one of them, which it returns, and numbers them from
 * `first`. */
static float keep_some(stored_list_t *list, uint32_t first, random_t *random) {
    float threshold = list->bounds[random_below(random, (uint32_t)list->count + 1)];
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        list->vectors[kept] = list->vectors[i] + first;
        list->estimates[kept] = list->estimates[i];
        list->slacks[kept] = list->slacks[i];
        list->bounds[kept] = list->bounds[i];
        kept += list->bounds[i] >= threshold;
    }
    list->count = kept;
    return threshold;
}

static bool sweeps_agree(const kernels_t *kernels, random_t *random, size_t count,
                         size_t most_units, int extreme) {
    enum { PARTS = 3 };
    struct {
        part_query_t parts[PARTS];
        stored_list_t expected;
        stored_list_t found;
    } *all = zalloc_array(count, sizeof *all);
    code_run_t run = {.first = TILE_VECTORS * random_below(random, 1000),
                      .tiles = extreme ? 1 : 1 + random_below(random, MOST_TILES)};
    for (size_t part = 0; part < PARTS; part++) {
        size_t units = part ? 1 + random_below(random, 2) : most_units;
        run.parts[part] = random_part(random, run.tiles * TILE_VECTORS, units, part == 0, extreme);
        for (size_t q = 0; q < count; q++) {
            all[q].parts[part] = random_query(random, units, extreme);
        }
    }
    sweep_query_t queries[MOST_SHARED_QUERIES];
    for (size_t q = 0, parts = PARTS; q < count; q++) {
        parts -= parts > 1 && random_below(random, (uint32_t)count + 1) == 0;
        queries[q] = (sweep_query_t){all[q].parts, parts, .list = shortlist_of(&all[q].found)};
        if (random_below(random, 2)) {
            queries[q].admitted = random_bits(random, 8 * run.tiles, 0, random_density(random));
        }
        all[q].expected = sifted_run(&run, &queries[q]);
        queries[q].threshold = keep_some(&all[q].expected, run.first, random);
    }
    kernels->sweep(&run, queries, count);
    bool same = true;
    for (size_t q = 0; q < count; q++) {
        all[q].found.count = queries[q].list.count;
        same = same && lists_agree(&all[q].expected, &all[q].found);
        free((void *)queries[q].admitted);
        for (size_t part = 0; part < PARTS; part++) {
            free((void *)all[q].parts[part].coordinates);
        }
    }
    for (size_t part = 0; part < PARTS; part++) {
        part_free(run.parts[part]);
    }
    free(all);
    return same;
}

/* With `extreme`, every entry is the largest. */
static bool sign_sweeps_agree(const kernels_t *kernels, random_t *random, size_t lines,
                              bool extreme) {
    uint8_t *tables = zalloc_array(lines, 32);
    for (size_t i = 0; i < 32 * lines; i++) {
        tables[i] =
            (uint8_t)(extreme ? SIGN_ENTRY_MOST : random_below(random, SIGN_ENTRY_MOST + 1));
    }
    sign_query_t query = {(const void *)tables, lines, 0.003F, -0.7F, 0.9F};
    size_t tiles = 1 + random_below(random, MOST_TILES);
    uint8_t *bytes = zalloc_array(tiles, sign_tile_bytes(lines));
    for (size_t i = 0; i < tiles * sign_tile_bytes(lines); i++) {
        bytes[i] = (uint8_t)random_next(random);
    }
    uint64_t *admitted = random_bits(random, 8 * tiles, 0, extreme ? 1 : random_density(random));
    stored_list_t expected = {0};
    for (uint32_t i = 0; i < tiles * TILE_VECTORS; i++) {
        uint8_t *tile = bytes + i / TILE_VECTORS * sign_tile_bytes(lines);
        ((sign_factors_t *)tile)->offsets[i % TILE_VECTORS] = (float)random_unit(random);
        ((sign_factors_t *)tile)->scales[i % TILE_VECTORS] = random_bfloat(random);
        expected.vectors[expected.count] = i;
        expected.estimates[expected.count] = expected.bounds[expected.count] =
            sign_bound(&query, sign_code_in_tile(tile, i));
        expected.count += bitset_test(admitted, i);
    }
    sign_run_t run = {TILE_VECTORS * random_below(random, 1000), tiles, bytes, admitted};
    stored_list_t found = {0};
    shortlist_t list = shortlist_of(&found);
    kernels->sweep_signs(&query, &run, keep_some(&expected, run.first, random), &list);
    found.count = list.count;
    free(tables);
    free(bytes);
    free(admitted);
    return lists_agree(&expected, &found);
}

static bool translations_agree(const kernels_t *kernels, random_t *random) {
    size_t groups = random_below(random, 4);
    uint8_t *nibbles = random_bits(random, groups * NIBBLE_GROUP / 2 + 1, 0, 0.5);
    uint8_t *table = random_bits(random, 16, 0, 0.5);
    uint8_t found[3 * NIBBLE_GROUP] = {0};
    uint8_t expected[3 * NIBBLE_GROUP] = {0};
    kernels->translate(nibbles + 1, groups, table, found);
    KERNELS_SCALAR.translate(nibbles + 1, groups, table, expected);
    free(nibbles);
    free(table);
    return same_bits(found, expected, sizeof found);
}

/* Looks bytes up in a table of which some slices are flat, and adds them to sums. */
static bool look_ups_agree(const kernels_t *kernels, random_t *random) {
    enum { MOST_WORDS = 3 };
    size_t words = random_below(random, MOST_WORDS + 1);
    uint8_t *indexes = random_bits(random, 64 * words + 1, 0, 0.5);
    uint8_t *table = random_bits(random, 256, 0, 0.5);
    double flat_share = random_density(random);
    for (size_t i = 0; i < 256; i += TABLE_SLICE) {
        if (random_unit(random) < flat_share) {
            memset(table + i, table[i], TABLE_SLICE - random_below(random, 2));
        }
    }
    uint8_t found[64 * MOST_WORDS] = {0};
    uint8_t expected[64 * MOST_WORDS] = {0};
    kernels->look_up(indexes + 1, words, table, found);
    KERNELS_SCALAR.look_up(indexes + 1, words, table, expected);
    bool same = same_bits(found, expected, sizeof found);
    kernels->add_bytes(indexes + 1, words, found);
    KERNELS_SCALAR.add_bytes(indexes + 1, words, expected);
    free(indexes);
    free(table);
    return same && same_bits(found, expected, sizeof found);
}

static bool spreads_agree(const kernels_t *kernels, random_t *random) {
    enum { MOST_WORDS = 5 };
    size_t words = random_below(random, MOST_WORDS + 1);
    uint8_t *bits = random_bits(random, 8 * words + 1, 0, random_density(random));
    size_t count = 0;
    for (size_t i = 1; i <= 8 * words; i++) {
        count += (size_t)__builtin_popcount(bits[i]);
    }
    uint8_t *bytes = random_bits(random, count, BITS_PADDING, 0.5);
    uint8_t *found = random_bits(random, 64 * words, 0, 0.5);
    uint8_t expected[64 * MOST_WORDS];
    memcpy(expected, found, 64 * words);
    kernels->spread(bits + 1, words, bytes, found);
    KERNELS_SCALAR.spread(bits + 1, words, bytes, expected);
    bool same = same_bits(found, expected, 64 * words);
    free(bits);
    free(bytes);
    free(found);
    return same;
}

static bool bitsets_agree(const kernels_t *kernels, random_t *random) {
    enum { MOST_WORDS = 130 };
    size_t words = random_below(random, random_below(random, 8) ? 4 : MOST_WORDS + 1);
    uint8_t *bytes = random_bits(random, 64 * words, 0, random_density(random));
    uint64_t *mask = random_bits(random, 8 * words, 0, random_density(random));
    uint8_t least = (uint8_t[]){0, 1, 127, 128, 200, 255}[random_below(random, 6)];
    uint64_t expected[MOST_WORDS];
    size_t count = KERNELS_SCALAR.reaching(bytes, words, least, mask, expected);
    uint32_t *rows = zalloc_array(count + BITS_PADDING, sizeof *rows);
    uint32_t *expected_rows = zalloc_array(count + 1, sizeof *rows);
    bool same = kernels->reaching(bytes, words, least, mask, mask) == count &&
                same_bits(mask, expected, 8 * words) && kernels->count_bits(mask, words) == count &&
                kernels->list_bits(mask, words, 640, rows) == count &&
                KERNELS_SCALAR.list_bits(mask, words, 640, expected_rows) == count &&
                same_bits(rows, expected_rows, count * sizeof *rows);
    free(bytes);
    free(mask);
    free(rows);
    free(expected_rows);
    return same;
}

/* The stored ranks are random, as those of a crafted file may be. */
static bool ranks_agree(const kernels_t *kernels, random_t *random) {
    enum { WORDS = 3, ROWS = 64 * WORDS };
    uint8_t *words = random_bits(random, ROWS / 8 + 1, 0, random_density(random));
    uint8_t *ranks = random_bits(random, 4 * WORDS + 1, 0, random_density(random));
    ranked_bits_t bits = {words + 1, ranks + 1,
                          (uint32_t)random_next(random) >> random_below(random, 32)};
    uint32_t rows[ROWS];
    for (uint32_t row = 0; row < ROWS; row++) {
        rows[row] = row;
    }
    uint32_t found[ROWS];
    uint32_t expected[ROWS];
    kernels->rank(&bits, rows, ROWS, found);
    KERNELS_SCALAR.rank(&bits, rows, ROWS, expected);
    free(words);
    free(ranks);
    return same_bits(found, expected, sizeof found);
}

const char *kernels_difference(const kernels_t *kernels, random_t *random) {
    for (size_t round = 0; round < 100; round++) {
        if (!sums_agree(kernels, random, round) || !sums_agree(kernels, random, 4096 - round)) {
            return "dot or squared_distance";
        }
        if (!products_agree(kernels, random)) {
            return "multiply";
        }
        if (!sifts_agree(kernels, random, 1 + round % 7, 0) || !splits_agree(kernels, random)) {
            return "correlate, sift or split";
        }
        if (round < 20 && (!sweeps_agree(kernels, random, 1 + round % 10, 1 + round % 7, 0) ||
                           !sign_sweeps_agree(kernels, random, 8 * (1 + round % 7), false))) {
            return "sweep or sweep_signs";
        }
        if (!translations_agree(kernels, random) || !spreads_agree(kernels, random)) {
            return "translate or spread";
        }
        if (!look_ups_agree(kernels, random)) {
            return "look_up or add_bytes";
        }
        if (!bitsets_agree(kernels, random) || !ranks_agree(kernels, random)) {
            return "reaching, count_bits, list_bits or rank";
        }
    }
    if (!sweeps_agree(kernels, random, MOST_SHARED_QUERIES, 1, 0) ||
        !sweeps_agree(kernels, random, 1, 64, 127) || !sweeps_agree(kernels, random, 4, 64, -127) ||
        !sign_sweeps_agree(kernels, random, 512, true)) {
        return "sweep or sweep_signs, at their limits";
    }
    bool same = sifts_agree(kernels, random, 64, 0) && sifts_agree(kernels, random, 64, 127) &&
                sifts_agree(kernels, random, 64, -127);
    return same ? NULL : "correlate or sift, on the widest part";
}
