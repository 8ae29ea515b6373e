/* Matches a block of rows at a time. Each operand gets only the rows that are still undecided. */
#include "core/base/bits.h"
#include "core/search/filter/segment_filter.h"

enum {
    EFFORT_TRACING = 16, /* of mapping values back to the rows that hold them */
    EFFORT_MOST_INTERVALS = 128,
    EFFORT_DISTANCE = 1, /* of one point */
    EFFORT_STORED_ROW = 10,
    STORED_BYTES_PER_EFFORT = 100,
};

static void subtract(block_bits_t *bits, const block_bits_t *others) {
    for (size_t i = 0; i < PLANES_BLOCK_WORDS; i++) {
        bits->words[i] &= ~others->words[i];
    }
}

typedef struct {
    const filter_node_t *node;
    uint64_t *effort;
} value_test_t;

static void test_values(const void *context, uint64_t block, block_bits_t *values) {
    const value_test_t *test = context;
    const filter_node_t *node = test->node;
    uint32_t kind = node->condition->kind;
    *test->effort += MINIMUM(node->stored.count, (size_t)EFFORT_MOST_INTERVALS) +
                     (node->column.padded ? 0 : EFFORT_TRACING);
    planes_match(&node->column.cells, block, node->stored, values);
    if (kind == CONDITION_BOX || kind == CONDITION_RING) {
        planes_match(&node->column.longitudes, block, node->longitudes, values);
    }
    if (kind != CONDITION_RING) {
        return;
    }
    for (size_t bit = 0; (bit = bitset_next(values->words, bit, PLANES_BLOCK)) < PLANES_BLOCK;
         bit++) {
        *test->effort += EFFORT_DISTANCE;
        if (!filter_node_ring_holds(node, block * PLANES_BLOCK + bit)) {
            bitset_clear(values->words, bit);
        }
    }
}

static uint64_t keep_ids(const filter_node_t *node, uint32_t block, block_bits_t *rows) {
    uint64_t base = (uint64_t)block * PLANES_BLOCK;
    intervals_t passing = intervals_overlapping(node->stored, base, base + PLANES_BLOCK - 1);
    block_bits_t passed = {0};
    for (size_t i = 0; i < passing.count; i++) {
        block_bits_set(&passed, MAXIMUM(passing.items[i].least, base) - base,
                       passing.items[i].most + 1 - base);
    }
    block_bits_keep(rows, &passed);
    return 1;
}

static uint64_t match_node(const filter_node_t *node, uint32_t block, block_bits_t *rows);

/* Keeps the rows that pass all of a node's operands; or unless `all`, those that pass none. */
static uint64_t keep_passing(const filter_node_t *node, uint32_t block, bool all,
                             block_bits_t *rows) {
    uint64_t effort = 0;
    for (const filter_node_t *operand = node + 1;
         operand < filter_node_after(node) && block_bits_any(rows);
         operand = filter_node_after(operand)) {
        if (all) {
            effort += match_node(operand, block, rows);
        } else {
            block_bits_t passed = *rows;
            effort += match_node(operand, block, &passed);
            subtract(rows, &passed);
        }
    }
    return effort;
}

static uint64_t match_node(const filter_node_t *node, uint32_t block, block_bits_t *rows) {
    uint64_t effort = 1;
    switch (node->condition->kind) {
    case CONDITION_AND:
        return keep_passing(node, block, true, rows);
    case CONDITION_NOT:
        return keep_passing(node, block, false, rows);
    case CONDITION_OR: {
        block_bits_t failed = *rows;
        effort = keep_passing(node, block, false, &failed);
        subtract(rows, &failed);
        return effort;
    }
    case CONDITION_IDS:
        return keep_ids(node, block, rows);
    case CONDITION_EXISTS:
        column_select(&node->column, block, NULL, NULL, rows);
        return effort;
    default:
        if (node->stored.count) {
            column_select(&node->column, block, test_values, &(value_test_t){node, &effort}, rows);
        } else {
            *rows = (block_bits_t){0};
        }
        return effort;
    }
}

static void test_omitted(const void *context, uint64_t block, block_bits_t *values) {
    const column_t *column = context;
    interval_t omitted = {column_omitted(column), column_omitted(column)};
    planes_match(&column->cells, block, (intervals_t){&omitted, 1}, values);
}

/* Matches the rows that have strings which a node's column omits, and takes them out of `rows`. */
static uint64_t match_omitted(const filter_node_t *root, const filter_node_t *node, uint32_t block,
                              block_bits_t *rows, block_bits_t *passed) {
    block_bits_t omitted = *rows;
    column_select(&node->column, block, test_omitted, &node->column, &omitted);
    subtract(rows, &omitted);
    uint64_t effort = 0;
    buffer_t scratch = {0};
    root->strings->bytes_read = 0;
    for (size_t bit = 0; (bit = bitset_next(omitted.words, bit, PLANES_BLOCK)) < PLANES_BLOCK;
         bit++) {
        effort += EFFORT_STORED_ROW + root->condition->size;
        if (filter_match_row(root, root->segment, block * PLANES_BLOCK + (uint32_t)bit, &scratch)) {
            bitset_set(passed->words, bit);
        }
    }
    buffer_free(&scratch);
    return effort + root->strings->bytes_read / STORED_BYTES_PER_EFFORT;
}

uint64_t filter_match_block(const filter_node_t *root, uint32_t block, block_bits_t *rows) {
    uint64_t effort = 0;
    block_bits_t passed = {0};
    for (const filter_node_t *node = root; node < filter_node_after(root); node++) {
        effort += node->needs_omitted ? match_omitted(root, node, block, rows, &passed) : 0;
    }
    effort += match_node(root, block, rows);
    for (size_t i = 0; i < PLANES_BLOCK_WORDS; i++) {
        rows->words[i] |= passed.words[i];
    }
    return effort;
}
