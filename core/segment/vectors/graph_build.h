/* Collects a field's codes, in the order of the vectors, and then links them. */
#pragma once

#include "core/segment/vectors/vectors.h"

typedef struct graph_builder graph_builder_t;

graph_builder_t *graph_builder_new(const codec_t *codec);
void graph_builder_add(graph_builder_t *builder, size_t part, const part_codes_t *from,
                       vector_range_t range);
/* Makes the graph an extension of the source's graph that brings the most vectors, if any has this
 * codec. `field` and the sources' files are lent until the builder finishes. */
void graph_builder_inherit(graph_builder_t *builder, const merge_t *merge, slice_t field);
/* Writes the sections, and destroys the builder. */
void graph_builder_finish(graph_builder_t **builder, file_writer_t *file, slice_t field);
