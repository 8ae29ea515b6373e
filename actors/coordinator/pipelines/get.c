/* Fetches documents by their ids. */
#include "actors/coordinator/rpc/rpc.h"
#include "core/index/manifest/lineage.h"
#include "proto/api/search.h"

typedef struct {
    get_request_t request;
    found_t *found;
    size_t count;
} get_t;

static status_t parse(job_t *job, outbox_t *outbox, failure_t *err) {
    get_t *get = job->state;
    TRY(get_request_parse(&get->request, &job->request.question.body, "the request", err));
    return job_pin_wanted(job, (version_request_t){.version = get->request.at_version}, outbox,
                          err);
}

static status_t fetch(job_t *job, outbox_t *outbox, failure_t *err) {
    get_t *get = job->state;
    value_t listed = get->request.ids;
    projection_t projection = {.vectors = get->request.vectors};
    if (job->context->is_server && listed.count > LIMIT_IDS) {
        return failure_set(err, STATUS_LIMIT, "there are %zu ids, and the limit is %d",
                           listed.count, LIMIT_IDS);
    }
    TRY(job_fit(job, (needs_t){.hits = listed.count}, err));
    get->count = listed.count;
    slice_t *ids = arena_array(&job->arena, slice_t, get->count);
    for (size_t i = 0; i < get->count; i++) {
        ids[i] = listed.items[i].text;
    }
    return job_fetch(job, ids, get->count, &projection, &get->found, outbox, err);
}

static status_t respond(job_t *job, outbox_t *outbox, failure_t *err) {
    (void)outbox, (void)err;
    const get_t *get = job->state;
    pack_append_array(&job->packed, get->count);
    for (size_t i = 0; i < get->count; i++) {
        slice_t document = get->found[i].document;
        value_t item = document.size ? value_packed(document) : (value_t){0};
        pack_append(&job->packed, &item);
    }
    arena_free(&job->lists);
    get_results_t results = {value_packed(buffer_slice(&job->packed)), job->target.version};
    job->answer = get_results_encode(&results, &job->arena);
    if (job_is_about_tokens(job)) {
        uint64_t last = lineage_last_untracked(version_cache_manifest(job->cache));
        value_add(&job->answer, "last_untracked", value_count(last), &job->arena);
    }
    return STATUS_OK;
}

const pipeline_t get_pipeline = PIPELINE(sizeof(get_t), parse, job_find_collection, fetch, respond);
