#include "proto/api/request.h"

#include <inttypes.h>

#include "core/base/hash.h"
#include "core/base/limits.h"
#include "core/base/options.h"
#include "core/schema/leaves.h"

static status_t parse_like(slice_t *id, const value_t *like, arena_t *arena, failure_t *err) {
    if (like->kind == VALUE_INT) {
        *id = arena_printf(arena, "%" PRId64, like->integer);
    } else if (like->kind == VALUE_TEXT) {
        *id = like->text;
    } else {
        return failure_set(err, STATUS_INVALID, "\"like\" must be an id, not %s",
                           value_kind_name(like->kind));
    }
    return STATUS_OK;
}

static void read_mode(vector_request_t *out, options_t *options) {
    out->candidates = (uint32_t)options_int(options, "candidates", 1, LIMIT_K, 0);
    out->recall = options_number(options, "recall", 0.01, 1, 0);
    bool has_depth = out->candidates || out->recall > 0;
    out->mode = (vector_mode_t)options_choice(options, "mode", MODE_NAMES,
                                              has_depth ? MODE_RESCORE : MODE_COUNT);
    walk_plan_t usual = walk_plan_of(0, 0, 0);
    out->walk.quota = options_flag(options, "quota", usual.quota);
    out->walk.greediness = options_number(options, "greediness", 0, 1, usual.greediness);
    out->walk.scout = options_flag(options, "scout", usual.scout);
    out->tunes_walk = out->walk.quota != usual.quota || out->walk.greediness != usual.greediness ||
                      out->walk.scout != usual.scout;
}

static status_t check_mode(const vector_request_t *request, failure_t *err) {
    bool has_recall = request->recall > 0;
    if (request->candidates && has_recall) {
        return failure_set(err, STATUS_INVALID,
                           "\"vector\" has \"candidates\" or \"recall\", not both");
    }
    if ((request->candidates || has_recall) && request->mode != MODE_RESCORE &&
        request->mode != MODE_GRAPH) {
        return failure_set(err, STATUS_INVALID,
                           "\"%s\" is for the modes \"rescore\" and \"graph\", not \"%s\"",
                           has_recall ? "recall" : "candidates", MODE_NAMES[request->mode]);
    }
    if (request->tunes_walk && (request->mode != MODE_GRAPH || has_recall)) {
        return failure_set(err, STATUS_INVALID,
                           "\"quota\", \"greediness\" and \"scout\" are for the mode \"graph\", "
                           "and do not go with \"recall\", which is measured without them");
    }
    return STATUS_OK;
}

static status_t parse_vector(vector_request_t *out, const value_t *value, arena_t *arena,
                             failure_t *err) {
    options_t options = options_of(value, "\"vector\"");
    out->present = true;
    out->field = options_text(&options, "field");
    out->values = options_any(&options, "values");
    out->model = options_text(&options, "model");
    out->text = options_text(&options, "text");
    const value_t *like = options_any(&options, "like");
    read_mode(out, &options);
    TRY(options_finish(&options, err));
    TRY(check_mode(out, err));
    if (!!like + !!out->values + !!out->text.data != 1) {
        return failure_set(err, STATUS_INVALID,
                           "\"vector\" needs one of \"values\", \"like\" and \"text\"");
    }
    if (out->text.data && !slice_trim(out->text).size) {
        return failure_set(err, STATUS_INVALID, "the vector's \"text\" is blank");
    }
    return like ? parse_like(&out->like, like, arena, err) : STATUS_OK;
}

static status_t parse_fusion(fusion_t *out, const value_t *value, failure_t *err) {
    static const char *const methods[] = {[FUSION_RRF] = "rrf",
                                          [FUSION_WEIGHTED] = "weighted",
                                          [FUSION_LEXICAL_FIRST] = "lexical_first",
                                          NULL};
    options_t options = options_of(value, "\"fusion\"");
    bool has_weight = value_get(value, "vector_weight");
    out->method = (fusion_method_t)options_choice(&options, "method", methods,
                                                  has_weight ? FUSION_WEIGHTED : FUSION_RRF);
    out->vector_weight = options_number(&options, "vector_weight", 0, 1, 0.5);
    TRY(options_finish(&options, err));
    if (has_weight && out->method != FUSION_WEIGHTED) {
        return failure_set(err, STATUS_INVALID,
                           "\"vector_weight\" is for the fusion method \"weighted\", not \"%s\"",
                           methods[out->method]);
    }
    return STATUS_OK;
}

/* Blind to the order of an object's members and to null ones, and to how a number is written, since
 * a client may parse and print its request between pages. */
static uint64_t hash_value(const value_t *value, uint64_t seed) {
    if (value->kind == VALUE_TEXT || value->kind == VALUE_BYTES) {
        return hash_seeded(value->text, seed);
    }
    uint64_t bits = value->kind == VALUE_BOOL ? value->flag + 1U : 0;
    if (value_is_number(value)) {
        double real = value_number(value) + 0.0;
        memcpy(&bits, &real, sizeof bits);
        bits += value->kind == VALUE_INT && !leaf_int_fits_float(value->integer)
                    ? (uint64_t)value->integer
                    : 0;
    }
    for (size_t i = 0; value->kind == VALUE_ARRAY && i < value->count; i++) {
        bits = hash_value(&value->items[i], bits);
    }
    for (size_t i = 0; value->kind == VALUE_OBJECT && i < value->count; i++) {
        const member_t *member = &value->members[i];
        bits += member->value.kind == VALUE_NULL
                    ? 0
                    : hash_value(&member->value, hash_bytes(member->key));
    }
    return hash_seeded((slice_t){(const char *)&bits, sizeof bits}, seed);
}

/* Of the keys that have been read so far. */
static uint64_t hash_options(const options_t *options) {
    uint64_t hash = 0;
    for (size_t i = 0; i < options->known_count; i++) {
        const value_t *value = value_get(options->object, options->known[i]);
        hash += value && value->kind != VALUE_NULL ? hash_value(value, i) : 0;
    }
    return hash;
}

status_t search_request_parse(search_request_t *out, const value_t *value, arena_t *arena,
                              failure_t *err) {
    static const char *const matches[] = {
        [MATCH_ANY] = "any", [MATCH_ALL] = "all", [MATCH_OPTIONAL] = "optional", NULL};
    *out = (search_request_t){0};
    options_t options = options_of(value, "the request");
    out->keywords.text = options_text(&options, "text");
    out->keywords.query = options_text(&options, "query");
    out->keywords.fields = options_texts(&options, "fields");
    out->keywords.match = (match_t)options_choice(&options, "match", matches, MATCH_ANY);
    const value_t *vector = options_any(&options, "vector");
    out->filter = options_any(&options, "filter");
    const value_t *fusion = options_any(&options, "fusion");
    out->depth = (uint32_t)options_int(&options, "depth", 1, LIMIT_K, 0);
    out->sort = options_texts(&options, "sort");
    out->collapse = options_text(&options, "collapse");
    out->identity = hash_options(&options);

    out->k = (uint32_t)options_int(&options, "k", 0, LIMIT_K, DEFAULT_K);
    out->after = options_text(&options, "after");
    out->select = options_texts(&options, "select");
    out->highlight = options_texts(&options, "highlight");
    out->explain = options_flag(&options, "explain", false);
    out->count = options_flag(&options, "count", false);
    out->aggregations = options_any(&options, "aggregations");
    out->min_version = (uint64_t)options_int(&options, "min_version", 0, INT64_MAX, 0);
    out->allow_stale = options_flag(&options, "allow_stale", false);
    out->timeout_ms = options_int(&options, "timeout_ms", 1, LIMIT_TIMEOUT_MS, DEFAULT_TIMEOUT_MS);
    out->share_cutoff = options_flag(&options, "share_cutoff", true);
    out->prune = options_flag(&options, "prune", true);
    TRY(options_finish(&options, err));
    if (out->keywords.text.data && out->keywords.query.data) {
        return failure_set(err, STATUS_INVALID, "a request has \"text\" or \"query\", not both");
    }
    TRY(parse_fusion(&out->fusion, fusion, err));
    TRY(vector ? parse_vector(&out->vector, vector, arena, err) : STATUS_OK);
    if (out->vector.mode == MODE_GRAPH && out->after.data) {
        return failure_set(err, STATUS_INVALID,
                           "the mode \"graph\" cannot be paged: ask for a greater \"k\"");
    }
    return STATUS_OK;
}

status_t suggest_request_parse(suggest_request_t *out, const value_t *value, arena_t *arena,
                               failure_t *err) {
    *out = (suggest_request_t){0};
    options_t options = options_of(value, "the request");
    out->prefix = options_text(&options, "prefix");
    out->k = (uint32_t)options_int(&options, "k", 0, LIMIT_K, DEFAULT_K);
    out->contexts = options_texts(&options, "contexts");
    out->layers = options_texts(&options, "layers");
    out->popularity_weight =
        options_number(&options, "popularity_weight", 0, LIMIT_POPULARITY_WEIGHT, 0.4);
    const value_t *vector = options_any(&options, "vector");
    const value_t *fusion = options_any(&options, "fusion");
    out->depth = (uint32_t)options_int(&options, "depth", 1, LIMIT_K,
                                       MAXIMUM(out->k, (uint32_t)DEFAULT_DEPTH));
    out->min_version = (uint64_t)options_int(&options, "min_version", 0, INT64_MAX, 0);
    out->allow_stale = options_flag(&options, "allow_stale", false);
    out->timeout_ms = options_int(&options, "timeout_ms", 1, LIMIT_TIMEOUT_MS, DEFAULT_TIMEOUT_MS);
    TRY(options_finish(&options, err));
    if (!out->prefix.data && !vector) {
        return failure_set(err, STATUS_INVALID,
                           "the request needs a \"prefix\", a \"vector\" or both");
    }
    if (out->prefix.size > LIMIT_SUGGEST_BYTES) {
        return failure_set(err, STATUS_LIMIT, "the prefix has %zu bytes, and the limit is %d",
                           out->prefix.size, LIMIT_SUGGEST_BYTES);
    }
    if (out->layers.count > LIMIT_LAYERS) {
        return failure_set(err, STATUS_LIMIT, "there are %zu layers, and the limit is %d",
                           out->layers.count, LIMIT_LAYERS);
    }
    TRY(parse_fusion(&out->fusion, fusion, err));
    TRY(vector ? parse_vector(&out->vector, vector, arena, err) : STATUS_OK);
    if (out->vector.mode == MODE_RESCORE || out->vector.mode == MODE_GRAPH) {
        return failure_set(err, STATUS_INVALID,
                           "suggestions have the modes \"exact\" and \"quantized\", not \"%s\"",
                           MODE_NAMES[out->vector.mode]);
    }
    return STATUS_OK;
}

value_t error_response(const failure_t *failure, arena_t *arena) {
    value_t error = value_object();
    value_add(&error, "code", value_text(slice_of(status_name(failure->code))), arena);
    value_add(&error, "message", value_text(arena_copy(arena, slice_of(failure->message))), arena);
    value_t response = value_object();
    value_add(&response, "error", error, arena);
    return response;
}
