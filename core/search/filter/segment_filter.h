/* A filter's conditions, checked against the schema and then resolved on one segment at a time. */
#pragma once

#include "core/search/filter/filter.h"
#include "core/segment/row_strings.h"

/* There is a node for each condition, in the same order, so a node's operands follow it. */
typedef struct filter_node {
    const condition_t *condition;
    const field_t *field; /* NULL for AND, OR, NOT and ids */
    intervals_t cells;
    intervals_t longitudes;
    row_strings_t *strings; /* shared by all the nodes */

    const segment_t *segment;
    column_t column;
    bool needs_omitted; /* a string that the column omits may pass */
    intervals_t stored; /* what passes in this segment: stored cells, or for ids their rows */
} filter_node_t;

/* A filter that is malformed, or has no conditions, is `corrupt`. */
MUST_CHECK status_t segment_filter_new(filter_node_t **out, const filter_t *filter,
                                       const schema_t *schema, arena_t *arena, failure_t *err);

/* Sets the members from `segment` on. */
void filter_node_resolve(filter_node_t *node, const segment_t *segment, arena_t *arena);

static inline const filter_node_t *filter_node_after(const filter_node_t *node) {
    return node + node->condition->size;
}

/* Whether a value of a geo column is in the node's ring. */
bool filter_node_ring_holds(const filter_node_t *node, uint64_t number);

/* Clears the bits of those rows of a block that fail the whole filter. Returns the effort, in units
 * of the tenth of a microsecond or so that one plain comparison takes. */
uint64_t filter_match_block(const filter_node_t *root, uint32_t block, block_bits_t *rows);

/* The slow twin. It reads `column`, but not `stored` or the box around a ring. */
bool filter_match_row(const filter_node_t *node, const segment_t *segment, uint32_t row,
                      buffer_t *scratch);
