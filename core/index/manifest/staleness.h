/* A segment is stale if its words were not made by the analysis of this process. Its documents,
 * columns and vectors are good, but nothing may search its words until it is rebuilt. */
#pragma once

#include "core/index/manifest/manifest.h"

/* `schema` is that of the segment's collection. Without text or suggestions, nothing is stale. */
bool segment_is_stale(const segment_entry_t *segment, const schema_t *schema);

/* How many live documents lie in stale segments. */
uint64_t collection_stale_documents(const collection_entry_t *collection);

/* The `analysis` of a segment that is merged from these: the one that they share, or else 0. */
uint64_t merged_analysis(const segment_entry_t *sources, size_t count, const schema_t *schema);
