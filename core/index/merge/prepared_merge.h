/* A merge whose output files have been written, and that waits to be committed. */
#pragma once

#include "core/index/manifest/manifest.h"

#define FIELDS_merged_segment(ONE, MANY) \
    ONE(uint32, shard)                   \
    ONE(segment_entry, segment)
RECORD(merged_segment);

/* The outputs hold the rows that were live in the sources, as those entries describe them. */
#define FIELDS_merge_group(ONE, MANY) \
    MANY(segment_entry, sources)      \
    MANY(merged_segment, outputs)
RECORD(merge_group);

/* The sources lay in `old_shards` shards, and the outputs lie in `shards`. Their vectors are coded
 * with the `trained` codecs, which are new, and with the collection's own that are `assumed`.
 * `alterations` is as the collection had it. */
#define FIELDS_prepared_merge(ONE, MANY) \
    ONE(uint32, old_shards)              \
    ONE(uint32, shards)                  \
    MANY(merge_group, groups)            \
    MANY(codec_entry, trained)           \
    MANY(codec_entry, assumed)           \
    ONE(uint64, alterations)
RECORD(prepared_merge);

static inline bool prepared_merge_is_set(const prepared_merge_t *merge) {
    return merge->shards != 0;
}
