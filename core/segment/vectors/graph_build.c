/* Vectors are inserted by level, highest first, so the graph starts as an even sample of the field
 * however its rows are sorted. Nothing is random, and every CPU writes the same links. */
#include "core/base/cancel.h"
#include "core/segment/vectors/format.h"
#include "core/segment/vectors/graph.h"

enum { NEW_LINKS = GRAPH_LINKS / 2, BUILD_WIDTH = 200 };
_Static_assert((int)BUILD_WIDTH <= (int)MOST_ESTIMATES, "candidates are compared in one call");

struct graph_builder {
    buffer_t codes[CODEC_MOST_PARTS];
    buffer_t shapes[CODEC_MOST_PARTS];
    buffer_t offsets;
    const codec_t *codec;

    graph_t graph;
    walk_t walk;
    beam_t beam;
    code_query_t inserted;
    code_query_t other;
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

static void compare(graph_builder_t *builder, uint32_t vector, const uint32_t *others, size_t count,
                    float *estimates) {
    code_query_of(&builder->other, &builder->graph.coded, vector);
    coded_estimate(&builder->graph.coded, &builder->other.probe, others, count, estimates);
    for (size_t i = 0; i < count; i++) {
        estimates[i] += builder->other.own_share;
    }
}

static void insert_link(uint32_t *links, size_t count, uint32_t vector) {
    for (; count && links[count - 1] > vector; count--) {
        links[count] = links[count - 1];
    }
    links[count] = vector;
}

/* HNSW's neighbour heuristic. Fills a vector's row from `candidates`, nearest first, but skips any
 * that is nearer to a chosen link than to the vector: a walk reaches it through that link. */
static void choose_links(graph_builder_t *builder, uint32_t *row, size_t most, uint32_t vector,
                         uint32_t *candidates, size_t count) {
    float nearness[BUILD_WIDTH];
    float to_chosen[BUILD_WIDTH];
    compare(builder, vector, candidates, count, nearness);
    memset(row, 0xff, GRAPH_LINKS * sizeof *row);
    for (size_t chosen = 0; count && chosen < most; chosen++) {
        size_t nearest = 0;
        for (size_t i = 1; i < count; i++) {
            nearest = nearness[i] > nearness[nearest] ? i : nearest;
        }
        uint32_t link = candidates[nearest];
        insert_link(row, chosen, link);
        compare(builder, link, candidates, count, to_chosen);
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            candidates[kept] = candidates[i];
            nearness[kept] = nearness[i];
            kept += (i != nearest) & (to_chosen[i] <= nearness[i]);
        }
        count = kept;
    }
}

static uint32_t *row_of(graph_builder_t *builder, unsigned level, uint32_t vector) {
    return builder->graph.links + graph_row(&builder->graph, level, vector) * GRAPH_LINKS;
}

static void link_back(graph_builder_t *builder, unsigned level, uint32_t from, uint32_t to) {
    const uint32_t *links;
    size_t count = graph_links(&builder->graph, level, from, &links);
    if (count < GRAPH_LINKS) {
        insert_link(row_of(builder, level, from), count, to);
        return;
    }
    uint32_t candidates[GRAPH_LINKS + 1];
    memcpy(candidates, links, count * sizeof *links);
    insert_link(candidates, count, to);
    choose_links(builder, row_of(builder, level, from), GRAPH_LINKS, from, candidates, count + 1);
}

/* Lists the nearest vectors that a walk from `*best` finds, and returns how many. */
static size_t find_candidates(graph_builder_t *builder, unsigned level, scored_node_t *best,
                              uint32_t candidates[BUILD_WIDTH]) {
    beam_t *beam = &builder->beam;
    beam->count = 0;
    beam_push(beam, *best);
    walk_begin(&builder->walk, level, *best);
    scored_node_t found[GRAPH_LINKS];
    for (size_t count;
         walk_advance(&builder->walk, beam_cutoff(beam, BUILD_WIDTH), found, &count);) {
        for (size_t i = 0; i < count; i++) {
            beam_offer(beam, BUILD_WIDTH, found[i]);
        }
    }
    for (size_t i = 0; i < beam->count; i++) {
        *best = MAXIMUM(*best, beam->items[i]);
        candidates[i] = scored_node_vector(beam->items[i]);
    }
    return beam->count;
}

static void insert(graph_builder_t *builder, uint32_t vector, unsigned top) {
    code_query_of(&builder->inserted, &builder->graph.coded, vector);
    scored_node_t best = walk_enter(&builder->walk, top);
    for (unsigned level = top + 1; level-- > 0;) {
        uint32_t candidates[BUILD_WIDTH];
        size_t count = find_candidates(builder, level, &best, candidates);
        uint32_t *row = row_of(builder, level, vector);
        choose_links(builder, row, NEW_LINKS, vector, candidates, count);
        for (size_t i = 0; i < NEW_LINKS && row[i] != ROW_NONE; i++) {
            link_back(builder, level, row[i], vector);
        }
    }
}

static void link_all(graph_builder_t *builder, size_t link_bytes) {
    graph_t *graph = &builder->graph;
    graph->links = memset(zalloc(link_bytes), 0xff, link_bytes);
    graph->coded.codec = builder->codec;
    for (size_t part = 0; part < codec_part_count(builder->codec); part++) {
        graph->coded.parts[part] =
            (part_codes_t){(const uint8_t *)builder->codes[part].data,
                           (const part_shape_t *)builder->shapes[part].data, NULL};
    }
    graph->coded.parts[0].offsets = (const float *)builder->offsets.data;
    builder->walk = (walk_t){.graph = graph, .probe = &builder->inserted.probe};
    for (unsigned level = graph->levels; level-- > 0;) {
        uint64_t stride = (uint64_t)1 << level * GRAPH_LEVEL_BITS;
        for (uint64_t vector = stride; vector < graph->count && !cancel_requested();
             vector += stride) {
            if (vector % (stride << GRAPH_LEVEL_BITS)) {
                insert(builder, (uint32_t)vector, level);
            }
        }
    }
}

void graph_builder_finish(graph_builder_t **builder, file_writer_t *file, slice_t field) {
    graph_builder_t *self = *builder;
    /* A damaged source leaves some part short, and its merge fails. */
    size_t count = self->offsets.size / sizeof(float);
    for (size_t part = 0; part < codec_part_count(self->codec); part++) {
        count = MINIMUM(count, self->shapes[part].size / sizeof(part_shape_t));
    }
    if (count >= GRAPH_LEAST_VECTORS) {
        self->graph = graph_of((uint32_t)count);
        size_t bytes = self->graph.first_rows[self->graph.levels] * GRAPH_LINKS * sizeof(uint32_t);
        link_all(self, bytes);
        file_writer_begin(file, VECTOR_LINKS, field);
        file_writer_append(file, self->graph.links, bytes);
    }
    for (size_t part = 0; part < CODEC_MOST_PARTS; part++) {
        buffer_free(&self->codes[part]);
        buffer_free(&self->shapes[part]);
    }
    buffer_free(&self->offsets);
    walk_free(&self->walk);
    free(self->beam.items);
    free(self->graph.links);
    free(self);
    *builder = NULL;
}
