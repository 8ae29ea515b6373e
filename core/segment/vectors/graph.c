#include "core/segment/vectors/graph.h"

#include "core/kernels/dispatch.h"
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

static size_t lead_bytes_of(const graph_t *graph) {
    return lead_bytes(codec_part_units(graph->coded.codec, 0));
}

static const uint8_t *leads_of(const graph_t *graph) {
    return graph->leads.mapping + graph->leads.offset;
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
        graph.leads = file_section(vectors->file, VECTOR_LEADS, vectors->field);
        graph.leads_verified =
            section_is_verified(&graph.leads, 0, graph.count * lead_bytes_of(&graph));
    }
    if (graph.leads.size && graph.leads.size != graph.count * lead_bytes_of(&graph)) {
        section_damaged(&graph.leads, "a graph does not have a lead for each vector");
        return (graph_t){0};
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

static void prefetch_leads(const graph_t *graph, const uint32_t *vectors, size_t count) {
    const uint8_t *leads = leads_of(graph);
    size_t bytes = lead_bytes_of(graph);
    for (size_t i = 0; i < count; i++) {
        for (size_t at = 0; at < bytes; at += CACHE_LINE_BYTES) {
            __builtin_prefetch(leads + vectors[i] * bytes + at);
        }
    }
}

static bool fetch_leads(const graph_t *graph, const uint32_t *vectors, size_t count) {
    prefetch_leads(graph, vectors, count);
    if (graph->leads_verified) {
        return true;
    }
    size_t bytes = lead_bytes_of(graph);
    section_request_items(&graph->leads, vectors, count, bytes);
    bool valid = true;
    for (size_t i = 0; i < count; i++) {
        valid &= section_read(&graph->leads, vectors[i] * bytes, bytes) != NULL;
    }
    return valid;
}

static bool reads_leads(const graph_t *graph, size_t part_count) {
    return part_count == 1 && graph->leads.size;
}

bool graph_fetch_codes(const graph_t *graph, size_t part_count, const uint32_t *vectors,
                       size_t count) {
    if (reads_leads(graph, part_count)) {
        return fetch_leads(graph, vectors, count);
    }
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

/* Only leads need it: the kernel that reads codes prefetches them as it goes. */
void graph_fetch_again(const graph_t *graph, size_t part_count, const uint32_t *vectors,
                       size_t count) {
    if (reads_leads(graph, part_count)) {
        prefetch_leads(graph, vectors, count);
    }
}

void graph_estimate(const graph_t *graph, const probe_t *probe, const uint32_t *vectors,
                    size_t count, float *estimates) {
    if (reads_leads(graph, probe->part_count)) {
        kernels_current()->estimate_leads(probe->parts, leads_of(graph), vectors, count, estimates);
    } else {
        coded_estimate(&graph->coded, probe, vectors, count, estimates);
    }
}

void graph_sift_leads(const graph_t *graph, const probe_t *probe, shortlist_t *list) {
    const part_query_t *query = probe->parts;
    list->count = fetch_leads(graph, list->vectors, list->count) ? list->count : 0;
    kernels_current()->estimate_leads(query, leads_of(graph), list->vectors, list->count,
                                      list->estimates);
    for (size_t i = 0; i < list->count; i++) {
        const uint8_t *lead = leads_of(graph) + list->vectors[i] * lead_bytes(query->units);
        part_shape_t shape = lead_factors(lead, query->units)->shape;
        list->slacks[i] = bfloat_value(shape.residual) * query->residual +
                          bfloat_value(shape.length) * query->length;
        list->bounds[i] =
            list->estimates[i] + (list->slacks[i] + bfloat_value(shape.rest) * query->rest);
    }
}
