#include "core/segment/vectors/graph_build.h"

#include "core/segment/vectors/format.h"
#include "core/segment/vectors/graph_link.h"

struct graph_builder {
    buffer_t codes[CODEC_MOST_PARTS];
    buffer_t shapes[CODEC_MOST_PARTS];
    buffer_t offsets;
    const codec_t *codec;
    ancestor_t ancestor;
    uint64_t merged_count; /* of the vectors that the ancestor's were numbered among */
};

graph_builder_t *graph_builder_new(const codec_t *codec) {
    graph_builder_t *builder = zalloc(sizeof *builder);
    builder->codec = codec;
    return builder;
}

void graph_builder_add(graph_builder_t *builder, size_t part, const part_codes_t *from,
                       vector_range_t range) {
    size_t count = range.end - range.first;
    size_t code_bytes = codec_stage_bytes(builder->codec, part);
    buffer_append(&builder->codes[part], from->codes + range.first * code_bytes,
                  count * code_bytes);
    buffer_append(&builder->shapes[part], from->shapes + range.first, count * sizeof *from->shapes);
    if (part == 0) {
        buffer_append(&builder->offsets, from->offsets + range.first, count * sizeof(float));
    }
}

static vector_range_t merged_vectors(const merge_t *merge, const vectors_t *sources, uint32_t row) {
    struct row_origin origin = merge->origins[row];
    return vectors_of_rows(&sources[origin.source], origin.row, origin.row + 1);
}

/* Sets the ancestor's graph, and returns its source. Another codec may be of another metric. */
static size_t choose_ancestor(graph_builder_t *builder, const merge_t *merge,
                              const vectors_t *sources) {
    uint64_t *brought = zalloc_array(merge->source_count, sizeof *brought);
    for (uint32_t row = 0; row < merge->rows; row++) {
        vector_range_t range = merged_vectors(merge, sources, row);
        brought[merge->origins[row].source] += range.end - range.first;
    }
    size_t chosen = 0;
    uint64_t most = 0;
    for (size_t i = 0; i < merge->source_count; i++) {
        bool may_serve =
            brought[i] > most && sources[i].codec_digest == codec_digest(builder->codec);
        graph_t graph = may_serve ? graph_open(&sources[i], NULL) : (graph_t){0};
        if (graph.count) {
            builder->ancestor.graph = graph;
            most = brought[i];
            chosen = i;
        }
    }
    free(brought);
    return chosen;
}

static void renumber(graph_builder_t *builder, const merge_t *merge, const vectors_t *sources,
                     size_t source) {
    size_t bytes = builder->ancestor.graph.count * sizeof(uint32_t);
    uint32_t *renumbered = builder->ancestor.renumbered = memset(zalloc(bytes), 0xff, bytes);
    for (uint32_t row = 0; row < merge->rows; row++) {
        vector_range_t range = merged_vectors(merge, sources, row);
        for (uint32_t old = range.first; merge->origins[row].source == source && old < range.end;
             old++) {
            renumbered[old] = (uint32_t)(builder->merged_count + old - range.first);
        }
        builder->merged_count += range.end - range.first;
    }
}

void graph_builder_inherit(graph_builder_t *builder, const merge_t *merge, slice_t field) {
    vectors_t *sources = zalloc_array(merge->source_count, sizeof *sources);
    for (size_t i = 0; i < merge->source_count; i++) {
        sources[i] = vectors_open(merge->sources[i].file, field);
    }
    size_t source = choose_ancestor(builder, merge, sources);
    if (builder->ancestor.graph.count) {
        renumber(builder, merge, sources, source);
    }
    free(sources);
}

static void write_leads(const graph_t *graph, file_writer_t *file, slice_t field) {
    size_t units = codec_part_units(graph->coded.codec, 0);
    uint8_t *lead = zalloc(lead_bytes(units));
    file_writer_begin(file, VECTOR_LEADS, field);
    for (uint32_t vector = 0; units <= GRAPH_MOST_LEAD_UNITS && vector < graph->count; vector++) {
        coded_lead(&graph->coded, vector, lead);
        file_writer_append(file, lead, lead_bytes(units));
    }
    free(lead);
}

static void write_graph(const graph_builder_t *builder, uint32_t count, file_writer_t *file,
                        slice_t field) {
    graph_t graph = graph_of(count);
    size_t bytes = graph.first_rows[graph.levels] * GRAPH_LINKS * sizeof(uint32_t);
    graph.links = memset(zalloc(bytes), 0xff, bytes);
    graph.coded.codec = builder->codec;
    for (size_t part = 0; part < codec_part_count(builder->codec); part++) {
        graph.coded.parts[part] =
            (part_codes_t){(const uint8_t *)builder->codes[part].data,
                           (const part_shape_t *)builder->shapes[part].data, NULL};
    }
    graph.coded.parts[0].offsets = (const float *)builder->offsets.data;
    graph_link(&graph, builder->merged_count == count ? &builder->ancestor : &(ancestor_t){0});
    file_writer_begin(file, VECTOR_LINKS, field);
    file_writer_append(file, graph.links, bytes);
    free(graph.links);
    write_leads(&graph, file, field);
}

void graph_builder_finish(graph_builder_t **builder, file_writer_t *file, slice_t field) {
    graph_builder_t *self = *builder;
    /* A damaged source leaves some part short, and its merge fails. */
    size_t count = self->offsets.size / sizeof(float);
    for (size_t part = 0; part < codec_part_count(self->codec); part++) {
        count = MINIMUM(count, self->shapes[part].size / sizeof(part_shape_t));
    }
    if (count >= GRAPH_LEAST_VECTORS) {
        write_graph(self, (uint32_t)count, file, field);
    }
    for (size_t part = 0; part < CODEC_MOST_PARTS; part++) {
        buffer_free(&self->codes[part]);
        buffer_free(&self->shapes[part]);
    }
    buffer_free(&self->offsets);
    free(self->ancestor.renumbered);
    free(self);
    *builder = NULL;
}
