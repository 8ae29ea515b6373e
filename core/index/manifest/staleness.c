#include "core/index/manifest/staleness.h"

#include "core/text/analysis.h"

static bool has_words(const schema_t *schema) {
    for (size_t i = 0; i < schema->field_count; i++) {
        if (schema->fields[i].type == FIELD_TEXT) {
            return true;
        }
    }
    return schema->suggest[SUGGEST_TITLE].size > 0;
}

bool segment_is_stale(const segment_entry_t *segment, const schema_t *schema) {
    return segment->analysis != analysis_digest() && has_words(schema);
}

uint64_t collection_stale_documents(const collection_entry_t *collection) {
    uint64_t documents = 0;
    for (size_t i = 0; i < collection->shards_count; i++) {
        const shard_entry_t *shard = &collection->shards[i];
        for (size_t j = 0; j < shard->segments_count; j++) {
            const segment_entry_t *segment = &shard->segments[j];
            if (segment_is_stale(segment, &collection->schema)) {
                documents += segment->rows - segment->dead_rows;
            }
        }
    }
    return documents;
}

uint64_t merged_analysis(const segment_entry_t *sources, size_t count, const schema_t *schema) {
    if (count == 0 || !has_words(schema)) {
        return analysis_digest();
    }
    for (size_t i = 1; i < count; i++) {
        if (sources[i].analysis != sources[0].analysis) {
            return 0;
        }
    }
    return sources[0].analysis;
}
