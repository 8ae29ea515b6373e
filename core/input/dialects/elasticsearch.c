/* The hits of Elasticsearch and OpenSearch, which have an "_id" beside their "_source": one a line
 * as elasticdump writes them, or in the responses of a search, a multi-search or a scroll. */
#include "core/input/dialects/shapes.h"

static bool is_hit(const value_t *row, bool is_wrapped) {
    bool known =
        shape_get(row, "_source", VALUE_OBJECT) ||
        ((is_wrapped || shape_get(row, "fields", VALUE_OBJECT)) && value_get(row, "_index"));
    for (size_t i = 0; known && i < row->count; i++) {
        slice_t key = row->members[i].key;
        known = slice_starts_with(key, SLICE("_")) ||
                name_is_among(key, "sort fields highlight found inner_hits matched_queries");
    }
    return known;
}

static status_t refuse_partial(const value_t *response, slice_t path, failure_t *err) {
    const value_t *timed_out = shape_get(response, "timed_out", VALUE_BOOL);
    const value_t *failed = shape_get(value_get(response, "_shards"), "failed", VALUE_INT);
    return (timed_out && timed_out->flag) || (failed && failed->integer)
               ? failure_set(err, STATUS_INVALID,
                             "this search timed out or failed on a shard, so it may lack hits; to "
                             "load those that it has, give --rows %s",
                             path.data)
               : STATUS_OK;
}

static status_t find_rows(const json_sample_t *sample, json_layout_t *layout, arena_t *arena,
                          failure_t *err) {
    (void)arena;
    const value_t *several = shape_get(&sample->first, "responses", VALUE_ARRAY);
    const value_t *response = several && several->count ? several->items : &sample->first;
    const value_t *hits = shape_get(value_get(response, "hits"), "hits", VALUE_ARRAY);
    if (!hits || sample_has_id(sample, &sample->first) ||
        !(hits->count ? is_hit(hits->items, true) : value_get(response, "took") != NULL)) {
        return STATUS_OK;
    }
    *layout = (json_layout_t){.kind = LAYOUT_OBJECTS,
                              .path = response == &sample->first ? SLICE("hits.hits")
                                                                 : SLICE("responses.hits.hits")};
    return refuse_partial(response, layout->path, err);
}

/* A hit's "fields" have each value in an array, even where there is only one. */
static const value_t *unwrap_fields(const value_t *hit) {
    const value_t *fields = shape_get(hit, "fields", VALUE_OBJECT);
    for (size_t i = 0; fields && i < fields->count; i++) {
        value_t *value = &fields->members[i].value;
        *value = value->kind == VALUE_ARRAY && value->count == 1 ? value->items[0] : *value;
    }
    return fields;
}

static status_t convert(json_document_t *row, conversion_t *conversion, arena_t *arena,
                        failure_t *err) {
    (void)conversion;
    (void)arena;
    const value_t *source = shape_get(&row->document, "_source", VALUE_OBJECT);
    source = source ? source : unwrap_fields(&row->document);
    const value_t *id = value_get(&row->document, "_id");
    if (!source) {
        return failure_set(
            err, STATUS_INVALID,
            "this hit has no \"_source\" or \"fields\", which is where its document would be");
    }
    if (id) {
        row->id = (member_t){SLICE("_id"), *id};
    }
    row->document = *source;
    return STATUS_OK;
}

const json_dialect_t ELASTICSEARCH_DIALECT = {.name = "Elasticsearch hits",
                                              .find_rows = find_rows,
                                              .owns = is_hit,
                                              .convert = convert,
                                              .raw_field = "_source."};
