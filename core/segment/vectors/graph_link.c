/* Vectors are inserted by level, highest first, so the graph starts as an even sample of the field
 * however its rows are sorted.
 *
 * A merge renumbers the vectors, which changes their levels. But level 0 holds them all and nearly
 * all the work, so it is taken from the ancestor, and repaired where vectors have gone. The vectors
 * of the upper levels are then inserted as ever, and of the others only those that need it.
 *
 * Twins would fill each other's rows. So only their representative is inserted, and the others are
 * attached to it at the end. */
#include "core/segment/vectors/graph_link.h"

#include "core/base/cancel.h"
#include "core/segment/vectors/graph_twins.h"
#include "core/segment/vectors/graph_walk.h"

enum { NEW_LINKS = GRAPH_LINKS / 2, BUILD_WIDTH = 200 };
_Static_assert((int)BUILD_WIDTH <= (int)MOST_ESTIMATES, "candidates are compared in one call");

typedef struct {
    graph_t *graph;
    uint32_t *representatives;
    walk_t walk;
    beam_t beam;
    uint32_t target; /* the vector that is being linked */
    code_query_t inserted;
    code_query_t other;
} linker_t;

typedef struct {
    uint32_t vectors[BUILD_WIDTH];
    size_t count;
} link_candidates_t;

static void compare(linker_t *self, uint32_t vector, const uint32_t *others, size_t count,
                    float *estimates) {
    code_query_of(&self->other, &self->graph->coded, vector);
    coded_estimate(&self->graph->coded, &self->other.probe, others, count, estimates);
    for (size_t i = 0; i < count; i++) {
        estimates[i] += self->other.own_share;
    }
}

static uint32_t *row_of(const linker_t *self, unsigned level, uint32_t vector) {
    return self->graph->links + graph_row(self->graph, level, vector) * GRAPH_LINKS;
}

static bool is_representative(const linker_t *self, uint32_t vector) {
    return self->representatives[vector] == vector;
}

static void insert_link(uint32_t *links, size_t count, uint32_t vector) {
    for (; count && links[count - 1] > vector; count--) {
        links[count] = links[count - 1];
    }
    links[count] = vector;
}

/* HNSW's neighbour heuristic. Chooses up to `most` of the candidates, nearest first, but skips any
 * that is nearer to a chosen one than to the vector: a walk reaches it through that link.
 *
 * By the dot product, a long vector can be nearer to a vector than that is to itself. It is then
 * near to all around, and cannot lead to them all. So it stands in only for others of its kind. */
static size_t choose_links(linker_t *self, uint32_t vector, link_candidates_t *candidates,
                           size_t most, uint32_t *chosen) {
    uint32_t *others = candidates->vectors;
    size_t count = candidates->count;
    float nearness[BUILD_WIDTH];
    float to_chosen[BUILD_WIDTH];
    compare(self, vector, others, count, nearness);
    float to_itself;
    compare(self, vector, &vector, 1, &to_itself);
    size_t chosen_count = 0;
    while (count && chosen_count < most) {
        size_t nearest = 0;
        for (size_t i = 1; i < count; i++) {
            nearest = nearness[i] > nearness[nearest] ? i : nearest;
        }
        insert_link(chosen, chosen_count++, others[nearest]);
        compare(self, others[nearest], others, count, to_chosen);
        bool is_long = nearness[nearest] > to_itself;
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            bool stays = (to_chosen[i] <= nearness[i]) | (is_long & (nearness[i] <= to_itself));
            others[kept] = others[i];
            nearness[kept] = nearness[i];
            kept += (i != nearest) & stays;
        }
        count = kept;
    }
    return chosen_count;
}

/* A full row is chosen again, and may then lack the new link. */
static void add_link(linker_t *self, unsigned level, uint32_t from, uint32_t to) {
    uint32_t *row = row_of(self, level, from);
    uint32_t count = 0;
    uint32_t known = 0;
    for (size_t i = 0; i < GRAPH_LINKS; i++) {
        count += row[i] != ROW_NONE;
        known += row[i] == to;
    }
    if (known) {
        return;
    }
    if (count < GRAPH_LINKS) {
        insert_link(row, count, to);
        return;
    }
    link_candidates_t candidates = {.count = GRAPH_LINKS + 1};
    memcpy(candidates.vectors, row, GRAPH_LINKS * sizeof *row);
    insert_link(candidates.vectors, GRAPH_LINKS, to);
    graph_fetch_codes(self->graph, self->inserted.probe.part_count, candidates.vectors,
                      candidates.count);
    memset(row, 0xff, GRAPH_LINKS * sizeof *row);
    choose_links(self, from, &candidates, GRAPH_LINKS, row);
}

/* Links a vector with some of those in the beam, both ways. */
static void link_with_beam(linker_t *self, unsigned level, uint32_t vector) {
    link_candidates_t candidates = {.count = self->beam.count};
    for (size_t i = 0; i < candidates.count; i++) {
        candidates.vectors[i] = scored_node_vector(self->beam.items[i]);
    }
    uint32_t chosen[NEW_LINKS];
    size_t count =
        candidates.count ? choose_links(self, vector, &candidates, NEW_LINKS, chosen) : 0;
    for (size_t i = 0; i < count; i++) {
        add_link(self, level, vector, chosen[i]);
        add_link(self, level, chosen[i], vector);
    }
}

static void aim_at(linker_t *self, uint32_t vector) {
    code_query_of(&self->inserted, &self->graph->coded, vector);
    self->target = vector;
    self->beam.count = 0;
}

static void offer(linker_t *self, const scored_node_t *found, size_t count) {
    for (size_t i = 0; i < count; i++) {
        beam_offer(&self->beam, BUILD_WIDTH, found[i]);
    }
}

/* Fills the beam with the nearest vectors that a level leads to from those in it. */
static void search(linker_t *self, unsigned level) {
    beam_t *beam = &self->beam;
    walk_begin(&self->walk, level, beam->items, beam->count);
    scored_node_t found[GRAPH_LINKS];
    for (size_t count; walk_advance(&self->walk, beam_cutoff(beam, BUILD_WIDTH), found, &count);) {
        offer(self, found, count);
    }
}

/* Links a vector at each level from `top` down. It keeps the links that it has. */
static void insert(linker_t *self, uint32_t vector, unsigned top) {
    aim_at(self, vector);
    beam_push(&self->beam, walk_enter(&self->walk, top));
    for (unsigned level = top + 1; level-- > 0;) {
        search(self, level);
        link_with_beam(self, level, vector);
    }
}

/* What represents one of the ancestor's vectors now, or ROW_NONE. */
static uint32_t heir_of(const linker_t *self, const ancestor_t *ancestor, uint32_t old) {
    uint32_t vector = ancestor->renumbered[old];
    return vector == ROW_NONE ? ROW_NONE : self->representatives[vector];
}

/* Lists what the links of one of the ancestor's vectors are now, ascending, but for those to its
 * twins. Returns how many. */
static size_t surviving_links(const linker_t *self, const ancestor_t *ancestor, uint32_t old,
                              uint32_t row[GRAPH_LINKS]) {
    const uint32_t *links;
    size_t link_count = graph_links(&ancestor->graph, 0, old, &links);
    uint32_t own = heir_of(self, ancestor, old);
    size_t count = 0;
    for (size_t i = 0; i < link_count; i++) {
        uint32_t heir = heir_of(self, ancestor, links[i]);
        bool is_new = heir != ROW_NONE && heir != own;
        for (size_t j = 0; j < count; j++) {
            is_new &= row[j] != heir;
        }
        if (is_new) {
            insert_link(row, count++, heir);
        }
    }
    return count;
}

static void offer_neighbours(linker_t *self, const ancestor_t *ancestor, uint32_t old) {
    uint32_t neighbours[GRAPH_LINKS];
    scored_node_t found[GRAPH_LINKS];
    size_t count = surviving_links(self, ancestor, old, neighbours);
    offer(self, found, walk_visit(&self->walk, neighbours, count, found));
}

/* A vector that has lost neighbours is linked again with no search: the candidates are its other
 * neighbours, and those of the lost ones (FreshDiskANN: Singh and others, 2021). */
static void repair(linker_t *self, const ancestor_t *ancestor, uint32_t old) {
    aim_at(self, heir_of(self, ancestor, old));
    walk_begin(&self->walk, 0, NULL, 0);
    offer_neighbours(self, ancestor, old);
    const uint32_t *links;
    size_t link_count = graph_links(&ancestor->graph, 0, old, &links);
    for (size_t i = 0; i < link_count; i++) {
        if (ancestor->renumbered[links[i]] == ROW_NONE) {
            offer_neighbours(self, ancestor, links[i]);
        }
    }
    link_with_beam(self, 0, heir_of(self, ancestor, old));
}

/* Takes over the ancestor's level 0, and marks the vectors that need no insertion there: those that
 * have kept a third of their links. */
static void inherit(linker_t *self, const ancestor_t *ancestor, uint64_t *settled) {
    uint64_t *to_repair = zalloc_array(bitset_words(ancestor->graph.count), sizeof *to_repair);
    for (uint32_t old = 0; old < ancestor->graph.count; old++) {
        uint32_t vector = heir_of(self, ancestor, old);
        if (vector == ROW_NONE || row_of(self, 0, vector)[0] != ROW_NONE) {
            continue;
        }
        size_t had = graph_links(&ancestor->graph, 0, old, &(const uint32_t *){NULL});
        size_t kept = surviving_links(self, ancestor, old, row_of(self, 0, vector));
        if (kept && 3 * kept >= had) {
            bitset_set(settled, vector);
            if (kept < had) {
                bitset_set(to_repair, old);
            }
        }
    }
    for (uint32_t old = 0; old < ancestor->graph.count && !cancel_requested(); old++) {
        if (bitset_test(to_repair, old)) {
            repair(self, ancestor, old);
        }
    }
    free(to_repair);
}

static void insert_by_level(linker_t *self, const uint64_t *settled) {
    for (unsigned level = self->graph->levels; level-- > 0;) {
        uint64_t stride = (uint64_t)1 << level * GRAPH_LEVEL_BITS;
        for (uint64_t vector = stride; vector < self->graph->count && !cancel_requested();
             vector += stride) {
            if (vector % (stride << GRAPH_LEVEL_BITS) &&
                is_representative(self, (uint32_t)vector) &&
                (level || !bitset_test(settled, vector))) {
                insert(self, (uint32_t)vector, level);
            }
        }
    }
}

/* Marks all that level 0 leads to from a vector. */
static void flood(const linker_t *self, uint32_t start, uint64_t *reached) {
    LIST(uint32_t) stack = {0};
    list_push(&stack, start);
    bitset_set(reached, start);
    while (stack.count) {
        const uint32_t *row = row_of(self, 0, stack.items[--stack.count]);
        for (size_t i = 0; i < GRAPH_LINKS && row[i] != ROW_NONE; i++) {
            if (!bitset_test(reached, row[i])) {
                bitset_set(reached, row[i]);
                list_push(&stack, row[i]);
            }
        }
    }
    free(stack.items);
}

static bool is_full(const uint32_t *row) {
    return row[GRAPH_LINKS - 1] != ROW_NONE;
}

/* Links to a stray. The last link of a full row is diverted through the stray, so that the row
 * still leads where it did. */
static void attach(linker_t *self, uint32_t from, uint32_t stray) {
    uint32_t *row = row_of(self, 0, from);
    if (!is_full(row)) {
        add_link(self, 0, from, stray);
        return;
    }
    row_of(self, 0, stray)[GRAPH_LINKS - 1] = ROW_NONE;
    add_link(self, 0, stray, row[GRAPH_LINKS - 1]);
    insert_link(row, GRAPH_LINKS - 1, stray);
}

/* Links a stray with reached vectors whose rows have room. A full row might refuse it again, or
 * drop the only link to another vector. */
static void adopt(linker_t *self, uint32_t stray, const uint64_t *reached) {
    beam_t *beam = &self->beam;
    aim_at(self, stray);
    beam_push(beam, walk_enter(&self->walk, 0));
    search(self, 0);
    scored_node_t nearest = 0; /* or else vector 0, which is always reached */
    size_t kept = 0;
    for (size_t i = 0; i < beam->count; i++) {
        uint32_t vector = scored_node_vector(beam->items[i]);
        if (bitset_test(reached, vector)) {
            nearest = MAXIMUM(nearest, beam->items[i]);
            beam->items[kept] = beam->items[i];
            kept += !is_full(row_of(self, 0, vector));
        }
    }
    beam->count = kept;
    if (kept) {
        link_with_beam(self, 0, stray);
    } else {
        attach(self, scored_node_vector(nearest), stray);
    }
}

/* Deletions and full rows can cut vectors off. Afterwards level 0 leads from vector 0 to all
 * representatives. */
static void adopt_strays(linker_t *self) {
    uint64_t *reached = zalloc_array(bitset_words(self->graph->count), sizeof *reached);
    flood(self, 0, reached);
    for (uint32_t vector = 1; vector < self->graph->count && !cancel_requested(); vector++) {
        if (is_representative(self, vector) && !bitset_test(reached, vector)) {
            adopt(self, vector, reached);
            flood(self, vector, reached);
        }
    }
    free(reached);
}

/* Twins take one link of their representative. The first leads to the next few, the last of those
 * to the next few, and so on, so a walk meets them a rowful at a time. */
static void attach_twins(linker_t *self) {
    uint32_t *tails = zalloc_array(self->graph->count, sizeof *tails); /* 0 is nobody's tail */
    for (uint32_t vector = 1; vector < self->graph->count; vector++) {
        uint32_t representative = self->representatives[vector];
        if (representative == vector) {
            continue;
        }
        uint32_t *tail = &tails[representative];
        attach(self, *tail ? *tail : representative, vector);
        if (!*tail || is_full(row_of(self, 0, *tail))) {
            *tail = vector;
        }
    }
    free(tails);
}

void graph_link(graph_t *graph, const ancestor_t *ancestor) {
    linker_t *self = zalloc(sizeof *self);
    self->graph = graph;
    self->representatives = graph_representatives(graph);
    self->walk = (walk_t){.graph = graph,
                          .probe = &self->inserted.probe,
                          .excluded = &self->target,
                          .excluded_count = 1};
    uint64_t *settled = zalloc_array(bitset_words(graph->count), sizeof *settled);
    if (ancestor->graph.count) {
        inherit(self, ancestor, settled);
    }
    insert_by_level(self, settled);
    adopt_strays(self);
    attach_twins(self);
    free(settled);
    free(self->representatives);
    walk_free(&self->walk);
    free(self->beam.items);
    free(self);
}
