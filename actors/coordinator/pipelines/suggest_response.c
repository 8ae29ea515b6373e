/* The response to a suggestion, from the best of each layer. */
#include <unistr.h>

#include "actors/coordinator/pipelines/suggest.h"
#include "core/search/suggest/marks.h"

/* A suggestion_t starts with its key, so it compares as a slice does. */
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
    fused_t fused = fusion_fuse(fusion_of(suggest->request.fusion), sides, arena);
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

static suggest_hit_t describe(const suggestion_t *suggestion, bool is_layered, marker_t *marker,
                              arena_t *arena) {
    const candidate_t *candidate = &suggestion->candidate;
    suggestion_kind_t kind = candidate->match_detail % KIND_COUNT;
    return (suggest_hit_t){.id = candidate_id(candidate),
                           .text = candidate->title,
                           .score = candidate->score,
                           .kind = slice_of(SUGGESTION_KIND_NAMES[kind]),
                           .highlights = marker_mark(marker, candidate->title, kind, arena),
                           .layer = is_layered ? suggestion->layer : SLICE("")};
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
                             : suggest->found[request->prefix.data ? SIDE_WORDS : SIDE_VECTOR];
    suggestions_keep_best(&best, request->k);

    marker_t marker = marker_of(&suggest->plan, job->context->analyzer, arena);
    suggest_results_t results = {.suggestions = arena_array(arena, suggest_hit_t, best.count),
                                 .suggestions_count = best.count,
                                 .version = version_cache_manifest(job->cache)->version,
                                 .exact =
                                     suggest->is_approximate ? value_bool(false) : (value_t){0}};
    for (size_t i = 0; i < best.count; i++) {
        results.suggestions[i] =
            describe(&best.items[i], request->layers.count > 0, &marker, arena);
    }
    value_t answer = suggest_results_encode(&results, arena);
    TRY(job->size == SIZE_SMALL ? STATUS_OK : job_check_response(job, pack_size(&answer), 0, err));
    job->answer = answer;
    if (suggest->is_short) {
        version_cache_put_answer(job->cache, &job->request.question, &job->answer);
    }
    return STATUS_OK;
}
