/* Algolia's records, whose id is their "objectID". A search adds members of its own to them. */
#include "core/input/dialects/shapes.h"

static bool is_record(const value_t *row, bool is_wrapped) {
    (void)is_wrapped;
    return value_get(row, "objectID") != NULL;
}

static status_t convert(json_document_t *row, conversion_t *conversion, arena_t *arena,
                        failure_t *err) {
    (void)conversion;
    (void)arena;
    (void)err;
    const value_t *id = value_get(&row->document, "objectID");
    row->id = (member_t){SLICE("objectID"), id ? *id : (value_t){0}};
    row->is_label = true;
    shape_remove(&row->document, "_highlightResult _snippetResult _rankingInfo _distinctSeqID");
    return STATUS_OK;
}

const json_dialect_t ALGOLIA_DIALECT = {.name = "Algolia records",
                                        .owns = is_record,
                                        .convert = convert,
                                        .raw_field = "_highlightResult."};
