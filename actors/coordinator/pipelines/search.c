/* A search, from the request to its page of hits.
 *
 * Words and filters match a set of documents, and the page and the summary are drawn from that
 * whole set. A vector matches everything, so a step that needs a set (fusion, a sort or a summary)
 * gets the pool: the best `depth` of each side. */
#include "actors/coordinator/pipelines/search.h"
#include "core/base/hash.h"
#include "core/base/limits.h"
#include "core/index/manifest/staleness.h"

enum { LIST_PAGE = SIDES, FEW_SEGMENTS = 16, FEW_TERMS = 256, FEW_PREFIX_BYTES = 1 << 20 };

/* Counts the aggregations, nested ones included. They are checked later, against the schema. */
static size_t count_aggregations(const value_t *given) {
    size_t count = 0;
    for (size_t i = 0; given && given->kind == VALUE_OBJECT && i < given->count; i++) {
        count += 1 + count_aggregations(value_get(&given->members[i].value, "aggregations"));
    }
    return count;
}

static status_t parse(job_t *job, outbox_t *outbox, failure_t *err) {
    search_t *search = job->state;
    const search_request_t *request = &search->request;
    TRY(search_request_read(&search->request, &job->request.question.body, &job->arena, err));
    job->timeout_ms = request->timeout_ms;
    if (request->after.data) {
        TRY(cursor_decode(&search->cursor, request->after, &job->arena, err));
    }
    uint32_t hits = MAXIMUM(request->k, MAXIMUM(request->depth, request->vector.candidates));
    needs_t needs = {.hits = hits, .aggregations = count_aggregations(&request->aggregations)};
    TRY(job_reserve(job, needs, err));
    version_request_t wanted = {.version = request->at_version,
                                .allow_stale = request->allow_stale};
    return job_pin_wanted(job, wanted, outbox, err);
}

/* The first page starts a cursor at the pinned version. Later pages pin the cursor's version. */
static status_t follow_cursor(job_t *job, outbox_t *outbox, failure_t *err) {
    search_t *search = job->state;
    const search_request_t *request = &search->request;
    const manifest_t *pinned = version_cache_manifest(job->cache);
    cursor_t first = {.store = hash_bytes(pinned->uuid),
                      .request = hash_seeded(job->request.question.collection,
                                             search_request_identity(&job->request.question.body)),
                      .version = pinned->version,
                      .depth = request->depth ? request->depth
                                              : MAXIMUM(request->k, (uint32_t)DEFAULT_DEPTH)};
    cursor_t *cursor = &search->cursor;
    if (!request->after.data) {
        *cursor = first;
    } else if (cursor->store == first.store && request->at_version &&
               cursor->version != request->at_version) {
        return failure_set(err, STATUS_INVALID,
                           "the cursor is of version %" PRIu64 ", and \"at_version\" is %" PRIu64,
                           cursor->version, request->at_version);
    } else if (cursor->store != first.store || cursor->version > first.version) {
        return failure_set(err, STATUS_EXPIRED,
                           "the cursor is from another database: search again from the first page");
    } else if (cursor->request != first.request || cursor->depth == 0 || cursor->depth > LIMIT_K ||
               cursor->candidates > LIMIT_K) {
        return failure_set(err, STATUS_INVALID,
                           "the cursor is from another request: between pages, only what is shown "
                           "of the hits may change");
    }
    TRY(job_require_version(cursor->version, request->min_version, err));
    return job_pin_earlier(job, cursor->version, outbox, err);
}

static bool has_pool(const search_t *search) {
    const search_plan_t *plan = &search->plan;
    return plan->has_side[SIDE_VECTOR] &&
           (search_is_hybrid(search) || plan->summarises || !order_is_by_score(&plan->order));
}

static status_t plan_approximation(job_t *job, failure_t *err) {
    search_t *search = job->state;
    cursor_t *cursor = &search->cursor;
    search->approximation.candidates = (uint32_t)cursor->candidates;
    TRY(approximation_plan(
        &search->approximation, &search->plan.sides[SIDE_VECTOR], &search->request.vector,
        has_pool(search)
            ? MAXIMUM((uint32_t)cursor->depth, search_is_hybrid(search) ? 0 : search->request.k)
            : search->request.k,
        job->collection, err));
    cursor->candidates = search->approximation.candidates;
    return STATUS_OK;
}

/* Compiles the plan, and requests a vector that has to be embedded or fetched. */
static status_t compile(job_t *job, outbox_t *outbox, failure_t *err) {
    search_t *search = job->state;
    const search_request_t *request = &search->request;
    search_plan_t *plan = &search->plan;
    TRY(search_plan_compile(plan, request, &job->collection->schema, &job->arena, err));
    if (search_request_has_words(request) && collection_stale_documents(job->collection)) {
        return request->after.data
                   ? failure_set(err, STATUS_EXPIRED,
                                 "the cursor's version was indexed by another release of tutti or "
                                 "of its libraries: search again from the first page")
                   : job_await_rebuild(job, job->collection, outbox, err);
    }
    TRY(plan->has_side[SIDE_VECTOR] ? plan_approximation(job, err) : STATUS_OK);
    if (request->vector.text.data && !request->after.data) {
        TRY(job_embed(job, plan->sides[SIDE_VECTOR].field, request->vector.text,
                      &search->cursor.vector, outbox, err));
    }
    if (request->vector.like.kind) {
        projection_t vector = {.only = true,
                               .names = &plan->sides[SIDE_VECTOR].field,
                               .names_count = 1,
                               .vectors = true};
        TRY(job_fetch(job, &request->vector.like.text, 1, &vector, &search->liked, outbox, err));
    }
    return STATUS_OK;
}

/* Whether the scanners can compute the term statistics themselves. On a single node they see every
 * segment, and with few segments and terms that beats a round of messages, cached or not. */
static bool scanners_can_count_terms(const job_t *job, size_t terms) {
    size_t segments = 0;
    for (size_t i = 0; i < job->collection->shards_count; i++) {
        segments += job->collection->shards[i].segments_count;
    }
    return job->context->cluster.cluster_view.peer_statuses_count == 1 &&
           segments <= FEW_SEGMENTS && terms <= FEW_TERMS;
}

static uint64_t prefix_bytes(const job_t *job, const keyword_plan_t *keywords) {
    return keyword_plan_prefix_bytes(keywords, collection_documents(job->collection));
}

/* Such prefixes are always counted by the aggregator, which tells how much memory they really take.
 */
static bool has_large_prefixes(const job_t *job, const keyword_plan_t *keywords) {
    return prefix_bytes(job, keywords) > FEW_PREFIX_BYTES;
}

static status_t fit_prefixes(job_t *job, const keyword_plan_t *keywords, failure_t *err) {
    uint64_t bytes = prefix_bytes(job, keywords);
    if (bytes > LIMIT_PREFIX_BYTES) {
        return failure_set(
            err, STATUS_LIMIT,
            "the query's prefixes need %" PRIu64
            " bytes of memory, and the limit is %d; use fewer or longer ones, or fewer fields",
            bytes, LIMIT_PREFIX_BYTES);
    }
    return job_fit(job, (needs_t){.prefix_bytes = bytes}, err);
}

/* Completes the plan with the vector, and requests the term statistics. */
static status_t get_term_stats(job_t *job, outbox_t *outbox, failure_t *err) {
    search_t *search = job->state;
    search_plan_t *plan = &search->plan;
    if (search->liked) {
        TRY(search_plan_like(&plan->sides[SIDE_VECTOR], search->request.vector.like.text,
                             search->liked, &job->collection->schema, &job->arena, err));
    }
    if (search->request.vector.text.data) {
        vector_request_t embedded = search->request.vector;
        embedded.values = value_bytes(search->cursor.vector);
        TRY(search_plan_vector(&plan->sides[SIDE_VECTOR], &embedded, &job->collection->schema,
                               &job->arena, err));
    }
    if (search_request_has_words(&search->request)) {
        keyword_plan_t *keywords = &plan->sides[SIDE_WORDS].keywords;
        TRY(keyword_plan_compile(keywords, &plan->query, &job->arena, err));
        size_t words = keyword_plan_words(keywords);
        TRY(job_fit(job, (needs_t){.clauses = MAXIMUM(keywords->clauses_count, words)}, err));
        stats_query_t terms = {0};
        terms.terms = source_terms(&plan->sides[SIDE_WORDS], &terms.terms_count, &job->arena);
        bool ranks_words =
            search->request.k || search_is_hybrid(search) || search->request.min_score.kind;
        if (has_large_prefixes(job, keywords) ||
            (ranks_words && !scanners_can_count_terms(job, terms.terms_count))) {
            TRY(job_get_stats(job, &terms, &search->counted, outbox, err));
        }
    }
    return STATUS_OK;
}

/* Ranks each side's own list, where a pool or rescoring needs one. */
static status_t rank_sides(job_t *job, outbox_t *outbox, failure_t *err) {
    search_t *search = job->state;
    search_plan_t *plan = &search->plan;
    if (search->counted.term_stats) {
        source_weigh(&plan->sides[SIDE_WORDS], search->counted.term_stats, &job->arena);
        TRY(fit_prefixes(job, &plan->sides[SIDE_WORDS].keywords, err));
    }
    search->efforts = arena_array(&job->arena, effort_t, job->collection->shards_count);
    for (side_t side = 0; side < SIDES; side++) {
        bool rescores = side == SIDE_VECTOR && search->approximation.mode == MODE_RESCORE;
        if (rescores || (has_pool(search) && plan->has_side[side])) {
            rank_t rank = {.list = side,
                           .source = plan->sides[side],
                           .k = rescores ? search->approximation.candidates
                                         : (uint32_t)search->cursor.depth,
                           .share = search->request.share_cutoff};
            TRY(job_top_k(job, &rank, &search->sides[side], search->efforts, outbox, err));
        }
    }
    return STATUS_OK;
}

static source_t pool_source(job_t *job, const ranked_t *pool) {
    source_t source = {.kind = SOURCE_POOL,
                       .pool = arena_array(&job->lists, pooled_t, pool->count),
                       .pool_count = pool->count};
    for (size_t i = 0; i < pool->count; i++) {
        const candidate_t *hit = &pool->hits[i];
        slice_t id = candidate_id(hit);
        source.pool[i] = (pooled_t){id, shard_of(id, job->collection->shards_count), hit->score,
                                    hit->match_detail};
    }
    return source;
}

/* Ranks one hit more than the page needs, to learn whether another page follows. A graph search has
 * no further pages.
 *
 * A group's best document may be on any shard, so a scanner cannot know that a group was on an
 * earlier page. Under `collapse`, a page is therefore ranked from the top, and cut afterwards. */
static status_t gather_page(job_t *job, const source_t *source, outbox_t *outbox, failure_t *err) {
    search_t *search = job->state;
    rank_t rank = {.list = LIST_PAGE,
                   .source = *source,
                   .order = search->plan.order,
                   .k = search->request.k + (source->mode != MODE_GRAPH),
                   .share = search->request.share_cutoff};
    if (!rank.order.collapse.size) {
        rank.order.after = search->cursor.key;
    } else if (search->cursor.passed > LIMIT_COLLAPSED_HITS - search->request.k) {
        return failure_set(err, STATUS_LIMIT,
                           "under \"collapse\", pages reach no further than hit %d",
                           LIMIT_COLLAPSED_HITS);
    } else {
        rank.k += (uint32_t)search->cursor.passed;
    }
    return job_top_k(job, &rank, &search->page, search->efforts, outbox, err);
}

/* Of a list in order of score, the hits that reach `least`. */
static ranked_t cut_at_score(ranked_t list, float least) {
    while (list.count && list.hits[list.count - 1].score < least) {
        list.count--;
    }
    return list;
}

/* Fuses the sides, and asks for the aggregations and the page. */
static status_t rank_page(job_t *job, outbox_t *outbox, failure_t *err) {
    search_t *search = job->state;
    const search_plan_t *plan = &search->plan;
    source_t searched = plan->sides[plan->has_side[SIDE_VECTOR] ? SIDE_VECTOR : SIDE_WORDS];
    source_set_min_score(&searched, plan->min_score);
    bool rescores = search->approximation.mode == MODE_RESCORE;
    if (rescores) {
        search->rescored = ranked_by_score(&search->sides[SIDE_VECTOR], &job->lists);
        search->sides[SIDE_VECTOR] = (ranked_t){
            search->rescored.hits, MINIMUM(search->rescored.count, search->cursor.depth)};
    }
    ranked_t pool = search->sides[SIDE_VECTOR];
    if (search_is_hybrid(search)) {
        search->fused = fusion_fuse(fusion_of(search->request.fusion), search->sides, &job->lists);
        pool = search->fused.ranked;
    }
    pool = cut_at_score(pool, plan->min_score);
    search->rescored = cut_at_score(search->rescored, plan->min_score);
    source_t covered = has_pool(search) ? pool_source(job, &pool) : searched;
    if (plan->summarises) {
        stats_query_t stats_query = {
            .summarises = true, .source = covered, .summary = plan->summary};
        stats_query.source.boosts_count = covered.has_min_score ? covered.boosts_count : 0;
        TRY(job_get_stats(job, &stats_query, &search->summary, outbox, err));
    }
    if (search->request.k == 0) {
        return STATUS_OK;
    }
    bool is_plain = order_is_by_score(&plan->order) && !plan->order.collapse.size;
    bool lies_in_pool = search_is_hybrid(search) || rescores ||
                        search->cursor.passed + search->request.k < pool.count;
    if (is_plain && lies_in_pool) {
        search->page = rescores && !search_is_hybrid(search) ? search->rescored : pool;
        return STATUS_OK;
    }
    /* A vector search that is sorted by score can be paged past its pool. */
    bool is_confined = search_is_hybrid(search) || !order_is_by_score(&plan->order);
    source_t unconfined = rescores && !is_confined ? pool_source(job, &search->rescored) : searched;
    return gather_page(job, is_confined ? &covered : &unconfined, outbox, err);
}

static void cut_page(search_t *search) {
    ranked_t *page = &search->page;
    while (page->count && slice_compare(page->hits->key, search->cursor.key) <= 0) {
        page->hits++;
        page->count--;
    }
    search->has_more = page->count > search->request.k && search->approximation.mode != MODE_GRAPH;
    page->count = MINIMUM(page->count, search->request.k);
}

static status_t fetch(job_t *job, outbox_t *outbox, failure_t *err) {
    search_t *search = job->state;
    cut_page(search);
    projection_t *projection = &search->plan.projection;
    if (projection->explain || projection->highlight_count) {
        projection->source = search->plan.sides[SIDE_WORDS];
        projection->source.filter = (filter_t){0};
    } else if (projection_is_empty(projection)) {
        return STATUS_OK;
    }
    slice_t *ids = arena_array(&job->lists, slice_t, search->page.count);
    for (size_t i = 0; i < search->page.count; i++) {
        ids[i] = candidate_id(&search->page.hits[i]);
    }
    return job_fetch(job, ids, search->page.count, projection, &search->found, outbox, err);
}

const pipeline_t search_pipeline =
    PIPELINE(sizeof(search_t), parse, follow_cursor, job_find_collection, compile, search_correct,
             search_measure_boosts, get_term_stats, rank_sides, rank_page, fetch, search_respond);
