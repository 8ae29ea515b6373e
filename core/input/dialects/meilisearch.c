/* Meilisearch's documents. Each embedder's vectors are in "_vectors", as {"embeddings": [[…]],
 * "regenerate": false}, and a search adds members of its own. */
#include "core/input/dialects/shapes.h"

#define SEARCH_MEMBERS                                                                            \
    "_formatted _matchesPosition _rankingScore _rankingScoreDetails _semanticScore _geoDistance " \
    "_federation"

static bool is_embedder(const value_t *value) {
    return shape_has_no_keys_but(value, "embeddings regenerate") && value->count;
}

static bool owns(const value_t *row, bool is_wrapped) {
    for (size_t i = 0; row->kind == VALUE_OBJECT && i < row->count; i++) {
        const member_t *member = &row->members[i];
        if (!member->key.size || member->key.data[0] != '_') {
            continue;
        }
        bool has_vectors = slice_is(member->key, "_vectors") && member->value.kind == VALUE_OBJECT;
        for (size_t j = 0; has_vectors && j < member->value.count; j++) {
            if (is_embedder(&member->value.members[j].value)) {
                return true;
            }
        }
        if (is_wrapped && name_is_among(member->key, SEARCH_MEMBERS)) {
            return true;
        }
    }
    return false;
}

static value_t vectors_of(const value_t *embedder) {
    const value_t *vectors = shape_get(embedder, "embeddings", VALUE_ARRAY);
    if (!vectors || !vectors->count) {
        return (value_t){0};
    }
    return vectors->count == 1 && vectors->items[0].kind == VALUE_ARRAY ? vectors->items[0]
                                                                        : *vectors;
}

static status_t convert(json_document_t *row, conversion_t *conversion, arena_t *arena,
                        failure_t *err) {
    (void)arena;
    (void)err;
    shape_remove(&row->document, conversion->is_wrapped ? SEARCH_MEMBERS : "");
    const value_t *embedders = shape_get(&row->document, "_vectors", VALUE_OBJECT);
    for (size_t i = 0; embedders && i < embedders->count; i++) {
        value_t *embedder = &embedders->members[i].value;
        *embedder = is_embedder(embedder) ? vectors_of(embedder) : *embedder;
    }
    return STATUS_OK;
}

const json_dialect_t MEILISEARCH_DIALECT = {.name = "Meilisearch documents",
                                            .owns = owns,
                                            .is_scattered = true,
                                            .convert = convert,
                                            .raw_field = ".regenerate"};
