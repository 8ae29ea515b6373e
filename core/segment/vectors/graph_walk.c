/* A walk would spend most of its time waiting for memory. So each step asks for the codes of one
 * node's neighbours, and meanwhile compares those that the step before it asked for. */
#include "core/segment/vectors/graph_walk.h"

/* Most nodes of the frontier never get their turn. The next is nearly always the heap's root or one
 * of its children, so only their links are fetched. */
enum { LIKELY_NEXT = 3 };

/* Room for a usual walk, since growing a list copies it. */
enum { USUAL_FRONTIER = 512, USUAL_TRAIL = 2048 };

HEAP_DEFINE(frontier, scored_node_t, a > b)

void walk_free(walk_t *walk) {
    free(walk->frontier.items);
    free(walk->seen);
    free(walk->trail.items);
}

static void mark_seen(walk_t *walk, uint32_t vector) {
    bitset_set(walk->seen, vector);
    list_push(&walk->trail, vector);
}

void walk_begin(walk_t *walk, unsigned level, const scored_node_t *starts, size_t count) {
    if (!walk->seen) {
        walk->seen = zalloc_array(bitset_words(walk->graph->count), sizeof *walk->seen);
        list_reserve(&walk->frontier, USUAL_FRONTIER);
        list_reserve(&walk->trail, USUAL_TRAIL);
    }
    for (size_t i = 0; i < walk->trail.count; i++) {
        walk->seen[walk->trail.items[i] / 64] = 0;
    }
    walk->trail.count = walk->frontier.count = walk->waiting = 0;
    walk->level = level;
    walk->source_tie = walk->waiting_tie = walk->spent_tie = 0;
    for (size_t i = 0; i < walk->excluded_count; i++) {
        mark_seen(walk, walk->excluded[i]);
    }
    for (size_t i = 0; i < count; i++) {
        mark_seen(walk, scored_node_vector(starts[i]));
        frontier_push(&walk->frontier, starts[i]);
    }
}

/* Adds those of the vectors that are unseen to the trail, and asks for their codes. Returns how
 * many they are; 0 on damage. */
static size_t approach(walk_t *walk, const uint32_t *vectors, size_t count) {
    list_reserve(&walk->trail, walk->trail.count + GRAPH_LINKS);
    uint32_t *fresh = walk->trail.items + walk->trail.count;
    uint64_t *seen = walk->seen;
    size_t unseen = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t vector = vectors[i];
        fresh[unseen] = vector;
        unseen += !bitset_test(seen, vector);
        bitset_set(seen, vector);
    }
    walk->trail.count += unseen;
    return graph_fetch_codes(walk->graph, walk->probe->part_count, fresh, unseen) ? unseen : 0;
}

/* Lists those of the vectors that beat `cutoff`, which also join the frontier. */
static size_t compare(walk_t *walk, const uint32_t *vectors, size_t count, scored_node_t cutoff,
                      scored_node_t found[GRAPH_LINKS]) {
    float estimates[GRAPH_LINKS];
    graph_estimate(walk->graph, walk->probe, vectors, count, estimates);
    walk->compared += count;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        found[kept] = scored_node_of(estimates[i], vectors[i]);
        kept += found[kept] > cutoff;
    }
    for (size_t i = 0; i < kept; i++) {
        frontier_push(&walk->frontier, found[i]);
    }
    return kept;
}

size_t walk_visit(walk_t *walk, const uint32_t *vectors, size_t count,
                  scored_node_t found[GRAPH_LINKS]) {
    assert(walk->waiting == 0);
    size_t unseen = approach(walk, vectors, count);
    return unseen ? compare(walk, walk->trail.items + walk->trail.count - unseen, unseen, 0, found)
                  : 0;
}

bool walk_advance(walk_t *walk, scored_node_t cutoff, scored_node_t found[GRAPH_LINKS],
                  size_t *count) {
    size_t arrived = walk->waiting;
    size_t first = walk->trail.count - arrived;
    bool has_next = walk->frontier.count && walk->frontier.items[0] >= cutoff;
    walk->waiting = 0;
    graph_fetch_again(walk->graph, walk->probe->part_count, walk->trail.items + first, arrived);
    walk->source_tie = walk->waiting_tie;
    if (has_next) {
        scored_node_t next = frontier_pop(&walk->frontier);
        walk->waiting_tie = scored_node_tie(next);
        if (walk->waiting_tie != walk->spent_tie) {
            const uint32_t *links;
            size_t link_count =
                graph_links(walk->graph, walk->level, scored_node_vector(next), &links);
            walk->waiting = approach(walk, links, link_count);
        }
    }
    *count = arrived ? compare(walk, walk->trail.items + first, arrived, cutoff, found) : 0;
    for (size_t i = 0; i < MINIMUM(walk->frontier.count, (size_t)LIKELY_NEXT); i++) {
        graph_prefetch_links(walk->graph, walk->level, scored_node_vector(walk->frontier.items[i]));
    }
    return has_next || arrived;
}

scored_node_t walk_enter(walk_t *walk, unsigned level) {
    uint32_t entry = 0;
    float estimates[4] = {0};
    if (graph_fetch_codes(walk->graph, walk->probe->part_count, &entry, 1)) {
        graph_estimate(walk->graph, walk->probe, &entry, 1, estimates);
        walk->compared++;
    }
    scored_node_t best = scored_node_of(estimates[0], entry);
    for (unsigned above = walk->graph->levels - 1; above > level; above--) {
        walk_begin(walk, above, &best, 1);
        scored_node_t found[GRAPH_LINKS];
        for (size_t count; walk_advance(walk, best, found, &count);) {
            for (size_t i = 0; i < count; i++) {
                best = MAXIMUM(best, found[i]);
            }
        }
    }
    walk_begin(walk, level, &best, 1);
    return best;
}
