/* Segments of random vectors with a graph, and plain walks of it. */
#pragma once

#include "core/segment/vectors/graph_walk.h"
#include "tests/unit/search/vector_harness.h"

enum { DIMENSIONS = 24, HITS = 10 };

typedef struct {
    random_t random;
    const schema_t *schema;
    const codec_set_t *codecs;
} graph_scene_t;

const codec_set_t *new_codecs(graph_scene_t *scene);
graph_scene_t graph_scene_of(metric_t metric);
/* Their ids are random, so that a merge renumbers all. */
view_t new_view(graph_scene_t *scene, uint32_t rows, bool uneven);
vectors_t vectors_in(view_t view);
graph_t graph_in(view_t view);
beam_t walk_beam(walk_t *walk, size_t width);
probe_t random_probe(const graph_t *graph, random_t *random);
/* Walks to every vector, and returns how many it found. */
size_t walk_all(graph_t graph);
