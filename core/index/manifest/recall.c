#include "core/index/manifest/recall.h"

#include <inttypes.h>

/* A table is outdated once more than one row in so many has changed. */
enum { OUTDATED_ONE_IN = 5 };

static uint64_t count_rows(const collection_entry_t *collection, uint32_t *largest_segment) {
    uint64_t rows = *largest_segment = 0;
    for (size_t i = 0; i < collection->shards_count; i++) {
        const shard_entry_t *shard = &collection->shards[i];
        for (size_t j = 0; j < shard->segments_count; j++) {
            rows += shard->segments[j].rows;
            *largest_segment = MAXIMUM(*largest_segment, shard->segments[j].rows);
        }
    }
    return rows;
}

uint64_t collection_rows(const collection_entry_t *collection) {
    return count_rows(collection, &(uint32_t){0});
}

recall_table_t recall_begin(const collection_entry_t *collection, slice_t field) {
    recall_table_t table = {.field = field,
                            .codec = collection_codec(collection, field).digest,
                            .documents = collection_documents(collection),
                            .churn = collection->churn};
    count_rows(collection, &table.largest_segment);
    return table;
}

void recall_store(collection_entry_t *collection, const recall_table_t *table, arena_t *arena) {
    recall_table_t *tables = arena_array(arena, recall_table_t, collection->recalls_count + 1);
    size_t count = 0;
    for (size_t i = 0; i < collection->recalls_count; i++) {
        if (!slice_equal(collection->recalls[i].field, table->field)) {
            tables[count++] = collection->recalls[i];
        }
    }
    tables[count++] = *table;
    collection->recalls = tables;
    collection->recalls_count = count;
}

/* NULL if the table is usable. Recall is lower in one large graph than in several small ones. */
static const char *why_unusable(const recall_table_t *table, const collection_entry_t *collection,
                                vector_mode_t mode) {
    if (!table) {
        return "is missing";
    }
    recall_table_t now = recall_begin(collection, table->field);
    if (now.codec != table->codec) {
        return "is outdated, since the field has another codec";
    }
    if (now.churn - table->churn > table->documents / OUTDATED_ONE_IN) {
        return "is outdated, since over 20% of the rows have changed";
    }
    if (mode == MODE_GRAPH &&
        now.largest_segment > table->largest_segment + table->largest_segment / OUTDATED_ONE_IN) {
        return "is outdated, since merging has made larger graphs";
    }
    return NULL;
}

status_t recall_rows(const collection_entry_t *collection, slice_t field, vector_mode_t mode,
                     uint32_t k, const recall_row_t **rows, size_t *count, failure_t *err) {
    const recall_table_t *table = NULL;
    for (size_t i = 0; i < collection->recalls_count; i++) {
        table = slice_equal(collection->recalls[i].field, field) ? &collection->recalls[i] : table;
    }
    const char *reason = why_unusable(table, collection, mode);
    if (reason) {
        return failure_set(err, STATUS_INVALID,
                           "the recall table of field \"%.*s\" %s: run `tutti profile DB "
                           "--collection %.*s --field %.*s`",
                           SLICE_ARGS(field), reason, SLICE_ARGS(collection->name),
                           SLICE_ARGS(field));
    }
    *count = 0;
    for (size_t i = 0; i < table->rows_count; i++) {
        const recall_row_t *row = &table->rows[i];
        if (slice_is(row->mode, MODE_NAMES[mode]) && row->k >= k) {
            *rows = *count ? *rows : row;
            *count += row->k == (*rows)->k;
        }
    }
    return *count ? STATUS_OK
                  : failure_set(err, STATUS_INVALID,
                                "recall is not measured for as many as %" PRIu32
                                " hits: give \"candidates\" instead",
                                k);
}
