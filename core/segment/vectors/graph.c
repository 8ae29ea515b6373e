#include "core/segment/vectors/graph.h"

#include "core/segment/vectors/format.h"

enum { ROW_BYTES = GRAPH_LINKS * sizeof(uint32_t) };

HEAP_DEFINE(frontier, scored_node_t, a > b)

graph_t graph_of(uint32_t count) {
    graph_t graph = {.count = count};
    for (uint64_t rows = count; rows > 1; rows = divide_up(rows, 1 << GRAPH_LEVEL_BITS)) {
        graph.first_rows[graph.levels + 1] = graph.first_rows[graph.levels] + rows;
        graph.levels++;
    }
    return graph;
}

graph_t graph_open(const vectors_t *vectors, const vector_codes_t *codes) {
    graph_t graph = graph_of((uint32_t)vectors->count);
    graph.section = file_section(vectors->file, VECTOR_LINKS, vectors->field);
    graph.codes = codes;
    graph.coded = vector_codes_unchecked(codes);
    if (graph.section.size && graph.section.size != graph.first_rows[graph.levels] * ROW_BYTES) {
        section_damaged(&graph.section, "a graph does not have a row for each vector");
        return (graph_t){0};
    }
    return graph.section.size ? graph : (graph_t){0};
}

size_t graph_links(const graph_t *graph, unsigned level, uint32_t vector, const uint32_t **links) {
    uint64_t row = graph_row(graph, level, vector);
    const uint32_t *all = *links = graph->links
                                       ? graph->links + row * GRAPH_LINKS
                                       : section_read(&graph->section, row * ROW_BYTES, ROW_BYTES);
    if (!all) {
        return 0;
    }
    uint32_t count = all[0] != ROW_NONE;
    uint32_t disorder = 0;
    for (size_t i = 1; i < GRAPH_LINKS; i++) {
        count += all[i] != ROW_NONE;
        disorder |= (all[i] <= all[i - 1]) & (all[i] != ROW_NONE);
    }
    if (disorder || (count && all[count - 1] >= graph->count)) {
        section_damaged(&graph->section, "a vector's links are out of order, or lead nowhere");
        return 0;
    }
    return count;
}

static void prefetch_links(const graph_t *graph, unsigned level, uint32_t vector) {
    uint64_t row = graph_row(graph, level, vector);
    for (size_t at = 0; at < ROW_BYTES; at += CACHE_LINE_BYTES) {
        if (graph->links) {
            __builtin_prefetch((const char *)graph->links + row * ROW_BYTES + at);
        } else {
            section_prefetch(&graph->section, row * ROW_BYTES + at);
        }
    }
}

bool graph_estimate(const graph_t *graph, const probe_t *probe, const uint32_t *vectors,
                    size_t count, float *estimates) {
    coded_prefetch(&graph->coded, probe->part_count, vectors, count);
    if (graph->codes && !vector_codes_check(graph->codes, probe->part_count, vectors, count)) {
        return false;
    }
    coded_estimate(&graph->coded, probe, vectors, count, estimates);
    return true;
}

void walk_free(walk_t *walk) {
    free(walk->frontier.items);
    free(walk->seen);
    free(walk->trail.items);
}

static bool estimate(walk_t *walk, const uint32_t *vectors, size_t count, float *estimates) {
    walk->compared += count;
    return graph_estimate(walk->graph, walk->probe, vectors, count, estimates);
}

void walk_begin(walk_t *walk, unsigned level, scored_node_t start) {
    if (!walk->seen) {
        walk->seen = zalloc_array(bitset_words(walk->graph->count), sizeof *walk->seen);
    }
    for (size_t i = 0; i < walk->trail.count; i++) {
        walk->seen[walk->trail.items[i] / 64] = 0;
    }
    walk->trail.count = walk->frontier.count = 0;
    for (uint32_t vector = walk->excluded.first; vector < walk->excluded.end; vector++) {
        bitset_set(walk->seen, vector);
    }
    bitset_set(walk->seen, scored_node_vector(start));
    list_push(&walk->trail, scored_node_vector(start));
    frontier_push(&walk->frontier, start);
    walk->level = level;
}

bool walk_advance(walk_t *walk, scored_node_t cutoff, scored_node_t found[GRAPH_LINKS],
                  size_t *count) {
    frontier_t *frontier = &walk->frontier;
    if (frontier->count == 0 || frontier->items[0] < cutoff) {
        return false;
    }
    const uint32_t *links;
    size_t link_count =
        graph_links(walk->graph, walk->level, scored_node_vector(frontier_pop(frontier)), &links);
    list_reserve(&walk->trail, walk->trail.count + GRAPH_LINKS);
    uint32_t *fresh = walk->trail.items + walk->trail.count;
    size_t fresh_count = 0;
    for (size_t i = 0; i < link_count; i++) {
        fresh[fresh_count] = links[i];
        fresh_count += !bitset_test(walk->seen, links[i]);
        bitset_set(walk->seen, links[i]);
    }
    walk->trail.count += fresh_count;

    float estimates[GRAPH_LINKS];
    *count = 0;
    if (fresh_count == 0 || !estimate(walk, fresh, fresh_count, estimates)) {
        return true;
    }
    for (size_t i = 0; i < fresh_count; i++) {
        scored_node_t node = scored_node_of(estimates[i], fresh[i]);
        if (node > cutoff) {
            prefetch_links(walk->graph, walk->level, fresh[i]);
            frontier_push(frontier, node);
            found[(*count)++] = node;
        }
    }
    return true;
}

scored_node_t walk_enter(walk_t *walk, unsigned level) {
    float first = 0;
    estimate(walk, &(uint32_t){0}, 1, &first);
    scored_node_t best = scored_node_of(first, 0);
    for (unsigned above = walk->graph->levels - 1; above > level; above--) {
        walk_begin(walk, above, best);
        scored_node_t found[GRAPH_LINKS];
        for (size_t count; walk_advance(walk, best, found, &count);) {
            for (size_t i = 0; i < count; i++) {
                best = MAXIMUM(best, found[i]);
            }
        }
    }
    walk_begin(walk, level, best);
    return best;
}
