/* The response to a search, from what its steps have found. Each hit is packed as soon as it is
 * built, so that a long page is never a tree. */
#include "actors/coordinator/pipelines/search.h"
#include "core/base/json.h"
#include "core/search/collect/explain.h"

enum { FILTER_DESCRIPTION_BYTES = 400 };

static value_t explain_vector(const job_t *job, float score, uint32_t vector, arena_t *arena) {
    static const char *const measures[] = {[METRIC_COSINE] = "cosine of",
                                           [METRIC_DOT] = "dot product of",
                                           [METRIC_L2] = "minus the squared distance between"};
    const search_t *search = job->state;
    const field_t *field =
        schema_field(&job->collection->schema, search->plan.sides[SIDE_VECTOR].field);
    slice_t which =
        vector ? arena_printf(arena, "[%u], the best of its vectors", vector - 1) : SLICE("");
    slice_t description = arena_printf(
        arena, "%s%s the query's vector and %.*s%s",
        search->approximation.mode == MODE_QUANTIZED ? "estimated from its code: " : "",
        measures[field->metric], SLICE_ARGS(field->name), which.data);
    return explain_node(value_float32(score), description, arena);
}

static value_t spliced(slice_t packed) {
    return packed.size ? value_packed(packed) : (value_t){0};
}

static value_t explain_score(const job_t *job, const candidate_t *hit, const found_t *found,
                             arena_t *arena) {
    const search_t *search = job->state;
    if (search_is_hybrid(search)) {
        const side_rank_t *side_ranks = fused_side_ranks(&search->fused, candidate_id(hit));
        value_t sides[SIDES] = {
            spliced(found->explanation),
            explain_vector(job, side_ranks[SIDE_VECTOR].score, hit->match_detail, arena)};
        return fusion_explain(search->request.fusion, hit->score, side_ranks, sides, arena);
    }
    if (search->plan.has_side[SIDE_VECTOR]) {
        return explain_vector(job, hit->score, hit->match_detail, arena);
    }
    if (search_request_has_words(&search->request)) {
        return spliced(found->explanation);
    }
    return explain_node(value_float32(0), SLICE("there are no words and no vector to score by"),
                        arena);
}

static slice_t describe_filter(const value_t *filter, arena_t *arena) {
    buffer_t text = {0};
    buffer_append_slice(&text, SLICE("filter matched, and adds no score: "));
    if (filter->kind == VALUE_TEXT) {
        buffer_append_slice(&text, filter->text);
    } else {
        json_append(&text, filter);
    }
    /* Every hit repeats it, so a long one is cut, between two characters. */
    size_t size = MINIMUM(text.size, (size_t)FILTER_DESCRIPTION_BYTES);
    while (size < text.size && (text.data[size] & 0xc0) == 0x80) {
        size--;
    }
    slice_t description =
        arena_printf(arena, "%.*s%s", (int)size, text.data, size < text.size ? "…" : "");
    buffer_free(&text);
    return description;
}

static value_t explain_hit(const job_t *job, const candidate_t *hit, const found_t *found,
                           slice_t filter, arena_t *arena) {
    value_t scored = explain_score(job, hit, found, arena);
    if (!filter.size) {
        return scored;
    }
    value_t root = explain_node(value_float32(hit->score), SLICE("the sum of:"), arena);
    explain_add(&root, scored, arena);
    explain_add(&root, explain_node(value_float32(0), filter, arena), arena);
    return root;
}

static value_t hit_of(const job_t *job, const candidate_t *candidate, const found_t *found,
                      slice_t filter, arena_t *arena) {
    const search_t *search = job->state;
    value_t hit = value_with("id", value_text(candidate_id(candidate)), arena);
    value_add(&hit, "score", value_float32(candidate->score), arena);
    if (candidate->match_detail) {
        value_add(&hit, "vector_index", value_int(candidate->match_detail - 1), arena);
    }
    if (!projection_is_empty(&search->plan.projection)) {
        value_add(&hit, "document", value_packed(found->document), arena);
    }
    if (search->request.highlight.count) {
        value_add(&hit, "highlights",
                  found->highlights.size ? value_packed(found->highlights) : value_object(), arena);
    }
    if (search->request.explain) {
        value_add(&hit, "explain", explain_hit(job, candidate, found, filter, arena), arena);
    }
    return hit;
}

/* The limit is on the hits and the aggregations, which unlike `stats` are the same on any layout.
 */
static status_t pack_hits(job_t *job, arena_t *scratch, failure_t *err) {
    static const found_t nothing;
    const search_t *search = job->state;
    const search_request_t *request = &search->request;
    slice_t filter = request->explain && request->filter
                         ? describe_filter(request->filter, &job->arena)
                         : (slice_t){0};
    size_t other_bytes = request->aggregations ? pack_size(&search->summary.aggregations) : 0;
    size_t documents = request->aggregations ? 0 : search->page.count;
    pack_append_array(&job->packed, search->page.count);
    for (size_t i = 0; i < search->page.count; i++) {
        const candidate_t *candidate = &search->page.hits[i];
        const found_t *found = search->found ? &search->found[i] : &nothing;
        if (search->found && !found->document.size) {
            return failure_set(err, STATUS_MISMATCH, "the hit \"%.*s\" has no document",
                               SLICE_ARGS(candidate_id(candidate)));
        }
        value_t hit = hit_of(job, candidate, found, filter, scratch);
        pack_append(&job->packed, &hit);
        arena_reset(scratch);
        TRY(job_check_response(job, job->packed.size + other_bytes, documents, err));
    }
    return STATUS_OK;
}

static value_t next_of(const search_t *search, arena_t *arena) {
    cursor_t next = search->cursor;
    next.passed += search->page.count;
    next.key = search->page.hits[search->page.count - 1].key;
    return value_text(cursor_encode(&next, arena));
}

static value_t milliseconds(int64_t ns) {
    int64_t microseconds = ns / MICROSECOND_NS;
    return value_float((double)microseconds / 1000);
}

static void add_effort(value_t *object, const effort_t *effort, arena_t *arena) {
    value_add(object, "took_ms", milliseconds(effort->took_ns), arena);
    value_add(object, "candidates", value_count(effort->candidates), arena);
    value_add(object, "scored", value_count(effort->work.scored), arena);
    value_add(object, "compared", value_count(effort->work.compared), arena);
    value_add(object, "bytes_read", value_count(effort->work.bytes_read), arena);
}

static value_t stats_of(job_t *job, const effort_t *efforts, int64_t now_ns) {
    arena_t *arena = &job->arena;
    effort_t total = {0};
    value_t shards = value_array();
    for (size_t i = 0; i < job->collection->shards_count; i++) {
        effort_add(&total, &efforts[i]);
        value_t shard = value_object();
        value_add(&shard, "shard", value_count(i), arena);
        value_add(&shard, "node", efforts[i].node.size ? value_text(efforts[i].node) : (value_t){0},
                  arena);
        add_effort(&shard, &efforts[i], arena);
        value_append(&shards, shard, arena);
    }
    total.took_ns = now_ns - job->started_ns;
    value_t stats = value_object();
    add_effort(&stats, &total, arena);
    value_add(&stats, "shards", shards, arena);
    return stats;
}

status_t search_respond(job_t *job, outbox_t *outbox, failure_t *err) {
    const search_t *search = job->state;
    arena_t *arena = &job->arena;
    arena_t scratch = {0};
    status_t status = pack_hits(job, &scratch, err);
    arena_free(&scratch);
    TRY(status);
    value_t *response = &job->answer;
    *response = value_object();
    value_add(response, "hits", value_packed(buffer_slice(&job->packed)), arena);
    approximation_describe(&search->approximation, response, arena);
    value_add(response, "version", value_count(job->target.version), arena);
    if (search->has_more) {
        value_add(response, "next", next_of(search, arena), arena);
    }
    if (search->request.count) {
        value_add(response, "total", value_count(search->summary.total), arena);
    }
    if (search->request.aggregations) {
        value_add(response, "aggregations", search->summary.aggregations, arena);
    }
    if (search->plan.summarises) {
        value_add(response, "aggregated_over",
                  value_text(search->plan.has_side[SIDE_VECTOR] ? SLICE("pool") : SLICE("matches")),
                  arena);
    }
    value_add(response, "stats", stats_of(job, search->efforts, outbox->now_ns), arena);
    arena_free(&job->lists); /* to make room for the encoded response */
    return STATUS_OK;
}
