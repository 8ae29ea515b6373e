#include "core/segment/vectors/graph.h"

#include "core/segment/file/read_ahead.h"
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

/* Walks soon touch every chunk of the parts that they read. From then on, this one look at the
 * file's record takes the place of three for each vector. */
static size_t count_verified_parts(const vector_codes_t *codes, uint64_t count) {
    if (!section_is_verified(&codes->offsets, 0, count * sizeof(float))) {
        return 0;
    }
    size_t part = 0;
    while (part < codec_part_count(codes->codec) &&
           section_is_verified(&codes->stages[part].shapes, 0, count * sizeof(part_shape_t)) &&
           section_is_verified(&codes->stages[part].codes, 0,
                               count * codec_stage_bytes(codes->codec, part))) {
        part++;
    }
    return part;
}

graph_t graph_open(const vectors_t *vectors, const vector_codes_t *codes) {
    graph_t graph = graph_of((uint32_t)vectors->count);
    graph.section = file_section(vectors->file, VECTOR_LINKS, vectors->field);
    if (!graph.section.size) {
        return (graph_t){0};
    }
    if (graph.section.size != graph.first_rows[graph.levels] * ROW_BYTES) {
        section_damaged(&graph.section, "a graph does not have a row for each vector");
        return (graph_t){0};
    }
    if (codes) {
        graph.codes = codes;
        graph.coded = vector_codes_unchecked(codes);
        graph.verified_parts = count_verified_parts(codes, graph.count);
    }
    return graph;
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
    const vector_codes_t *codes = graph->codes;
    if (!codes || part_count <= graph->verified_parts) {
        return true;
    }
    for (size_t part = graph->verified_parts; part < part_count; part++) {
        section_request_items(&codes->stages[part].codes, vectors, count,
                              codec_stage_bytes(codes->codec, part));
    }
    return vector_codes_check(codes, part_count, vectors, count);
}
