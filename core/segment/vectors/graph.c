#include "core/segment/vectors/graph.h"

#include "core/segment/vectors/format.h"

enum { ROW_BYTES = GRAPH_LINKS * sizeof(uint32_t) };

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
    graph.coded = codes ? vector_codes_unchecked(codes) : (coded_t){0};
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

void graph_prefetch_links(const graph_t *graph, unsigned level, uint32_t vector) {
    uint64_t row = graph_row(graph, level, vector);
    for (size_t at = 0; at < ROW_BYTES; at += CACHE_LINE_BYTES) {
        if (graph->links) {
            __builtin_prefetch((const char *)graph->links + row * ROW_BYTES + at);
        } else {
            section_prefetch(&graph->section, row * ROW_BYTES + at);
        }
    }
}

bool graph_fetch_codes(const graph_t *graph, size_t part_count, const uint32_t *vectors,
                       size_t count) {
    coded_prefetch(&graph->coded, part_count, vectors, count);
    return !graph->codes || vector_codes_check(graph->codes, part_count, vectors, count);
}
