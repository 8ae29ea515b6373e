/* Stored documents are streamed, and so is text but for one word's list. The row mapping and the
 * columns' strings are held throughout, plus at any time either a list, one graph or the titles. A
 * growing list may take twice its size. The size of the pool allows for what each
 * thread needs, which is not counted here. */
#include "core/segment/merge_memory.h"

#include "core/segment/columns/column.h"
#include "core/segment/postings/postings_writer.h"
#include "core/segment/titles/titles.h"
#include "core/segment/vectors/graph.h"
#include "core/segment/vectors/vectors.h"
#include "core/vector/encode.h"

enum {
    SOURCE_ROW_BYTES = 12,
    STRING_BYTES = 8,
    PRODUCT_ROW_BYTES = 8,
    /* A vector's links, with its share of the upper levels. */
    LINK_BYTES = (GRAPH_LINKS + 3) * sizeof(uint32_t),
    /* Beside its code, in growing lists: its shapes, its offset, and a place in a stack. */
    LISTED_BYTES = CODEC_MOST_PARTS * sizeof(part_shape_t) + sizeof(float) + sizeof(uint32_t),
    /* Its representative, and two slots of the table that finds it. */
    TWIN_BYTES = 3 * sizeof(uint32_t),
    TITLE_BYTES = 32,
    OCCURRENCE_BYTES = 20,
    KEY_BYTES = 72,
    VARIANT_BYTES = 24,
};

/* Each vector of the graph that is extended has a new number, whether or not it is taken. */
static double graph_bytes(const view_t *views, size_t count, const field_t *field, double share) {
    uint64_t vectors = 0;
    for (size_t i = 0; i < count; i++) {
        vectors += vectors_open(segment_file(views[i].segment), field->name).count;
    }
    size_t taken_bytes = LINK_BYTES + TWIN_BYTES +
                         2 * (LISTED_BYTES + codec_most_code_bytes(field->dimensions, field->bits));
    return (double)vectors * (sizeof(uint32_t) + share * (double)taken_bytes);
}

/* Several columns are merged at once. */
static double columns_bytes(const view_t *view, const schema_t *schema) {
    uint64_t strings = 0;
    for (const field_t *field = schema->fields; field < schema->fields + schema->field_count;
         field++) {
        if (field_has_column(field) && field_has_strings(field) && !field->vacant) {
            strings += column_open(segment_file(view->segment), field).strings.count;
        }
    }
    return (double)strings * STRING_BYTES;
}

static double titles_bytes(const view_t *view) {
    titles_t titles = titles_open(segment_file(view->segment), segment_rows(view->segment));
    return (double)(titles.lengths.count * TITLE_BYTES +
                    (titles.ordinals.count + titles.aliases.list.rows.count) * OCCURRENCE_BYTES +
                    (titles.words.keys.count + titles.aliases.keys.count) * KEY_BYTES +
                    titles.variants.ordinals.count * VARIANT_BYTES);
}

uint64_t merge_memory_bytes(const view_t *views, size_t count, const schema_t *schema,
                            double share) {
    double rows = 0;
    double columns = 0;
    double largest_part = 0;
    for (size_t i = 0; i < count; i++) {
        rows += segment_rows(views[i].segment);
        columns += columns_bytes(&views[i], schema);
        largest_part += share * titles_bytes(&views[i]);
    }
    for (size_t i = 0; i < schema->field_count; i++) {
        const field_t *field = &schema->fields[i];
        double graph = field->graph ? graph_bytes(views, count, field, share) : 0;
        double list = field->type == FIELD_TEXT ? share * rows * POSTING_BYTES : 0;
        largest_part = MAXIMUM(largest_part, MAXIMUM(graph, list));
    }
    return (uint64_t)(rows * SOURCE_ROW_BYTES + share * rows * PRODUCT_ROW_BYTES + columns +
                      largest_part);
}
