/* The response to a suggestion, from the best of each layer. */
#include <unistr.h>

#include "actors/coordinator/pipelines/suggest.h"
#include "core/search/suggest/marks.h"

/* A suggestion starts with its key. */
void suggestions_keep_best(suggestions_t *list, size_t most) {
    sort_array(list->items, list->count, sizeof *list->items, slice_compare_indirect);
    list->count = MINIMUM(list->count, most);
}

static ranked_t ranked_of(const suggestions_t *list, arena_t *arena) {
    ranked_t ranked = {arena_array(arena, candidate_t, list->count), list->count};
    for (size_t i = 0; i < list->count; i++) {
        ranked.hits[i] = list->items[i].candidate;
    }
    return ranked;
}

static suggestions_t fuse(const suggest_t *suggest, arena_t *arena) {
    ranked_t sides[SIDES] = {ranked_of(&suggest->found[SIDE_WORDS], arena),
                             ranked_of(&suggest->found[SIDE_VECTOR], arena)};
    fused_t fused = fusion_fuse(suggest->request.fusion, sides, arena);
    suggestions_t list = {arena_array(arena, suggestion_t, fused.ranked.count), fused.ranked.count};
    buffer_t key = {0};
    for (size_t i = 0; i < list.count; i++) {
        slice_t id = candidate_id(&fused.ranked.hits[i]);
        const side_rank_t *side_ranks = fused_side_ranks(&fused, id);
        side_t side = side_ranks[SIDE_WORDS].rank ? SIDE_WORDS : SIDE_VECTOR;
        list.items[i] = suggest->found[side].items[side_ranks[side].rank - 1];
        candidate_t *candidate = &list.items[i].candidate;
        candidate->score = fused.ranked.hits[i].score;
        key.size = 0;
        key_append_score(&key, candidate->score);
        key_append_length(&key, (uint32_t)u8_mbsnlen((const uint8_t *)candidate->title.data,
                                                     candidate->title.size));
        buffer_append_slice(&key, id);
        candidate->key = arena_copy(arena, buffer_slice(&key));
    }
    buffer_free(&key);
    return list;
}

static value_t describe(const suggestion_t *suggestion, bool is_layered, marker_t *marker,
                        arena_t *arena) {
    static const char *const kinds[KIND_COUNT] = {"semantic",     "exact", "prefix", "synonym",
                                                  "abbreviation", "infix", "fuzzy"};
    const candidate_t *candidate = &suggestion->candidate;
    suggestion_kind_t kind = candidate->match_detail % KIND_COUNT;
    value_t object = value_with("id", value_text(candidate_id(candidate)), arena);
    value_add(&object, "text", value_text(candidate->title), arena);
    value_add(&object, "score", value_float32(candidate->score), arena);
    value_add(&object, "kind", value_text(slice_of(kinds[kind])), arena);
    value_add(&object, "highlights", marker_mark(marker, candidate->title, kind, arena), arena);
    if (is_layered) {
        value_add(&object, "layer", value_text(suggestion->layer), arena);
    }
    return object;
}

status_t suggest_respond(job_t *job, outbox_t *outbox, failure_t *err) {
    (void)outbox;
    suggest_t *suggest = job->state;
    const suggest_request_t *request = &suggest->request;
    arena_t *arena = &job->arena;
    suggestions_t *similar = &suggest->found[SIDE_VECTOR];
    for (size_t i = 0; i < similar->count; i++) {
        similar->items[i].candidate.match_detail = KIND_SEMANTIC;
    }
    for (side_t side = 0; side < SIDES; side++) {
        suggestions_keep_best(&suggest->found[side], suggest->wanted);
    }
    suggestions_t best = suggest_is_hybrid(suggest)
                             ? fuse(suggest, arena)
                             : suggest->found[request->vector.present ? SIDE_VECTOR : SIDE_WORDS];
    suggestions_keep_best(&best, request->k);

    marker_t marker = marker_of(&suggest->plan, job->context->analyzer, arena);
    value_t list = value_sized(VALUE_ARRAY, best.count, arena);
    for (size_t i = 0; i < best.count; i++) {
        list.items[i] = describe(&best.items[i], request->layers.count > 0, &marker, arena);
    }
    TRY(job->size == SIZE_SMALL ? STATUS_OK : job_check_response(job, pack_size(&list), 0, err));
    job->answer = value_with("suggestions", list, arena);
    value_add(&job->answer, "version", value_count(version_cache_manifest(job->cache)->version),
              arena);
    if (suggest->is_approximate) {
        value_add(&job->answer, "exact", value_bool(false), arena);
    }
    if (suggest->is_short) {
        version_cache_put_answer(job->cache, &job->request.question, &job->answer);
    }
    return STATUS_OK;
}
